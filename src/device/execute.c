#include "execute.h"

#include "base/error.h"

static hone_status ask_to_replan(const hone_problem *problem, const hn_node *node,
                                 const char *reason)
{
    return hn_fail(HONE_ERROR_REPLAN, "%s: the planned variant %s cannot run this call: %s",
                   problem->op->def.name, node->candidate.variant->def.name, reason);
}

bool hn_calls_a_library(const hn_executable *executable)
{
    for (int at = 0; at < executable->count; at++)
        if (executable->nodes[at].candidate.variant->def.flags & HONE_VARIANT_LIBRARY)
            return true;
    return false;
}

static bool has_variant(const hn_operator *op, const hn_variant *variant)
{
    for (int at = 0; at < op->variant_count; at++)
        if (op->variants[at] == variant)
            return true;
    return variant == op->reference_variant;
}

/* Operator steps run one after another, so they share the scratch that follows their parent's. */
static hone_status prepare_node(const hn_device *device, const hn_executable *executable, int *next,
                                const hone_problem *problem, hone_recipe *recipe,
                                int64_t *scratch_bytes)
{
    if (*next == executable->count ||
        !has_variant(problem->op, executable->nodes[*next].candidate.variant))
        return ask_to_replan(problem, &executable->nodes[0], "it needs other steps");
    const hn_node *node = &executable->nodes[(*next)++];
    if (!hn_describe(&node->candidate, problem, &device->info, recipe))
        return ask_to_replan(problem, node, recipe->refusal);
    if (hn_build_hash(recipe) != node->build_hash ||
        (!node->program && hn_recipe_has(recipe, HN_STEP_LAUNCH)))
        return ask_to_replan(problem, node, "it needs another build");
    if (node->program && hn_program_accepts(node->program, recipe) != HONE_OK)
        return ask_to_replan(problem, node, hone_last_error());

    int64_t most_inside = 0;
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        if (step->kind != HN_STEP_OPERATOR)
            continue;
        hone_problem inner;
        hone_recipe inner_recipe;
        int64_t inside = 0;
        HN_TRY(hn_step_problem(problem, recipe, step, &inner));
        if (!hn_problem_has_no_output(&inner))
            HN_TRY(prepare_node(device, executable, next, &inner, &inner_recipe, &inside));
        most_inside = inside > most_inside ? inside : most_inside;
    }
    *scratch_bytes = recipe->scratch_bytes + most_inside;
    return HONE_OK;
}

hone_status hn_prepare(const hn_device *device, const hn_executable *executable,
                       const hone_problem *problem, hone_recipe *recipe, int64_t *scratch_bytes)
{
    int next = 0;
    return prepare_node(device, executable, &next, problem, recipe, scratch_bytes);
}

/* Commands in order. An event is asked for only where it is needed, since each one costs time. */
typedef struct chain {
    const hn_device *device;
    const hn_executable *executable;
    const hn_submission *submission;
    int next_node;
    bool started;
    cl_event first;
    cl_event latest; /* of the latest command, if it was asked for */
} chain;

/* What the next command waits for, and where its event goes. */
typedef struct command_link {
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event;
} command_link;

static command_link open_link(const chain *commands, bool is_last, cl_event *event)
{
    const hn_submission *submission = commands->submission;
    bool wanted = submission->out_of_order || (is_last && submission->last) ||
                  (!commands->started && submission->first);
    command_link next = {0, NULL, wanted ? event : NULL};
    *event = NULL;
    if (!commands->started) {
        next.wait_count = submission->wait_count;
        next.wait_list = submission->wait_count ? submission->wait_list : NULL;
    } else if (submission->out_of_order) {
        next.wait_count = 1;
        next.wait_list = &commands->latest;
    }
    return next;
}

static void close_link(chain *commands, cl_event event)
{
    if (!commands->started && commands->submission->first) {
        clRetainEvent(event);
        commands->first = event;
    }
    if (commands->latest)
        clReleaseEvent(commands->latest);
    commands->latest = event;
    commands->started = true;
}

static hone_status add_marker(chain *commands)
{
    cl_event event;
    command_link next = open_link(commands, true, &event);
    HN_TRY(hn_cl(clEnqueueMarkerWithWaitList(commands->submission->queue, next.wait_count,
                                             next.wait_list, &event),
                 "clEnqueueMarkerWithWaitList"));
    close_link(commands, event);
    return HONE_OK;
}

static bool has_work(const hone_recipe *recipe, const hn_step *step)
{
    if (step->kind != HN_STEP_LAUNCH)
        return hone_element_count(&recipe->tensors[step->first]) > 0;
    for (int at = 0; at < step->dimensions; at++)
        if (step->items[at] == 0)
            return false;
    return true;
}

/* Or a fill, or a copy. */
static hone_status add_launch(chain *commands, const hn_node *node, const hone_recipe *recipe,
                              const hn_step *step, const hn_memory *slots, bool is_last)
{
    if (!has_work(recipe, step))
        return HONE_OK;
    if (commands->submission->kept)
        return hn_add_launch(commands->submission->kept, node->program, recipe, step, slots);
    cl_event event;
    command_link next = open_link(commands, is_last, &event);
    HN_TRY(hn_program_launch(node->program, recipe, step, slots, commands->submission->queue,
                             next.wait_count, next.wait_list, next.event));
    close_link(commands, event);
    if (commands->submission->count)
        ++*commands->submission->count;
    return HONE_OK;
}

static hone_tensor real_view(const hone_tensor *tensor, const hn_memory *slots)
{
    hone_tensor view = *tensor;
    const hn_memory *memory = &slots[hn_slot_of(tensor->buffer)];
    view.buffer = memory->buffer;
    view.offset += memory->origin / (int64_t)hone_dtype_size(view.dtype);
    return view;
}

static hone_status call_library(const hone_problem *problem, const hone_recipe *recipe,
                                const hn_step *step, const hn_memory *slots, cl_command_queue queue)
{
    hone_problem real = *problem;
    cl_mem buffers[HONE_MAX_OPERANDS] = {0};
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (hone_operand(problem, operand)) {
            hone_tensor view = real_view(hone_operand(problem, operand), slots);
            buffers[operand] = view.buffer;
            real.operands[operand].offset = view.offset;
        }
    }
    const hone_tensor *temporary = &recipe->tensors[step->first];
    hone_tensor scratch = temporary->dtype ? real_view(temporary, slots) : *temporary;
    const hone_variant *def = &recipe->candidate->variant->def;
    hn_set_error("it gave no reason");
    hone_status status = step->library(def->user, &real, recipe->candidate->knobs, buffers,
                                       temporary->dtype ? &scratch : NULL, queue);
    if (status != HONE_OK)
        return hn_fail(status, "%s: the library of the variant %s failed: %s",
                       problem->op->def.name, def->name, hone_last_error());
    return HONE_OK;
}

/* A library knows nothing of our events, so it runs between two markers on an in-order queue. */
static hone_status add_library(chain *commands, const hone_problem *problem,
                               const hone_recipe *recipe, const hn_step *step,
                               const hn_memory *slots)
{
    cl_command_queue queue = commands->submission->queue;
    HN_TRY(add_marker(commands));
    if (!commands->submission->out_of_order) {
        HN_TRY(call_library(problem, recipe, step, slots, queue));
        return add_marker(commands);
    }

    hn_side_queue *side;
    HN_TRY(hn_cl(clFlush(queue), "clFlush"));
    HN_TRY(hn_side_queue_take(commands->device->side_queues, &side));
    hone_status status =
        hn_cl(clEnqueueBarrierWithWaitList(side->queue, 1, &commands->latest, NULL),
              "clEnqueueBarrierWithWaitList");
    if (status == HONE_OK)
        status = call_library(problem, recipe, step, slots, side->queue);
    cl_int code = clEnqueueMarkerWithWaitList(side->queue, 0, NULL, &side->last);
    if (code == CL_SUCCESS) {
        clRetainEvent(side->last);
        close_link(commands, side->last);
        code = clFlush(side->queue);
    }
    hn_side_queue_return(commands->device->side_queues, side);
    HN_TRY(status);
    HN_TRY(hn_cl(code, "clEnqueueMarkerWithWaitList"));
    return add_marker(commands);
}

static hone_status add_recipe(chain *commands, const hone_problem *problem,
                              const hone_recipe *recipe, const hn_memory *slots, bool is_last);

static hone_status add_operator(chain *commands, const hone_problem *problem,
                                const hone_recipe *recipe, const hn_step *step,
                                const hn_memory *slots, bool is_last)
{
    hone_problem inner;
    HN_TRY(hn_step_problem(problem, recipe, step, &inner));
    if (hn_problem_has_no_output(&inner))
        return HONE_OK;

    hn_memory inner_slots[HN_SLOT_COUNT] = {{0}};
    for (int operand = 0; operand < step->count; operand++)
        if (hone_operand(&inner, operand))
            inner_slots[operand] = slots[hn_slot_of(recipe->tensors[step->first + operand].buffer)];
    inner_slots[HN_SCRATCH_SLOT] = slots[HN_SCRATCH_SLOT];
    inner_slots[HN_COUNTER_SLOT] = slots[HN_COUNTER_SLOT];
    inner_slots[HN_SCRATCH_SLOT].origin += recipe->scratch_bytes;

    hone_recipe inner_recipe;
    const hn_node *node = &commands->executable->nodes[commands->next_node];
    if (!hn_describe(&node->candidate, &inner, &commands->device->info, &inner_recipe))
        return ask_to_replan(&inner, node, inner_recipe.refusal);
    return add_recipe(commands, &inner, &inner_recipe, inner_slots, is_last);
}

static hone_status add_recipe(chain *commands, const hone_problem *problem,
                              const hone_recipe *recipe, const hn_memory *slots, bool is_last)
{
    const hn_node *node = &commands->executable->nodes[commands->next_node++];
    for (int at = 0; at < recipe->step_count; at++) {
        const hn_step *step = &recipe->steps[at];
        bool ends = is_last && at == recipe->step_count - 1;
        if (step->kind == HN_STEP_LIBRARY)
            HN_TRY(add_library(commands, problem, recipe, step, slots));
        else if (step->kind == HN_STEP_OPERATOR)
            HN_TRY(add_operator(commands, problem, recipe, step, slots, ends));
        else
            HN_TRY(add_launch(commands, node, recipe, step, slots, ends));
    }
    return HONE_OK;
}

void hn_hand_over(cl_event event, cl_event *receiver)
{
    if (receiver)
        *receiver = event;
    else if (event)
        clReleaseEvent(event);
}

hone_status hn_execute(const hn_device *device, const hn_executable *executable,
                       const hone_problem *problem, const hone_recipe *recipe,
                       const hn_memory slots[HN_SLOT_COUNT], const hn_submission *submission)
{
    chain commands = {.device = device, .executable = executable, .submission = submission};
    hone_status status = recipe ? add_recipe(&commands, problem, recipe, slots, true) : HONE_OK;
    bool owes_event =
        (submission->last && !commands.latest) || (submission->first && !commands.first);
    if (status == HONE_OK && (owes_event || (!commands.started && submission->wait_count)))
        status = add_marker(&commands);
    hn_hand_over(commands.first, status == HONE_OK ? submission->first : NULL);
    hn_hand_over(commands.latest, status == HONE_OK ? submission->last : NULL);
    return status;
}
