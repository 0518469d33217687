/* The tensor-core variants. mma runs anywhere, emulated if need be; wgmma runs only on Hopper. */
#include "device/capabilities.h"
#include "engines/contraction/tensor/tensor_map.h"
#include "engines/contraction/tensor/wgmma.h"
#include "support/personas.h"
#include "support/variants.h"

enum { TRANSPOSED_A = 1, TRANSPOSED_B = 2, LAYOUTS = 4, VECTOR = 8 };

typedef enum placing { WHOLE_VECTORS, RAGGED_ENDS, MISALIGNED, PLACINGS } placing;

typedef struct trial {
    hone_tensor a, b, c, y, d, e;
    variant_test test;
} trial;

static int64_t round_up(int64_t extent)
{
    return hone_ceil_div(extent, VECTOR) * VECTOR;
}

/* [2, 3, rows, columns] with gaps, so that the two batch axes do not merge. */
static hone_tensor matrices(hone_dtype dtype, int64_t rows, int64_t columns, bool transposed,
                            placing place)
{
    int64_t lines = transposed ? columns : rows;
    int64_t pitch = round_up(transposed ? rows : columns) + (place == MISALIGNED ? 1 : VECTOR);
    const int64_t shape[] = {2, 3, rows, columns};
    hone_tensor view = hone_dense(NULL, dtype, 4, shape);
    view.strides[0] = 4 * lines * pitch;
    view.strides[1] = lines * pitch;
    view.strides[2] = transposed ? 1 : pitch;
    view.strides[3] = transposed ? pitch : 1;
    view.offset = place == MISALIGNED ? 3 : VECTOR;
    return view;
}

static int64_t draw_extent(uint64_t *seed, int64_t most, placing place)
{
    int64_t extent = hone_draw(seed, 40, most);
    return place == WHOLE_VECTORS ? round_up(extent) : extent;
}

/* Consecutive numbers go through every layout and placing, with both types, and with and without c.
 */
static void draw_trial(const char *variant, int number, int64_t most, trial *made)
{
    uint64_t seed = (uint64_t)number + 1;
    hone_dtype dtype = hone_draw(&seed, 0, 1) ? HONE_F16 : HONE_BF16;
    int layout = number % LAYOUTS;
    placing place = (placing)(number % PLACINGS);
    int64_t m = draw_extent(&seed, most, place);
    int64_t n = draw_extent(&seed, most, place);
    int64_t k = draw_extent(&seed, most, place);
    made->a = matrices(dtype, m, k, layout & TRANSPOSED_A, place);
    made->b = matrices(dtype, k, n, layout & TRANSPOSED_B, place);
    made->c = matrices(dtype, m, n, false, place);
    made->y = made->c;
    made->b.strides[0] *= hone_draw(&seed, 0, 1);
    made->c.strides[2] *= hone_draw(&seed, 0, 1);
    made->test = (variant_test){
        .op = "matmul",
        .operands = {&made->a, &made->b, number % 5 < 2 ? &made->c : NULL, &made->y},
        .attrs = {hone_real("alpha", 0.75), hone_real("beta", -2)},
        .only_variant = variant,
        .seed = seed,
    };
}

static bool is_hopper(void)
{
    return test_persona(0)->device.info.matrix_unit == HONE_MATRIX_WGMMA;
}

static bool can_run_wgmma(void)
{
    if (!is_hopper())
        test_skip("wgmma needs a Hopper GPU");
    return is_hopper();
}

/* Five trials in seven take listed knobs, since drawn ones nearly always split k. */
static void check_trials(const char *variant, int count, int64_t most, const char *const *knobs,
                         int knob_count)
{
    for (int number = 0; number < count; number++) {
        trial made;
        draw_trial(variant, number, most, &made);
        if (number % 7 < 5)
            made.test.knobs = knobs[(number - number / 7 * 2) % knob_count];
        ck_assert_int_eq(check_every_variant(&made.test), 1);
    }
}

START_TEST(mma_agrees_in_every_layout_and_alignment)
{
    static const char *const knobs[] = {
        "TILE_M=32,TILE_N=64,TILE_K=32,WARPS_M=1,WARPS_N=2,STAGES=3,SPLIT=1,DIRECT=0",
        "TILE_M=64,TILE_N=32,TILE_K=64,WARPS_M=2,WARPS_N=2,STAGES=2,SPLIT=1,DIRECT=0",
        "TILE_M=16,TILE_N=128,TILE_K=32,WARPS_M=1,WARPS_N=4,STAGES=4,SPLIT=1,DIRECT=0",
        "TILE_M=32,TILE_N=32,TILE_K=32,WARPS_M=2,WARPS_N=1,STAGES=6,SPLIT=2,DIRECT=0",
        "TILE_M=128,TILE_N=128,TILE_K=32,WARPS_M=2,WARPS_N=2,STAGES=2,SPLIT=1,DIRECT=0",
    };
    check_trials("mma", test_is_full() ? 35 : 6, is_hopper() ? 300 : 80, knobs, COUNT_OF(knobs));
}
END_TEST

START_TEST(wgmma_agrees_in_every_layout_and_alignment)
{
    static const char *const knobs[] = {
        "TILE_M=128,TILE_N=256,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=64,TILE_N=64,SLICES=2,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=16,TILE_N=32,SLICES=4,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=128,TILE_N=96,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=32,TILE_N=16,SLICES=4,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=128,TILE_N=192,SLICES=1,TRANSPOSED=0,SPLIT=2,FUSED=0,DIRECT=0",
        "TILE_M=64,TILE_N=224,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
    };
    if (can_run_wgmma())
        check_trials("wgmma", test_is_full() ? 118 : 35, 400, knobs, COUNT_OF(knobs));
}
END_TEST

static void check_wgmma(const char *knobs, int number, int64_t most, bool with_c)
{
    trial made;
    draw_trial("wgmma", number, most, &made);
    made.test.operands[2] = with_c ? &made.c : NULL;
    made.test.knobs = knobs;
    ck_assert_int_eq(check_every_variant(&made.test), 1);
}

START_TEST(wgmma_computes_the_transpose)
{
    static const char *const knobs[] = {
        "TILE_M=128,TILE_N=96,SLICES=1,TRANSPOSED=1,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=64,TILE_N=16,SLICES=2,TRANSPOSED=1,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=128,TILE_N=192,SLICES=1,TRANSPOSED=1,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=32,TILE_N=64,SLICES=1,TRANSPOSED=1,SPLIT=2,FUSED=0,DIRECT=0",
    };
    for (int i = 0; can_run_wgmma() && i < COUNT_OF(knobs); i++)
        check_wgmma(knobs[i], i * PLACINGS + WHOLE_VECTORS, 400, false);
}
END_TEST

START_TEST(wgmma_takes_odd_widths_where_b_lies_along_k)
{
    static const char *const knobs[] = {
        "TILE_M=128,TILE_N=112,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=128,TILE_N=208,SLICES=1,TRANSPOSED=1,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=64,TILE_N=144,SLICES=1,TRANSPOSED=0,SPLIT=2,FUSED=0,DIRECT=0",
    };
    for (int i = 0; can_run_wgmma() && i < COUNT_OF(knobs); i++)
        check_wgmma(knobs[i], TRANSPOSED_B + LAYOUTS, 400, i == 0);
}
END_TEST

START_TEST(wgmma_joins_the_parts_of_k_in_one_launch)
{
    static const char *const knobs[] = {
        "TILE_M=64,TILE_N=64,SLICES=1,TRANSPOSED=0,SPLIT=3,FUSED=1,DIRECT=0",
        "TILE_M=128,TILE_N=128,SLICES=1,TRANSPOSED=0,SPLIT=8,FUSED=1,DIRECT=0",
        "TILE_M=16,TILE_N=32,SLICES=2,TRANSPOSED=0,SPLIT=2,FUSED=1,DIRECT=0",
        "TILE_M=64,TILE_N=96,SLICES=1,TRANSPOSED=1,SPLIT=4,FUSED=1,DIRECT=0",
    };
    for (int i = 0; can_run_wgmma() && i < COUNT_OF(knobs); i++)
        check_wgmma(knobs[i], i, 700, i < 2);
}
END_TEST

/* Each operand takes a type of its own, and the extras each of their forms. */
static void check_mixed(const char *variant, const char *knobs, int number, int64_t most)
{
    static const char *const epilogues[] = {"gelu(x + d)", "silu(x) * d + e", "x > 0 ? x : e"};
    trial made;
    uint64_t seed = (uint64_t)number;
    draw_trial(variant, number, most, &made);
    made.d = made.e = made.y;
    made.d.strides[2] *= number % 4 == 1;
    made.e.strides[3] *= number % 4 != 2;
    hone_tensor *const retyped[] = {&made.c, &made.y, &made.d, &made.e};
    for (int at = 0; at < COUNT_OF(retyped); at++)
        retyped[at]->dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    if (number % 4 != 1)
        made.a.dtype = HONE_F32;
    if (number % 4 == 1 || number % 8 == 2)
        made.b.dtype = HONE_F32;
    made.test.operands[4] = &made.d;
    made.test.operands[5] = &made.e;
    made.test.attrs[2] = hone_text("epilogue", epilogues[number / 3 % 3]);
    made.test.attrs[3] = hone_choice("precision", "half");
    made.test.knobs = knobs;
    ck_assert_int_eq(check_every_variant(&made.test), 1);
}

START_TEST(mma_takes_mixed_types_and_epilogues)
{
    static const char *const knobs[] = {
        "TILE_M=32,TILE_N=64,TILE_K=32,WARPS_M=1,WARPS_N=2,STAGES=3,SPLIT=1,DIRECT=1",
        "TILE_M=64,TILE_N=32,TILE_K=64,WARPS_M=2,WARPS_N=2,STAGES=2,SPLIT=1,DIRECT=0",
        "TILE_M=16,TILE_N=128,TILE_K=32,WARPS_M=1,WARPS_N=4,STAGES=4,SPLIT=2,DIRECT=1",
        "TILE_M=128,TILE_N=128,TILE_K=32,WARPS_M=2,WARPS_N=2,STAGES=2,SPLIT=1,DIRECT=0",
        "TILE_M=32,TILE_N=32,TILE_K=32,WARPS_M=2,WARPS_N=1,STAGES=6,SPLIT=1,DIRECT=1",
    };
    for (int number = 0; number < (test_is_full() ? 24 : 4); number++)
        check_mixed("mma", knobs[number % COUNT_OF(knobs)], number, is_hopper() ? 300 : 60);
}
END_TEST

START_TEST(wgmma_takes_mixed_types_and_epilogues)
{
    static const char *const knobs[] = {
        "TILE_M=128,TILE_N=256,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0",
        "TILE_M=64,TILE_N=64,SLICES=2,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=1",
        "TILE_M=16,TILE_N=32,SLICES=4,TRANSPOSED=0,SPLIT=2,FUSED=1,DIRECT=1",
        "TILE_M=128,TILE_N=96,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=1",
        "TILE_M=64,TILE_N=192,SLICES=1,TRANSPOSED=0,SPLIT=2,FUSED=0,DIRECT=0",
    };
    for (int number = 0; can_run_wgmma() && number < 30; number++)
        check_mixed("wgmma", knobs[number % COUNT_OF(knobs)], number, 400);
}
END_TEST

START_TEST(wgmma_adds_a_bias_to_the_transpose)
{
    for (int number = 0; can_run_wgmma() && number < 3; number++) {
        trial made;
        draw_trial("wgmma", (number + 1) * PLACINGS, 400, &made);
        made.d = made.y;
        made.d.strides[2 + number % 2] = 0;
        made.y.dtype = number == 2 ? HONE_F32 : made.y.dtype;
        made.test.operands[2] = NULL;
        made.test.operands[4] = &made.d;
        made.test.attrs[2] = hone_text("epilogue", "relu(x + d)");
        made.test.knobs = "TILE_M=128,TILE_N=96,SLICES=1,TRANSPOSED=1,SPLIT=1,FUSED=0,DIRECT=0";
        ck_assert_int_eq(check_every_variant(&made.test), 1);
    }
}
END_TEST

/* Each group takes many tiles, so its ring goes round several times. */
START_TEST(wgmma_keeps_a_small_operand_in_its_ring)
{
    static const int64_t shapes[][3] = {{150000, 8, 64}, {8, 90000, 184}, {60000, 24, 320}};
    for (int i = 0; can_run_wgmma() && i < COUNT_OF(shapes); i++) {
        hone_tensor a = hone_dense(NULL, HONE_F16, SHAPE(shapes[i][0], shapes[i][2]));
        hone_tensor b = hone_dense(NULL, HONE_F16, SHAPE(shapes[i][2], shapes[i][1]));
        variant_test test = {.op = "matmul", .operands = {&a, &b}, .only_variant = "wgmma"};
        test.knobs = "TILE_M=64,TILE_N=32,SLICES=1,TRANSPOSED=0,SPLIT=1,FUSED=0,DIRECT=0";
        ck_assert_int_eq(check_every_variant(&test), 1);
    }
}
END_TEST

/* Each line of the copy engine's box reads the same row, or starts inside the one before. */
START_TEST(rows_may_repeat_or_overlap)
{
    hone_tensor a = hone_dense(NULL, HONE_F16, SHAPE(40, 72));
    hone_tensor b = hone_dense(NULL, HONE_F16, SHAPE(72, 24));
    a.strides[0] = 0;
    b.strides[0] = VECTOR;
    variant_test test = {.op = "matmul", .operands = {&a, &b}};
    test.only_variant = is_hopper() ? "wgmma" : "mma";
    ck_assert_int_eq(check_every_variant(&test), 1);
}
END_TEST

/* The words that cuTensorMapEncodeTiled gave for the same two inner axes, on an H100. */
START_TEST(a_tensor_map_is_encoded_as_the_driver_does)
{
    hn_lines lines = {.count = 4096, .length = 4096, .pitch = 4096};
    hn_tensor_map map = hn_make_tensor_map(lines, 128, 64);
    ck_assert_uint_eq(map.words[2], 0x460B0);
    ck_assert_uint_eq(map.words[3], 0x200);
    ck_assert_uint_eq(map.words[8], 0xFFF);
    ck_assert_uint_eq(map.words[9], 0xFFF);
    ck_assert_uint_eq(map.words[13], 0x3F000000);
    ck_assert_uint_eq(map.words[14], 0x7F);
}
END_TEST

static hone_device_info nvidia_card(int32_t sm)
{
    hone_device_info card = test_persona(0)->device.info;
    card.kind = HONE_DEVICE_GPU;
    card.compute_units = 132;
    hn_set_nvidia_capabilities(&card, sm);
    card.max_group = card.max_items[0] = card.max_items[1] = 1024;
    card.declared_local_bytes = (sm == 90 ? 227 : 48) * 1024;
    card.max_buffer_bytes = card.memory_bytes = INT64_C(1) << 36;
    return card;
}

START_TEST(the_first_guess_fits_the_card)
{
    static hone_recipe recipe;
    static const int32_t capabilities[] = {80, 86, 90};
    hone_device_info card = nvidia_card(capabilities[_i]);
    const hn_operator *op = hn_registry_find(test_registry(), "matmul");
    const hn_variant *variant = hn_find_variant(op, card.nvidia_sm == 90 ? "wgmma" : "mma");
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        int64_t extents[3];
        for (int axis = 0; axis < 3; axis++)
            extents[axis] = VECTOR * hone_draw(&seed, 1, INT64_C(1) << hone_draw(&seed, 0, 11));
        hone_tensor a = hone_dense(NULL, HONE_BF16, SHAPE(extents[0], extents[2]));
        hone_tensor b = hone_dense(NULL, HONE_BF16, SHAPE(extents[2], extents[1]));
        const hone_tensor *operands[] = {&a, &b, NULL, NULL};
        hone_call call = hone_make_call("matmul", operands, 4, NULL, 0);
        hone_problem problem;
        hn_candidate guesses[HN_MAX_SUGGESTIONS];
        assert_ok(hn_problem_infer(&problem, op, &call));
        ck_assert_int_gt(hn_suggestions(variant, &problem, &card, guesses), 1);
        ck_assert_msg(hn_describe(&guesses[0], &problem, &card, &recipe), "%s", recipe.refusal);
    }
}
END_TEST

/* The driver keeps the first bytes of local memory, so aligning ours takes one of the 227 KiB. */
START_TEST(every_ring_fits_in_local_memory)
{
    const hn_variant *variant =
        hn_find_variant(hn_registry_find(test_registry(), "matmul"), "wgmma");
    uint64_t seed = 1;
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
        hn_candidate candidate = draw_candidate(variant, &seed);
        const int32_t *knobs = candidate.knobs;
        hn_product product = {0};
        hn_wgmma_shape shape;
        if (hn_wgmma_apply(knobs, &product, &shape))
            continue;
        int stage = 2 * (knobs[TILE_M] + knobs[TILE_N]) * TILE_K * knobs[SLICES] + 16;
        int strip = 2 * 16 * PANEL_WIDTH(knobs[TILE_N]);
        int bytes = shape.stages * stage + shape.consumer_warps * shape.strip_slots * strip;
        ck_assert_int_le(bytes, 226 * 1024);
        ck_assert_int_ge(shape.strip_slots, 1);
        accepted++;
    }
    ck_assert_int_gt(accepted, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("matmul_tensor");
    TCase *host = test_case(suite, "host");
    tcase_add_test(host, a_tensor_map_is_encoded_as_the_driver_does);
    tcase_add_loop_test(host, the_first_guess_fits_the_card, 0, 3);
    tcase_add_test(host, every_ring_fits_in_local_memory);
    tcase_add_test(host, rows_may_repeat_or_overlap);
    tcase_add_test(test_case(suite, "mma"), mma_agrees_in_every_layout_and_alignment);
    tcase_add_test(test_case(suite, "mma_mixed"), mma_takes_mixed_types_and_epilogues);
    tcase_add_test(test_case(suite, "wgmma_mixed"), wgmma_takes_mixed_types_and_epilogues);
    tcase_add_test(test_case(suite, "bias"), wgmma_adds_a_bias_to_the_transpose);
    tcase_add_test(test_case(suite, "wgmma"), wgmma_agrees_in_every_layout_and_alignment);
    tcase_add_test(test_case(suite, "transposed"), wgmma_computes_the_transpose);
    tcase_add_test(test_case(suite, "widths"), wgmma_takes_odd_widths_where_b_lies_along_k);
    tcase_add_test(test_case(suite, "fused"), wgmma_joins_the_parts_of_k_in_one_launch);
    tcase_add_test(test_case(suite, "staying"), wgmma_keeps_a_small_operand_in_its_ring);
    return suite;
}
