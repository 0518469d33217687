/* The subcommands of tune-cache. Each returns the exit status. */
#ifndef HN_TUNE_CACHE_COMMANDS_H
#define HN_TUNE_CACHE_COMMANDS_H

#include "common/cli.h"

#include <hone/cache.h>

typedef enum export_format { FORMAT_UNSET = -1, FORMAT_HONE, FORMAT_T4 } export_format;

typedef struct request {
    const char *cache_path; /* NULL for the default */
    hone_cache *cache;      /* open, unless the subcommand opens it itself */
    hone_cache_filter filter;
    char **operands; /* after the subcommand's name */
    int operand_count;
    int format;
    double threshold_percent;
    bool json;
    bool binaries;
    bool superseded;
    bool drivers;
    bool kernels;
    bool misses;
    bool damaged;
    bool dry_run;
} request;

int run_list(const request *given);
int run_show(const request *given);
int run_stats(const request *given);
int run_misses(const request *given);
int run_workload(const request *given);
int run_devices(const request *given);
int run_export(const request *given);
int run_export_t4(const request *given);
int run_import(const request *given);
int run_merge(const request *given);
int run_diff(const request *given);
int run_prune(const request *given);
int run_verify(const request *given);
int run_report(const request *given);

#endif
