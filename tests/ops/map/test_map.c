#include "../../base/random_expression.h"
#include "problem/key.h"
#include "support/personas.h"
#include "support/variants.h"

#include <math.h>

enum { Y = 6 };

static hone_tensor dense(hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    return hone_dense(NULL, dtype, rank, shape);
}

/* Each activation on its own row, chosen by b, so that one build serves them all. */
START_TEST(activations_saturate_and_keep_nan)
{
    hone_tensor a = dense(HONE_F32, SHAPE(4));
    hone_tensor b = dense(HONE_I32, SHAPE(8, 1));
    check_every_variant(&(variant_test){
        .op = "map",
        .operands = {&a, &b},
        .attrs = {hone_text(
            "expression",
            "b == 0 ? gelu_tanh(a) : b == 1 ? silu(a) : b == 2 ? sigmoid(a) : b == 3 ? tanh(a) : "
            "b == 4 ? gelu(a) : b == 5 ? relu(a) : b == 6 ? min(a, 2) : max(2, a)")},
        .inputs = {(double[]){-1e4, 1e4, 1, NAN}, (double[]){0, 1, 2, 3, 4, 5, 6, 7}},
        /* clang-format off */
        .expected = (double[]){0,    1e4, 0.841191991, NAN,
                               0,    1e4, 0.731058579, NAN,
                               0,    1,   0.731058579, NAN,
                               -1,   1,   0.761594156, NAN,
                               0,    1e4, 0.841344746, NAN,
                               0,    1e4, 1,           NAN,
                               -1e4, 2,   1,           NAN,
                               2,    1e4, 2,           NAN},
        /* clang-format on */
        .tolerance = 3e-7});
}
END_TEST

/* Small and large magnitudes of both signs, whole numbers, and the special values. */
static void fill_widely(const hone_problem *problem, hone_data *data)
{
    static const double special[] = {0,    -0.0,  1,        -1,        1e4, -1e4,
                                     1e30, -1e30, INFINITY, -INFINITY, NAN};
    uint64_t seed = 7;
    for (int input = 0; input < 2; input++) {
        for (int64_t at = 0; at < hone_operand(problem, input)->shape[0]; at++) {
            double real = ldexp((double)hone_draw(&seed, -(1 << 22), 1 << 22),
                                (int)hone_draw(&seed, -28, -15));
            int64_t kind = hone_draw(&seed, 0, 9);
            hone_write(data, input, &at,
                       kind == 0   ? DRAW_FROM(&seed, special)
                       : kind == 1 ? round(real)
                                   : real);
        }
    }
}

/* `c` chooses among many expressions, so that they share a build. */
static void check_expressions(const char *const *texts, int count)
{
    char text[4096] = "";
    double choices[64];
    for (int at = 0; at < count; at++) {
        choices[at] = count - 1 - at;
        size_t length = strlen(text);
        snprintf(text + length, sizeof text - length,
                 at + 1 < count ? "c == %d ? (%s) : " : "%.0d(%s)", count - 1 - at, texts[at]);
    }
    hone_tensor a = dense(HONE_F32, SHAPE(4003));
    hone_tensor b = a;
    hone_tensor c = dense(HONE_U8, SHAPE(count, 1));
    check_every_variant(
        &(variant_test){.op = "map",
                        .operands = {&a, &b, &c},
                        .attrs = {hone_text("expression", text), hone_real("s", 0.7)},
                        .inputs = {[2] = choices},
                        .fill = fill_widely});
}

START_TEST(every_operation_is_within_its_bound)
{
    static const char *const texts[] = {
        "a / b",      "a % b",    "ceil_div(a, b)", "floor(a)", "abs(a)",    "exp(a)",    "log(a)",
        "sqrt(a)",    "rsqrt(a)", "pow(a, b)",      "sin(a)",   "cos(a)",    "tanh(a)",   "erf(a)",
        "sigmoid(a)", "gelu(a)",  "gelu_tanh(a)",   "silu(a)",  "min(a, b)", "max(a, b)", "a && b",
        "a || !b",    "a <= b",   "a >= b",         "a < b",    "a != b",    "a ? -b : s"};
    check_expressions(texts, COUNT_OF(texts));
}
END_TEST

START_TEST(random_expressions_are_within_their_bounds)
{
    uint64_t seed = (uint64_t)_i;
    char texts[8][512] = {""};
    const char *all[8];
    for (int at = 0; at < COUNT_OF(texts); at++) {
        draw_expression(&seed, 3, texts[at], sizeof texts[at]);
        all[at] = texts[at];
    }
    check_expressions(all, COUNT_OF(all));
}
END_TEST

static void check_cast(hone_dtype from, hone_dtype to, const double *input, const double *expected)
{
    hone_tensor a = dense(from, SHAPE(5));
    hone_tensor y = dense(to, SHAPE(5));
    check_every_variant(&(variant_test){.op = "map",
                                        .operands = {&a, [Y] = &y},
                                        .attrs = {hone_text("expression", "a")},
                                        .inputs = {input},
                                        .expected = expected});
}

START_TEST(casts_are_exact_between_integers_and_saturate_from_floats)
{
    const double large[] = {16777217, -2147483647, 2147483647, -1, 257};
    check_cast(HONE_I32, HONE_I64, large, large);
    check_cast(HONE_I32, HONE_U8, large, (double[]){1, 1, 255, 255, 1});
    check_cast(HONE_F16, HONE_I8, (double[]){-1.75, 2.5, 300, -INFINITY, NAN},
               (double[]){-1, 2, 127, -128, 0});
}
END_TEST

START_TEST(a_transposed_cast_is_right_around_the_tile_size)
{
    static const int64_t shapes[][2] = {{8, 8}, {31, 64}, {70, 72}};
    const bool on_gpu = test_persona(0)->device.info.kind == HONE_DEVICE_GPU;
    for (int at = 0; at < COUNT_OF(shapes); at++) {
        hone_tensor a = hone_strided(NULL, HONE_F32, SHAPE(shapes[at][0], shapes[at][1]),
                                     (int64_t[]){1, 72}, 0);
        hone_tensor y = dense(HONE_BF16, a.rank, a.shape);
        int ran = check_every_variant(&(variant_test){
            .op = "map", .operands = {&a, [Y] = &y}, .attrs = {hone_text("expression", "a")}});
        ck_assert_int_eq(ran, on_gpu ? 3 : 4);
    }
}
END_TEST

START_TEST(an_unused_input_shapes_the_output_and_y_may_be_any_input)
{
    hone_tensor a = dense(HONE_F32, SHAPE(2, 1));
    hone_tensor e = dense(HONE_F16, SHAPE(2, 3));
    check_every_variant(
        &(variant_test){.op = "map",
                        .operands = {&a, [4] = &e, [Y] = &e},
                        .attrs = {hone_text("expression", "e * u"), hone_real("u", 0.5)},
                        .inputs = {[4] = (double[]){2, 4, 6, 8, 10, 12}},
                        .expected = (double[]){1, 2, 3, 4, 5, 6}});
}
END_TEST

START_TEST(the_typed_call_copies_every_bit_and_takes_new_scalars_without_a_build)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    const int64_t bits[] = {INT64_MAX, INT64_MIN + 1};
    int64_t copied[2];
    hone_tensor a = test_upload(dense(HONE_I64, SHAPE(2)), NULL);
    hone_tensor y = test_upload(dense(HONE_I64, SHAPE(2)), NULL);
    clEnqueueWriteBuffer(queue, a.buffer, CL_TRUE, 0, sizeof bits, bits, 0, NULL, NULL);
    assert_ok(
        hone_map(runtime, "(a)", (const hone_tensor *[]){&a}, 1, NULL, &y, queue, 0, NULL, NULL));
    clEnqueueReadBuffer(queue, y.buffer, CL_TRUE, 0, sizeof copied, copied, 0, NULL, NULL);
    ck_assert(copied[0] == bits[0] && copied[1] == bits[1]);

    hone_map_options options = HONE_MAP_OPTIONS_INIT;
    for (int turn = 0; turn < 3; turn++) {
        double filled[2];
        options.t = turn;
        assert_ok(hone_map(runtime, turn ? "t + 1" : "t+1.0", (const hone_tensor *[]){&y}, 1,
                           &options, &y, queue, 0, NULL, NULL));
        test_download(&y, filled);
        ck_assert_double_eq(filled[1], turn + 1);
    }
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 2);
    test_release(&a);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

static hone_status infer(const char *expression, const hone_tensor *b, hone_problem *problem)
{
    hone_tensor a = dense(HONE_F32, SHAPE(2, 3));
    hone_attr attr = hone_text("expression", expression);
    hone_call call = hone_make_call("map", (const hone_tensor *[]){&a, b}, 2, &attr, 1);
    return hn_problem_infer(problem, hn_registry_find(test_registry(), "map"), &call);
}

START_TEST(mistakes_name_the_place)
{
    hone_problem problem;
    hone_tensor b = dense(HONE_F32, SHAPE(2));
    assert_fails(infer("a +", NULL, &problem), HONE_ERROR_ARGUMENT,
                 "map: expression \"a +\", at column 4");
    assert_fails(infer("a * b", NULL, &problem), HONE_ERROR_ARGUMENT, "column 5: it uses \"b\"");
    assert_fails(infer("s * a", NULL, &problem), HONE_ERROR_ARGUMENT, "column 1: it uses \"s\"");
    assert_fails(infer(NULL, NULL, &problem), HONE_ERROR_ARGUMENT, "must be a text");
    assert_fails(infer("a + b", &b, &problem), HONE_ERROR_ARGUMENT, "b is [2]");
}
END_TEST

static hn_key key_of(const char *expression)
{
    hone_problem problem;
    hn_key key;
    assert_ok(infer(expression, NULL, &problem));
    hn_make_key(&problem, &key);
    return key;
}

START_TEST(the_key_holds_the_canonical_text_however_long)
{
    ck_assert_ptr_nonnull(strstr(key_of(" relu( (a) ) * 0.50").bucket, " expression=relu(a)*0.5"));
    char text[2048] = "";
    for (int at = 0; at < 120; at++)
        snprintf(text + strlen(text), sizeof text - strlen(text),
                 at < 60 ? "0.1234567890123456*" : "a+");
    size_t length = strlen(text);
    text[length] = '1';
    uint64_t id = key_of(text).id;
    text[length] = '2';
    ck_assert_uint_ne(key_of(text).id, id);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("map");
    TCase *tests = test_case(suite, "map");
    tcase_add_test(tests, activations_saturate_and_keep_nan);
    tcase_add_test(tests, every_operation_is_within_its_bound);
    tcase_add_loop_test(tests, random_expressions_are_within_their_bounds, 0,
                        test_is_full() ? 40 : 1);
    tcase_add_test(tests, casts_are_exact_between_integers_and_saturate_from_floats);
    tcase_add_test(tests, a_transposed_cast_is_right_around_the_tile_size);
    tcase_add_test(tests, an_unused_input_shapes_the_output_and_y_may_be_any_input);
    tcase_add_test(tests, the_typed_call_copies_every_bit_and_takes_new_scalars_without_a_build);
    tcase_add_test(tests, mistakes_name_the_place);
    tcase_add_test(tests, the_key_holds_the_canonical_text_however_long);
    return suite;
}
