/* Checks a built candidate on other problems than the one that it was built for. None needs another
 * build: a probe is always a problem that the same programs can run. */
#ifndef HN_PROBE_H
#define HN_PROBE_H

#include "harness.h"

typedef struct hn_prober {
    const hn_device *device;
    hn_stopwatch *stopwatch;
    const hone_problem *problem;
    const hn_executable *executable;
    const hn_executable *reference; /* the reference variant, if the operator has one */
    uint64_t seed;
} hn_prober;

/* Small problems, one of them ragged, with every hardship. It takes milliseconds. An operator that
 * has not asked for the thorough check gets only its own problem, with ordinary inputs. */
hone_status hn_probe_small(const hn_prober *prober, hn_verdict *verdict);
/* Those, and then larger ones with every hardship, and many of random shapes. For a thorough
 * operator. It takes a tenth of a second. */
hone_status hn_probe_widely(const hn_prober *prober, hn_verdict *verdict);
/* A ragged problem and a round one from the same bucket, which each cost about as much as its own.
 * The round one has no offsets. If it is the problem itself, `is_brief` leaves it out. */
hone_status hn_probe_bucket(const hn_prober *prober, bool is_brief, hn_verdict *verdict);

/* See hn_harness_try_chain. The prober's `reference` is the rival. */
hone_status hn_probe_chain(const hn_prober *prober, const hn_chain_trial *trial,
                           hn_verdict *verdict);

/* Estimates a run's time from a problem of about this share of the size. It gives 0 if there is no
 * such problem. */
hone_status hn_probe_time(const hn_prober *prober, double share, double *microseconds);

#endif
