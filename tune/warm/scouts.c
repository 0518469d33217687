#include "scouts.h"
#include "os/thread.h"

#include "base/text.h"
#include "message.h"
#include "private.h"
#include "process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_SCOUTS = 6, MAX_SCOUTS = 16 };

/* Each scout's context takes device memory, about an eighth of this. */
static const int64_t DEVICE_BYTES_FOR_A_SCOUT = (int64_t)4 << 30;

struct warm_scouts {
    const warm_options *options;
    hn_tuner *tuner;
    int count;
    bool started;
    hn_child processes[MAX_SCOUTS];

    hn_mutex lock;
    bool busy[MAX_SCOUTS];
    bool any_built;
};

static bool is_set_to(const char *variable, const char *value)
{
    const char *actual = getenv(variable);
    return actual && strcmp(actual, value) == 0;
}

static bool is_pocl(cl_device_id device)
{
    char version[256] = "";
    (void)clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    return hn_contains_any_case(version, "pocl");
}

static bool driver_caches_builds(const hn_device *device)
{
    if (device->info.nvidia_sm > 0)
        return !is_set_to("CUDA_CACHE_DISABLE", "1");
    return is_pocl(device->id) && !is_set_to("POCL_KERNEL_CACHE", "0");
}

/* Processes that take turns on the device already overlap their builds. */
static int choose_count(const warm_options *options, const hn_device *device)
{
    if (options->build_threads > 0)
        return options->build_threads < MAX_SCOUTS ? (int)options->build_threads : MAX_SCOUTS;
    if (getenv("HONE_TIMING_LOCK"))
        return 0;
    int count = hn_processor_count() / 2 < USUAL_SCOUTS ? hn_processor_count() / 2 : USUAL_SCOUTS;
    const int64_t room = device->info.memory_bytes / DEVICE_BYTES_FOR_A_SCOUT;
    return device->info.kind == HONE_DEVICE_CPU || count < room ? count : (int)room;
}

/* -1 for the very first build, which is done sooner here than by a scout that is still starting. */
static int take_idle_scout(warm_scouts *scouts)
{
    hn_mutex_lock(&scouts->lock);
    int idle = -1;
    for (int i = scouts->count - 1; scouts->any_built && i >= 0; i--) {
        if (!scouts->busy[i] && scouts->processes[i].id != 0)
            idle = i;
    }
    if (idle >= 0)
        scouts->busy[idle] = true;
    scouts->any_built = true;
    hn_mutex_unlock(&scouts->lock);
    return idle;
}

/* A scout that has died stays busy for good. */
static void send_scout(void *user, const hone_problem *problem, const hn_candidate *candidate)
{
    warm_scouts *scouts = user;
    char *text = hn_problem_to_json(problem);
    const int scout = text ? take_idle_scout(scouts) : -1;
    if (scout >= 0) {
        warm_message message = {.kind = WARM_SAY_BUILD};
        WARM_COPY(message.trial.variant, candidate->variant->def.name);
        hn_format_knobs(candidate, message.trial.knobs);
        WARM_COPY(message.problem, text);
        const hn_channel channel = scouts->processes[scout].channel;
        const bool lives = warm_send(channel, &message) && warm_receive(channel, &message);

        hn_mutex_lock(&scouts->lock);
        scouts->busy[scout] = !lives;
        hn_mutex_unlock(&scouts->lock);
    }
    free(text);
}

static hone_status open_lab_with_scouts(void *user, const hone_problem *problem,
                                        hn_trial_backend **backend)
{
    warm_scouts *scouts = user;
    for (int i = 0; i < scouts->count && !scouts->started; i++)
        (void)warm_start_scout(scouts->options, &scouts->processes[i]);
    scouts->started = true;
    return hn_open_device_backend(scouts->tuner, problem, backend);
}

warm_scouts *warm_hire_scouts(const warm_options *options, hone_runtime *runtime)
{
    const hn_device *device = hn_runtime_device(runtime);
    const int count = driver_caches_builds(device) ? choose_count(options, device) : 0;
    warm_scouts *scouts = count > 1 ? malloc(sizeof *scouts) : NULL;
    if (!scouts)
        return NULL;
    *scouts = (warm_scouts){.options = options,
                            .tuner = hn_runtime_tuner(runtime),
                            .count = count,
                            .lock = HN_MUTEX_INIT};
    hn_tuner_set_backend(scouts->tuner, open_lab_with_scouts, scouts);
    hn_tuner_set_prebuilder(scouts->tuner, (hn_prebuilder){send_scout, scouts});
    return scouts;
}

int warm_scout_count(const warm_scouts *scouts)
{
    return scouts ? scouts->count : 0;
}

void warm_dismiss_scouts(warm_scouts *scouts)
{
    for (int i = 0; i < warm_scout_count(scouts); i++) {
        if (scouts->processes[i].id != 0)
            (void)hn_child_end(&scouts->processes[i], 0);
    }
    free(scouts);
}

void warm_scout_build(hone_runtime *runtime, const hone_problem *problem, const char *variant,
                      const char *knobs)
{
    const hn_device *device = hn_runtime_device(runtime);
    hn_candidate candidate = {.variant = hn_find_variant(problem->op, variant)};
    hone_recipe recipe;
    hn_program *program = NULL;
    if (candidate.variant && hn_parse_knobs(knobs, true, &candidate) == HONE_OK &&
        hn_describe(&candidate, problem, &device->info, &recipe) &&
        hn_recipe_has(&recipe, HN_STEP_LAUNCH) &&
        hn_program_build(device, &recipe, &program) == HONE_OK)
        hn_program_destroy(program);
}
