#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

static bool adopt(hn_file_lock *lock, int descriptor)
{
    *lock = (hn_file_lock){descriptor >= 0, descriptor};
    return lock->is_open;
}

bool hn_file_lock_open(hn_file_lock *lock, const char *path)
{
    return adopt(lock, open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
}

bool hn_file_lock_open_temporary(hn_file_lock *lock, char path[HN_LOCK_PATH_BYTES])
{
    if (!adopt(lock, memfd_create("lock", MFD_CLOEXEC)))
        return false;
    snprintf(path, HN_LOCK_PATH_BYTES, "/proc/%d/fd/%d", (int)getpid(), lock->native);
    return true;
}

void hn_file_lock_close(hn_file_lock *lock)
{
    if (lock->is_open)
        close(lock->native);
    lock->is_open = false;
}

void hn_file_lock_acquire(const hn_file_lock *lock)
{
    while (flock(lock->native, LOCK_EX) != 0 && errno == EINTR)
        continue;
}

void hn_file_lock_release(const hn_file_lock *lock)
{
    flock(lock->native, LOCK_UN);
}
