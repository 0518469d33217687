/* The path from a caller's call to its queue, shared by direct calls and plans. */
#ifndef HN_CALL_H
#define HN_CALL_H

#include "device/storage.h"
#include "runtime.h"

/* Takes the calls that hone_run is given with its stand-in for a queue. */
typedef struct hn_recorder {
    hone_status (*record)(struct hn_recorder *recorder, const hone_runtime *runtime,
                          const hone_call *call, bool has_events);
} hn_recorder;

static inline cl_command_queue hn_recorder_queue(hn_recorder *self)
{
    return (cl_command_queue)((char *)self + 1);
}

/* Checks the queue and the wait list, and fills in `out_of_order`. Errors start with `name`. */
hone_status hn_check_submission(const hone_runtime *runtime, const char *name,
                                hn_submission *submission);

/* A checked call on real buffers. */
typedef struct hn_request {
    hone_problem problem;
    hn_memory slots[HN_SLOT_COUNT];
    hn_submission submission;
} hn_request;

/* Fills in all but the submission's queue, wait list and events, which it checks. */
hone_status hn_accept_call(const hone_runtime *runtime, const hn_operator *op,
                           const hone_call *call, hn_request *request);

/* With a NULL recipe there is no work, but the events still hold. */
hone_status hn_submit(hone_runtime *runtime, const hn_executable *executable,
                      const hone_recipe *recipe, int64_t scratch_bytes, hn_request *request);

#endif
