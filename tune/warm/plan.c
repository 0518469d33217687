#include "plan.h"

#include "cases.h"
#include "check.h"
#include "common/session.h"
#include "private.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct planner {
    const warm_options *options;
    warm_plan *plan;
    hone_runtime *runtime;
    const warm_device *device;
    size_t *task_table; /* this device's tasks by their ids, as positions from 1 */
    size_t table_size;
    size_t first_stored; /* among the workload's cases */
    size_t keys_dealt;
    bool variant_is_known;
    hn_fault fault;
} planner;

/* Keys are dealt out in turn. Misses vanish as other shards tune them, so they go by their id. */
static bool falls_to_this_shard(planner *maker, const hn_key *key, bool is_stored)
{
    const hn_shard *shard = &maker->options->shard;
    const uint64_t number = is_stored ? key->id : maker->keys_dealt++;
    return number % (uint64_t)shard->count == (uint64_t)shard->index;
}

/* A problem with an empty operand is always run by the default candidate. */
static void settle_empty_problem(const planner *maker, const hone_problem *problem, warm_task *task)
{
    hn_candidate candidate;
    hone_recipe recipe;
    task->result.outcome = WARM_CACHED;
    if (hn_default_candidate(problem, hone_runtime_device(maker->runtime), &candidate, &recipe)) {
        WARM_COPY(task->result.variant, candidate.variant->def.name);
        hn_format_knobs(&candidate, task->result.knobs);
    }
}

static bool add_task(planner *maker, const hn_case *item, const hone_problem *problem,
                     const hn_key *key, uint64_t id, bool is_mine)
{
    warm_plan *plan = maker->plan;
    warm_task *task = &plan->tasks[plan->task_count++];
    *task = (warm_task){.device = maker->device,
                        .id = id,
                        .bucket = strdup(key->bucket),
                        .problem = warm_problem_text(item, problem),
                        .is_mine = is_mine};
    WARM_COPY(task->op, key->op);
    if (hn_problem_has_empty_operand(problem))
        settle_empty_problem(maker, problem, task);
    return task->bucket && task->problem;
}

static bool has_operator_steps(const planner *maker, const hone_problem *problem)
{
    for (int i = 0; i < problem->op->variant_count; i++) {
        hn_candidate candidate;
        hone_recipe recipe;
        if (hn_variant_default(problem->op->variants[i], problem,
                               hone_runtime_device(maker->runtime), &candidate, &recipe) &&
            hn_recipe_has(&recipe, HN_STEP_OPERATOR))
            return true;
    }
    return false;
}

/* The place that holds the id's first task, or else the empty one where it belongs. */
static size_t *place_of(const planner *maker, uint64_t id)
{
    size_t at = id % maker->table_size;
    while (maker->task_table[at] && maker->plan->tasks[maker->task_table[at] - 1].id != id)
        at = (at + 1) % maker->table_size;
    return &maker->task_table[at];
}

/* Cases with one key share a task, unless their operator steps may come to different keys. */
static bool find_task(planner *maker, const hn_case *item, const hone_problem *problem,
                      bool is_stored, size_t *at)
{
    const warm_plan *plan = maker->plan;
    hn_key key;
    hn_make_key(problem, &key);
    const bool is_empty = hn_problem_has_empty_operand(problem);
    const uint64_t id = is_empty ? 0 : hn_stored_key_id(&key, hone_runtime_device(maker->runtime));
    size_t *place = place_of(maker, id);
    if (is_empty || !*place)
        *place = plan->task_count + 1;
    *at = *place - 1;
    if (*at == plan->task_count)
        return add_task(maker, item, problem, &key, id,
                        falls_to_this_shard(maker, &key, is_stored));
    if (!has_operator_steps(maker, problem))
        return true;
    const bool is_mine = plan->tasks[*at].is_mine;
    *at = plan->task_count;
    return add_task(maker, item, problem, &key, id, is_mine);
}

static bool add_row(planner *maker, const char *name, size_t at)
{
    warm_plan *plan = maker->plan;
    warm_task *task = &plan->tasks[at];
    warm_row *row = &plan->rows[plan->row_count++];
    *row = (warm_row){strdup(name), at};
    task->name = task->name ? task->name : row->name;
    return row->name || hn_fault_set(&maker->fault, "out of memory");
}

static bool add_case(planner *maker, const hn_case *item, bool is_stored)
{
    hone_problem problem;
    if (!warm_case_problem(maker->runtime, item, &problem, &maker->fault))
        return false;
    if (maker->options->variant && !hn_find_variant(problem.op, maker->options->variant))
        return true;
    maker->variant_is_known = true;

    size_t at = 0;
    if (!find_task(maker, item, &problem, is_stored, &at))
        return hn_fault_set(&maker->fault, "out of memory");
    return !maker->plan->tasks[at].is_mine || add_row(maker, item->name, at);
}

static bool make_room(warm_plan *plan, size_t more)
{
    warm_task *tasks = realloc(plan->tasks, (plan->task_count + more + 1) * sizeof *tasks);
    plan->tasks = tasks ? tasks : plan->tasks;
    warm_row *rows = realloc(plan->rows, (plan->row_count + more + 1) * sizeof *rows);
    plan->rows = rows ? rows : plan->rows;
    return tasks && rows;
}

static bool read_cases(planner *maker, hn_workload *workload)
{
    const warm_options *options = maker->options;
    const hn_arguments *arguments = &options->arguments;
    bool read = true;
    if (options->check_report)
        read = options->filter.globs.count > 0 ||
               warm_read_built_in(workload, maker->runtime, NULL, &maker->fault);
    else if (arguments->operand_count > 0)
        read = hn_workload_read(workload, maker->runtime, arguments->operands,
                                arguments->operand_count, &options->filter, &maker->fault);
    else if (!options->misses && !options->stale)
        read = warm_read_built_in(workload, maker->runtime, &options->filter, &maker->fault);

    maker->first_stored = workload->count;
    if (read && options->misses)
        read = warm_read_misses(workload, maker->runtime, arguments->cache, options->budget == 0,
                                &maker->fault);
    if (read && options->stale)
        read = warm_read_stale(workload, maker->runtime, arguments->cache, &maker->fault);
    return read;
}

static bool add_cases(planner *maker, const hn_workload *workload)
{
    maker->table_size = 2 * workload->count + 1;
    maker->task_table = calloc(maker->table_size, sizeof *maker->task_table);
    if (!maker->task_table || !make_room(maker->plan, workload->count))
        return hn_fault_set(&maker->fault, "out of memory");
    for (size_t i = 0; i < workload->count; i++) {
        if (!add_case(maker, workload->cases[i], i >= maker->first_stored))
            return false;
    }
    if (workload->count > 0 && !maker->variant_is_known)
        return hn_fault_set(&maker->fault,
                            "--variant is \"%s\"; no case's operator has such a variant",
                            maker->options->variant);
    return true;
}

static bool add_check(planner *maker, const hn_operator *op, const hn_variant *variant)
{
    warm_plan *plan = maker->plan;
    char name[HN_CASE_NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s/%s", op->def.name, variant->def.name);
    if (!hn_passes_globs(&maker->options->filter, name))
        return true;
    if (!make_room(plan, 1))
        return hn_fault_set(&maker->fault, "out of memory");
    warm_task *task = &plan->tasks[plan->task_count++];
    *task = (warm_task){.device = maker->device, .is_mine = true};
    WARM_COPY(task->order.variant, variant->def.name);
    hone_problem problem;
    hn_fault refusal = {"its examples are all empty"};
    if (!warm_draw_for(op, variant, hone_runtime_device(maker->runtime), maker->options->seed,
                       &problem, &refusal)) {
        task->result.outcome = WARM_REFUSED;
        WARM_COPY(task->result.reason, refusal.text);
    } else if (!(task->problem = hn_problem_to_json(&problem))) {
        return hn_fault_set(&maker->fault, "out of memory");
    }
    return add_row(maker, name, plan->task_count - 1);
}

static bool add_checks(planner *maker, const hn_session *session)
{
    const hn_registry *registry = hn_runtime_registry(maker->runtime);
    const hn_operator *op;
    for (int position = 0; (op = hn_registry_at(registry, position)); position++)
        for (int at = 0; at < op->variant_count; at++)
            if (!add_check(maker, op, op->variants[at]))
                return false;
    if (maker->plan->task_count == 0)
        return hn_fault_set(&maker->fault,
                            "--case matches no OPERATOR/VARIANT, such as matmul/tiled");
    maker->plan->devices[0].description = warm_describe_device(session);
    return maker->plan->devices[0].description || hn_fault_set(&maker->fault, "out of memory");
}

static const warm_device *add_device(warm_plan *plan, const hn_session *session)
{
    cl_device_id ids[HN_MAX_DEVICES];
    int count = 0;
    warm_device *device = &plan->devices[plan->device_count++];
    if (hn_list_devices(ids, &count) == HONE_OK) {
        while (device->index < count && ids[device->index] != session->device)
            device->index++;
    }
    const hone_device_info *info = hone_runtime_device(session->runtime);
    device->kind = info->kind;
    WARM_COPY(device->name, info->name);
    return device;
}

/* The device is let go afterwards: some allow only one process at a time. */
static int plan_for_device(const warm_options *options, const char *wanted, warm_plan *plan)
{
    static const char *const no_caches[] = {NULL};
    hone_options settings = HONE_OPTIONS_INIT;
    settings.cache_path = HONE_CACHE_IN_MEMORY;
    settings.read_only_caches = no_caches;
    settings.mode = HONE_MODE_TUNE;
    const hn_arguments arguments = {.device = wanted};
    hn_session session;
    const int status = hn_session_open(&session, &arguments, &settings, &options->extensions);
    if (status != HN_CLI_CONTINUE)
        return status;

    planner maker = {options, plan, session.runtime, add_device(plan, &session), .table_size = 0};
    hn_workload workload = {0};
    const bool planned = read_cases(&maker, &workload) && add_cases(&maker, &workload) &&
                         (!options->check_report || add_checks(&maker, &session));
    if (!planned)
        hn_cli_error("%s", maker.fault.text);
    free(maker.task_table);
    hn_workload_free(&workload);
    hn_session_close(&session);
    return planned ? HN_CLI_CONTINUE : HN_EXIT_USAGE;
}

int warm_make_plan(const warm_options *options, warm_plan *plan)
{
    const char *wanted = options->arguments.device;
    if (!wanted || strcmp(wanted, "all") != 0)
        return plan_for_device(options, wanted, plan);

    cl_device_id ids[HN_MAX_DEVICES];
    int count = 0;
    if (hn_list_devices(ids, &count) != HONE_OK) {
        hn_cli_error("%s", hone_last_error());
        return HN_EXIT_FAILED;
    }
    int status = HN_CLI_CONTINUE;
    for (int i = 0; i < count && status == HN_CLI_CONTINUE; i++) {
        char index[16];
        (void)snprintf(index, sizeof index, "%d", i);
        status = plan_for_device(options, index, plan);
    }
    return status;
}

void warm_free_plan(warm_plan *plan)
{
    for (size_t i = 0; i < plan->task_count; i++) {
        free(plan->tasks[i].bucket);
        free(plan->tasks[i].problem);
        free(plan->tasks[i].bans);
    }
    for (size_t i = 0; i < plan->row_count; i++)
        free(plan->rows[i].name);
    free(plan->devices[0].description);
    free(plan->tasks);
    free(plan->rows);
}
