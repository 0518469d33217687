#include "owner.h"

#include "base/hash.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MACHINE_PART_BYTES = 17, DAY_MS = 24 * 60 * 60 * 1000 };

int64_t hn_date_ms(void)
{
    return (int64_t)(hn_wall_seconds() * 1000);
}

uint64_t hn_unique_number(void)
{
    /* A forked child inherits the generator's state, but not the process id. */
    uint64_t parts[3] = {0, (uint64_t)getpid(), (uint64_t)hn_date_ms()};
    sqlite3_randomness(sizeof parts[0], &parts[0]);
    return hn_hash_bytes(0, parts, sizeof parts);
}

static uint64_t hash_host_name(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return hn_hash_bytes(0, host, strlen(host));
}

uint64_t hn_site_of(const char *path)
{
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        folder[0] = '\0';
    const uint64_t hash = hn_hash_bytes(hash_host_name(), folder, strlen(folder));
    return hn_hash_bytes(hash, path, strlen(path));
}

/* Leaves the text empty where there is no such file. */
static void read_start(const char *path, char *text, size_t size)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

/* Containers may share a host name, and yet number their processes apart. */
static uint64_t hash_machine(void)
{
    char boot[64];
    read_start("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    struct stat process_space;
    const uint64_t inode =
        stat("/proc/self/ns/pid", &process_space) == 0 ? process_space.st_ino : 0;
    const uint64_t hash = hn_hash_bytes(hash_host_name(), boot, strlen(boot));
    return hn_hash_bytes(hash, &inode, sizeof inode);
}

hn_owner hn_new_owner(void)
{
    hn_owner owner;
    (void)snprintf(owner.text, sizeof owner.text, "%016" PRIx64 ":%ld:%016" PRIx64, hash_machine(),
                   (long)getpid(), hn_unique_number());
    return owner;
}

/* A process that has ended still takes signals until its parent waits for it. */
static bool is_zombie(long process)
{
    char path[64];
    char status[128];
    (void)snprintf(path, sizeof path, "/proc/%ld/stat", process);
    read_start(path, status, sizeof status);
    const char *name_end = strrchr(status, ')');
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

static bool has_ended(const hn_owner *self, const char *holder)
{
    if (strncmp(self->text, holder, MACHINE_PART_BYTES) != 0)
        return false;

    const long process = strtol(holder + MACHINE_PART_BYTES, NULL, 10);
    if (process <= 0 || process > INT_MAX)
        return true;
    return (kill((pid_t)process, 0) != 0 && errno == ESRCH) || is_zombie(process);
}

int64_t hn_expiry(double seconds)
{
    const double milliseconds = seconds > 0 ? seconds * 1000 : 0;
    return hn_date_ms() + (milliseconds < DAY_MS ? (int64_t)milliseconds : DAY_MS);
}

bool hn_has_lapsed(const hn_owner *self, const char *holder, int64_t expires_ms)
{
    /* A date too far ahead comes from damage or a wrong clock, and must not block for ever. */
    const int64_t now = hn_date_ms();
    return expires_ms <= now || expires_ms > now + 2 * (int64_t)DAY_MS || has_ended(self, holder);
}
