#include "../clock.h"
#include "../pipe.h"
#include "../thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <sys/prctl.h>
#endif

enum { CHILD_SOCKET = 3 };

static const double POLL_SECONDS = 0.002;

size_t hn_pipe_write(hn_channel channel, const char *bytes, size_t size)
{
    ssize_t sent = 0;
    do {
        sent = send((int)channel.writing, bytes, size, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EINTR);
    return sent > 0 ? (size_t)sent : 0;
}

size_t hn_pipe_read(hn_channel channel, char *bytes, size_t size)
{
    ssize_t received = 0;
    do {
        received = recv((int)channel.reading, bytes, size, 0);
    } while (received < 0 && (errno == EINTR || errno == ECONNRESET));
    return received > 0 ? (size_t)received : 0;
}

#ifdef __APPLE__
extern char **environ;

static const char *own_program(void)
{
    static char path[4096];
    return _NSGetExecutablePath(path, &(uint32_t){sizeof path}) == 0 ? path : "";
}

static void watch_parent(void *unused)
{
    for (const pid_t parent = getppid(); parent != 1 && getppid() == parent;)
        hn_sleep(1);
    _exit(EXIT_FAILURE);
}

static void follow_parent(const char *name)
{
    static hn_thread watcher;
    hn_thread_start(&watcher, watch_parent, NULL);
}
#else
static const char *own_program(void)
{
    return "/proc/self/exe";
}

static void follow_parent(const char *name)
{
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_NAME, name);
}
#endif

/* The first is kept for a child's own setting, since the first of two is the one that counts. */
static char **environment;

bool hn_keep_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    environment = calloc(count + 2, sizeof *environment);
    for (size_t i = 0; environment && i < count; i++) {
        environment[i + 1] = strdup(environ[i]);
        if (!environment[i + 1])
            return false;
    }
    return environment != NULL;
}

static int spawn(char *const *arguments, char *setting, int socket, pid_t *id)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    environment[0] = setting;
    error = posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error = posix_spawn(id, own_program(), &actions, NULL, arguments, environment + !setting);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int hn_child_start(hn_child *child, char *const *arguments, char *setting)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return errno;
    (void)fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    (void)fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    pid_t id = 0;
    const int error = spawn(arguments, setting, ends[1], &id);
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *child = (hn_child){.id = id, .channel = {ends[0], ends[0]}};
    return error;
}

void hn_wait_for_news(hn_child *const *children, size_t count, double seconds)
{
    struct pollfd *sockets = calloc(count, sizeof *sockets);
    for (size_t i = 0; sockets && i < count; i++)
        sockets[i] =
            (struct pollfd){children[i]->id ? (int)children[i]->channel.reading : -1, POLLIN, 0};
    (void)poll(sockets, sockets ? count : 0, (int)(seconds * 1000));
    for (size_t i = 0; i < count; i++)
        children[i]->has_news = sockets && sockets[i].revents != 0;
    free(sockets);
}

static hn_ending describe_ending(int status)
{
    const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    hn_ending ending = {.from_outside = number == SIGINT || number == SIGTERM || number == SIGHUP ||
                                        number == SIGQUIT || number == SIGKILL};
    if (number)
        (void)snprintf(ending.cause, sizeof ending.cause, "%s", strsignal(number));
    else
        (void)snprintf(ending.cause, sizeof ending.cause, "exit status %d", WEXITSTATUS(status));
    return ending;
}

hn_ending hn_child_end(hn_child *child, double grace_seconds)
{
    const pid_t id = (pid_t)child->id;
    close((int)child->channel.reading);
    *child = (hn_child){0};

    const double deadline = hn_seconds() + grace_seconds;
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(id, &status, WNOHANG)) == 0 && hn_seconds() < deadline)
        hn_sleep(POLL_SECONDS);
    if (ended == 0) {
        kill(id, SIGKILL);
        while (waitpid(id, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    return describe_ending(status);
}

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

void hn_defer_stop_requests(void)
{
    const struct sigaction noting = {.sa_handler = note_signal};
    (void)sigaction(SIGINT, &noting, NULL);
    (void)sigaction(SIGTERM, &noting, NULL);
    (void)signal(SIGCHLD, SIG_DFL); /* if it is ignored, no child's status can be had */
}

bool hn_stop_is_requested(void)
{
    return stop_signal != 0;
}

void hn_obey_stop_request(void)
{
    (void)signal(stop_signal, SIG_DFL);
    (void)raise(stop_signal);
}

hn_channel hn_join_parent(const char *name)
{
    /* A hung child would never notice that its parent has gone. */
    follow_parent(name);
    (void)fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC);
    return (hn_channel){CHILD_SOCKET, CHILD_SOCKET};
}
