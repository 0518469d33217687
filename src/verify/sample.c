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
static const int64_t MOST_KEPT = 1 << 19;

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

static void choose_counts(const hone_data *data, const hone_tensor *tensor, hn_sample *sample)
{
    double elements = (double)hone_element_count(tensor);
    double operations =
        data->problem.op->def.reference ? hn_problem_work(&data->problem).operations : 0;
    if (data->check_whole || elements == 0 ||
        (operations <= data->effort * WHOLE_OPERATIONS &&
         elements <= data->effort * WHOLE_ELEMENTS))
        return;
    double line = sample->line_axis < 0 ? 1 : (double)tensor->shape[sample->line_axis];
    double affordable = fmin(SAMPLE_ELEMENTS, elements * SAMPLE_OPERATIONS / fmax(operations, 1));
    double fewest = fmin(FEWEST_SAMPLES, WHOLE_ELEMENTS / line);
    spread_budget(tensor, data->effort * fmax(affordable / line, fewest), sample);
}

static bool choose(hone_data *data, const hone_tensor *tensor, hn_sample *sample)
{
    for (int axis = 0; axis < tensor->rank; axis++)
        sample->counts[axis] = tensor->shape[axis];
    choose_counts(data, tensor, sample);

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
    /* Odd, so that it meets every lane of a vector. */
    sample->thinning = data->check_whole ? 1 : hone_ceil_div(sample->total, MOST_KEPT) | 1;
    sample->whole = sample->total == hone_element_count(tensor) && sample->thinning == 1;
    sample->expected = calloc(sample->total / sample->thinning + 2, sizeof *sample->expected);
    return sample->expected != NULL;
}

/* An output that the listener does not want gets its first element, since a reference may expect
 * to be asked for some. */
static void choose_for_listener(const hn_listener *listener, int operand, const hone_tensor *tensor,
                                hn_sample *sample)
{
    const bool is_wanted = operand == listener->operand;
    sample->total = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const bool is_whole = axis == sample->line_axis || (is_wanted && !listener->index);
        sample->counts[axis] = is_whole || tensor->shape[axis] == 0 ? tensor->shape[axis] : 1;
        sample->total *= sample->counts[axis];
        if (is_wanted && !is_whole)
            sample->coordinates[axis] = (int64_t *)&listener->index[axis];
    }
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
        sample->computes_nan =
            data->is_hard || (expression && hn_expression_may_give_nan(expression));
        if (data->listener)
            choose_for_listener(data->listener, operand, tensor, sample);
        else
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
    sample->last = (hn_expectation){ordinal, hn_position(tensor, index), 0, 0};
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
    data->latest = NULL;
    sample->last.value = value;
    sample->last.allowed_error = allowed_error;
    sample->expects_nan |= isnan(value);
    const int64_t at = sample->answered++;
    if (!data->listener && (at % sample->thinning == 0 || at == sample->total - 1))
        sample->expected[sample->expected_count++] = sample->last;
    else if (data->listener && sample == &data->samples[data->listener->operand])
        data->listener->hear(data->listener->user, &sample->last);
}

hone_status hn_consult_reference(const hone_data *data, const hn_listener *listener)
{
    hone_data asked = *data;
    asked.listener = listener;
    for (int operand = 0; operand < HONE_MAX_OPERANDS; operand++)
        asked.samples[operand] = (hn_sample){.line_axis = -1};
    const hone_operator *def = &asked.problem.op->def;
    return def->reference(def->user, &asked.problem, &asked) ? HONE_OK : hn_out_of_memory();
}

double hn_typical_magnitude(const hn_sample *sample)
{
    double sum = 0;
    for (int64_t at = 0; at < sample->expected_count; at++)
        sum += isfinite(sample->expected[at].value) ? fabs(sample->expected[at].value) : 0;
    return sum / fmax((double)sample->expected_count, 1);
}

double hn_variant_tolerance(const hone_data *data, int operand, double value, double typical)
{
    /* The reference was rounded to the output's type too. */
    return data->problem.op->checking.tolerances[operand] * (fabs(value) + typical) +
           hn_rounding_error(hone_operand(&data->problem, operand)->dtype, fabs(value));
}

static void expect_as_read_back(hone_data *data, int operand)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    const unsigned char *memory = data->outputs[data->problem.leaders[operand]];
    int64_t index[HONE_MAX_RANK] = {0};
    while (hone_next_output(data, operand, index))
        hone_expect(data, hn_load_element(memory, tensor->dtype, hn_position(tensor, index)), 0);
    hn_sample *sample = &data->samples[operand];
    const double typical = hn_typical_magnitude(sample);
    for (int64_t at = 0; at < sample->expected_count; at++) {
        const double value = sample->expected[at].value;
        sample->expected[at].allowed_error =
            isfinite(value) ? hn_variant_tolerance(data, operand, value, typical) : 0;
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
        if (!sample->chosen || sample->answered < sample->total)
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
