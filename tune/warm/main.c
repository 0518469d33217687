/* tune-warm: tunes workloads ahead of time, in worker processes that a bad candidate may kill. */
#include "check.h"
#include "os/clock.h"
#include "process.h"
#include "report.h"
#include "supervisor.h"
#include "worker.h"

#include <stdio.h>

static size_t count_outcomes(const warm_plan *plan, warm_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->task_count; i++)
        count += plan->tasks[i].result.outcome == outcome;
    return count;
}

/* A runtime carries on without its cache. Here that would waste the whole run. */
static int check_cache(const warm_options *options)
{
    hone_cache *cache = NULL;
    if (hone_cache_open(options->arguments.cache, HONE_CACHE_CREATE, &cache) != HONE_OK) {
        hn_cli_error("%s", hone_last_error());
        return HN_EXIT_USAGE;
    }
    if (options->shard.count > 1)
        hn_cli_error("shard %lld of %lld writes to %s", (long long)options->shard.index,
                     (long long)options->shard.count, hone_cache_path(cache));
    hone_cache_close(cache);
    return HN_CLI_CONTINUE;
}

static int warm(const warm_options *options, warm_plan *plan)
{
    const double start = hn_seconds();
    warm_totals totals = {0};
    int status = warm_make_plan(options, plan);
    if (status == HN_CLI_CONTINUE && !options->dry_run)
        status = check_cache(options);
    if (status == HN_CLI_CONTINUE && !options->dry_run)
        status = warm_supervise(options, plan, &totals);
    if (status != HN_CLI_CONTINUE)
        return status;
    if (options->check_report)
        return warm_write_check(plan, options->check_report);

    const double seconds = hn_seconds() - start;
    const bool printed = options->json ? warm_print_json(plan, &totals, seconds)
                                       : warm_print_table(plan, &totals, seconds);
    if (!printed)
        hn_cli_error("cannot print the results, which are in the cache");
    return printed && count_outcomes(plan, WARM_FAILED) == 0 ? HN_EXIT_DONE : HN_EXIT_FAILED;
}

int main(int argc, char **argv)
{
    static warm_options options;
    int status = warm_parse_options(argc, argv, &options);
    if (status != HN_CLI_CONTINUE)
        return status;
    /* Before any OpenCL call: some loaders cut OCL_ICD_FILENAMES short where it lies, and workers
     * would then see other devices. */
    if (!hn_keep_environment()) {
        hn_cli_error("out of memory");
        return HN_EXIT_FAILED;
    }
    if (options.worker_device)
        return warm_work(&options);

    static warm_plan plan;
    status = warm(&options, &plan);
    warm_free_plan(&plan);
    return hn_cli_finish(status);
}
