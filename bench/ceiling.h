/* The device's measured ceilings: a large copy, and bare loops of arithmetic. */
#ifndef HN_BENCH_CEILING_H
#define HN_BENCH_CEILING_H

#include "common/session.h"
#include "private.h"
#include "result.h"

/* Uses a runtime of its own, so the session's cache and counters are untouched. */
hone_status hn_measure_ceiling(const hn_session *session, hn_stopwatch *stopwatch,
                               hn_ceiling *ceiling);

#endif
