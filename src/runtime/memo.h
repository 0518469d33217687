/* What the runtime remembers of each key that it has met. Reading takes no lock: nothing but the
 * guesses and shortcuts is changed in place, and nothing is freed before the runtime is. */
#ifndef HN_MEMO_H
#define HN_MEMO_H

#include "internal.h"
#include "os/thread.h"

enum { HN_MEMO_CHAINS = 4096, HN_SHORTCUTS = 1024, HN_GUESSES = 8 };

/* A ranking, cut to its length. */
typedef struct hn_route {
    struct hn_route *replaced;
    hone_effort effort;
    int count;
    hn_ranked entries[];
} hn_route;

/* What stood in for a winner on one exact problem. Guessing again can cost more than a launch. */
typedef struct hn_guess {
    const hn_route *route;
    uint64_t problem_hash;
    hone_origin origin;
    hn_ranked entry;
} hn_guess;

typedef struct hn_memo {
    struct hn_memo *next_in_chain;
    uint64_t hash;
    hn_route *_Atomic exact;   /* never NULL */
    hn_route *_Atomic nearest; /* NULL until a miss needs it */
    hn_route *_Atomic stale;   /* NULL until a call needs it */
    atomic_bool is_stale;      /* as hn_is_stale said, until the key is tuned */
    atomic_uint_least64_t unsaved_misses;
    atomic_bool queued;        /* for the background thread, once */
    atomic_bool too_large;     /* for private buffers */
    atomic_bool forced;        /* tuned afresh, which happens once */
    atomic_bool warned;        /* of a candidate that could not serve */
    atomic_bool library_built; /* and counted as a source build */
    atomic_bool guesses_in_use;
    hn_guess guesses[HN_GUESSES];
    struct hn_memo *next_made;
    struct hn_memo *next_queued;
    hn_policy queued_policy;
    char *_Atomic problem_text; /* made at the first miss: at exit, the operator may be gone */
    hn_key key;
    hone_problem problem; /* the first one met */
} hn_memo;

/* From an exact problem to its memo, which saves working out its bucket. `check` is the problem's
 * hash xor the memo's address, so that halves written by two threads match no problem. */
typedef struct hn_shortcut {
    hn_memo *_Atomic memo;
    atomic_uint_least64_t check;
} hn_shortcut;

typedef struct hn_memos {
    hn_mutex writing;
    hn_memo *_Atomic made; /* the latest first */
    hn_memo *_Atomic chains[HN_MEMO_CHAINS];
    hn_shortcut shortcuts[HN_SHORTCUTS];
} hn_memos;

void hn_memos_init(hn_memos *memos);
void hn_memos_clear(hn_memos *memos);

/* The first time, it reads the key's ranking from the cache. */
hone_status hn_get_memo(hone_runtime *runtime, const hone_problem *problem, hn_memo **memo);
/* The same, for a problem that is likely to come again. */
hone_status hn_recall_memo(hone_runtime *runtime, const hone_problem *problem,
                           uint64_t problem_hash, hn_memo **memo);
hone_status hn_set_route(hn_memos *memos, hn_route *_Atomic *route, const hn_ranking *ranking);

/* Fills in a guess that has its route and hash. A thread that finds another at the guesses goes
 * without, rather than wait. */
bool hn_find_guess(hn_memo *memo, hn_guess *guess);
void hn_keep_guess(hn_memo *memo, const hn_guess *guess);

/* Reads every key's ranking from the cache again. */
void hn_refresh_memos(hone_runtime *runtime);

/* Unless `is_exiting`, leaves out the keys that another process has tuned meanwhile. */
void hn_save_misses(hone_runtime *runtime, bool is_exiting);

#endif
