#include "rows.h"

#include "problem/tensor.h"

void hn_generate_rows(const hone_problem *problem, hone_data *data, int operand, int64_t count,
                      bool distinct, uint64_t seed)
{
    static const int64_t primes[] = {1000003, 7368787, 15485863};
    enum { STRAY_EVERY = 16, FIRST_STRAY = 3 };
    const hone_tensor *rows = hone_operand(problem, operand);
    const double strays[] = {-1, (double)count, rows->dtype == HONE_I64 ? 0x1p32 : -0x1p31};
    int64_t index[HONE_MAX_RANK] = {0};
    int64_t step = 0;
    do {
        int64_t n = index[rows->rank - 1];
        if (n == 0)
            step = primes[hone_draw(&seed, 0, 2)];
        int64_t row =
            n == 0 || count < 2 ? count - 1 : (n - 1) * (step % (count - 1)) % (count - 1);
        bool is_stray = n % STRAY_EVERY == FIRST_STRAY || (n >= count && distinct);
        hone_write(data, operand, index, is_stray ? strays[hone_draw(&seed, 0, 2)] : (double)row);
    } while (hone_element_count(rows) && hn_next_index(rows, -1, index));
}
