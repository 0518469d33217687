/* Tuning on demand, for tools and language bindings. An application needs only a mode: see hone.h.
 *
 * In these calls the tensors need no buffers, and are never read or written. But hone_tune copies
 * an input with HONE_OPERAND_REAL_DATA, so finish writing that first.
 */
#ifndef HONE_TUNE_H
#define HONE_TUNE_H

#include "cache.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hone_tune_options {
    size_t size;
    hone_effort effort;              /* 0: the runtime's */
    uint32_t flags;                  /* of HONE_TUNE_* */
    double budget_seconds;           /* 0: the runtime's, or else the effort's */
    hone_progress_function progress; /* NULL: the runtime's */
    void *progress_user;
} hone_tune_options;

#define HONE_TUNE_OPTIONS_INIT HONE_SIZED_(hone_tune_options)
#define HONE_TUNE_FORCE 1U /* measure afresh, even if the key has had this effort */

/* Tunes the call's key on this thread, whatever the runtime's mode. Later calls get the winner.
 * `options` may be NULL. HONE_ERROR_MEMORY if the trials' own buffers do not fit. */
HONE_API hone_status hone_tune(hone_runtime *runtime, const hone_call *call,
                               const hone_tune_options *options);

/* Gives each trial that the runtime's caches hold for the call's key, on this device and driver:
 * those that passed from the best, and then the rest. A trial lasts until `visit` returns, and
 * returning false stops the visit. */
HONE_API hone_status hone_visit_trials(hone_runtime *runtime, const hone_call *call,
                                       bool (*visit)(void *user, const hone_cache_trial *trial),
                                       void *user);

/* An operator's operands, in the order of its calls, and then one with no name. They last as long
 * as the runtime. */
HONE_API hone_status hone_get_operands(hone_runtime *runtime, const char *op,
                                       const hone_operand_def **operands);

#ifdef __cplusplus
}
#endif

#endif
