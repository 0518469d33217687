#include "../lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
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
#ifdef __APPLE__
    /* No other process can open a file that has no name. The system clears this folder. */
    const size_t size = confstr(_CS_DARWIN_USER_TEMP_DIR, path, HN_LOCK_PATH_BYTES / 2);
    snprintf(path + (size ? strlen(path) : 0), HN_LOCK_PATH_BYTES / 2, "hone-lock-XXXXXX");
    return adopt(lock, mkostemp(path, O_CLOEXEC));
#else
    if (!adopt(lock, memfd_create("lock", MFD_CLOEXEC)))
        return false;
    snprintf(path, HN_LOCK_PATH_BYTES, "/proc/%d/fd/%d", (int)getpid(), (int)lock->native);
    return true;
#endif
}

void hn_file_lock_close(hn_file_lock *lock)
{
    if (lock->is_open)
        close((int)lock->native);
    lock->is_open = false;
}

void hn_file_lock_acquire(const hn_file_lock *lock)
{
    while (flock((int)lock->native, LOCK_EX) != 0 && errno == EINTR)
        continue;
}

void hn_file_lock_release(const hn_file_lock *lock)
{
    flock((int)lock->native, LOCK_UN);
}
