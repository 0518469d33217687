#include "fake.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool describe_any(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    hone_launch_1d(recipe, "fake", hone_operand(problem, 0)->shape[0], 1);
    return true;
}

static bool describe_tiny(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    if (hone_operand(problem, 0)->shape[0] > 1000)
        return hone_refuse(recipe, "too long for it");
    return describe_any(user, problem, knobs, recipe);
}

static bool describe_fitted(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hone_define(recipe, "FROM_D", knobs[1]);
    return describe_any(user, problem, knobs, recipe);
}

static bool suggest_fitted(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    knobs[0] = hone_operand(problem, 0)->shape[0] <= 512 ? 1 : 2;
    return rank == 0;
}

static bool no_reference(void *user, const hone_problem *problem, hone_data *data)
{
    return true;
}

static const hone_knob SMALL_KNOBS[] = {HONE_KNOB("A", 1, 1, 2, 3, 4), HONE_END};
static const hone_knob WIDE_KNOBS[] = {HONE_KNOB("A", 1, 1, 2, 3, 4, 5, 6, 7, 8),
                                       HONE_KNOB("B", 1, 1, 2, 3, 4, 5, 6, 7, 8),
                                       HONE_KNOB("C", 1, 1, 2, 3, 4, 5, 6, 7, 8),
                                       HONE_HOST_KNOB("D", 1, 1, 2, 3, 4, 5, 6, 7, 8), HONE_END};
static const hone_knob FITTED_KNOBS[] = {HONE_KNOB("A", 1, 1, 2, 3, 4),
                                         HONE_HOST_KNOB("D", 1, 1, 2, 3, 4, 5, 6, 7, 8), HONE_END};

#define VARIANT(text, ...)                                                                         \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = text, .source = text, __VA_ARGS__                    \
    }

static const hone_variant VARIANTS[] = {
    VARIANT("small", .knobs = SMALL_KNOBS, .describe = describe_any),
    VARIANT("wide", .knobs = WIDE_KNOBS, .describe = describe_any),
    VARIANT("tiny", .describe = describe_tiny),
    VARIANT("baseline", .knobs = SMALL_KNOBS, .describe = describe_any,
            .flags = HONE_VARIANT_BASELINE),
    VARIANT("library", .describe = describe_any, .flags = HONE_VARIANT_LIBRARY),
    VARIANT("fitted", .knobs = FITTED_KNOBS, .describe = describe_fitted,
            .suggest = suggest_fitted),
};

static fake_world *world_of(hn_trial_backend *backend)
{
    return (fake_world *)backend;
}

static double advance(fake_world *world, double seconds)
{
    pthread_mutex_lock(&world->lock);
    world->now += seconds;
    const double since_opening = world->now - world->opened_at;
    pthread_mutex_unlock(&world->lock);
    return since_opening;
}

static double fake_now(hn_trial_backend *backend)
{
    return advance(world_of(backend), 0);
}

static double fake_waited(hn_trial_backend *backend)
{
    return world_of(backend)->waited;
}

/* A candidate that differs from one that ran only in the host knob shares its program. */
static bool was_built(const fake_world *world, const hn_candidate *candidate)
{
    for (int i = 0; i < world->run_count; i++) {
        if (world->runs[i].variant == candidate->variant &&
            memcmp(world->runs[i].knobs, candidate->knobs, 3 * sizeof(int32_t)) == 0)
            return true;
    }
    return false;
}

static hone_status fake_build(hn_trial_backend *backend, const hn_candidate *candidate,
                              const hn_resolver *resolver, hn_executable *executable)
{
    fake_world *world = world_of(backend);
    if (world->request.resolver.resolve)
        HN_TRY(resolver->resolve(resolver->user, &world->problem, executable));
    const hone_status status = world->behave(candidate, 0).build_status;
    pthread_mutex_lock(&world->lock);
    world->building++;
    if (world->building > world->most_building)
        world->most_building = world->building;
    if (!was_built(world, candidate)) {
        world->builds++;
        world->now += world->build_seconds;
    }
    pthread_cond_broadcast(&world->build_began);
    while (world->builds < world->builds_to_gather)
        pthread_cond_wait(&world->build_began, &world->lock);
    pthread_mutex_unlock(&world->lock);
    if (world->builds_to_gather > 0)
        usleep(500 * (useconds_t)candidate->knobs[0]);

    pthread_mutex_lock(&world->lock);
    world->building--;
    world->held += status == HONE_OK;
    pthread_mutex_unlock(&world->lock);
    *executable = (hn_executable){1, {{.candidate = *candidate}}};
    return status == HONE_OK ? HONE_OK : hn_fail(status, "the compiler said no");
}

static void fake_keep(hn_trial_backend *backend, const hn_executable *executable,
                      double spare_seconds)
{
    if (world_of(backend)->late_compile_seconds < spare_seconds)
        advance(world_of(backend), world_of(backend)->late_compile_seconds);
    world_of(backend)->kept = executable->nodes[0].candidate;
}

static void fake_release(hn_trial_backend *backend, hn_executable *executable)
{
    fake_world *world = world_of(backend);
    pthread_mutex_lock(&world->lock);
    world->held--;
    pthread_mutex_unlock(&world->lock);
}

static hone_status fake_prepare(hn_trial_backend *backend, const hn_tune_request *request)
{
    advance(world_of(backend), world_of(backend)->prepare_seconds);
    return HONE_OK;
}

static void fake_begin_turn(hn_trial_backend *backend)
{
    fake_world *world = world_of(backend);
    advance(world, world->turn_wait_seconds);
    world->waited += world->turn_wait_seconds;
}

static void do_nothing(hn_trial_backend *backend)
{
}

static hone_status fake_run_for_check(hn_trial_backend *backend, const hn_executable *executable)
{
    fake_world *world = world_of(backend);
    const fake_behaviour behaviour = world->behave(&executable->nodes[0].candidate, 0);
    advance(world, world->check_seconds + behaviour.microseconds * 1e-6);
    world->checks++;
    world->ran_wrong = behaviour.is_wrong;
    return HONE_OK;
}

static hone_status fake_judge(hn_trial_backend *backend, hn_verdict *verdict)
{
    *verdict = (hn_verdict){!world_of(backend)->ran_wrong, "y[0] is off"};
    return HONE_OK;
}

static hone_status fake_examine(hn_trial_backend *backend, const hn_executable *executable,
                                const hn_examination *examination, hn_verdict *verdict)
{
    fake_world *world = world_of(backend);
    advance(world, 4 * world->check_seconds);
    *verdict = (hn_verdict){!world->behave(&executable->nodes[0].candidate, 0).is_subtly_wrong,
                            "y[1] is off"};
    return HONE_OK;
}

static hone_status fake_estimate(hn_trial_backend *backend, const hn_executable *executable,
                                 double share, double *microseconds)
{
    *microseconds = world_of(backend)->behave(&executable->nodes[0].candidate, 0).microseconds;
    return HONE_OK;
}

static int note_run(fake_world *world, const hn_candidate *candidate)
{
    pthread_mutex_lock(&world->lock);
    int earlier = 0;
    for (int i = 0; i < world->run_count; i++)
        earlier += hn_same_candidate(&world->runs[i], candidate);
    if (world->run_count < FAKE_MAX_EVENTS)
        world->runs[world->run_count++] = *candidate;
    world->runs_during_builds += world->building > 0;
    pthread_mutex_unlock(&world->lock);
    return earlier;
}

static hone_status fake_time(hn_trial_backend *backend, const hn_executable *executable, int count,
                             double *microseconds)
{
    fake_world *world = world_of(backend);
    const hn_candidate *candidate = &executable->nodes[0].candidate;
    if (world->late_compile_seconds > 0 && !was_built(world, candidate))
        advance(world, world->late_compile_seconds);
    for (int i = 0; i < count; i++) {
        const fake_behaviour behaviour = world->behave(candidate, note_run(world, candidate));
        if (behaviour.kills_process)
            _exit(EXIT_FAILURE);
        world->is_lost = behaviour.loses_device;
        if (behaviour.run_status != HONE_OK)
            return hn_fail(behaviour.run_status, "the launch failed");
        microseconds[i] = behaviour.microseconds;
        advance(world, 1e-3 + behaviour.microseconds * 1e-6);
    }
    return HONE_OK;
}

static bool fake_is_alive(hn_trial_backend *backend)
{
    return !world_of(backend)->is_lost;
}

static hone_status open_fake_lab(void *user, const hone_problem *problem,
                                 hn_trial_backend **backend)
{
    fake_world *world = user;
    if (world->too_large)
        return hn_fail(HONE_ERROR_MEMORY, "the buffers do not fit");
    world->opened_at = world->now;
    world->waited = 0;
    world->is_lost = false;
    world->backend = (hn_trial_backend){
        fake_now,     fake_waited,     fake_build, fake_keep,          fake_release,
        fake_prepare, fake_begin_turn, do_nothing, fake_run_for_check, fake_judge,
        fake_time,    fake_is_alive,   do_nothing, fake_examine,       fake_estimate};
    *backend = &world->backend;
    return HONE_OK;
}

static void register_operator(fake_world *world, unsigned variants)
{
    static const hone_operand_def operands[] = {HONE_INPUT("x", 0), HONE_OUTPUT("y", 0), HONE_END};
    const hone_variant *chosen[COUNT_OF(VARIANTS) + 1] = {0};
    int count = 0;
    for (int i = 0; i < COUNT_OF(VARIANTS); i++) {
        if (variants & (1U << (unsigned)i))
            chosen[count++] = &VARIANTS[i];
    }
    const hone_operator op = {sizeof op, "fake.op", operands, .variants = chosen,
                              .reference = no_reference};
    const hone_operator *const builtins[] = {&op, NULL};
    assert_ok(hn_registry_create(builtins, &world->registry));
}

fake_world *fake_open(unsigned variants, const char *cache_path,
                      fake_behaviour (*behave)(const hn_candidate *candidate, int run))
{
    fake_world *world = calloc(1, sizeof *world);
    ck_assert_ptr_nonnull(world);
    pthread_mutex_init(&world->lock, NULL);
    pthread_cond_init(&world->build_began, NULL);
    world->behave = behave;
    world->build_seconds = 0.1;
    world->device.info = (hone_device_info){.size = sizeof(hone_device_info),
                                            .vendor = "vendor",
                                            .architecture = "architecture",
                                            .name = "card",
                                            .driver = "1",
                                            .kind = HONE_DEVICE_GPU,
                                            .compute_units = 4,
                                            .max_group = 256,
                                            .max_items = {256, 256, 256}};
    register_operator(world, variants);

    const hn_store_options options = {.path = cache_path ? cache_path : HONE_CACHE_IN_MEMORY};
    world->store = hn_store_open(&options);
    assert_ok(hn_tuner_create(&world->device, world->store, NULL, NULL, 0, &world->tuner));
    hn_tuner_set_backend(world->tuner, open_fake_lab, world);
    hn_tuner_set_build_threads(world->tuner, 1);
    world->request = (hn_tune_request){&world->problem, &world->key, .effort = HONE_EFFORT_QUICK};
    fake_set_length(world, 512);
    return world;
}

void fake_close(fake_world *world)
{
    ck_assert_int_eq(world->held, 0);
    hn_tuner_destroy(world->tuner);
    hn_store_close(world->store);
    hn_registry_destroy(world->registry);
    free(world);
}

void fake_set_length(fake_world *world, int64_t length)
{
    const hone_tensor x = hone_dense(NULL, HONE_F32, 1, &length);
    const hone_tensor y = x;
    const hone_tensor *operands[] = {&x, &y};
    const hone_call call = hone_make_call("fake.op", operands, 2, NULL, 0);
    const hn_operator *op = hn_registry_find(world->registry, "fake.op");
    assert_ok(hn_problem_init(&world->problem, op, &call, NULL));
    hn_make_key(&world->problem, &world->key);
}

void fake_add_variant(fake_world *world, const char *name)
{
    const hone_variant variant = VARIANT(name, .describe = describe_any);
    assert_ok(hn_registry_add_variant(world->registry, "fake.op", &variant));
    fake_set_length(world, world->problem.operands[0].shape[0]);
}

hone_status fake_tune(fake_world *world)
{
    world->run_count = 0;
    world->builds = 0;
    world->checks = 0;
    return hn_tune(world->tuner, &world->request, &world->ranking);
}

bool fake_is(const hn_candidate *candidate, const char *variant)
{
    return strcmp(candidate->variant->def.name, variant) == 0;
}

static hone_short_text join_name(const char *variant, const char *knobs)
{
    hone_short_text name;
    (void)snprintf(name.text, sizeof name.text, "%.60s%s%.100s", variant, *knobs ? " " : "", knobs);
    return name;
}

hone_short_text fake_name(const hn_candidate *candidate)
{
    char knobs[HN_KNOBS_TEXT_BYTES];
    hn_format_knobs(candidate, knobs);
    return join_name(candidate->variant->def.name, knobs);
}

int fake_runs_of(const fake_world *world, const char *name)
{
    int count = 0;
    for (int i = 0; i < world->run_count; i++)
        count += strcmp(fake_name(&world->runs[i]).text, name) == 0;
    return count;
}

hone_trial_status fake_stored_status(const fake_world *world, const char *name)
{
    hn_entry *entry = hn_store_load(world->store, &world->key, &world->device.info);
    hone_trial_status status = 0;
    for (size_t i = 0; entry && i < entry->trial_count; i++) {
        if (strcmp(join_name(entry->trials[i].variant, entry->trials[i].knobs).text, name) == 0)
            status = entry->trials[i].status;
    }
    hn_entries_free(entry);
    return status;
}
