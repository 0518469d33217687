/* How the cache behaves with 10,000 and 100,000 keys.
 *
 *   cache-scale TUNE_CACHE EMPTY_FOLDER
 *
 * One key is really tuned. The others are its neighbours on a grid, with made-up times, all of one
 * family on one device: the hardest case for a search of the nearest. */
#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "cache/handle.h"
#include "cache/layers.h"
#include "runtime/internal.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIALS_PER_KEY = 3, LARGEST_LOG = 24, NEIGHBOURS = 8, REPEATS = 15, SEARCHES = 200 };

typedef struct bench {
    const char *command;
    cl_context context;
    cl_device_id device;
    const hone_device_info *info;
    hone_call call;
    hn_key key;
} bench;

static void require(hone_status status)
{
    if (status != HONE_OK) {
        (void)fprintf(stderr, "cache-scale: %s\n", hone_last_error());
        exit(1);
    }
}

static hone_runtime *serve(const bench *run, const char *path, hone_mode mode)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = path;
    options.mode = mode;
    options.budget_seconds = 0.5;
    hone_runtime *runtime = NULL;
    hone_plan *plan = NULL;
    require(hone_create(run->context, run->device, &options, &runtime));
    require(hone_plan_create(runtime, &run->call, NULL, &plan));
    hone_plan_destroy(plan);
    return runtime;
}

/* ---- Filling ---- */

static void name_bucket(hn_key *key)
{
    size_t length = 0;
    int extent = 0;
    for (const char *at = key->family; *at; at++) {
        char *end = key->bucket + length;
        const size_t room = sizeof key->bucket - length;
        length += (size_t)(*at == '*' ? snprintf(end, room, "%lld", (long long)key->extents[extent++])
                                      : snprintf(end, room, "%c", *at));
    }
    key->id = hn_hash_text(0, key->bucket);
}

static hn_key grid_key(const hn_key *model, int position, int count)
{
    const int side = (int)ceil(pow(count, 1.0 / model->extent_count));
    hn_key key = *model;
    for (int at = 0; at < key.extent_count; at++, position /= side)
        key.extents[at] = position % side + llround(exp2(LARGEST_LOG * (position % side) / (double)side));
    name_bucket(&key);
    return key;
}

static void add_key(hn_store *store, const bench *run, const hn_key *key, hone_cache_trial trial)
{
    char knobs[32];
    trial.knobs = knobs;
    for (int rank = TRIALS_PER_KEY; rank > 0; rank--) {
        (void)snprintf(knobs, sizeof knobs, "GROUP=%d,WIDTH=4", 32 << rank);
        trial.median_us = trial.cost = rank + (double)(key->id % 1000) / 7;
        hn_store_save_trial(store, key, run->info, &trial);
    }
    const hn_stored_search search = {HONE_EFFORT_QUICK, false, 1, &trial.source, 1, &trial};
    hn_store_save_search(store, key, run->info, &search);
}

/* In memory first, since a file would be synced for each trial. */
static void make_cache(const bench *run, const char *path, int count)
{
    hn_store *tuned = hn_store_open(&(hn_store_options){.path = "one.db"});
    hn_store *memory = hn_store_open(&(hn_store_options){.path = HONE_CACHE_IN_MEMORY});
    hn_entry *real = hn_store_load(tuned, &run->key, run->info);
    if (!memory || !real)
        require(hn_fail(HONE_ERROR_CACHE, "the tuned key was not stored"));
    for (int position = 0; position < count - 1; position++) {
        const hn_key key = grid_key(&run->key, position, count);
        add_key(memory, run, &key, real->trials[0]);
    }

    hone_cache *cache = NULL;
    require(hone_cache_open(path, HONE_CACHE_CREATE, &cache));
    hn_store *const sources[] = {memory, tuned};
    for (int at = 0; at < 2; at++) {
        hone_cache source = {sources[at]->layers[HN_LAYER_MAIN]};
        require(hone_cache_merge(cache, &source, NULL, HONE_CACHE_WITH_BINARIES, NULL));
        hn_store_close(sources[at]);
    }
    hone_cache_close(cache);
    hn_entries_free(real);
}

/* ---- Timing ---- */

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static void print_times(const char *what, double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, ascending);
    printf("  %-34s median %7.2f ms, worst %7.2f ms\n", what, 1e3 * seconds[count / 2],
           1e3 * seconds[count - 1]);
}

static void time_first_key(const bench *run, const char *path)
{
    double seconds[REPEATS];
    for (int at = 0; at < REPEATS; at++) {
        const double start = hn_seconds();
        hone_runtime *runtime = serve(run, path, HONE_MODE_STRICT);
        seconds[at] = hn_seconds() - start;
        hone_destroy(runtime);
    }
    print_times("hone_create and a first plan", seconds, REPEATS);
}

static void time_nearest(const bench *run, const char *path)
{
    double seconds[SEARCHES];
    uint64_t seed = 1;
    for (int at = 0; at < SEARCHES; at++) {
        hn_key key = run->key;
        for (int extent = 0; extent < key.extent_count; extent++)
            key.extents[extent] = hone_draw(&seed, 1, 1 << hone_draw(&seed, 0, LARGEST_LOG + 4));
        name_bucket(&key);

        hn_store *store = hn_store_open(&(hn_store_options){.path = path});
        const double start = hn_seconds();
        hn_entry *nearest = hn_store_nearest(store, &key, run->info, NEIGHBOURS);
        seconds[at] = hn_seconds() - start;
        if (!nearest)
            require(hn_fail(HONE_ERROR_CACHE, "no nearest bucket was found"));
        hn_entries_free(nearest);
        hn_store_close(store);
    }
    print_times("the 8 nearest buckets", seconds, SEARCHES);
}

static void time_command(const bench *run, int count, const char *name, const char *cache,
                         const char *operand)
{
    const char *arguments[] = {run->command, name, "--cache", cache, operand, NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    const double start = hn_seconds();
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, run->command, &quiet, NULL, (char *const *)arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        require(hn_fail(HONE_ERROR_CACHE, "%s %s failed", run->command, name));
    const double seconds = hn_seconds() - start;
    printf("  tune-cache %-23s %6.2f s, %5.1f us a key\n", name, seconds, 1e6 * seconds / count);
    posix_spawn_file_actions_destroy(&quiet);
}

static void measure(const bench *run, int count)
{
    const char *path = "many.db";
    make_cache(run, path, count);
    struct stat facts = {0};
    stat(path, &facts);
    printf("%d keys of %d trials, %.0f MiB\n", count, TRIALS_PER_KEY, (double)facts.st_size / 0x1p20);

    time_first_key(run, path);
    time_nearest(run, path);
    time_command(run, count, "list", path, NULL);
    time_command(run, count, "export", path, "-");
    time_command(run, count, "merge", "merged.db", path);
    unlink(path);
    unlink("merged.db");
}

int main(int argc, char **argv)
{
    bench run = {.command = argc == 3 ? realpath(argv[1], NULL) : NULL};
    if (!run.command || chdir(argv[2]) != 0 || access("one.db", F_OK) == 0) {
        (void)fprintf(stderr, "usage: cache-scale TUNE_CACHE EMPTY_FOLDER\n");
        free((void *)run.command);
        return 2;
    }
    require(hone_find_device(NULL, &run.device));
    run.context = clCreateContext(NULL, 1, &run.device, NULL, NULL, NULL);

    const hone_tensor x = hone_dense(NULL, HONE_F32, 3, (int64_t[]){48, 400, 48});
    const hone_tensor y = hone_dense(NULL, HONE_F32, 3, (int64_t[]){48, 1, 48});
    const hone_attr axis = hone_int("axis", 1);
    run.call = hone_make_call("sum", (const hone_tensor *[]){&x, &y}, 2, &axis, 1);
    hone_runtime *runtime = serve(&run, "one.db", HONE_MODE_TUNE);
    hone_save(runtime);
    run.info = hone_runtime_device(runtime);

    hone_problem problem;
    const hn_operator *sum = hn_registry_find(hn_runtime_registry(runtime), "sum");
    require(hn_problem_init(&problem, sum, &run.call, NULL));
    hn_make_key(&problem, &run.key);

    printf("1 key on %s\n", run.info->name);
    time_first_key(&run, "one.db");
    measure(&run, 10000);
    measure(&run, 100000);

    hone_destroy(runtime);
    clReleaseContext(run.context);
    unlink("one.db");
    free((void *)run.command);
    return 0;
}
