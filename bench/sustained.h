/* What an application pays for a call among many: the host's time or the device's, whichever is
 * more. */
#ifndef HN_BENCH_SUSTAINED_H
#define HN_BENCH_SUSTAINED_H

#include "fixture.h"

/* Each of `iterations` samples, or of a few if that is 0, is a stream of calls. */
hone_status hn_time_streams(hn_fixture *fixture, const hone_plan *plan, int iterations,
                            hn_timing *timing);

#endif
