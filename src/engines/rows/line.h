/* For references: a line that is normalised in double precision, with the error that a right kernel
 * may make. Its elements may have errors of their own. */
#ifndef HN_ROWS_LINE_H
#define HN_ROWS_LINE_H

#include "rows.h"

typedef struct hn_line_summary {
    int formula;
    double eps;
    double count;
    double centre;
    double sum;
    double magnitudes;
    double errors; /* squared for a norm; for a softmax, what they may add to the sum */
} hn_line_summary;

hn_line_summary hn_start_line(int formula, double eps);
void hn_add_to_line(hn_line_summary *line, hn_bounded x);
/* Once all of the line has been added. */
hn_bounded hn_normalised(const hn_line_summary *line, hn_bounded x);

#endif
