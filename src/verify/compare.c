/* Judging the whole of an output whose reference is too dear to compute whole.
 *
 * The checked run's output is held in host memory. A second run's is read a piece at a time, and
 * the elements where the two differ most are the suspects. Right kernels differ by rounding, so a
 * difference alone proves nothing: the reference computes each suspect, and decides.
 */
#include "harness_layout.h"
#include "images.h"

#include "base/element.h"
#include "base/error.h"
#include "os/clock.h"
#include "problem/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 4 << 20, BLOCK_BYTES = 1024, SUSPECTS = 8 };

/* Steps between neighbouring values that are not worth a second look. */
enum { NARROW_STEPS = 1, FLOAT_STEPS = 16 };

static const double CONSULTING_SECONDS = 0.03; /* after the first suspect */

typedef struct suspect {
    double gap; /* 0 for none */
    int64_t position;
    double held;
    double other;
} suspect;

typedef struct comparison {
    const hone_data *data;
    int operand;
    const hone_tensor *tensor;
    const unsigned char *held;
    double typical;
    bool is_repeat;
    suspect suspects[SUSPECTS]; /* the worst first */
    const suspect *in_hand;
    hn_verdict *verdict;
} comparison;

static bool is_close(hone_dtype dtype, const unsigned char *one, const unsigned char *other,
                     int64_t at)
{
    if (dtype == HONE_F32)
        return ((const uint32_t *)one)[at] - ((const uint32_t *)other)[at] + FLOAT_STEPS <=
               2 * FLOAT_STEPS;
    return (dtype == HONE_F16 || dtype == HONE_BF16) &&
           abs(((const uint16_t *)one)[at] - ((const uint16_t *)other)[at]) <= NARROW_STEPS;
}

static void weigh(comparison *self, suspect found)
{
    if (found.held == found.other || (isnan(found.held) && isnan(found.other)))
        return;
    found.gap =
        fabs(found.held - found.other) / (fabs(found.held) + fabs(found.other) + self->typical);
    found.gap = isnan(found.gap) ? INFINITY : found.gap;
    int place = SUSPECTS;
    for (; place > 0 && found.gap > self->suspects[place - 1].gap; place--)
        if (place < SUSPECTS)
            self->suspects[place] = self->suspects[place - 1];
    if (place < SUSPECTS)
        self->suspects[place] = found;
}

static void compare_block(comparison *self, size_t start, const unsigned char *other)
{
    const hone_dtype dtype = self->tensor->dtype;
    const size_t size = hone_dtype_size(dtype);
    const unsigned char *held = self->held + start;
    if (memcmp(held, other, BLOCK_BYTES) == 0)
        return;
    for (int64_t at = 0; at < (int64_t)(BLOCK_BYTES / size); at++)
        if (!is_close(dtype, held, other, at))
            weigh(self, (suspect){0, (int64_t)(start / size) + at, hn_load_element(held, dtype, at),
                                  hn_load_element(other, dtype, at)});
}

static hone_status find_suspects(const hn_harness *harness, comparison *self)
{
    const int leader = harness->problem->leaders[self->operand];
    const size_t bytes = self->data->bytes[leader];
    unsigned char *piece = malloc(bytes < PIECE_BYTES ? bytes : PIECE_BYTES);
    hone_status status = piece ? hn_unload_image(harness, leader) : hn_out_of_memory();
    for (size_t start = 0; status == HONE_OK && start < bytes; start += PIECE_BYTES) {
        const size_t size = bytes - start < PIECE_BYTES ? bytes - start : PIECE_BYTES;
        status = hn_harness_read(harness, harness->buffers[leader], start, size, piece);
        for (size_t at = 0; status == HONE_OK && at < size; at += BLOCK_BYTES)
            compare_block(self, start + at, piece + at);
    }
    free(piece);
    return status;
}

/* False for a position outside the view. */
static bool find_index(const hone_tensor *tensor, int64_t position, int64_t *index)
{
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    int64_t rest = position - tensor->offset;
    for (int place = 0; place < tensor->rank; place++) {
        const int axis = order[place];
        index[axis] = tensor->shape[axis] > 1 ? rest / tensor->strides[axis] : 0;
        if (index[axis] < 0 || index[axis] >= tensor->shape[axis])
            return false;
        rest -= index[axis] * tensor->strides[axis];
    }
    return rest == 0;
}

static void judge(const comparison *self, const hn_expectation *expected, double got)
{
    hn_verdict *verdict = self->verdict;
    verdict->passed =
        verdict->passed && hn_element_is_right(self->data, self->operand, expected, got,
                                               verdict->reason, sizeof verdict->reason);
}

static void judge_suspect(void *user, const hn_expectation *expected)
{
    const comparison *self = user;
    if (expected->position != self->in_hand->position)
        return;
    judge(self, expected, self->in_hand->held);
    if (self->is_repeat)
        judge(self, expected, self->in_hand->other);
}

/* With no reference on the host, the other run is the reference variant's, or a repeat. */
static void judge_by_other(comparison *self, const int64_t *index)
{
    const suspect *found = self->in_hand;
    hn_expectation expected = {0, found->position, found->other, 0};
    for (int axis = 0; axis < self->tensor->rank; axis++)
        expected.ordinal = expected.ordinal * self->tensor->shape[axis] + index[axis];
    if (isfinite(found->other))
        expected.allowed_error =
            (self->is_repeat ? 2 : 1) *
            hn_variant_tolerance(self->data, self->operand, found->other, self->typical);
    judge(self, &expected, found->held);
}

static hone_status judge_suspects(comparison *self)
{
    const double deadline = hn_seconds() + CONSULTING_SECONDS;
    for (int at = 0; at < SUSPECTS && self->suspects[at].gap > 0 && self->verdict->passed &&
                     (at == 0 || hn_seconds() < deadline);
         at++) {
        int64_t index[HONE_MAX_RANK];
        self->in_hand = &self->suspects[at];
        if (!find_index(self->tensor, self->in_hand->position, index))
            continue;
        if (self->data->problem.op->def.reference)
            HN_TRY(hn_consult_reference(self->data,
                                        &(hn_listener){judge_suspect, self, self->operand, index}));
        else
            judge_by_other(self, index);
    }
    return HONE_OK;
}

static comparison start_comparison(const hone_data *data, int operand, hn_verdict *verdict)
{
    return (comparison){.data = data,
                        .operand = operand,
                        .tensor = hone_operand(&data->problem, operand),
                        .held = data->outputs[data->problem.leaders[operand]],
                        .typical = hn_typical_magnitude(&data->samples[operand]),
                        .verdict = verdict};
}

static hone_status run_and_compare(hn_harness *harness, const hn_executable *executable,
                                   bool is_repeat, hn_verdict *verdict)
{
    *verdict = (hn_verdict){.passed = true};
    HN_TRY(hn_harness_warm(harness, executable));
    for (int operand = 0; verdict->passed && operand < harness->problem->op->operand_count;
         operand++) {
        if (!hn_is_output(harness->problem, operand))
            continue;
        comparison self = start_comparison(harness->data, operand, verdict);
        self.is_repeat = is_repeat;
        HN_TRY(find_suspects(harness, &self));
        HN_TRY(judge_suspects(&self));
    }
    return HONE_OK;
}

hone_status hn_harness_compare(hn_harness *harness, const hn_executable *witness,
                               hn_verdict *verdict)
{
    return run_and_compare(harness, witness, false, verdict);
}

hone_status hn_harness_repeat(hn_harness *harness, const hn_executable *executable,
                              hn_verdict *verdict)
{
    return run_and_compare(harness, executable, true, verdict);
}

static void judge_held(void *user, const hn_expectation *expected)
{
    const comparison *self = user;
    judge(self, expected, hn_load_element(self->held, self->tensor->dtype, expected->position));
}

hone_status hn_harness_judge_whole(hn_harness *harness, hn_verdict *verdict)
{
    *verdict = (hn_verdict){.passed = true};
    for (int operand = 0; operand < harness->problem->op->operand_count; operand++) {
        if (!hn_is_output(harness->problem, operand))
            continue;
        comparison self = start_comparison(harness->data, operand, verdict);
        HN_TRY(
            hn_consult_reference(harness->data, &(hn_listener){judge_held, &self, operand, NULL}));
    }
    return HONE_OK;
}

bool hn_harness_is_sampled(const hn_harness *harness)
{
    for (int operand = 0; operand < harness->problem->op->operand_count; operand++)
        if (harness->data->samples[operand].chosen && !harness->data->samples[operand].whole)
            return true;
    return false;
}
