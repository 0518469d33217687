/* Starts and ends worker processes. */
#ifndef HN_WARM_PROCESS_H
#define HN_WARM_PROCESS_H

#include "options.h"

#include <sys/types.h>

typedef struct warm_process {
    pid_t id; /* 0 when there is none */
    int socket;
} warm_process;

/* Call it before any OpenCL call. Some loaders cut OCL_ICD_FILENAMES short where it lies, and other
 * processes would then see other devices. False when out of memory. */
bool warm_keep_environment(void);

/* Executes this program afresh: OpenCL drivers do not survive a bare fork. `timing_lock` is a file
 * through which workers take turns on the device, or -1. Sets errno if false. */
bool warm_start_process(const warm_options *options, int device_index, int timing_lock,
                        warm_process *process);

/* From a worker's main thread, since a scout ends with the thread that started it. */
bool warm_start_scout(const warm_options *options, warm_process *process);

/* Hangs up, gives the process this long to leave, and kills it. Returns its wait status. */
int warm_end_process(warm_process *process, double grace_seconds);

#endif
