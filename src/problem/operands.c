/* Questions about a problem's operands. */
#include "base/error.h"
#include "base/hash.h"
#include "problem.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char slot_handles[HN_SLOT_COUNT] = {0};

cl_mem hn_slot_handle(int slot)
{
    return (cl_mem)&slot_handles[slot];
}

int hn_slot_of(cl_mem handle)
{
    uintptr_t slot = (uintptr_t)handle - (uintptr_t)slot_handles;
    return slot < HN_SLOT_COUNT ? (int)slot : -1;
}

const hone_tensor *hone_operand(const hone_problem *problem, int operand)
{
    bool given = (unsigned)operand < HONE_MAX_OPERANDS && (problem->given_operands >> operand & 1);
    return given ? &problem->operands[operand] : NULL;
}

const void *hn_operator_user(const hone_problem *problem)
{
    return problem->op->def.user;
}

bool hone_in_place(const hone_problem *problem, int output, int input)
{
    return hone_operand(problem, output) && hone_operand(problem, input) &&
           problem->leaders[output] == problem->leaders[input];
}

bool hn_is_input(const hone_problem *problem, int operand)
{
    return hone_operand(problem, operand) &&
           (problem->op->def.operands[operand].flags & HONE_OPERAND_IN);
}

bool hn_is_output(const hone_problem *problem, int operand)
{
    return hone_operand(problem, operand) &&
           (problem->op->def.operands[operand].flags & HONE_OPERAND_OUT);
}

hone_status hone_reject(const hone_problem *problem, const char *format, ...)
{
    char message[HN_MESSAGE_BYTES / 2];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    if (!problem)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s", message);
    return hn_fail(HONE_ERROR_ARGUMENT, "%s: %s", problem->op->def.name, message);
}

bool hn_problem_has_empty_operand(const hone_problem *problem)
{
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        if (hone_operand(problem, operand) && hone_element_count(&problem->operands[operand]) == 0)
            return true;
    return false;
}

bool hn_problem_has_no_output(const hone_problem *problem)
{
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        if (hn_is_output(problem, operand) && hone_element_count(&problem->operands[operand]) > 0)
            return false;
    return true;
}

hone_work hn_problem_work(const hone_problem *problem)
{
    hone_work work = {0, 0};
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        if (!tensor)
            continue;
        double count = (double)hone_element_count(tensor);
        double bytes =
            fmin(count * (double)hone_dtype_size(tensor->dtype), (double)hone_buffer_bytes(tensor));
        work.bytes += bytes * (hn_is_input(problem, operand) + hn_is_output(problem, operand));
        work.operations += hn_is_output(problem, operand) ? count : 0;
    }
    if (problem->op->def.work)
        problem->op->def.work(problem->op->def.user, problem, &work);
    return work;
}

static uint64_t hash_list(uint64_t hash, const int64_t *values, int32_t count)
{
    hash = hn_hash_int(hash, (uint64_t)count);
    for (int32_t at = 0; at < count; at++)
        hash = hn_hash_int(hash, (uint64_t)values[at]);
    return hash;
}

uint64_t hn_problem_hash(const hone_problem *problem)
{
    const hn_operator *op = problem->op;
    uint64_t hash = hn_hash_int(hn_hash_int(0, (uintptr_t)op),
                                (uint64_t)problem->given_operands << 32 | problem->given_attrs);
    for (int operand = 0; operand < op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        if (!tensor)
            continue;
        hash = hn_hash_int(hash, (uint64_t)(tensor->offset % 256) << 16 |
                                     (uint64_t)tensor->dtype << 8 | problem->leaders[operand]);
        hash =
            hash_list(hash_list(hash, tensor->shape, tensor->rank), tensor->strides, tensor->rank);
    }
    for (int attr = 0; attr < op->attr_count; attr++) {
        const hn_attr_value *value = &problem->attrs[attr];
        uint64_t word;
        if (!(problem->given_attrs >> attr & 1))
            continue;
        memcpy(&word, &value->real, sizeof word);
        word = attr == op->expression_attr ? problem->expression.hash : word;
        hash = hash_list(hn_hash_int(hash, word), value->ints, value->count);
    }
    return hash;
}
