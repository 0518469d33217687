/* The troubles that a cache file can be in, set up for real in the working folder. */
#ifndef HONE_TESTS_CACHE_HAZARDS_H
#define HONE_TESTS_CACHE_HAZARDS_H

#include "records.h"

#include <sys/types.h>

typedef struct hazard {
    const char *path; /* NULL for the default */
    void (*set_up)(void);
    const char *warning; /* a part of it */
    bool must_not_change;
} hazard;

enum { HAZARD_COUNT = 14 };

/* Some of them leave the process as another user, or unable to write a cache. */
extern const hazard hazards[HAZARD_COUNT];

/* Returns once a child holds the file's lock, taken by "BEGIN EXCLUSIVE" or "BEGIN IMMEDIATE". */
pid_t hold_lock(const char *path, const char *begin);
/* The child commits for so long without letting go of the lock, as a queue of writers would. */
pid_t keep_committing(const char *path, double seconds);
/* With SIGKILL, and waits for it. */
void kill_child(pid_t child);

/* As fork, but the child ends if its parent does. */
pid_t start_child(void);
void assert_child_succeeds(pid_t child);

#endif
