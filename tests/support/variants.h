/* Runs a problem on every variant of its operator, in guarded and poisoned buffers.
 *
 * Variants for other devices run too: the device under test also poses as a portable GPU, as a CPU
 * and, with HONE_EMULATED defined, as GPUs with matrix units.
 */
#ifndef HONE_TESTS_VARIANTS_H
#define HONE_TESTS_VARIANTS_H

#include "opencl.h"

typedef struct variant_test {
    const char *op;
    /* Without buffers. A missing output is inferred; an input's pointer as the output is in place.
     */
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS]; /* up to the first without a name */

    /* Inputs come from the operator's generator, then from `inputs` (row-major), then from `fill`.
     */
    const double *inputs[HONE_MAX_OPERANDS];
    void (*fill)(const hone_problem *problem, hone_data *data);

    /* Outputs must agree with the operator's reference, and the first also with `expected`
     * (row-major; NaN matches NaN) if it is given, to within `tolerance` plus rounding. */
    const double *expected;
    double tolerance;

    const char *only_variant; /* or all of them */
    const char *knobs;        /* with `only_variant`: as "A=1,B=2" */
    uint64_t seed;            /* of the inputs and knobs */
} variant_test;

/* Each variant that accepts the problem runs with seeded knobs: the same ones from test to test
 * where it accepts them, so that builds are reused. Library variants, and `matrix`, which
 * shares its kernel with `mma`, run only in full tests or when named. Fails if none accepts.
 * Returns how many ran. */
int check_every_variant(const variant_test *test);

/* The operator must reject the test's operands and attributes, with a message that contains `part`.
 */
void check_rejected(const variant_test *test, const char *part);

/* [N, C, spatial axes], without a buffer. */
hone_tensor test_channels_last(hone_dtype dtype, int32_t rank, const int64_t *shape);

#endif
