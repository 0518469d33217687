/* Checks a call, and makes a problem of it. */
#include "problem.h"

#include "attrs.h"
#include "base/error.h"
#include "image.h"
#include "overlap.h"
#include "tensor.h"

#include <inttypes.h>

static const hone_operand_def *operand_def(const hone_problem *problem, int operand)
{
    return &problem->op->def.operands[operand];
}

static void place_operand(hone_problem *problem, int operand, const hone_tensor *tensor)
{
    problem->operands[operand] = *tensor;
    problem->operands[operand].buffer = hn_slot_handle(operand);
    problem->leaders[operand] = (uint8_t)operand;
    problem->given_operands |= 1U << operand;
}

void hone_set_operand(hone_problem *problem, int operand, hone_dtype dtype, int32_t rank,
                      const int64_t *shape)
{
    hone_tensor tensor = hone_dense(NULL, dtype, rank, shape);
    if (operand >= 0 && operand < problem->op->operand_count)
        place_operand(problem, operand, &tensor);
}

hone_status hone_expect_output(hone_problem *problem, int operand, const hone_tensor *expected)
{
    if (operand < 0 || operand >= problem->op->operand_count)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: its check names operand %d of %d",
                       problem->op->def.name, operand, problem->op->operand_count);
    const hone_operand_def *def = operand_def(problem, operand);
    const hone_tensor *given = hone_operand(problem, operand);
    if (!given) {
        int64_t bytes;
        const char *fault = hn_tensor_fault(expected, &bytes);
        if (fault)
            return hone_reject(problem, "%s: %s", def->name, fault);
        if (problem->inferring)
            place_operand(problem, operand, expected);
        return HONE_OK;
    }
    if (given->dtype != expected->dtype)
        return hone_reject(problem, "%s is %s; for these inputs it must be %s", def->name,
                           hone_dtype_name(given->dtype), hone_dtype_name(expected->dtype));
    if (!hn_same_shape(given, expected))
        return hone_reject(problem, "%s is %s; for these inputs it must be %s", def->name,
                           hone_shape_text(given).text, hone_shape_text(expected).text);
    return HONE_OK;
}

void hn_require_variant_flags(hone_problem *problem, uint32_t flags)
{
    problem->required_flags |= flags;
}

hone_status hn_call_operator(const hn_registry *registry, const hone_call *call,
                             const hn_operator **op)
{
    if (!call)
        return hn_fail(HONE_ERROR_ARGUMENT, "the call is NULL");
    if (call->size != sizeof *call) {
        hone_call known;
        HN_TRY(hone_copy_sized(&known, sizeof known, call, HONE_SIZE_THROUGH(hone_call, attr_count),
                               "hone_call"));
    }
    HN_TRY(hn_registry_require(registry, call->op, op));
    if ((call->operand_count && !call->operands) || (call->attr_count && !call->attrs))
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "%s: a list in the call is NULL, but its count is not 0", call->op);
    if (call->operand_count > (size_t)(*op)->operand_count)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: the call has %zu operands; it takes %d", call->op,
                       call->operand_count, (*op)->operand_count);
    return HONE_OK;
}

/* A definition that lists no types was written before there was f64. */
static uint32_t allowed_types(const hone_operand_def *def)
{
    return def->types ? def->types : ~HONE_TYPE(HONE_F64);
}

static hone_status reject_type(const hone_problem *problem, const hone_operand_def *def,
                               hone_dtype dtype)
{
    char allowed[128] = "";
    for (hone_dtype other = HONE_F32; hone_dtype_size(other); other++)
        if (allowed_types(def) & HONE_TYPE(other))
            hn_append_name(allowed, sizeof allowed, hone_dtype_name(other));
    return hone_reject(problem, "%s is %s; its type must be one of %s", def->name,
                       hone_dtype_name(dtype), allowed);
}

static hone_status add_operand(hone_problem *problem, int operand, const hone_tensor *tensor,
                               const hn_storage *storage)
{
    const hone_operand_def *def = operand_def(problem, operand);
    if (!tensor) {
        bool inferred = problem->inferring && !(def->flags & HONE_OPERAND_IN);
        if (inferred || (def->flags & HONE_OPERAND_OPTIONAL))
            return HONE_OK;
        return hone_reject(problem, "the operand %s is required", def->name);
    }

    int64_t bytes = 0;
    const char *fault = hn_tensor_fault(tensor, &bytes);
    if (fault)
        return hone_reject(problem, "%s: %s", def->name, fault);
    if (!(allowed_types(def) & HONE_TYPE(tensor->dtype)))
        return reject_type(problem, def, tensor->dtype);
    if (def->flags & HN_OPERAND_IMAGE)
        HN_TRY(hn_check_image(problem, def, tensor, storage));
    if (storage && bytes > 0 && !storage->root)
        return hone_reject(problem, "%s has no buffer", def->name);
    if (storage && bytes > storage->bytes)
        return hone_reject(problem,
                           "%s is %s and reaches byte %" PRId64 ", but its buffer has %" PRId64,
                           def->name, hone_shape_text(tensor).text, bytes, storage->bytes);
    if ((def->flags & HONE_OPERAND_OUT) && hn_overlaps_itself(tensor))
        return hone_reject(problem, "%s is %s with strides %s; an output must not overlap itself",
                           def->name, hone_shape_text(tensor).text,
                           hn_list_text(tensor->strides, tensor->rank).text);

    place_operand(problem, operand, tensor);
    if (storage && storage->skew) {
        int64_t size = (int64_t)hone_dtype_size(tensor->dtype);
        if (storage->skew % size)
            return hone_reject(problem, "%s's host memory is not aligned to its elements",
                               def->name);
        problem->operands[operand].offset += storage->skew / size;
    }
    return HONE_OK;
}

static void join(hone_problem *problem, int one, int other)
{
    int low = problem->leaders[one];
    int high = problem->leaders[other];
    if (low > high) {
        high = low;
        low = problem->leaders[other];
    }
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (hone_operand(problem, operand) && problem->leaders[operand] == high) {
            problem->leaders[operand] = (uint8_t)low;
            problem->operands[operand].buffer = hn_slot_handle(low);
        }
    }
}

static hone_status check_pair(hone_problem *problem, const hone_call *call,
                              const hn_storage *storage, int output, int other)
{
    const hone_tensor *written = call->operands[output];
    const hone_tensor *read = call->operands[other];
    const void *root = storage ? storage[output].root : written->buffer;
    bool together = root && root == (storage ? storage[other].root : read->buffer);
    if ((!together && written != read) || !hone_element_count(written) || !hone_element_count(read))
        return HONE_OK;

    int64_t written_origin = storage ? storage[output].origin : 0;
    int64_t read_origin = storage ? storage[other].origin : 0;
    const char *name = operand_def(problem, output)->name;
    const hone_operand_def *def = operand_def(problem, other);
    if (hn_same_view(written, written_origin, read, read_origin)) {
        if (!(def->flags & HONE_OPERAND_OVERWRITABLE))
            return hone_reject(problem, "%s is the same view as %s, which it may not overwrite",
                               name, def->name);
        /* Through another sub-buffer the offsets may differ; the leader's buffer serves both. */
        join(problem, output, other);
        problem->operands[output].offset = problem->operands[problem->leaders[output]].offset;
        problem->operands[other].offset = problem->operands[output].offset;
    } else if (hn_views_overlap(written, written_origin, read, read_origin)) {
        return hone_reject(problem, "%s partly overlaps %s; they must not share memory%s", name,
                           def->name,
                           def->flags & HONE_OPERAND_OVERWRITABLE ? ", or else be one view" : "");
    }
    return HONE_OK;
}

static hone_status check_overlaps(hone_problem *problem, const hone_call *call,
                                  const hn_storage *storage)
{
    for (int output = 0; output < (int)call->operand_count; output++) {
        if (!hn_is_output(problem, output))
            continue;
        for (int other = 0; other < (int)call->operand_count; other++)
            if (other != output && call->operands[output] && call->operands[other])
                HN_TRY(check_pair(problem, call, storage, output, other));
    }
    return HONE_OK;
}

/* The check of an operator that has none. */
static hone_status check_equal_shapes(hone_problem *problem)
{
    const hone_tensor *first = hone_operand(problem, 0);
    if (!first)
        return hone_reject(problem, "the operand %s is required", operand_def(problem, 0)->name);
    for (int operand = 1; operand < problem->op->operand_count; operand++) {
        const hone_operand_def *def = operand_def(problem, operand);
        const hone_tensor *given = hone_operand(problem, operand);
        if (!given && (def->flags & HONE_OPERAND_OPTIONAL))
            continue;
        hone_dtype dtype = given ? given->dtype : first->dtype;
        if (def->types && !(def->types & HONE_TYPE(dtype)))
            dtype = (hone_dtype)__builtin_ctz(def->types);
        hone_tensor expected = hone_dense_like(first, dtype);
        HN_TRY(hone_expect_output(problem, operand, &expected));
    }
    return HONE_OK;
}

static hone_status init(hone_problem *problem, const hn_operator *op, const hone_call *call,
                        const hn_storage *storage, bool inferring)
{
    problem->op = op;
    problem->given_operands = 0;
    problem->required_flags = 0;
    problem->inferring = inferring;
    for (int operand = 0; operand < op->operand_count; operand++) {
        const hone_tensor *tensor =
            (size_t)operand < call->operand_count ? call->operands[operand] : NULL;
        HN_TRY(add_operand(problem, operand, tensor, storage ? &storage[operand] : NULL));
    }
    HN_TRY(check_overlaps(problem, call, storage));
    HN_TRY(hn_set_attrs(problem, call->attrs, call->attr_count));
    return op->def.check ? op->def.check(op->def.user, problem) : check_equal_shapes(problem);
}

hone_status hn_problem_init(hone_problem *problem, const hn_operator *op, const hone_call *call,
                            const hn_storage *storage)
{
    return init(problem, op, call, storage, false);
}

hone_status hn_problem_infer(hone_problem *problem, const hn_operator *op, const hone_call *call)
{
    HN_TRY(init(problem, op, call, NULL, true));
    problem->inferring = false;
    for (int operand = 0; operand < op->operand_count; operand++) {
        const hone_operand_def *def = operand_def(problem, operand);
        if (!hone_operand(problem, operand) && !(def->flags & HONE_OPERAND_OPTIONAL))
            return hone_reject(problem, "%s must be given: the operator does not infer it",
                               def->name);
    }
    return HONE_OK;
}

void hn_problem_to_call(const hone_problem *problem, const cl_mem *buffers, hn_owned_call *owned)
{
    const hn_operator *op = problem->op;
    for (int operand = 0; operand < op->operand_count; operand++) {
        owned->operands[operand] = NULL;
        if (!hone_operand(problem, operand))
            continue;
        int leader = problem->leaders[operand];
        owned->tensors[operand] = problem->operands[operand];
        owned->tensors[operand].buffer = buffers ? buffers[leader] : NULL;
        /* A trial's offset is into the image's guarded copy. */
        if (op->images >> operand & 1)
            owned->tensors[operand].offset = 0;
        owned->operands[operand] = &owned->tensors[leader];
    }
    size_t attr_count = 0;
    for (int attr = 0; attr < op->attr_count; attr++)
        if (hone_has_attr(problem, attr))
            owned->attrs[attr_count++] = hn_given_attr(problem, attr, owned->expression);
    owned->call =
        hone_make_call(op->def.name, owned->operands, op->operand_count, owned->attrs, attr_count);
}
