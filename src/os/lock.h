/* A lock that processes share by naming the same file. It goes with the process that holds it. */
#ifndef HN_OS_LOCK_H
#define HN_OS_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is closed. */
typedef struct hn_file_lock {
    bool is_open;
    intptr_t native;
} hn_file_lock;

enum { HN_LOCK_PATH_BYTES = 320 };

/* Both set errno on failure. The first makes the file if need be. The second makes a temporary
 * one, which other processes can open by `path` until it is closed. */
bool hn_file_lock_open(hn_file_lock *lock, const char *path);
bool hn_file_lock_open_temporary(hn_file_lock *lock, char path[HN_LOCK_PATH_BYTES]);
void hn_file_lock_close(hn_file_lock *lock);

/* Waits for as long as it takes. */
void hn_file_lock_acquire(const hn_file_lock *lock);
void hn_file_lock_release(const hn_file_lock *lock);

#endif
