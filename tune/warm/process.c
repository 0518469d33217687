#include "process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int start_with_flag(const warm_options *options, char *flag, char *setting,
                           hn_child *process)
{
    char **arguments = calloc((size_t)options->argc + 2, sizeof *arguments);
    if (!arguments)
        return ENOMEM;
    arguments[0] = options->argv[0];
    arguments[1] = flag;
    memcpy(arguments + 2, options->argv + 1, (size_t)(options->argc - 1) * sizeof *arguments);
    const int error = hn_child_start(process, arguments, setting);
    free(arguments);
    return error;
}

int warm_start_process(const warm_options *options, int device_index, const char *timing_lock,
                       hn_child *process)
{
    char flag[32];
    char setting[HN_LOCK_PATH_BYTES + 32];
    (void)snprintf(flag, sizeof flag, "--worker=%d", device_index);
    (void)snprintf(setting, sizeof setting, "HONE_TIMING_LOCK=%s", timing_lock);
    return start_with_flag(options, flag, *timing_lock ? setting : NULL, process);
}

int warm_start_scout(const warm_options *options, hn_child *process)
{
    return start_with_flag(options, "--scout", NULL, process);
}
