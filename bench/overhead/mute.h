/* Silences, by the linker's --wrap, the OpenCL calls that a cache hit makes. */
#ifndef HONE_BENCH_MUTE_H
#define HONE_BENCH_MUTE_H

#include <hone/hone.h>

/* Launches then do nothing, and queries repeat the driver's last answers: so all buffers must be
 * alike, and the queue idle. */
void mute_opencl(cl_command_queue queue);
void unmute_opencl(void);

#endif
