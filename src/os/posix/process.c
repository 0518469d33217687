#include "../process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *hn_variable(const char *name)
{
    return getenv(name);
}

long hn_process_id(void)
{
    return getpid();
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

/* A process that has ended still takes signals until its parent waits for it. */
static bool is_zombie(long id)
{
    char path[64];
    char status[128];
    (void)snprintf(path, sizeof path, "/proc/%ld/stat", id);
    read_start(path, status, sizeof status);
    const char *name_end = strrchr(status, ')');
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

bool hn_process_has_ended(long id)
{
    if (id <= 0 || id > INT_MAX)
        return true;
    return (kill((pid_t)id, 0) != 0 && errno == ESRCH) || is_zombie(id);
}

hn_host_name hn_this_host(void)
{
    hn_host_name host = {""};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}

hn_process_space hn_this_process_space(void)
{
    struct stat facts;
    hn_process_space space = {.container = stat("/proc/self/ns/pid", &facts) ? 0 : facts.st_ino};
    read_start("/proc/sys/kernel/random/boot_id", space.boot, sizeof space.boot);
    return space;
}

#ifdef __GLIBC__
// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for what C++ calls thread_local.
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);
extern void *__dso_handle;
// NOLINTEND(bugprone-reserved-identifier)

static void (*before_exit)(void);

static void call_before_exit(void *unused)
{
    before_exit();
}
#endif

void hn_call_before_exit(void (*function)(void))
{
    (void)atexit(function);
#ifdef __GLIBC__
    /* A driver's compiler keeps adding handlers, which would run before ours. But exit starts with
     * the destructors of its own thread, and that is usually the first. */
    before_exit = function;
    if (gettid() == getpid())
        (void)__cxa_thread_atexit_impl(call_before_exit, NULL, &__dso_handle);
#endif
}
