/* All that tuning asks of a device and a clock, for one problem. Tests supply a fake one. */
#ifndef HN_LAB_H
#define HN_LAB_H

#include "tuner.h"
#include "verify/harness.h"

typedef struct hn_lab hn_lab;

/* `now` and `build` may be called on any thread; the rest on the one that opened the lab. */
struct hn_lab {
    double (*now)(hn_lab *lab);    /* seconds since opening began */
    double (*waited)(hn_lab *lab); /* of those, spent waiting for other processes' turns */

    hone_status (*build)(hn_lab *lab, const hn_candidate *candidate, const hn_resolver *resolver,
                         hn_executable *executable);
    void (*keep)(hn_lab *lab, const hn_executable *executable);
    void (*release)(hn_lab *lab, hn_executable *executable);

    /* Makes the inputs and expected outputs, which is slow. The calls below need it. */
    hone_status (*prepare)(hn_lab *lab, const hn_resolver *resolver);
    void (*begin_turn)(hn_lab *lab);
    void (*end_turn)(hn_lab *lab);
    /* A check is a run on sound inputs and poisoned outputs, and then a verdict on it. */
    hone_status (*run_for_check)(hn_lab *lab, const hn_executable *executable);
    hone_status (*judge)(hn_lab *lab, hn_verdict *verdict);
    hone_status (*time)(hn_lab *lab, const hn_executable *executable, int count,
                        double *microseconds);
    /* After a failed run: whether the device still does any work. */
    bool (*is_alive)(hn_lab *lab);

    void (*close)(hn_lab *lab);
};

/* HONE_ERROR_MEMORY if the problem's private buffers would not fit. The lab keeps the problem. */
typedef hone_status (*hn_lab_opener)(void *user, const hone_problem *problem, hn_lab **lab);

/* The real one, whose `user` is the tuner. */
hone_status hn_open_device_lab(void *tuner, const hone_problem *problem, hn_lab **lab);

void hn_tuner_set_lab(hn_tuner *tuner, hn_lab_opener open, void *user);

#endif
