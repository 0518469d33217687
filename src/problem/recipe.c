#include "recipe.h"

#include "base/error.h"
#include "base/hash.h"
#include "tensor.h"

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

static void add_define(hone_recipe *recipe, hn_define added)
{
    if (recipe->define_count == HN_MAX_DEFINES || !added.name) {
        mistake(recipe, "it makes more than 32 defines, or one without a name");
        return;
    }
    for (int at = 0; recipe->step_count > 0 && at < recipe->define_count; at++) {
        const hn_define *earlier = &recipe->defines[at];
        const bool meet = earlier->is_own && added.is_own
                              ? earlier->step == added.step
                              : earlier->is_own || added.is_own || earlier->step < added.step;
        if (meet && earlier->value != added.value && strcmp(earlier->name, added.name) == 0)
            mistake(recipe, "it gives one define two values, but its launches share a build; "
                            "hone_launch_define gives each its own");
    }
    recipe->defines[recipe->define_count++] = added;
}

void hone_define(hone_recipe *recipe, const char *name, int64_t value)
{
    add_define(recipe, (hn_define){name, value, recipe->step_count, false});
}

static hn_step *latest_launch(hone_recipe *recipe)
{
    if (recipe->step_count > 0 && recipe->steps[recipe->step_count - 1].kind == HN_STEP_LAUNCH)
        return &recipe->steps[recipe->step_count - 1];
    mistake(recipe, "it adds an argument before hone_launch, or a launch's define");
    return NULL;
}

void hone_launch_define(hone_recipe *recipe, const char *name, int64_t value)
{
    hn_step *step = latest_launch(recipe);
    if (!step)
        return;
    add_define(recipe, (hn_define){name, value, recipe->step_count, true});
    step->own_defines = hn_hash_int(hn_hash_text(step->own_defines, name), (uint64_t)value) | 1;
    recipe->has_own_defines = true;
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
    /* Users' variants may take a plain pointer to the next one. */
    int64_t alignment = recipe->candidate->variant->builtin ? 0 : recipe->device->pointer_alignment;
    alignment = alignment > HN_SCRATCH_ALIGNMENT ? alignment : HN_SCRATCH_ALIGNMENT;
    recipe->scratch_bytes += (bytes + alignment - 1) & -alignment;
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
    step->own_defines = 0;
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

void hone_launch_exact(hone_recipe *recipe, const char *kernel, int32_t dimensions,
                       const int64_t *items, const int64_t *group)
{
    hone_launch(recipe, kernel, dimensions, items, group);
    for (int at = 0; group && !recipe->refusal && at < dimensions; at++)
        if (items[at] % group[at] != 0)
            hone_refuse(recipe, "its global size is not a multiple of its work-group's");
}

static bool add_arg(hone_recipe *recipe, hn_arg arg)
{
    hn_step *step = latest_launch(recipe);
    if (!step)
        return false;
    if (recipe->arg_count == HN_MAX_ARGS) {
        mistake(recipe, "it has more than 192 arguments");
        return false;
    }
    step->count++;
    recipe->args[recipe->arg_count++] = arg;
    return true;
}

static bool is_own_view(hone_recipe *recipe, const hone_tensor *tensor)
{
    const int slot = hn_slot_of(tensor->buffer);
    bool own = slot >= 0 && tensor->rank >= 0 && hone_dtype_size(tensor->dtype);
    if (own && (recipe->images >> slot & 1)) {
        mistake(recipe, "it takes an image for a buffer; use hone_arg_image");
        return false;
    }
    if (!own && !recipe->refusal)
        mistake(recipe, "it passes a tensor that is no view of an operand or of its scratch");
    return own;
}

static inline void add_view(hone_recipe *recipe, hn_arg_kind kind, const hone_tensor *tensor)
{
    if (!tensor)
        add_arg(recipe, (hn_arg){.kind = kind, .slot = -1, .element_size = 1});
    else if (is_own_view(recipe, tensor))
        add_arg(recipe, (hn_arg){.kind = kind,
                                 .slot = (int16_t)hn_slot_of(tensor->buffer),
                                 .element_size = (int16_t)hone_dtype_size(tensor->dtype),
                                 .offset = tensor->offset});
}

void hone_arg_tensor(hone_recipe *recipe, const hone_tensor *tensor)
{
    add_view(recipe, HN_ARG_TENSOR, tensor);
}

bool hn_has_pointer(const hone_recipe *recipe, const hone_tensor *tensor)
{
    const int64_t start = tensor->offset * (int64_t)hone_dtype_size(tensor->dtype);
    return (start & (recipe->device->pointer_alignment - 1)) == 0;
}

void hone_arg_pointer(hone_recipe *recipe, const hone_tensor *tensor)
{
    /* An empty view may lie at the very end of its buffer, where no sub-buffer can start. */
    if (tensor && tensor->rank >= 0 && hone_element_count(tensor) == 0)
        tensor = NULL;
    add_view(recipe, HN_ARG_POINTER, tensor);
    recipe->has_pointers = true;
    if (tensor && !hn_has_pointer(recipe, tensor))
        hone_refuse(recipe, "it takes a plain pointer, but a view's offset is not a multiple of "
                            "the device's pointer_alignment");
}

void hone_arg_image(hone_recipe *recipe, const hone_tensor *tensor)
{
    const int slot = tensor ? hn_slot_of(tensor->buffer) : -1;
    if (slot < 0 || !(recipe->images >> slot & 1))
        mistake(recipe, "it passes hone_arg_image something that is no image operand");
    else if (!recipe->device->images)
        hone_refuse(recipe, "the device has no images");
    else
        add_arg(recipe, (hn_arg){.kind = HN_ARG_IMAGE, .slot = (int16_t)slot});
}

void hone_arg_sampler(hone_recipe *recipe, bool normalized, cl_addressing_mode addressing,
                      cl_filter_mode filter)
{
    const bool repeats =
        addressing == CL_ADDRESS_REPEAT || addressing == CL_ADDRESS_MIRRORED_REPEAT;
    addressing -= CL_ADDRESS_NONE;
    filter -= CL_FILTER_NEAREST;
    if (addressing >= HN_SAMPLERS / 4 || filter > 1 || (repeats && !normalized))
        mistake(recipe, "a sampler has an unknown mode, or repeats without normalized coordinates");
    else
        add_arg(recipe, (hn_arg){.kind = HN_ARG_SAMPLER,
                                 .offset = (addressing * 2 + filter) * 2 + normalized});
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

void hone_step_fill(hone_recipe *recipe, const hone_tensor *tensor, double value)
{
    if (!tensor || (tensor->rank >= 0 && hone_element_count(tensor) > 0 && !hn_is_dense(tensor))) {
        mistake(recipe, "it fills a view that is absent or not dense");
        return;
    }
    hn_step *step = add_step(recipe, HN_STEP_FILL, "fill");
    if (step) {
        step->value = value;
        add_step_tensor(recipe, step, tensor);
    }
}

void hn_step_copy(hone_recipe *recipe, const hone_tensor *to, const hone_tensor *from)
{
    hn_step *step = add_step(recipe, HN_STEP_COPY, "copy");
    if (step) {
        add_step_tensor(recipe, step, to);
        add_step_tensor(recipe, step, from);
    }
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
    recipe->images = problem->op->images;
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
    if (is_known && op->images)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: %s takes images, so it cannot be a step",
                       problem->op->def.name, op->def.name);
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
