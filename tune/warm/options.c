#include "options.h"

#include "common/files.h"
#include "common/session.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 64, DEFAULT_BUILD_LIMIT = 180 };

static const char SHARD_MARK[] = "{shard}";
static const char *const EFFORTS[] = {"quick", "normal", "exhaustive", NULL};

/* The innermost launcher comes first: mpirun inside an allocation also sees Slurm's variables. */
static const char *const LAUNCHER_VARIABLES[][2] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
};

/* Reads digits that end in `ending`. */
static bool read_whole(const char *text, char ending, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 && *end == ending;
}

/* A batch script has the whole job's number of tasks too, but is one process unless srun starts it.
 */
static bool is_alone_in_a_slurm_job(const char *variable, const char *index)
{
    return strcmp(variable, "SLURM_NTASKS") == 0 && strcmp(index, "0") == 0 &&
           (getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID")) && !getenv("SLURM_STEP_ID") &&
           !getenv("SLURM_STEPID");
}

static int read_launcher_shard(hn_shard *shard)
{
    for (size_t i = 0; i < sizeof LAUNCHER_VARIABLES / sizeof *LAUNCHER_VARIABLES; i++) {
        const char *const *names = LAUNCHER_VARIABLES[i];
        const char *index = getenv(names[0]);
        const char *count = getenv(names[1]);
        if (!index || !count)
            continue;
        if (is_alone_in_a_slurm_job(names[1], index))
            return HN_CLI_CONTINUE;
        if (read_whole(index, '\0', &shard->index) && read_whole(count, '\0', &shard->count) &&
            shard->index < shard->count)
            return HN_CLI_CONTINUE;
        return hn_cli_usage_error("--shard auto: %s is \"%s\" and %s is \"%s\"; they must be whole "
                                  "numbers, the first below the second",
                                  names[0], index, names[1], count);
    }
    return hn_cli_usage_error("--shard auto: no launcher's variables are set; run it under mpirun "
                              "or srun, or give --shard I/N");
}

static int read_shard(const char *text, hn_shard *shard)
{
    *shard = (hn_shard){0, 1};
    if (!text)
        return HN_CLI_CONTINUE;
    if (strcmp(text, "auto") == 0)
        return read_launcher_shard(shard);
    if (read_whole(text, '/', &shard->index) &&
        read_whole(strchr(text, '/') + 1, '\0', &shard->count) && shard->index < shard->count)
        return HN_CLI_CONTINUE;
    return hn_cli_usage_error("--shard is \"%s\"; it must be auto, or I/N with I from 0 to N - 1",
                              text);
}

/* A launcher gives every shard the same command line, so the file's name may hold a mark. */
static int name_shard_cache(warm_options *options, bool is_sharded)
{
    const char *pattern = options->arguments.cache;
    if (!pattern)
        pattern = getenv("HONE_CACHE");
    if ((!pattern || !*pattern) && is_sharded && !options->misses && !options->stale)
        pattern = "hone-shard-{shard}.db";
    if (!pattern || !strstr(pattern, SHARD_MARK))
        return HN_CLI_CONTINUE;

    char *const name = options->shard_cache;
    size_t length = 0;
    while (*pattern && length < sizeof options->shard_cache) {
        const size_t room = sizeof options->shard_cache - length;
        const bool is_mark = strncmp(pattern, SHARD_MARK, strlen(SHARD_MARK)) == 0;
        length += (size_t)(is_mark ? snprintf(name + length, room, "%" PRId64, options->shard.index)
                                   : snprintf(name + length, room, "%c", *pattern));
        pattern += is_mark ? strlen(SHARD_MARK) : 1;
    }
    if (length >= sizeof options->shard_cache)
        return hn_cli_usage_error("--cache: the path must be under %d bytes", HN_PATH_BYTES);
    options->arguments.cache = options->shard_cache;
    return HN_CLI_CONTINUE;
}

static int read_texts(warm_options *options, const char *shard, const char *seed)
{
    int64_t seed_value = 0;
    if (seed && (!read_whole(seed, '\0', &seed_value) || seed_value > UINT32_MAX))
        return hn_cli_usage_error("--seed is \"%s\"; it must be a whole number from 0 to %" PRIu32,
                                  seed, UINT32_MAX);
    options->seed = (uint32_t)seed_value;
    if (options->jobs > MAX_JOBS || options->build_threads > MAX_JOBS)
        return hn_cli_usage_error("--jobs and --build-threads must be at most %d", MAX_JOBS);

    const hn_filter *filter = &options->filter;
    if ((options->misses || options->stale) && options->arguments.operand_count == 0 &&
        filter->tags.count + filter->globs.count > 0)
        return hn_cli_usage_error("--tags and --case choose among a workload file's cases, not "
                                  "misses or stale keys; tune-cache misses --json and tune-cache "
                                  "workload make such files");

    const int status = read_shard(shard, &options->shard);
    return status == HN_CLI_CONTINUE ? name_shard_cache(options, shard != NULL) : status;
}

static int set_up_check(warm_options *options, const char *shard)
{
    hn_arguments *arguments = &options->arguments;
    if (arguments->operand_count || arguments->cache || options->filter.tags.count ||
        options->misses || options->stale || options->variant || shard || options->dry_run ||
        options->json || (arguments->device && strcmp(arguments->device, "all") == 0))
        return hn_cli_usage_error(
            "--check-device makes its own cases, for one device and with no cache; "
            "--case 'OPERATOR/VARIANT' chooses among them");
    arguments->cache = HONE_CACHE_IN_MEMORY;
    hn_fault fault;
    return options->worker_device || hn_output_possible(options->check_report, &fault)
               ? HN_CLI_CONTINUE
               : hn_cli_usage_error("%s", fault.text);
}

int warm_parse_options(int argc, char **argv, warm_options *options)
{
    options->argc = argc;
    options->argv = argv;
    options->jobs = 1;
    options->build_limit = DEFAULT_BUILD_LIMIT;
    int effort = -1;
    const char *shard = NULL;
    const char *seed = NULL;
    const hn_flag flags[] = {
        HN_FILTER_FLAGS(&options->filter),
        {"effort", "EFFORT", "quick, normal (default) or exhaustive", .choice = &effort,
         .choices = EFFORTS},
        {"budget", "SECONDS", "time for each key (default: the effort's)",
         .number = &options->budget},
        {"force", NULL, "measure tuned keys afresh, and lift bans", .on = &options->force},
        {"misses", NULL, "tune the cache's misses, the most frequent first",
         .on = &options->misses},
        {"stale", NULL, "tune again the keys whose kernel, bucket or driver changed",
         .on = &options->stale},
        {"check-device", "REPORT", "check every variant, time a few, and write a report",
         .text = &options->check_report},
        {"shard", "I/N", "only part I of N, from 0; auto asks mpirun or srun", .text = &shard},
        {"variant", "NAME", "tune only this variant", .text = &options->variant},
        {"seed", "N", "of the search and the trials' inputs (default: 0)", .text = &seed},
        {"jobs", "N", "keys at once on each device; they take turns timing",
         .count = &options->jobs},
        {"build-threads", "N", "builds at once for each key", .count = &options->build_threads},
        {"run-limit", "SECONDS", "when a running candidate counts as hung",
         .number = &options->run_limit},
        {"build-limit", "SECONDS", "when a build counts as hung (default: 180)",
         .number = &options->build_limit},
        HN_EXTENSION_FLAGS(&options->extensions),
        {"dry-run", NULL, "only list the cases and their keys", .on = &options->dry_run},
        {"json", NULL, "print the results as JSON", .on = &options->json},
        {"worker", "DEVICE", NULL, .text = &options->worker_device},
        {"scout", NULL, NULL, .on = &options->is_scout},
        {0},
    };
    const hn_command command = {
        .name = "tune-warm",
        .usage = "[WORKLOAD...] [OPTION...]",
        .summary = "Tunes the cases of workload files, and stores the winners in the cache.\n"
                   "With no file it warms a small built-in set. A rerun does only what remains.",
        .epilogue = "--device all tunes on every device. In --cache, {shard} stands for the\n"
                    "shard's number; join the files with tune-cache merge.",
        .flags = flags,
        .uses_device = true,
    };
    int status = hn_cli_parse(&command, argc, argv, &options->arguments);
    const hone_effort usual = options->check_report ? HONE_EFFORT_QUICK : HONE_EFFORT_NORMAL;
    options->effort = effort < 0 ? usual : (hone_effort)(HONE_EFFORT_QUICK + effort);
    if (status == HN_CLI_CONTINUE && options->check_report)
        status = set_up_check(options, shard);
    return status == HN_CLI_CONTINUE ? read_texts(options, shard, seed) : status;
}
