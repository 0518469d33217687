#include "process.h"

#include "message.h"
#include "os/clock.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const double POLL_SECONDS = 0.002;

/* The first is kept for the timing lock, since the first of two settings is the one that counts. */
static char **environment;

bool warm_keep_environment(void)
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

/* Its standard output is our standard error, so that what a kernel prints spoils no results. */
static int spawn(char **arguments, int socket, pid_t *id)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, socket, WARM_WORKER_SOCKET);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error = posix_spawn(id, "/proc/self/exe", &actions, NULL, arguments,
                            environment + !environment[0]);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int spawn_with_flag(const warm_options *options, char *flag, int socket, pid_t *id)
{
    char **arguments = calloc((size_t)options->argc + 2, sizeof *arguments);
    if (!arguments)
        return ENOMEM;
    arguments[0] = options->argv[0];
    arguments[1] = flag;
    memcpy(arguments + 2, options->argv + 1, (size_t)(options->argc - 1) * sizeof *arguments);
    const int error = spawn(arguments, socket, id);
    free(arguments);
    return error;
}

static void pass_timing_lock(int timing_lock)
{
    static char setting[64];
    (void)snprintf(setting, sizeof setting, "HONE_TIMING_LOCK=/proc/%d/fd/%d", (int)getpid(),
                   timing_lock);
    environment[0] = timing_lock < 0 ? NULL : setting;
}

static bool start_with_flag(const warm_options *options, char *flag, warm_process *process)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t id = 0;
    const int error = spawn_with_flag(options, flag, ends[1], &id);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        errno = error;
        return false;
    }
    *process = (warm_process){id, ends[0]};
    return true;
}

bool warm_start_process(const warm_options *options, int device_index, int timing_lock,
                        warm_process *process)
{
    char flag[32];
    (void)snprintf(flag, sizeof flag, "--worker=%d", device_index);
    pass_timing_lock(timing_lock);
    return start_with_flag(options, flag, process);
}

bool warm_start_scout(const warm_options *options, warm_process *process)
{
    return start_with_flag(options, "--scout", process);
}

int warm_end_process(warm_process *process, double grace_seconds)
{
    close(process->socket);
    const double deadline = hn_seconds() + grace_seconds;
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(process->id, &status, WNOHANG)) == 0 && hn_seconds() < deadline)
        hn_sleep(POLL_SECONDS);
    if (ended == 0) {
        kill(process->id, SIGKILL);
        while (waitpid(process->id, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    *process = (warm_process){0, -1};
    return status;
}
