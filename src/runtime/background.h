/* The runtime's one thread, started by the first miss. It tunes the keys that background mode
 * queues, and saves the counts of misses, so that no caller waits for either. */
#ifndef HN_BACKGROUND_H
#define HN_BACKGROUND_H

#include "internal.h"
#include "memo.h"

typedef struct hn_background {
    hn_mutex lock;
    hn_condition changed;
    hn_thread thread;
    bool started;
    bool stopping;
    bool is_tuning;
    int on_device;  /* turns in progress: an operator step has its own */
    double save_at; /* when to save the misses; 0 if there are none */
    int pauses;
    int foreground_tuners; /* it gives way to them */
    hn_memo *queue;        /* oldest first; a key stays until it is done */
} hn_background;

void hn_background_init(hn_background *background);
void hn_background_stop(hn_background *background);
/* Tells it to stop, and waits only until it has left the driver. */
void hn_background_halt(hn_background *background);

void hn_note_miss(hone_runtime *runtime, hn_memo *memo);
void hn_queue_key(const hn_policy *policy, hn_memo *memo);

/* hn_tune_memo. On a caller's thread, the background thread gives way meanwhile. */
hone_status hn_tune_first(const hn_policy *policy, hn_memo *memo, const hone_problem *problem);

#endif
