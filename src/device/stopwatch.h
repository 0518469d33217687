/* Times work on a private queue, by the device's own clock, with its cache flushed. */
#ifndef HN_STOPWATCH_H
#define HN_STOPWATCH_H

#include "device.h"

typedef struct hn_stopwatch hn_stopwatch;

hone_status hn_stopwatch_create(const hn_device *device, hn_stopwatch **stopwatch);
void hn_stopwatch_destroy(hn_stopwatch *stopwatch);
/* In order, with profiling. */
cl_command_queue hn_stopwatch_queue(const hn_stopwatch *stopwatch);

typedef struct hn_timed_work {
    /* Optional: untimed, before each flush. */
    hone_status (*reset)(void *user, cl_command_queue queue);
    /* Gives the events of its first and last commands, each retained, even if they are the same. */
    hone_status (*enqueue)(void *user, cl_command_queue queue, cl_event *first, cl_event *last);
    void *user;
} hn_timed_work;

/* Runs the work `count` times, each after a flush. It takes its turn itself. Warm up first. */
hone_status hn_stopwatch_time(hn_stopwatch *stopwatch, const hn_timed_work *work, int count,
                              double *microseconds);

/* What one launch among many takes by the wall clock, however little it does. It is 0 on a CPU,
 * whose times already hold it. Time something first. */
hone_status hn_stopwatch_launch_price(hn_stopwatch *stopwatch, double *microseconds);

/* Processes that name the same file in $HONE_TIMING_LOCK take turns on the device, so that one can
 * build while another times. Turns nest. */
void hn_stopwatch_begin_turn(hn_stopwatch *stopwatch);
void hn_stopwatch_end_turn(hn_stopwatch *stopwatch);

/* Is told of each turn, and may hold it up. */
typedef struct hn_turn_keeper {
    void (*tell)(void *user, bool begins); /* may be NULL */
    void *user;
} hn_turn_keeper;

void hn_stopwatch_set_keeper(hn_stopwatch *stopwatch, hn_turn_keeper keeper);
/* True once it has found the driver's time stamps useless, and taken to the host's clock. */
bool hn_stopwatch_uses_host_clock(const hn_stopwatch *stopwatch);
#define HN_HOST_CLOCK_WARNING                                                                      \
    "the driver's time stamps do not work, so times come from the host's clock and include the "   \
    "launch"
/* Spent waiting for turns so far. */
double hn_stopwatch_waited_seconds(const hn_stopwatch *stopwatch);

#endif
