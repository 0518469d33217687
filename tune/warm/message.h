/* What the supervisor and a worker, two copies of one program, say to each other. */
#ifndef HN_WARM_MESSAGE_H
#define HN_WARM_MESSAGE_H

#include "os/child.h"
#include "private.h"

enum { WARM_PROBLEM_BYTES = 16384, WARM_REASON_BYTES = 4096 };

typedef enum warm_outcome {
    WARM_PENDING,
    WARM_TUNED,
    WARM_CACHED,
    WARM_FAILED,
    WARM_REFUSED,     /* in a check of the device: the variant accepts no example */
    WARM_BUSY,        /* another process is tuning the key */
    WARM_DEVICE_ERROR /* a new worker may get further */
} warm_outcome;

/* A trial, without pointers. Its problem is the message's. */
typedef struct warm_trial {
    hn_key key;
    char variant[HN_NAME_BYTES];
    char knobs[HN_KNOBS_TEXT_BYTES];
    uint64_t source;
    uint32_t flags;
    hone_work work;
    hn_stage stage;
    hone_trial_status status; /* in a ban */
    char reason[128];         /* in a ban */
} warm_trial;

typedef struct warm_result {
    warm_outcome outcome;
    char variant[HN_NAME_BYTES];
    char knobs[HN_KNOBS_TEXT_BYTES];
    double seconds; /* counted against the budget */
    bool is_cut_short;
    double median_us;
    double default_us;              /* 0 if the default was not timed */
    size_t rejected;                /* wrong, crashed or hung, or of a variant that never ran */
    char reason[WARM_REASON_BYTES]; /* why the key failed, or why one candidate was rejected */
} warm_result;

typedef struct warm_order {
    char variant[HN_NAME_BYTES]; /* to check, with no search; or empty */
    bool is_retry;
    bool builds_one_at_a_time;
} warm_order;

typedef struct warm_progress {
    double best_us;
} warm_progress;

typedef enum warm_message_kind {
    WARM_SAY_BAN,   /* to the worker: store this trial, which killed an earlier one */
    WARM_SAY_TUNE,  /* to the worker */
    WARM_SAY_BUILD, /* to a scout */
    WARM_SAY_BEGIN,
    WARM_SAY_END,
    WARM_SAY_PROGRESS,
    WARM_SAY_RESULT
} warm_message_kind;

typedef struct warm_message {
    warm_message_kind kind;
    uint64_t trials; /* the worker's counts so far */
    uint64_t source_builds;
    union {
        warm_order order;
        warm_trial trial;
        warm_progress progress;
        warm_result result;
    };
    char problem[WARM_PROBLEM_BYTES]; /* sent only as far as its end */
} warm_message;

/* False once the other side has gone. Several threads may send at once. */
bool warm_send(hn_channel channel, const warm_message *message);
bool warm_receive(hn_channel channel, warm_message *message);

/* Cuts the text if need be. */
#define WARM_COPY(array, text) ((void)snprintf(array, sizeof(array), "%s", text))

#endif
