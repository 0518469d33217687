/* Chooses which output elements are checked, and records what the reference expects of them. */
#include "data_layout.h"

#include "base/element.h"
#include "base/error.h"
#include "problem/tensor.h"

#include <math.h>
#include <stdlib.h>

/* An output is checked whole within the first two limits, and otherwise sampled within the rest. */
static const double WHOLE_OPERATIONS = 6e7;
static const double WHOLE_ELEMENTS = 1 << 18;
static const double SAMPLE_OPERATIONS = 2e7;
static const double SAMPLE_ELEMENTS = 1 << 16;
static const double FEWEST_SAMPLES = 48;

/* Gives every axis its two ends, and then grows them in turn while the product stays in budget. */
static void spread_budget(const hone_tensor *tensor, double budget, hn_sample *sample)
{
    double product = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (axis != sample->line_axis) {
            sample->counts[axis] = tensor->shape[axis] < 2 ? tensor->shape[axis] : 2;
            product *= (double)sample->counts[axis];
        }
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            int64_t count = sample->counts[axis];
            int64_t larger = count + 1 + count / 8;
            larger = larger < tensor->shape[axis] ? larger : tensor->shape[axis];
            if (larger == count || product / (double)count * (double)larger > budget)
                continue;
            product = product / (double)count * (double)larger;
            sample->counts[axis] = larger;
            grew = true;
        }
    }
}

/* Both ends, and one at random from each of the equal stretches between them. */
static int64_t *draw_coordinates(int64_t extent, int64_t count, uint64_t *seed)
{
    int64_t *coordinates = malloc(count * sizeof *coordinates);
    if (!coordinates)
        return NULL;
    coordinates[0] = 0;
    coordinates[count - 1] = extent - 1;
    for (int64_t at = 1; at < count - 1; at++) {
        int64_t low = 1 + (at - 1) * (extent - 2) / (count - 2);
        int64_t high = at * (extent - 2) / (count - 2);
        coordinates[at] = hone_draw(seed, low, high);
    }
    return coordinates;
}

static bool choose(hone_data *data, const hone_tensor *tensor, hn_sample *sample)
{
    double elements = (double)hone_element_count(tensor);
    double operations =
        data->problem.op->def.reference ? hn_problem_work(&data->problem).operations : 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        sample->counts[axis] = tensor->shape[axis];
    if (!data->check_whole && elements > 0 &&
        (operations > WHOLE_OPERATIONS || elements > WHOLE_ELEMENTS)) {
        double line = sample->line_axis < 0 ? 1 : (double)tensor->shape[sample->line_axis];
        double affordable =
            fmin(SAMPLE_ELEMENTS, elements * SAMPLE_OPERATIONS / fmax(operations, 1));
        double fewest = fmin(FEWEST_SAMPLES, WHOLE_ELEMENTS / line);
        spread_budget(tensor, fmax(affordable / line, fewest), sample);
    }

    sample->total = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        sample->total *= sample->counts[axis];
        if (sample->counts[axis] == tensor->shape[axis])
            continue;
        sample->coordinates[axis] =
            draw_coordinates(tensor->shape[axis], sample->counts[axis], &data->seed);
        if (!sample->coordinates[axis])
            return false;
    }
    sample->whole = sample->total == hone_element_count(tensor);
    sample->expected = calloc(sample->total + 1, sizeof *sample->expected);
    return sample->expected != NULL;
}

void hone_want_lines(hone_data *data, int operand, int32_t axis)
{
    if (!hn_is_output(&data->problem, operand) || data->samples[operand].chosen)
        return;
    int32_t rank = hone_operand(&data->problem, operand)->rank;
    if (axis >= -rank && axis < rank)
        data->samples[operand].line_axis = axis < 0 ? axis + rank : axis;
}

static bool step_axis(hn_sample *sample, int axis)
{
    if (++sample->cursor[axis] < sample->counts[axis])
        return true;
    sample->cursor[axis] = 0;
    return false;
}

static void step(hn_sample *sample, int rank)
{
    if (sample->line_axis >= 0 && step_axis(sample, sample->line_axis))
        return;
    for (int axis = rank - 1; axis >= 0; axis--)
        if (axis != sample->line_axis && step_axis(sample, axis))
            return;
}

bool hone_next_output(hone_data *data, int operand, int64_t *index)
{
    data->latest = NULL;
    if (!hn_is_output(&data->problem, operand))
        return false;
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    hn_sample *sample = &data->samples[operand];
    if (!sample->chosen) {
        const hn_expression *expression =
            hn_attr_expression(&data->problem, data->problem.op->expression_attr);
        sample->chosen = true;
        sample->computes_nan = expression && hn_expression_may_give_nan(expression);
        data->out_of_memory |= !choose(data, tensor, sample);
    }
    if (data->out_of_memory || sample->given == sample->total)
        return false;

    int64_t ordinal = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t *coordinates = sample->coordinates[axis];
        index[axis] = coordinates ? coordinates[sample->cursor[axis]] : sample->cursor[axis];
        ordinal = ordinal * tensor->shape[axis] + index[axis];
    }
    sample->expected[sample->expected_count] =
        (hn_expectation){ordinal, hn_position(tensor, index), 0, 0};
    sample->given++;
    step(sample, tensor->rank);
    data->latest = sample;
    return true;
}

void hone_expect(hone_data *data, double value, double allowed_error)
{
    hn_sample *sample = data->latest;
    if (!sample)
        return;
    hn_expectation *expectation = &sample->expected[sample->expected_count++];
    expectation->value = value;
    expectation->allowed_error = allowed_error;
    sample->expects_nan |= isnan(value);
    data->latest = NULL;
}

static void expect_as_read_back(hone_data *data, int operand)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    const unsigned char *memory = data->outputs[data->problem.leaders[operand]];
    int64_t index[HONE_MAX_RANK] = {0};
    double sum = 0;
    while (hone_next_output(data, operand, index)) {
        double value = hn_load_element(memory, tensor->dtype, hn_position(tensor, index));
        hone_expect(data, value, 0);
        sum += isfinite(value) ? fabs(value) : 0;
    }
    hn_sample *sample = &data->samples[operand];
    for (int64_t at = 0; at < sample->expected_count; at++) {
        double magnitude = fabs(sample->expected[at].value);
        double scale = magnitude + sum / (double)sample->expected_count;
        /* The reference was rounded to the output's type too. */
        sample->expected[at].allowed_error = data->problem.op->def.reference_tolerance * scale +
                                             hn_rounding_error(tensor->dtype, magnitude);
    }
}

hone_status hn_compute_expected(hone_data *data)
{
    const hone_problem *problem = &data->problem;
    const hone_operator *def = &problem->op->def;
    hn_forget_expected(data);
    if (def->reference && !hn_problem_has_no_output(problem) &&
        !def->reference(def->user, problem, data))
        return hn_out_of_memory();
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (!hn_is_output(problem, operand) || !hone_element_count(hone_operand(problem, operand)))
            continue;
        if (!def->reference)
            expect_as_read_back(data, operand);
        if (data->out_of_memory)
            return hn_out_of_memory();
        const hn_sample *sample = &data->samples[operand];
        if (!sample->chosen || sample->expected_count < sample->total)
            return hn_fail(HONE_ERROR_DEFINITION,
                           "%s: its reference must call hone_expect for each element of %s that "
                           "hone_next_output gives, until that returns false",
                           def->name, def->operands[operand].name);
    }
    return HONE_OK;
}

void hn_forget_expected(hone_data *data)
{
    for (hn_sample *sample = data->samples; sample < data->samples + HONE_MAX_OPERANDS; sample++) {
        for (int axis = 0; axis < HONE_MAX_RANK; axis++)
            free(sample->coordinates[axis]);
        free(sample->expected);
        *sample = (hn_sample){.line_axis = -1};
    }
    data->latest = NULL;
}
