/* Normalises each line, by a formula of summary.cl.
 *
 * Each work-item owns one line, and reads it three times.
 */
#include "engines/rows/normalise/operands.cl"

INLINE float load_element(operands line, const rows_problem *problem, position index)
{
    operands at = advanced(line, element_offsets(problem, index));
    return prepare_one(at, load1(at.x));
}

kernel void normalise_plain(NORMALISE_PARAMETERS)
{
    if (get_global_id(0) >= problem.lines)
        return;
    operands views = NORMALISE_ARGUMENTS;
    views = advanced(views, line_offsets(&problem, get_global_id(0)));

    float centre = NO_CENTRE, excess = 0;
    for (position i = 0; HAS_CENTRE && i < problem.length; i++) {
        float value = load_element(views, &problem, i);
        if (HAS_MEAN)
            ADD_COMPENSATED(float, centre, excess, value);
        else
            centre = fmax(centre, value);
    }
    if (HAS_MEAN)
        centre = rounded_quotient(centre, problem.count);

    float sum = excess = 0;
    for (position i = 0; i < problem.length; i++)
        ADD_COMPENSATED(float, sum, excess, term(load_element(views, &problem, i), centre, true));

    float by = normaliser(sum, &problem);
    for (position i = 0; i < problem.length; i++) {
        operands at = advanced(views, element_offsets(&problem, i));
        store_as(Y_TYPE, 1, at.y,
                 weigh_one(at, normalise(load_element(views, &problem, i), centre, by)));
    }
}
