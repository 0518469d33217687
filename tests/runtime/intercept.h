/* Sees the library's allocations and its OpenCL and SQLite calls, by the linker's --wrap, and can
 * make one of them fail. */
#ifndef HONE_TESTS_INTERCEPT_H
#define HONE_TESTS_INTERCEPT_H

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_long allocations;
extern atomic_long sqlite_steps;
extern atomic_long launch_events;
/* Of OpenCL objects: made or retained, less released. */
extern atomic_long references;

/* From now on, notes each place that calls. Returns how many have been seen so far. */
int watch_places(void);
/* Makes the place fail once: on its first call, or with `late` halfway through its calls. */
void fail_at_place(int place, bool late);
/* Stops failing and noting. True if a call was made to fail. */
bool stop_failing(void);

#endif
