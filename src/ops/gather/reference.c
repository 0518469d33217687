#include "reference.h"

#include "ops/common/rows.h"
#include "ops/common/views.h"

#include <math.h>
#include <stdlib.h>

/* The entry of `rows` for an index of y, whose second to last coordinate is n. */
static double row_at(const hone_problem *problem, const hone_data *data, const int64_t *index)
{
    return hone_read(
        data, ROWS, index + hone_operand(problem, Y)->rank - 1 - hone_operand(problem, ROWS)->rank);
}

/* An element of x, at an index of y. */
static double value_at(const hone_problem *problem, const hone_data *data, const int64_t *index)
{
    int32_t rank = hone_operand(problem, Y)->rank;
    if (!hn_gather_format(problem))
        return hn_read_broadcast(problem, data, X, Y, index);
    int64_t place = index[rank - 1] % HN_SHARED_SCALE;
    hn_coded_weights coded =
        hn_read_weights(problem, data, X, hn_gather_format(problem),
                        index + rank - hone_operand(problem, X)->rank, index[rank - 1] - place);
    return (float)(coded.scale * coded.codes[place] - coded.minimum);
}

bool hn_gather_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *x = hone_operand(problem, X);
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        double row = row_at(problem, data, index);
        bool exists = row >= 0 && row < (double)x->shape[x->rank - 2];
        index[hone_operand(problem, Y)->rank - 2] = exists ? (int64_t)row : 0;
        hone_expect(data, exists ? value_at(problem, data, index) : 0, 0);
    }
    return true;
}

bool hn_scatter_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *x = hone_operand(problem, X);
    int32_t last = hone_operand(problem, Y)->rank - 1;
    int64_t count = x->shape[x->rank - 2];
    int64_t *sources = malloc((size_t)(count + 1) * sizeof *sources);
    if (!sources)
        return false;

    hone_want_lines(data, Y, last);
    int64_t index[HONE_MAX_RANK];
    int64_t found = 0;
    while (hone_next_output(data, Y, index)) {
        double row = (double)index[last - 1];
        double low = hone_read(data, Y, index), high = low;
        found = index[last] == 0 ? 0 : found;
        for (index[last - 1] = 0; index[last] == 0 && index[last - 1] < count; index[last - 1]++)
            if (row_at(problem, data, index) == row)
                sources[found++] = index[last - 1];
        /* Where rows repeat, any of them may win. */
        for (int64_t at = 0; at < found; at++) {
            index[last - 1] = sources[at];
            double value = hn_read_broadcast(problem, data, X, Y, index);
            low = at ? fmin(low, value) : value;
            high = at ? fmax(high, value) : value;
        }
        hone_expect(data, found > 1 ? (low + high) / 2 : low, found > 1 ? (high - low) / 2 : 0);
    }
    free(sources);
    return true;
}

void hn_gather_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *table = hone_operand(problem, hn_table_operand(user));
    hn_generate_blocks(problem, data, X, hn_gather_format(problem), seed);
    hn_generate_rows(problem, data, ROWS, table->shape[table->rank - 2],
                     hn_table_operand(user) == Y, seed);
}

void hn_gather_example(void *user, hone_problem *problem, uint64_t seed)
{
    bool scatters = hn_table_operand(user) == Y;
    int32_t rank = (int32_t)hone_draw(&seed, 2, 4);
    int64_t listed[] = {hone_draw(&seed, 1, 2), hone_draw(&seed, 1, 3), hone_draw(&seed, 1, 20),
                        hone_draw(&seed, 1, 12) << hone_draw(&seed, 0, 3)};
    int64_t table[] = {listed[0], listed[1], hone_draw(&seed, 1, 30), listed[3]};
    int32_t rows_rank = (int32_t)hone_draw(&seed, 1, rank - 1);
    int32_t x_rank = !scatters && rows_rank == rank - 1 ? (int32_t)hone_draw(&seed, 2, rank) : rank;
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_I32);
    bool mixed = dtype != HONE_I32 && hone_draw(&seed, 0, 1);
    hone_format format = scatters || dtype == HONE_I32 || hone_draw(&seed, 0, 1)
                             ? HONE_FORMAT_NONE
                             : (hone_format)hone_draw(&seed, HONE_FORMAT_Q4_0, HONE_FORMAT_MXFP4);
    if (format) {
        listed[3] = hn_block_weights(format) * hone_draw(&seed, 1, 2);
        table[3] = hn_row_extent(format, listed[3]);
        hone_set_attr(problem, hone_choice("format", hn_format_names[format]));
    }
    hone_set_operand(problem, X, format ? HONE_U8 : dtype, x_rank,
                     (scatters ? listed : table) + 4 - x_rank);
    hone_set_operand(problem, ROWS, hone_draw(&seed, 0, 1) ? HONE_I32 : HONE_I64, rows_rank,
                     listed + 3 - rows_rank);
    hone_set_operand(problem, Y, mixed ? (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16) : dtype,
                     rank, (scatters ? table : listed) + 4 - rank);
}
