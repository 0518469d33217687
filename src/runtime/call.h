/* The path from a caller's call to its queue, shared by direct calls and plans. */
#ifndef HN_CALL_H
#define HN_CALL_H

#include "runtime.h"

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
