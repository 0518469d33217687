#include "variants.h"

#include "base/element.h"
#include "base/hash.h"
#include "personas.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KNOB_DRAWS = 200 };

static hone_status make_problem(const variant_test *test, hone_problem *problem)
{
    const hn_operator *op;
    assert_ok(hn_registry_require(test_registry(), test->op, &op));
    size_t attr_count = 0;
    while (attr_count < HONE_MAX_ATTRS && test->attrs[attr_count].name)
        attr_count++;
    hone_call call =
        hone_make_call(test->op, test->operands, op->operand_count, test->attrs, attr_count);
    return hn_problem_infer(problem, op, &call);
}

void check_rejected(const variant_test *test, const char *part)
{
    hone_problem problem;
    assert_fails(make_problem(test, &problem), HONE_ERROR_ARGUMENT, part);
}

static void set_input(hone_data *data, int operand, const double *values)
{
    const hone_tensor *tensor = hone_operand(hn_data_problem(data), operand);
    int64_t count = hone_element_count(tensor);
    void *elements = malloc((count + 1) * hone_dtype_size(tensor->dtype));
    for (int64_t at = 0; at < count; at++)
        hn_store_element(elements, tensor->dtype, at, values[at]);
    hn_data_set(data, operand, elements, tensor->dtype);
    free(elements);
}

static hone_data *make_data(const variant_test *test, const hone_problem *problem)
{
    hone_data *data;
    assert_ok(hn_data_create(problem, test->seed, &data));
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        if (test->inputs[operand])
            set_input(data, operand, test->inputs[operand]);
    if (test->fill)
        test->fill(hn_data_problem(data), data);
    return data;
}

static bool choose_knobs(const variant_test *test, const persona *posing, const hn_variant *variant,
                         const hone_problem *problem, hn_candidate *candidate)
{
    uint64_t seed = hn_hash_text(test->seed, variant->def.name);
    for (int draw = 0; !test->knobs && draw < KNOB_DRAWS; draw++) {
        *candidate = draw_candidate(variant, &seed);
        if (persona_accepts(posing, candidate, problem))
            return true;
    }
    hone_recipe recipe;
    hn_variant_default(variant, problem, &posing->device.info, candidate, &recipe);
    if (test->knobs)
        assert_ok(hn_parse_knobs(test->knobs, false, candidate));
    return persona_accepts(posing, candidate, problem);
}

static void compare_with_expected(const variant_test *test, const persona *posing,
                                  const hn_candidate *candidate, const hone_data *data)
{
    const hone_problem *problem = hn_data_problem(data);
    int operand = 0;
    while (!hn_is_output(problem, operand))
        operand++;
    const hone_tensor *output = hone_operand(problem, operand);
    int64_t count = hone_element_count(output);
    void *elements = malloc((count + 1) * hone_dtype_size(output->dtype));
    hn_data_get(data, operand, elements, output->dtype);
    for (int64_t at = 0; at < count; at++) {
        double got = hn_load_element(elements, output->dtype, at);
        double wanted = test->expected[at];
        double allowed =
            isfinite(wanted) ? test->tolerance + hn_rounding_error(output->dtype, fabs(wanted)) : 0;
        if (got == wanted || fabs(got - wanted) <= allowed || (isnan(got) && isnan(wanted)))
            continue;
        char reason[128];
        snprintf(reason, sizeof reason, "element %lld is %.9g; the test expects %.9g",
                 (long long)at, got, wanted);
        persona_fail(posing, candidate, problem, reason);
    }
    free(elements);
}

static bool check_variant(const variant_test *test, const hn_variant *variant, hone_data *data)
{
    for (int position = 0; test_persona(position); position++) {
        persona *posing = test_persona(position);
        hn_candidate candidate;
        if (!choose_knobs(test, posing, variant, hn_data_problem(data), &candidate))
            continue;
        persona_check(posing, &candidate, data);
        if (test->expected)
            compare_with_expected(test, posing, &candidate, data);
        return true;
    }
    return false;
}

static bool is_wanted(const variant_test *test, const hn_variant *variant)
{
    if (test->only_variant)
        return strcmp(test->only_variant, variant->def.name) == 0;
    const bool is_slow =
        variant->def.flags & HONE_VARIANT_LIBRARY || strcmp(variant->def.name, "matrix") == 0;
    return test_is_full() || !is_slow;
}

int check_every_variant(const variant_test *test)
{
    hone_problem problem;
    assert_ok(make_problem(test, &problem));
    ck_assert_msg(!hn_problem_has_no_output(&problem), "no variant runs when there is no output");
    hone_data *data = make_data(test, &problem);
    int ran = 0;
    for (int at = 0; at < problem.op->variant_count; at++)
        if (is_wanted(test, problem.op->variants[at]))
            ran += check_variant(test, problem.op->variants[at], data);
    hn_data_destroy(data);
    ck_assert_msg(ran > 0, "no variant accepts %s", hn_problem_to_json(&problem));
    return ran;
}

hone_tensor test_channels_last(hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    hone_tensor x = hone_dense(NULL, dtype, rank, shape);
    int64_t step = shape[1];
    for (int32_t axis = rank - 1; axis >= 2; axis--) {
        x.strides[axis] = step;
        step *= shape[axis];
    }
    x.strides[1] = 1;
    return x;
}
