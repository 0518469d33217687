#include "recipe.h"

#include "base/error.h"
#include "base/hash.h"
#include "tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* What every driver can launch: NVIDIA's limit on the second and third dimensions is the lowest. */
#define MAX_GROUPS_X INT32_MAX
#define MAX_GROUPS_YZ_NVIDIA 65535
/* In each dimension. Other GPUs, such as AMD's, count work-items in 32 bits. */
#define MAX_ITEMS UINT32_MAX

const hone_device_info *hone_recipe_device(const hone_recipe *recipe)
{
    return recipe->device;
}

bool hone_refuse(hone_recipe *recipe, const char *reason)
{
    if (!recipe->refusal)
        recipe->refusal = reason ? reason : "it gave no reason";
    return false;
}

static void mistake(hone_recipe *recipe, const char *reason)
{
    if (!recipe->mistaken)
        recipe->refusal = reason;
    recipe->mistaken = true;
}

void hone_define(hone_recipe *recipe, const char *name, int64_t value)
{
    if (recipe->define_count == HN_MAX_DEFINES || !name) {
        mistake(recipe, "it makes more than 32 defines, or one without a name");
        return;
    }
    for (int at = 0; recipe->step_count > 0 && at < recipe->define_count; at++) {
        const hn_define *earlier = &recipe->defines[at];
        if (earlier->step < recipe->step_count && earlier->value != value &&
            strcmp(earlier->name, name) == 0)
            mistake(recipe, "it gives one define two values, but all its launches share a build");
    }
    recipe->defines[recipe->define_count++] = (hn_define){name, value, recipe->step_count};
}

void hn_define_expression(hone_recipe *recipe, const hn_expression *expression)
{
    recipe->has_expression = true;
    recipe->expression = *expression;
}

hone_tensor hone_scratch(hone_recipe *recipe, hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    hone_tensor tensor = hone_dense(hn_slot_handle(HN_SCRATCH_SLOT), dtype, rank, shape);
    int64_t bytes = 0;
    if (hn_tensor_fault(&tensor, &bytes) ||
        bytes > recipe->device->max_buffer_bytes - recipe->scratch_bytes) {
        hone_refuse(recipe, "its scratch does not fit in one buffer");
        return tensor;
    }
    tensor.offset = recipe->scratch_bytes >> __builtin_ctzll(hone_dtype_size(dtype));
    recipe->scratch_bytes += (bytes + HN_SCRATCH_ALIGNMENT - 1) & -HN_SCRATCH_ALIGNMENT;
    return tensor;
}

hone_tensor hn_counters(hone_recipe *recipe, int64_t count)
{
    hone_tensor tensor = hone_dense(hn_slot_handle(HN_COUNTER_SLOT), HONE_U32, 1, &count);
    tensor.offset = recipe->counter_count;
    if (!recipe->device->ordered_groups)
        hone_refuse(recipe, "the device cannot order its work-groups");
    else if (count > HN_MAX_COUNTERS - recipe->counter_count)
        hone_refuse(recipe, "it needs too many counters");
    else
        recipe->counter_count += count;
    /* The counters come with a scratch buffer. */
    if (recipe->scratch_bytes == 0)
        recipe->scratch_bytes = HN_SCRATCH_ALIGNMENT;
    return tensor;
}

static hn_step *add_step(hone_recipe *recipe, hn_step_kind kind, const char *name)
{
    if (recipe->step_count == HN_MAX_STEPS || !name) {
        mistake(recipe, "it has more than 24 steps, or one without a name");
        return NULL;
    }
    hn_step *step = &recipe->steps[recipe->step_count++];
    step->kind = kind;
    step->name = name;
    step->first = kind == HN_STEP_LAUNCH ? recipe->arg_count : recipe->tensor_count;
    step->count = 0;
    step->local_bytes = 0;
    return step;
}

void hone_launch(hone_recipe *recipe, const char *kernel, int32_t dimensions, const int64_t *items,
                 const int64_t *group)
{
    if (dimensions < 1 || dimensions > 3 || !items) {
        mistake(recipe, "a launch must have 1 to 3 dimensions, and a size in each");
        return;
    }
    hn_step *step = add_step(recipe, HN_STEP_LAUNCH, kernel);
    if (!step)
        return;
    const hone_device_info *device = recipe->device;
    step->dimensions = dimensions;
    int64_t group_items = 1;
    for (int at = 0; at < dimensions; at++) {
        int64_t extent = group ? group[at] : 1;
        if (extent < 1 || items[at] < 0) {
            mistake(recipe, "a launch has an empty group, or a negative number of work-items");
            return;
        }
        if (extent > device->max_items[at] || (group_items *= extent) > device->max_group) {
            hone_refuse(recipe, "its work-group is too large for the device");
            return;
        }
        int64_t groups = hone_ceil_div(items[at], extent);
        if (groups > (at > 0 && device->nvidia_sm ? MAX_GROUPS_YZ_NVIDIA : MAX_GROUPS_X))
            hone_refuse(recipe, "it needs more work-groups than the device can launch");
        else if (groups * extent > MAX_ITEMS && device->kind == HONE_DEVICE_GPU &&
                 !device->nvidia_sm)
            hone_refuse(recipe, "it needs over 2^32 - 1 work-items in one dimension");
        step->group[at] = group ? (size_t)extent : 0;
        step->items[at] = (size_t)(groups * extent);
    }
}

void hone_launch_1d(hone_recipe *recipe, const char *kernel, int64_t items, int64_t group)
{
    hone_launch(recipe, kernel, 1, &items, &group);
}

void hone_launch_2d(hone_recipe *recipe, const char *kernel, int64_t items_x, int64_t items_y,
                    int64_t group_x, int64_t group_y)
{
    hone_launch(recipe, kernel, 2, (int64_t[]){items_x, items_y}, (int64_t[]){group_x, group_y});
}

static bool add_arg(hone_recipe *recipe, hn_arg arg)
{
    if (recipe->step_count == 0 || recipe->steps[recipe->step_count - 1].kind != HN_STEP_LAUNCH) {
        mistake(recipe, "it adds an argument before hone_launch");
        return false;
    }
    if (recipe->arg_count == HN_MAX_ARGS) {
        mistake(recipe, "it has more than 192 arguments");
        return false;
    }
    recipe->steps[recipe->step_count - 1].count++;
    recipe->args[recipe->arg_count++] = arg;
    return true;
}

static bool is_own_view(hone_recipe *recipe, const hone_tensor *tensor)
{
    bool own =
        hn_slot_of(tensor->buffer) >= 0 && tensor->rank >= 0 && hone_dtype_size(tensor->dtype);
    if (!own && !recipe->refusal)
        mistake(recipe, "it passes a tensor that is no view of an operand or of its scratch");
    return own;
}

void hone_arg_tensor(hone_recipe *recipe, const hone_tensor *tensor)
{
    if (!tensor)
        add_arg(recipe, (hn_arg){.kind = HN_ARG_TENSOR, .slot = -1, .element_size = 1});
    else if (is_own_view(recipe, tensor))
        add_arg(recipe, (hn_arg){.kind = HN_ARG_TENSOR,
                                 .slot = (int16_t)hn_slot_of(tensor->buffer),
                                 .element_size = (int16_t)hone_dtype_size(tensor->dtype),
                                 .offset = tensor->offset});
}

static inline void add_value(hone_recipe *recipe, const void *value, size_t bytes)
{
    if (!value || bytes == 0 || bytes > (size_t)(HN_MAX_RAW_BYTES - recipe->raw_bytes)) {
        mistake(recipe, "a raw argument is empty, or they are over 4096 bytes together");
        return;
    }
    hn_arg arg = {.kind = HN_ARG_VALUE, .offset = recipe->raw_bytes, .bytes = (int64_t)bytes};
    if (add_arg(recipe, arg)) {
        memcpy(recipe->raw + recipe->raw_bytes, value, bytes);
        recipe->raw_bytes += ((int)bytes + 7) & -8;
    }
}

void hone_arg_raw(hone_recipe *recipe, const void *value, size_t bytes)
{
    cl_mem buffer = NULL;
    if (value && bytes == sizeof(cl_mem))
        memcpy(&buffer, value, bytes);
    if (hn_slot_of(buffer) >= 0)
        mistake(recipe, "it passes a tensor's buffer, which is a stand-in; use hone_arg_tensor");
    add_value(recipe, value, bytes);
}

void hone_arg_int(hone_recipe *recipe, int32_t value)
{
    add_value(recipe, &value, sizeof value);
}

void hone_arg_long(hone_recipe *recipe, int64_t value)
{
    add_value(recipe, &value, sizeof value);
}

void hone_arg_float(hone_recipe *recipe, float value)
{
    add_value(recipe, &value, sizeof value);
}

void hone_arg_local(hone_recipe *recipe, size_t bytes)
{
    /* OpenCL rejects a size of 0. */
    hn_arg arg = {.kind = HN_ARG_LOCAL, .bytes = bytes ? (int64_t)bytes : 1};
    if (!add_arg(recipe, arg))
        return;
    hn_step *step = &recipe->steps[recipe->step_count - 1];
    if (bytes > (size_t)(recipe->device->local_bytes - step->local_bytes))
        hone_refuse(recipe, "it needs more local memory than the device has");
    else
        step->local_bytes += arg.bytes;
}

static void add_step_tensor(hone_recipe *recipe, hn_step *step, const hone_tensor *tensor)
{
    if (recipe->tensor_count == HN_MAX_STEP_TENSORS) {
        mistake(recipe, "its operator steps have more than 80 operands");
        return;
    }
    bool present = tensor && is_own_view(recipe, tensor);
    recipe->tensors[recipe->tensor_count++] = present ? *tensor : (hone_tensor){0};
    step->count++;
}

void hone_step_operator(hone_recipe *recipe, const hone_call *call)
{
    hn_step *step = add_step(recipe, HN_STEP_OPERATOR, call->op);
    if (!step)
        return;
    if (call->operand_count > HONE_MAX_OPERANDS ||
        call->attr_count > (size_t)(HN_MAX_STEP_ATTRS - recipe->attr_count)) {
        mistake(recipe, "its operator steps have too many operands or attributes");
        return;
    }
    for (size_t operand = 0; operand < call->operand_count; operand++)
        add_step_tensor(recipe, step, call->operands[operand]);
    step->replacements = NULL;
    step->first_attr = recipe->attr_count;
    step->attr_count = (int)call->attr_count;
    for (size_t attr = 0; attr < call->attr_count; attr++)
        recipe->attrs[recipe->attr_count++] = call->attrs[attr];
}

void hn_step_expression(hone_recipe *recipe, const char *const *replacements)
{
    if (recipe->step_count > 0)
        recipe->steps[recipe->step_count - 1].replacements = replacements;
}

void hone_step_library(hone_recipe *recipe, hone_library_function function,
                       const hone_tensor *scratch)
{
    if (!function || !(recipe->candidate->variant->def.flags & HONE_VARIANT_LIBRARY)) {
        mistake(recipe, "a library step needs a function, and HONE_VARIANT_LIBRARY");
        return;
    }
    hn_step *step = add_step(recipe, HN_STEP_LIBRARY, "library");
    if (step) {
        step->library = function;
        add_step_tensor(recipe, step, scratch);
    }
}

bool hn_recipe_has(const hone_recipe *recipe, hn_step_kind kind)
{
    for (int at = 0; at < recipe->step_count; at++)
        if (recipe->steps[at].kind == kind)
            return true;
    return false;
}

hone_device_info hn_narrow_device(const hone_device_info *device, int32_t group_limit)
{
    hone_device_info narrowed = *device;
    narrowed.max_group = group_limit;
    for (int at = 0; at < 3; at++)
        narrowed.max_items[at] =
            device->max_items[at] < group_limit ? device->max_items[at] : group_limit;
    return narrowed;
}

bool hn_describe(const hn_candidate *candidate, const hone_problem *problem,
                 const hone_device_info *device, hone_recipe *recipe)
{
    const hone_variant *def = &candidate->variant->def;
    memset(recipe, 0, offsetof(hone_recipe, steps));
    recipe->device = device;
    recipe->candidate = candidate;
    if (candidate->group_limit) {
        recipe->narrowed = hn_narrow_device(device, candidate->group_limit);
        recipe->device = &recipe->narrowed;
    }
    if (!candidate->variant->builtin && (problem->required_flags & ~def->flags))
        return hone_refuse(
            recipe,
            "it has not opted in to mixed types or a precision, or the problem has an epilogue");
    if ((def->flags & HONE_VARIANT_SM90A) && device->nvidia_sm != 90)
        return hone_refuse(recipe, "it needs an NVIDIA GPU of compute capability 9.0");
    if (!def->describe(def->user, problem, candidate->knobs, recipe))
        return hone_refuse(recipe, NULL);
    if (!def->source && hn_recipe_has(recipe, HN_STEP_LAUNCH))
        mistake(recipe, "it launches a kernel, but has no source");
    return !recipe->refusal;
}

uint64_t hn_build_hash(const hone_recipe *recipe)
{
    const hn_variant *variant = recipe->candidate->variant;
    uint64_t hash = variant->hash ^ variant->includes;
    for (int knob = 0; knob < variant->knob_count; knob++)
        if (!(variant->def.knobs[knob].flags & HONE_KNOB_HOST))
            hash = hn_hash_int(hash, (uint64_t)recipe->candidate->knobs[knob]);
    for (const hn_define *define = recipe->defines; define < recipe->defines + recipe->define_count;
         define++)
        hash =
            hn_hash_int(hash ^ hn_hash_int(0, hn_fold_word(define->name)), (uint64_t)define->value);
    if (recipe->has_expression)
        hash = hn_hash_int(hash, recipe->expression.hash);
    const hone_device_info *device = recipe->device;
    if (variant->builtin)
        hash = hn_hash_int(hash, (uint64_t)device->subgroup_size << 1 | device->ordered_groups);
    return hn_hash_int(hash, (uint64_t)device->nvidia_sm << 8 | device->kind);
}

static void append_define(char *options, const char *name, int64_t value)
{
    size_t length = strlen(options);
    snprintf(options + length, HN_OPTIONS_BYTES - length, " -D%s=%" PRId64, name, value);
}

void hn_build_options(const hone_recipe *recipe, char options[HN_OPTIONS_BYTES])
{
    const hn_variant *variant = recipe->candidate->variant;
    const char *own = variant->def.build_options;
    /* Without -w, compilers count their warnings on the application's standard error. */
    snprintf(options, HN_OPTIONS_BYTES, "-w %s", own ? own : "");
    append_define(options, "HONE_CPU", recipe->device->kind == HONE_DEVICE_CPU);
    append_define(options, "HONE_NVIDIA_SM", recipe->device->nvidia_sm);
    /* NVIDIA's own cache of programs would not notice a changed header either. */
    if (variant->includes)
        append_define(options, "HONE_INCLUDES", (int64_t)(variant->includes >> 1));
    if (variant->builtin) {
        append_define(options, "HONE_SUBGROUP_SIZE", recipe->device->subgroup_size);
        append_define(options, "HONE_ORDERED_GROUPS", recipe->device->ordered_groups);
    }
    for (int knob = 0; knob < variant->knob_count; knob++)
        if (!(variant->def.knobs[knob].flags & HONE_KNOB_HOST))
            append_define(options, variant->def.knobs[knob].name, recipe->candidate->knobs[knob]);
    for (int at = 0; at < recipe->define_count; at++)
        append_define(options, recipe->defines[at].name, recipe->defines[at].value);
}

void hn_build_prelude(const hone_recipe *recipe, char prelude[HN_EXPRESSION_SOURCE_BYTES])
{
    prelude[0] = '\0';
    if (recipe->has_expression)
        hn_expression_source(&recipe->expression, prelude);
}

hone_status hn_step_problem(const hone_problem *problem, const hone_recipe *recipe,
                            const hn_step *step, hone_problem *inner)
{
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    for (int at = 0; at < step->count; at++) {
        const hone_tensor *tensor = &recipe->tensors[step->first + at];
        operands[at] = tensor->dtype ? tensor : NULL;
    }
    hone_call call = hone_make_call(step->name, operands, step->count,
                                    recipe->attrs + step->first_attr, step->attr_count);
    const hn_operator *op;
    hone_attr attrs[HN_MAX_STEP_ATTRS + 1];
    char text[HN_EXPRESSION_TEXT_BYTES];
    const bool is_known = hn_call_operator(problem->op->registry, &call, &op) == HONE_OK;
    if (is_known && step->replacements) {
        memcpy(attrs, call.attrs, call.attr_count * sizeof *attrs);
        hn_expression_with(&problem->expression, step->replacements, text);
        attrs[call.attr_count++] = hone_text(op->def.attrs[op->expression_attr].name, text);
        call.attrs = attrs;
    }
    if (!is_known || hn_problem_init(inner, op, &call, NULL) != HONE_OK)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: the variant %s has a bad step: %s",
                       problem->op->def.name, recipe->candidate->variant->def.name,
                       hone_last_error());
    return HONE_OK;
}
