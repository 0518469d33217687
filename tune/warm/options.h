/* tune-warm's command line. A worker is given the same one, after a flag that names its device. */
#ifndef HN_WARM_OPTIONS_H
#define HN_WARM_OPTIONS_H

#include "common/session.h"
#include "common/workload.h"
#include "os/file.h"

/* The I of N that --shard selects. */
typedef struct hn_shard {
    int64_t index;
    int64_t count;
} hn_shard;

typedef struct warm_options {
    int argc;
    char **argv;
    hn_arguments arguments; /* its cache is this shard's file */
    hn_filter filter;
    hn_extensions extensions;
    hone_effort effort;
    double budget; /* 0: the effort's */
    bool force;
    bool misses;
    bool stale;
    const char *check_report; /* NULL unless the device is being checked */
    bool dry_run;
    bool json;
    hn_shard shard;
    const char *variant;
    uint32_t seed;
    int64_t jobs;
    int64_t build_threads; /* 0 suits the device */
    double run_limit;      /* 0 suits the problem */
    double build_limit;
    const char *worker_device; /* NULL except in a worker */
    bool is_scout;
    char shard_cache[HN_PATH_BYTES];
} warm_options;

/* Returns HN_CLI_CONTINUE, or the status to exit with. */
int warm_parse_options(int argc, char **argv, warm_options *options);

#endif
