#include "line.h"

#include <float.h>
#include <math.h>

/* Roundings in a sum: some in a row, and some for each level of merging. An exponential magnifies
 * the error of its argument, so each unit of distance from a softmax's peak adds more. */
static const double NORM_ROUNDINGS = 24, NORM_PER_LEVEL = 2;
static const double SOFTMAX_ROUNDINGS = 32, SOFTMAX_PER_LEVEL = 3, SOFTMAX_PER_DISTANCE = 3;
/* Past this share, the inputs' errors are no small change, and anything may result. */
static const double LARGEST_DRIFT = 0.25;

static bool is_softmax(const hn_line_summary *line)
{
    return line->formula <= ROWS_LOG_SOFTMAX;
}

hn_line_summary hn_start_line(int formula, double eps)
{
    return (hn_line_summary){formula, eps, .centre = formula <= ROWS_LOG_SOFTMAX ? -DBL_MAX : 0};
}

static void add_power(hn_line_summary *line, hn_bounded x)
{
    if (x.value > line->centre) {
        const double decay = exp(line->centre - x.value);
        line->sum *= decay;
        line->errors *= isinf(line->errors) ? 1 : decay;
        line->centre = x.value;
    }
    const double power = exp(x.value - line->centre);
    line->sum += power;
    if (x.error > 0)
        line->errors += isinf(x.error) ? INFINITY : exp(x.value + x.error - line->centre) - power;
}

/* In one pass: Welford's method for a norm. */
void hn_add_to_line(hn_line_summary *line, hn_bounded x)
{
    line->count++;
    if (is_softmax(line)) {
        add_power(line, x);
        return;
    }
    const double distance = x.value - line->centre;
    line->centre += line->formula == ROWS_STANDARDISE ? distance / line->count : 0;
    line->sum += distance * (x.value - line->centre);
    line->magnitudes += fabs(x.value);
    line->errors += x.error * x.error;
}

static hn_bounded softmax_of(const hn_line_summary *line, hn_bounded x)
{
    const double distance = line->centre - x.value, drift = line->errors / line->sum;
    const double roundings =
        SOFTMAX_ROUNDINGS + SOFTMAX_PER_LEVEL * log2(line->count) + SOFTMAX_PER_DISTANCE * distance;
    if (isinf(line->errors) || drift > LARGEST_DRIFT)
        return (hn_bounded){0, INFINITY};
    const double error = roundings * HONE_EPSILON + x.error + 2 * drift;
    if (line->formula == ROWS_LOG_SOFTMAX)
        return (hn_bounded){-distance - log(line->sum), isfinite(error) ? error : 0};
    /* Devices may flush what is below FLT_MIN. */
    const double value = exp(-distance) / line->sum;
    return (hn_bounded){value,
                        isfinite(error) ? exp(error - distance) / line->sum - value + FLT_MIN : 0};
}

static hn_bounded norm_of(const hn_line_summary *line, hn_bounded x)
{
    const double variance = line->sum / line->count + line->eps, scale = 1 / sqrt(variance);
    const double roundings = (NORM_ROUNDINGS + NORM_PER_LEVEL * log2(line->count)) * HONE_EPSILON;
    const double drift = sqrt(line->errors / line->count) * scale;
    const bool leaves_f32 =
        (isfinite(line->sum) && (line->sum > FLT_MAX / 4 || line->magnitudes > FLT_MAX / 4)) ||
        (variance > 0 && variance < FLT_MIN / HONE_EPSILON);
    if (isinf(line->errors) || drift > LARGEST_DRIFT || leaves_f32)
        return (hn_bounded){0, INFINITY};
    /* An error in the mean shifts the result, and changes the variance too. */
    const double shift =
        line->formula == ROWS_STANDARDISE ? roundings * line->magnitudes / line->count * scale : 0;
    const double value = (x.value - line->centre) * scale;
    const double error =
        (shift + 2 * drift) * (1 + fabs(value)) + roundings * fabs(value) + 2 * x.error * scale;
    return (hn_bounded){value, isfinite(error) ? error : 0};
}

hn_bounded hn_normalised(const hn_line_summary *line, hn_bounded x)
{
    return is_softmax(line) ? softmax_of(line, x) : norm_of(line, x);
}
