/* Trial data for an operand that lists rows of a table. */
#ifndef HN_OPS_ROWS_H
#define HN_OPS_ROWS_H

#include <hone/extend.h>

/* For `generate`. The rows of a line differ, and include the table's two ends, which a check always
 * samples. A few are just out of range, and for i64, far out. Past the table's `count`, they repeat
 * unless they must stay `distinct`. */
void hn_generate_rows(const hone_problem *problem, hone_data *data, int operand, int64_t count,
                      bool distinct, uint64_t seed);

#endif
