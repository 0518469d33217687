/* Starts worker processes. They execute this program afresh: OpenCL drivers do not survive a fork.
 */
#ifndef HN_WARM_PROCESS_H
#define HN_WARM_PROCESS_H

#include "options.h"
#include "os/child.h"
#include "os/lock.h"

/* Both return 0 or an errno. `timing_lock` is the path of a file through which workers take turns
 * on the device, or empty. */
int warm_start_process(const warm_options *options, int device_index, const char *timing_lock,
                       hn_child *process);
/* From a worker's main thread, since a scout ends with the thread that started it. */
int warm_start_scout(const warm_options *options, hn_child *process);

#endif
