#include "supervisor.h"

#include "os/clock.h"
#include "progress.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_MS = 100, LEAVING_SECONDS = 30 };

/* A longer gap between ticks means that we were suspended, which is no candidate's fault. */
static const double LONGEST_TICK_SECONDS = 1;

typedef struct crew {
    const warm_options *options;
    warm_plan *plan;
    warm_totals *totals;
    warm_standing standing;
    size_t first_unfinished; /* of the plan's tasks */
    double tuned_seconds;
    size_t tuned_count;
    double shown_at;

    warm_post *posts; /* of the devices now in use */
    hn_child **processes;
    size_t post_count;
} crew;

/* Called after OpenCL has been used, since some drivers install handlers of their own. */
static bool is_unfinished(const warm_task *task)
{
    return task->is_mine && task->result.outcome == WARM_PENDING;
}

/* The first that is free, or else the one that has waited longest for another process. */
static warm_task *next_task(crew *team, const warm_device *device)
{
    const warm_plan *plan = team->plan;
    while (team->first_unfinished < plan->task_count &&
           !is_unfinished(&plan->tasks[team->first_unfinished]))
        team->first_unfinished++;

    warm_task *next = NULL;
    for (size_t i = team->first_unfinished; i < plan->task_count; i++) {
        warm_task *task = &plan->tasks[i];
        if (task->device != device || !is_unfinished(task) || task->is_running)
            continue;
        if (task->not_before == 0)
            return task;
        next = !next || task->not_before < next->not_before ? task : next;
    }
    return next;
}

static void estimate_time_left(crew *team)
{
    const warm_options *options = team->options;
    double a_key = options->budget > 0
                       ? options->budget
                       : hn_effort_budget(options->effort, team->posts[0].device->kind);
    if (team->tuned_count > 0)
        a_key = team->tuned_seconds / (double)team->tuned_count;

    const double keys_left = (double)(team->standing.total - team->standing.done);
    double seconds = a_key * keys_left;
    for (size_t i = 0; i < team->post_count; i++)
        seconds -= team->posts[i].task ? fmin(a_key, team->posts[i].task_seconds) : 0;
    team->standing.seconds_left = seconds / fmax(1, fmin(keys_left, (double)team->post_count));
}

/* `task` is what the post had before its latest step. */
static void note_if_finished(crew *team, const warm_post *post, const warm_task *task)
{
    if (!task || is_unfinished(task))
        return;
    team->standing.done++;
    if (task->result.outcome == WARM_TUNED) {
        team->tuned_seconds += post->task_seconds;
        team->tuned_count++;
    }
    estimate_time_left(team);
    warm_show_finished(&team->standing, task, post->task_seconds);
}

/* False once these devices have nothing left to do. */
static bool deal_tasks(crew *team)
{
    bool work_remains = false;
    for (size_t i = 0; i < team->post_count; i++) {
        warm_post *post = &team->posts[i];
        warm_task *task = post->task ? NULL : next_task(team, post->device);
        work_remains = work_remains || post->task || task;
        if (task && task->not_before <= hn_seconds()) {
            warm_post_assign(post, task);
            note_if_finished(team, post, task);
        }
    }
    return work_remains;
}

static void show_progress(crew *team)
{
    const double now = hn_seconds();
    for (size_t i = 0; i < team->post_count && now - team->shown_at > TICK_MS * 1e-3; i++) {
        const warm_post *post = &team->posts[i];
        if (post->task) {
            estimate_time_left(team);
            warm_show_progress(&team->standing, post->task, post->best_us, team->totals->trials);
            team->shown_at = now;
        }
    }
}

static void attend(crew *team, double *last_tick)
{
    hn_wait_for_news(team->processes, team->post_count, TICK_MS * 1e-3);

    const double now = hn_seconds();
    const double seconds = fmin(now - *last_tick, LONGEST_TICK_SECONDS);
    *last_tick = now;

    for (size_t i = 0; i < team->post_count && !hn_stop_is_requested(); i++) {
        warm_post *post = &team->posts[i];
        const warm_task *task = post->task;
        warm_post_pass_time(post, seconds);
        if (post->process.has_news && post->process.id != 0)
            warm_post_listen(post);
        note_if_finished(team, post, task);
    }
    show_progress(team);
}

static void add_posts(crew *team, const warm_device *device, const char *lock_path)
{
    for (int64_t i = 0; i < team->options->jobs; i++) {
        warm_post *post = &team->posts[team->post_count];
        team->processes[team->post_count++] = &post->process;
        memset(post, 0, sizeof *post);
        post->options = team->options;
        post->device = device;
        post->timing_lock = lock_path;
        post->totals = team->totals;
    }
}

/* Works until the posts' devices are done, and then clears the posts. */
static void work_shift(crew *team)
{
    double last_tick = hn_seconds();
    while (!hn_stop_is_requested() && deal_tasks(team))
        attend(team, &last_tick);
    for (size_t i = 0; i < team->post_count; i++)
        warm_post_dismiss(&team->posts[i], hn_stop_is_requested() ? 0 : LEAVING_SECONDS);
    team->post_count = 0;
    warm_clear_progress();
}

typedef struct timing_lock {
    hn_file_lock file;
    char path[HN_LOCK_PATH_BYTES];
} timing_lock;

/* GPUs work side by side. A CPU works alone, since anyone's builds would disturb its timings. */
static void work_shifts(crew *team, const timing_lock *timing_locks)
{
    const warm_plan *plan = team->plan;
    for (int i = 0; i < plan->device_count; i++) {
        if (plan->devices[i].kind != HONE_DEVICE_CPU)
            add_posts(team, &plan->devices[i], timing_locks[i].path);
    }
    work_shift(team);
    for (int i = 0; i < plan->device_count; i++) {
        if (plan->devices[i].kind == HONE_DEVICE_CPU) {
            add_posts(team, &plan->devices[i], timing_locks[i].path);
            work_shift(team);
        }
    }
}

/* Files without a name, so that nothing is left behind. The user's own lock takes their place. */
static bool make_timing_locks(const crew *team, timing_lock *locks)
{
    const char *users = getenv("HONE_TIMING_LOCK");
    const bool needed = team->options->jobs > 1 && !(users && *users);
    bool made = true;
    for (int i = 0; needed && made && i < team->plan->device_count; i++)
        made = hn_file_lock_open_temporary(&locks[i].file, locks[i].path);
    return made;
}

int warm_supervise(const warm_options *options, warm_plan *plan, warm_totals *totals)
{
    const size_t most_posts = (size_t)options->jobs * (size_t)plan->device_count;
    crew team = {options, plan, totals, .posts = calloc(most_posts, sizeof(warm_post)),
                 .processes = calloc(most_posts, sizeof(hn_child *))};
    for (size_t i = 0; i < plan->task_count; i++)
        team.standing.total += is_unfinished(&plan->tasks[i]);

    timing_lock locks[HN_MAX_DEVICES] = {0};
    const bool ready = make_timing_locks(&team, locks) && team.posts && team.processes;
    if (ready) {
        hn_defer_stop_requests();
        work_shifts(&team, locks);
    } else {
        hn_cli_error("cannot prepare the workers: %s", strerror(errno));
    }
    for (int i = 0; i < plan->device_count; i++)
        hn_file_lock_close(&locks[i].file);
    free(team.posts);
    free(team.processes);

    if (hn_stop_is_requested()) {
        hn_cli_error("stopped; finished trials are kept, and a rerun does what remains");
        hn_obey_stop_request();
    }
    return ready ? HN_CLI_CONTINUE : HN_EXIT_FAILED;
}
