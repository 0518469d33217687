/* The right results of fused_projection, its trial data, and random problems. */
#include "base/element.h"
#include "engines/rows/line.h"
#include "ops/common/views.h"
#include "projection.h"

#include <float.h>
#include <math.h>

typedef struct checker {
    const hone_problem *problem;
    const hone_data *data;
    hn_line_summary lines[NORM_ROWS];
    const hn_line_summary *line;
} checker;

/* Whether rounding to the type may or may not give infinity. */
static bool may_overflow(hone_dtype dtype, hn_bounded x)
{
    return isfinite(x.value) && fabs(x.value) + x.error > (dtype == HONE_F16 ? 65504 : FLT_MAX / 2);
}

static void summarise_rows(checker *self)
{
    const hone_tensor *a = hone_operand(self->problem, PROJECT_A);
    const int formula =
        hone_attr_int(self->problem, PROJECT_NORM) == NORM_RMS ? ROWS_RMS : ROWS_STANDARDISE;
    for (int64_t row = 0; row < a->shape[0]; row++) {
        self->lines[row] = hn_start_line(formula, hone_attr_real(self->problem, PROJECT_EPS));
        for (int64_t k = 0; k < a->shape[1]; k++)
            hn_add_to_line(&self->lines[row],
                           (hn_bounded){hone_read(self->data, PROJECT_A, (int64_t[]){row, k}), 0});
    }
}

static double factor(const checker *self, int operand, int64_t k, double absent)
{
    return hone_operand(self->problem, operand) ? hone_read(self->data, operand, &k) : absent;
}

static void normalise(const void *user, int64_t first, int64_t count, double *row, double *errors)
{
    const checker *self = user;
    for (int64_t i = 0; i < count; i++) {
        const hn_bounded normal = hn_normalised(self->line, (hn_bounded){row[i], 0});
        const double weight = factor(self, PROJECT_WEIGHT, first + i, 1);
        row[i] = normal.value * weight + factor(self, PROJECT_BIAS, first + i, 0);
        errors[i] = normal.error * fabs(weight) + HONE_EPSILON * fabs(row[i]);
        if (isinf(normal.error) || may_overflow(hone_operand(self->problem, PROJECT_A)->dtype,
                                                (hn_bounded){row[i], errors[i]}))
            errors[i] = INFINITY;
    }
}

static hn_bounded result_of(checker *self, int member, int y, const int64_t *index)
{
    const hone_problem *problem = self->problem;
    const hn_expression *epilogue = hn_attr_expression(problem, PROJECT_EPILOGUE);
    const hn_weights_terms terms = {hn_of_member(member, PROJECT_W),
                                    hn_projection_format(problem, member),
                                    (hone_precision)hone_attr_int(problem, PROJECT_PRECISION),
                                    hone_attr_int(problem, PROJECT_NORM) ? normalise : NULL, self};
    self->line = &self->lines[index[0]];
    hn_bounded x = hn_weights_dot(problem, self->data, &terms, (int64_t[]){index[0], 0},
                                  (int64_t[]){index[1], 0}),
               d = {0, 0};
    x.error = isfinite(x.value) ? x.error : 0;
    if (hone_operand(problem, hn_of_member(member, PROJECT_D)))
        d.value = hn_read_broadcast(problem, self->data, hn_of_member(member, PROJECT_D), y, index);
    if (member == 1 && hn_projection_is_gated(problem)) {
        const hone_dtype dtype = hone_operand(problem, y)->dtype;
        d = result_of(self, 0, y, index);
        d.error += may_overflow(dtype, d) ? INFINITY
                   : isfinite(d.value)    ? hn_rounding_error(dtype, fabs(d.value) + d.error)
                                          : 0;
    }
    if (isinf(x.error) || isinf(d.error))
        return (hn_bounded){0, INFINITY};
    return epilogue
               ? hn_evaluate(epilogue, (hn_bounded[]){x, d, {member == 1, 0}, {member == 2, 0}})
               : x;
}

bool hn_projection_reference(void *user, const hone_problem *problem, hone_data *data)
{
    checker self = {.problem = problem, .data = data};
    summarise_rows(&self);
    for (int member = hn_projection_is_gated(problem); member < hn_projection_count(problem);
         member++) {
        const int y = hn_of_member(member, PROJECT_Y);
        for (int64_t index[HONE_MAX_RANK]; hone_next_output(data, y, index);) {
            const hn_bounded result = result_of(&self, member, y, index);
            hone_expect(data, result.value, result.error);
        }
    }
    return true;
}

/* Rows are off centre, and their last term holds a good share of the variance, so that a mistake in
 * a norm shows. */
void hn_projection_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *a = hone_operand(problem, PROJECT_A);
    for (int member = 0; member < hn_projection_count(problem); member++)
        hn_generate_blocks(problem, data, hn_of_member(member, PROJECT_W),
                           hn_projection_format(problem, member), seed + member);
    if (!hone_attr_int(problem, PROJECT_NORM))
        return;
    hone_fill_uniform(data, PROJECT_A, -1, 2);
    for (int64_t row = 0; row < a->shape[0]; row++)
        hone_write(data, PROJECT_A, (int64_t[]){row, a->shape[1] - 1},
                   -sqrt((double)a->shape[1]) * (double)(row + 1) / NORM_ROWS);
}

static hone_dtype draw_type(uint64_t *seed, hone_dtype usual)
{
    return hone_draw(seed, 0, 3) ? usual : (hone_dtype)hone_draw(seed, HONE_F32, HONE_BF16);
}

static void draw_norm(hone_problem *problem, hone_dtype usual, int64_t k, uint64_t *seed)
{
    const int64_t norm = hone_draw(seed, NORM_NONE, NORM_LAYER);
    hone_set_attr(problem, hone_choice("norm", hn_prologue_names[norm]));
    hone_set_attr(problem, hone_real("eps", 0.125));
    for (int operand = PROJECT_WEIGHT; norm && operand <= PROJECT_BIAS; operand++)
        if (hone_draw(seed, 0, 2))
            hone_set_operand(problem, operand, draw_type(seed, usual), 1, &k);
}

void hn_projection_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const char *const formats[] = {"format0", "format1", "format2"};
    const hone_dtype usual = draw_type(&seed, HONE_F32), of_y = draw_type(&seed, usual),
                     of_w = draw_type(&seed, usual);
    const bool is_quantised = hone_draw(&seed, 0, 1), is_gated = !hone_draw(&seed, 0, 2),
               has_epilogue = is_gated || hone_draw(&seed, 0, 1);
    const int64_t m = hone_draw(&seed, 0, 1) ? 1 : hone_draw(&seed, 2, NORM_ROWS),
                  unit = hone_draw(&seed, 0, 1) ? 8 : 1;
    const int64_t k = is_quantised ? 256 * hone_draw(&seed, 1, 2) : unit * hone_draw(&seed, 1, 70);
    hone_set_operand(problem, PROJECT_A, usual, 2, (int64_t[]){m, k});
    draw_norm(problem, usual, k, &seed);
    int64_t n = 0;
    const int count = is_gated ? 2 : (int)hone_draw(&seed, 1, HN_MEMBERS);
    for (int member = 0; member < HN_MEMBERS && member < count; member++) {
        const hone_format format =
            is_quantised ? (hone_format)hone_draw(&seed, HONE_FORMAT_Q4_0, HONE_FORMAT_MXFP4)
                         : HONE_FORMAT_NONE;
        n = is_gated && member ? n : unit * hone_draw(&seed, 1, unit > 1 ? 6 : 30);
        hone_set_attr(problem, hone_choice(formats[member], hn_format_names[format]));
        hone_set_operand(problem, hn_of_member(member, PROJECT_W), format ? HONE_U8 : of_w, 2,
                         (int64_t[]){n, hn_row_extent(format, k)});
        if (!is_gated || member)
            hone_set_operand(problem, hn_of_member(member, PROJECT_Y), of_y, 2, (int64_t[]){m, n});
        if (has_epilogue && !(is_gated && member) && hone_draw(&seed, 0, 2))
            hn_draw_extra(problem, hn_of_member(member, PROJECT_D), of_y, m, n, &seed);
    }
    hone_set_attr(problem, hone_choice("precision", hn_precision_names[hone_draw(&seed, 0, 2)]));
    hone_set_attr(problem, hone_bool("gated", is_gated));
    if (has_epilogue)
        hone_set_attr(problem,
                      hone_text("epilogue", "second ? x * d : third ? x - d : silu(x + d)"));
}
