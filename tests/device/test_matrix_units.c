/* The `matrix` variants on each unit of cl/lib/matrix.cl, emulated. The generic tests run one. */
#include "support/personas.h"
#include "support/variants.h"
#include "verify/draw.h"

enum { FIRST_UNIT = HONE_MATRIX_TURING, END_OF_UNITS = HONE_MATRIX_DPAS_16 + 1 };

static bool emulate(int unit)
{
    test_persona(0);
    const bool can = test_emulate((hone_matrix_unit)unit);
    if (!can)
        test_skip("a GPU emulates no other");
    return can;
}

static hone_dtype type_for(int unit, int trial)
{
    return unit == HONE_MATRIX_TURING || (unit + trial) % 2 ? HONE_F16 : HONE_BF16;
}

static hone_tensor matrix_of(hone_dtype dtype, int64_t rows, int64_t columns, bool transposed)
{
    hone_tensor matrix = hone_dense(NULL, dtype, SHAPE(1, 1, rows, columns));
    matrix.strides[2] = transposed ? 1 : columns;
    matrix.strides[3] = transposed ? rows : 1;
    return matrix;
}

/* A quick test takes one of the four layouts, which differs from unit to unit. */
START_TEST(a_product_agrees_in_every_layout)
{
    for (int layout = _i; layout < _i + (test_is_full() ? 4 : 1) && emulate(_i); layout++) {
        const hone_dtype dtype = type_for(_i, layout / 2);
        const hone_tensor a = matrix_of(dtype, 72, 104, layout & 1),
                          b = matrix_of(dtype, 104, 88, layout & 2),
                          c = matrix_of(dtype, 72, 88, false);
        check_every_variant(&(variant_test){
            .op = "matmul",
            .operands = {&a, &b, &c},
            .only_variant = "matrix",
            .knobs =
                "TILE_M=32,TILE_N=64,TILE_K=32,WARPS_M=2,WARPS_N=2,STAGES=2,SPLIT=1,DIRECT=0"});
    }
}
END_TEST

/* Its values are too wide for one launch on DPAS, and its second product takes the first's sums. */
START_TEST(masked_attention_agrees_in_every_layout)
{
    for (int layout = 0; layout < (test_is_full() ? 4 : 1) && emulate(_i); layout++) {
        const hone_dtype dtype = type_for(_i, layout);
        const hone_tensor q = matrix_of(dtype, 21, 24, false),
                          k = matrix_of(dtype, 72, 24, layout & 1),
                          v = matrix_of(dtype, 72, 72, layout & 2),
                          mask = matrix_of(dtype, 21, 72, false);
        check_every_variant(
            &(variant_test){.op = "attention",
                            .operands = {&q, &k, &v, &mask},
                            .attrs = {hone_choice("causal", "bottom_right")},
                            .only_variant = "matrix",
                            .knobs = "WARPS=4,STRIPS=1,KEY_TILE=32,STAGES=1,QUERY_REGISTERS=0"});
    }
}
END_TEST

/* Returns how many of the drawn problems `matrix` has a default for. */
static int check_defaults(const hn_operator *op, const hone_device_info *device)
{
    static hone_recipe recipe;
    uint64_t seed = 1;
    int offered = 0;
    for (int draw = 0; draw < 300; draw++) {
        hone_problem problem;
        hn_candidate candidate;
        assert_ok(hn_draw_problem(op, false, &seed, &problem));
        if (!hn_variant_default(hn_find_variant(op, "matrix"), &problem, device, &candidate,
                                &recipe))
            continue;
        offered++;
        ck_assert(hn_default_candidate(&problem, device, &candidate, &recipe));
        ck_assert_str_ne(candidate.variant->def.name, "matrix");
    }
    return offered;
}

START_TEST(it_competes_but_is_never_the_default)
{
    static const char *const names[] = {"matmul", "quantized_matmul", "indexed_matmul",
                                        "conv",   "attention",        "block_sparse_attention"};
    hone_device_info device = test_persona(1)->device.info;
    device.matrix_unit = (hone_matrix_unit)_i;
    device.declared_local_bytes = 64 << 10;
    for (int at = 0; at < COUNT_OF(names); at++)
        ck_assert_msg(check_defaults(hn_registry_find(test_registry(), names[at]), &device) > 0,
                      "it accepts no problem of %s", names[at]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("matrix_units");
    TCase *products = test_case(suite, "products"), *attention = test_case(suite, "attention");
    /* In a quick run, each unit takes one of the two. */
    for (int unit = FIRST_UNIT; unit < END_OF_UNITS; unit++) {
        if (test_is_full() || unit % 2 == 1)
            tcase_add_loop_test(products, a_product_agrees_in_every_layout, unit, unit + 1);
        if (test_is_full() || unit % 2 == 0)
            tcase_add_loop_test(attention, masked_attention_agrees_in_every_layout, unit, unit + 1);
    }
    tcase_add_loop_test(test_case(suite, "defaults"), it_competes_but_is_never_the_default,
                        FIRST_UNIT, END_OF_UNITS);
    return suite;
}
