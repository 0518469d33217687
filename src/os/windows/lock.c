#include "../lock.h"

#include "wide.h"

#include <errno.h>

static bool open_lock(hn_file_lock *lock, const wchar_t *path, DWORD flags)
{
    HANDLE file =
        CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_ALWAYS, flags, NULL);
    *lock = (hn_file_lock){file != INVALID_HANDLE_VALUE, (intptr_t)file};
    errno = lock->is_open ? 0 : hn_last_errno();
    return lock->is_open;
}

bool hn_file_lock_open(hn_file_lock *lock, const char *path)
{
    return open_lock(lock, hn_widen(path).text, 0);
}

bool hn_file_lock_open_temporary(hn_file_lock *lock, char path[HN_LOCK_PATH_BYTES])
{
    wchar_t folder[MAX_PATH + 1], name[MAX_PATH];
    if (GetTempPathW(MAX_PATH + 1, folder) && GetTempFileNameW(folder, L"hone", 0, name) &&
        hn_narrow_path(name, path, HN_LOCK_PATH_BYTES))
        return open_lock(lock, name, FILE_FLAG_DELETE_ON_CLOSE);
    errno = hn_last_errno();
    return false;
}

void hn_file_lock_close(hn_file_lock *lock)
{
    if (lock->is_open)
        CloseHandle((HANDLE)lock->native);
    lock->is_open = false;
}

void hn_file_lock_acquire(const hn_file_lock *lock)
{
    LockFileEx((HANDLE)lock->native, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){0});
}

void hn_file_lock_release(const hn_file_lock *lock)
{
    UnlockFileEx((HANDLE)lock->native, 0, 1, 0, &(OVERLAPPED){0});
}
