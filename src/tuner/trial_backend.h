/* All that tuning asks of a device and a clock, for one problem. Tests supply a fake one. */
#ifndef HN_TRIAL_BACKEND_H
#define HN_TRIAL_BACKEND_H

#include "tuner.h"

typedef struct hn_trial_backend hn_trial_backend;

/* What the examination of a would-be winner has to go by. */
typedef struct hn_examination {
    const hn_executable *witness; /* another candidate to compare whole outputs with, or NULL */
    bool is_default;
    double spare_seconds; /* beyond these, a built-in variant gets only the essential parts */
} hn_examination;

/* `now` and `build` may be called on any thread; the rest on the one that opened the backend. */
struct hn_trial_backend {
    double (*now)(hn_trial_backend *backend); /* seconds since opening began */
    double (*waited)(
        hn_trial_backend *backend); /* of those, spent waiting for other processes' turns */

    hone_status (*build)(hn_trial_backend *backend, const hn_candidate *candidate,
                         const hn_resolver *resolver, hn_executable *executable);
    void (*keep)(hn_trial_backend *backend, const hn_executable *executable, double spare_seconds);
    void (*release)(hn_trial_backend *backend, hn_executable *executable);

    /* Makes the inputs and expected outputs, which is slow. The calls below need it. */
    hone_status (*prepare)(hn_trial_backend *backend, const hn_tune_request *request);
    void (*begin_turn)(hn_trial_backend *backend);
    void (*end_turn)(hn_trial_backend *backend);
    /* A check is a run on sound inputs and poisoned outputs, and then a verdict on it. */
    hone_status (*run_for_check)(hn_trial_backend *backend, const hn_executable *executable);
    hone_status (*judge)(hn_trial_backend *backend, hn_verdict *verdict);
    hone_status (*time)(hn_trial_backend *backend, const hn_executable *executable, int count,
                        double *microseconds);
    /* After a failed run: whether the device still does any work. */
    bool (*is_alive)(hn_trial_backend *backend);

    void (*close)(hn_trial_backend *backend);

    /* The whole gate, for a candidate that has passed a check. It takes its own turns. */
    hone_status (*examine)(hn_trial_backend *backend, const hn_executable *executable,
                           const hn_examination *examination, hn_verdict *verdict);
    /* As hn_probe_time. */
    hone_status (*estimate)(hn_trial_backend *backend, const hn_executable *executable,
                            double share, double *microseconds);
};

/* HONE_ERROR_MEMORY if the problem's private buffers would not fit. The backend keeps the problem.
 */
typedef hone_status (*hn_backend_opener)(void *user, const hone_problem *problem,
                                         hn_trial_backend **backend);

/* The real one, whose `user` is the tuner. */
hone_status hn_open_device_backend(void *tuner, const hone_problem *problem,
                                   hn_trial_backend **backend);

/* As hn_probe_small. */
hone_status hn_probe_on_device(hn_tuner *tuner, const hone_problem *problem,
                               const hn_executable *executable, const hn_resolver *resolver,
                               hn_verdict *verdict);
/* The same for hn_probe_chain. */
hone_status hn_try_chain_on_device(hn_tuner *tuner, const hn_chain_trial *trial,
                                   hn_verdict *verdict);

void hn_tuner_set_backend(hn_tuner *tuner, hn_backend_opener open, void *user);

#endif
