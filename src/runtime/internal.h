/* What the commands and tests may reach inside a runtime. */
#ifndef HN_INTERNAL_H
#define HN_INTERNAL_H

#include "tuner/tuner.h"

const hn_registry *hn_runtime_registry(const hone_runtime *runtime);
hn_device *hn_runtime_device(const hone_runtime *runtime);
struct hn_store *hn_runtime_store(const hone_runtime *runtime);
hn_program_cache *hn_runtime_programs(const hone_runtime *runtime);
hn_tuner *hn_runtime_tuner(const hone_runtime *runtime);

/* How a lookup behaves. Make one with hn_runtime_policy, which fills in the runtime's settings. */
typedef struct hn_policy {
    hone_runtime *runtime;
    /* Serves an operator step under this policy, which it takes as its `user`. */
    hone_status (*resolve)(void *policy, const hone_problem *problem, hn_executable *executable);
    hone_mode mode;
    hone_effort effort;
    double budget_seconds;
    hone_progress_function progress;
    void *progress_user;
    int depth;       /* of operator steps around this lookup */
    bool planning;   /* read the cache again for a key that had no winner */
    bool untuned;    /* ignore stored results */
    bool force;      /* tune operator steps again */
    bool resumes;    /* searches that were cut short */
    bool background; /* on the background thread */
    hn_turn_keeper keeper;
    hn_data_source source; /* of this very call's data: not for its steps, nor for later */
} hn_policy;

hn_policy hn_runtime_policy(hone_runtime *runtime);
/* Serves operator steps as the policy says. It keeps the pointer. */
hn_resolver hn_policy_resolver(hn_policy *policy);

/* hone_plan_enqueue, which also gives the event of its first command if `first` is not NULL. */
hone_status hn_plan_enqueue_timed(const hone_plan *plan, const hone_call *call,
                                  cl_command_queue queue, cl_uint wait_count,
                                  const cl_event *wait_list, cl_event *first, cl_event *last);

#endif
