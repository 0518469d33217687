/* search-replay: runs the tuner's search over a recorded space, with no device. */
#include "recording.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2, MAX_COUNT = 1000000, MAX_BATCH = 64, MAX_PRIORS = 8, PRIOR_TRIALS = 200 };

static const char USAGE[] =
    "usage: search-replay SPACE.csv [--evaluations N] [--seeds S] [--batch B]\n"
    "                     [--prior SPACE.csv]...\n"
    "\n"
    "Runs Hone's search over a recorded space. The last line of the output is the mean,\n"
    "over the seeds, of the best time in the space divided by the best time found.\n"
    "\n"
    "  --evaluations N  points measured in each run, failures included (100)\n"
    "  --seeds S        runs (30)\n"
    "  --batch B        points chosen before any of them is measured, up to 64 (1)\n"
    "  --prior FILE     the same knobs on another device or shape, up to 8 times. Each run\n"
    "                   learns from the 200 trials of a new search of each.\n";

typedef struct settings {
    long evaluations;
    long seeds;
    long batch;
    recording *priors[MAX_PRIORS];
    size_t prior_count;
} settings;

typedef struct replay {
    recording *recorded;
    hn_search *search;
    hn_observation *trials; /* if not NULL, receives every result */
    size_t trial_count;
    double best_time;
    double slowest_choice;
    double all_choices;
    size_t choices;
} replay;

static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static bool has_row(void *user, const hn_point *point)
{
    const recording *recorded = user;
    return hn_history_find(&recorded->rows, point) != NULL;
}

static hn_search_outcome timed_choice(replay *run, hn_point *point)
{
    const double start = processor_seconds();
    hn_search_outcome choice = HN_CHOICE_LOOKING;
    while (choice == HN_CHOICE_LOOKING)
        choice = hn_search_next(run->search, point);
    const double seconds = processor_seconds() - start;
    run->slowest_choice = fmax(run->slowest_choice, seconds);
    run->all_choices += seconds;
    run->choices++;
    return choice;
}

static hn_search_outcome evaluate_batch(replay *run, long size)
{
    hn_point points[MAX_BATCH];
    hn_search_outcome choice = HN_CHOICE_MADE;
    long count = 0;
    while (count < size && (choice = timed_choice(run, &points[count])) == HN_CHOICE_MADE)
        count++;

    for (long i = 0; i < count; i++) {
        const double time = hn_history_find(&run->recorded->rows, &points[i])->time;
        run->best_time = fmin(run->best_time, time);
        if (run->trials)
            run->trials[run->trial_count++] = (hn_observation){points[i], time};
        if (!hn_search_observe(run->search, &points[i], time))
            return HN_CHOICE_NO_MEMORY;
    }
    return choice;
}

static bool evaluate(replay *run, long evaluations, long batch)
{
    hn_search_outcome choice = HN_CHOICE_MADE;
    for (long left = evaluations; left > 0 && choice == HN_CHOICE_MADE; left -= batch)
        choice = evaluate_batch(run, left < batch ? left : batch);
    return choice != HN_CHOICE_NO_MEMORY;
}

/* Searches another space, and hands over those of its trials whose values the run's space has. */
static bool learn_from(replay *run, recording *prior, uint64_t seed)
{
    hn_observation trials[PRIOR_TRIALS];
    replay earlier = {.recorded = prior, .trials = trials};
    earlier.search = hn_search_create(&prior->space, 1, has_row, prior, seed);
    const bool searched = earlier.search && evaluate(&earlier, PRIOR_TRIALS, 1);
    hn_search_destroy(earlier.search);

    size_t count = 0;
    for (size_t i = 0; i < earlier.trial_count; i++) {
        int32_t values[HN_MAX_AXES];
        hn_point_values(&prior->space, &trials[i].point, values);
        trials[count].time = trials[i].time;
        count += hn_point_from_values(&run->recorded->space, 0, values, &trials[count].point);
    }
    return searched && hn_search_add_prior(run->search, trials, count);
}

static bool search_once(replay *run, const settings *wanted, uint64_t seed)
{
    run->best_time = INFINITY;
    run->search = hn_search_create(&run->recorded->space, 1, has_row, run->recorded, seed);
    bool has_memory = run->search != NULL;
    for (size_t i = 0; has_memory && i < wanted->prior_count; i++)
        has_memory = learn_from(run, wanted->priors[i], seed + (i + 1) * MAX_COUNT);
    has_memory = has_memory && evaluate(run, wanted->evaluations, wanted->batch);
    hn_search_destroy(run->search);
    return has_memory;
}

static int report(recording *recorded, const settings *wanted)
{
    replay run = {.recorded = recorded};
    double total = 0;
    double squares = 0;
    double worst = 1;
    for (long seed = 0; seed < wanted->seeds; seed++) {
        if (!search_once(&run, wanted, (uint64_t)seed)) {
            (void)fputs("search-replay: out of memory\n", stderr);
            return EXIT_FAILURE;
        }
        const double fraction = recorded->rows.best_time / run.best_time;
        total += fraction;
        squares += fraction * fraction;
        worst = fmin(worst, fraction);
    }
    printf("%zu points, %zu knobs, best time %g\n", recorded->rows.count,
           recorded->space.axis_count, recorded->rows.best_time);
    printf("a choice takes %.2f ms on average and %.2f ms at most\n",
           1e3 * run.all_choices / (double)run.choices, 1e3 * run.slowest_choice);
    const double seeds = (double)wanted->seeds;
    const double mean = total / seeds;
    const double error = sqrt(fmax(squares / seeds - mean * mean, 0) / (seeds - 1));
    printf("fraction of the optimum after %ld evaluations, over %ld seeds: least %.4f, ",
           wanted->evaluations, wanted->seeds, worst);
    if (wanted->seeds > 1)
        printf("standard error %.4f, ", error);
    printf("mean\n%.4f\n", mean);
    return EXIT_SUCCESS;
}

static bool read_count(const char *flag, const char *text, long most, long *count)
{
    char *end = NULL;
    *count = strtol(text, &end, 10);
    if (end != text && !*end && *count >= 1 && *count <= most)
        return true;
    (void)fprintf(stderr, "search-replay: %s is '%s'; it must be a whole number from 1 to %ld\n",
                  flag, text, most);
    return false;
}

static bool read_prior(const char *path, settings *wanted)
{
    if (wanted->prior_count == MAX_PRIORS) {
        (void)fprintf(stderr, "search-replay: --prior may be given %d times at most\n", MAX_PRIORS);
        return false;
    }
    recording *prior = recording_read(path);
    if (prior)
        wanted->priors[wanted->prior_count++] = prior;
    return prior != NULL;
}

static bool have_same_knobs(const recording *recorded, const settings *wanted)
{
    for (size_t i = 0; i < wanted->prior_count; i++) {
        if (strcmp(wanted->priors[i]->header, recorded->header) != 0) {
            (void)fprintf(stderr,
                          "search-replay: prior %zu has the knobs %s but must have %s in "
                          "that order\n",
                          i + 1, wanted->priors[i]->header, recorded->header);
            return false;
        }
    }
    return true;
}

static bool read_flag(int flag, settings *wanted)
{
    switch (flag) {
    case 'e':
        return read_count("--evaluations", optarg, MAX_COUNT, &wanted->evaluations);
    case 's':
        return read_count("--seeds", optarg, MAX_COUNT, &wanted->seeds);
    case 'b':
        return read_count("--batch", optarg, MAX_BATCH, &wanted->batch);
    case 'p':
        return read_prior(optarg, wanted);
    default:
        return false;
    }
}

static int run_command(int argc, char **argv, settings *wanted)
{
    static const struct option flags[] = {{"evaluations", required_argument, NULL, 'e'},
                                          {"seeds", required_argument, NULL, 's'},
                                          {"batch", required_argument, NULL, 'b'},
                                          {"prior", required_argument, NULL, 'p'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int flag = 0; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 'h')
            return fputs(USAGE, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        if (!read_flag(flag, wanted))
            return EXIT_USAGE;
    }
    if (optind + 1 != argc) {
        (void)fputs(USAGE, stderr);
        return EXIT_USAGE;
    }

    recording *recorded = recording_read(argv[optind]);
    if (!recorded)
        return EXIT_USAGE;
    const int status = have_same_knobs(recorded, wanted) ? report(recorded, wanted) : EXIT_USAGE;
    recording_free(recorded);
    return status;
}

int main(int argc, char **argv)
{
    settings wanted = {.evaluations = 100, .seeds = 30, .batch = 1};
    const int status = run_command(argc, argv, &wanted);
    for (size_t i = 0; i < wanted.prior_count; i++)
        recording_free(wanted.priors[i]);
    return status;
}
