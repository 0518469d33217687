#include "exit.h"

#include "os/clock.h"
#include "os/process.h"
#include "runtime.h"

/* Long enough for a build, which cannot be stopped. */
static const double PATIENCE_SECONDS = 10;
static const double POLL_SECONDS = 0.001;

static hn_mutex lock = HN_MUTEX_INIT;
static hone_runtime *open_runtimes;
static atomic_long owner; /* the process that made them: a forked child leaves its parent's alone */
static atomic_bool is_tidy;

static void tidy(void *unused)
{
    hn_mutex_lock(&lock);
    for (hone_runtime *runtime = open_runtimes; runtime; runtime = runtime->next_open) {
        /* An interpreter has already shut down, and its callback with it. */
        runtime->log.is_muted = true;
        hn_save_misses(runtime, true);
        hn_store_leave(runtime->store);
    }
    for (hone_runtime *runtime = open_runtimes; runtime; runtime = runtime->next_open)
        hn_background_halt(&runtime->background);
    hn_mutex_unlock(&lock);
    is_tidy = true;
}

/* On another thread, since this one may have called exit from a signal handler with a lock held. */
static void tidy_at_exit(void)
{
    static hn_thread thread;
    static atomic_bool has_run;
    if (owner != hn_process_id() || atomic_exchange(&has_run, true) ||
        !hn_thread_start(&thread, tidy, NULL))
        return;
    const double deadline = hn_seconds() + PATIENCE_SECONDS;
    while (!is_tidy && hn_seconds() < deadline)
        hn_sleep(POLL_SECONDS);
    if (is_tidy)
        hn_thread_join(&thread);
}

void hn_watch_exit(hone_runtime *runtime)
{
    hn_mutex_lock(&lock);
    if (atomic_exchange(&owner, runtime->process) != runtime->process) {
        open_runtimes = NULL;
        hn_call_before_exit(tidy_at_exit);
    }
    runtime->next_open = open_runtimes;
    open_runtimes = runtime;
    hn_mutex_unlock(&lock);
}

void hn_unwatch_exit(hone_runtime *runtime)
{
    hn_mutex_lock(&lock);
    hone_runtime **link = &open_runtimes;
    while (*link && *link != runtime)
        link = &(*link)->next_open;
    if (*link)
        *link = runtime->next_open;
    hn_mutex_unlock(&lock);
}
