/* What a contest does next. It is a pure function of a few numbers, so that it can be read, and
 * tested, apart from builds and devices. */
#ifndef HN_SCHEDULE_H
#define HN_SCHEDULE_H

#include <stdbool.h>

typedef enum hn_action {
    HN_ORDER_BUILD, /* of the search's next candidate */
    HN_TRY_FREE,    /* a candidate that needs no build */
    HN_TRY_BUILT,   /* the next of those that were ordered, waiting for it if need be */
    HN_FINISH
} hn_action;

typedef struct hn_schedule {
    bool overlaps; /* builds go on during timings, as they may where the device is not the host */
    bool has_room; /* in the build queue */
    bool is_ordering;  /* the last action ordered a build */
    bool is_looking;   /* the search needed more time to choose one */
    bool is_exhausted; /* it has no more */
    bool has_levelled_off;
    bool has_starts; /* starting points that are still to be tried */
    bool has_leader;
    bool has_postponed;  /* a candidate chosen as free, which needs a build after all */
    bool found_no_free;  /* since the last trial */
    int held;            /* builds that are ordered and not yet tried */
    int running;         /* of those */
    double seconds_left; /* before the finals must begin */
    double seconds_spent;
    double free_seconds;      /* of those, on free candidates */
    double build_seconds;     /* that one more may take */
    double first_run_seconds; /* that a first run, which may compile, may take */
} hn_schedule;

hn_action hn_next_action(const hn_schedule *now);

#endif
