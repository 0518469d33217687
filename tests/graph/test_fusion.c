/* What fuses, and where fusion stops. Each graph must give what it gives unfused. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 2, WIDTH = 256, MOST_RESULTS = 4096 };

static hone_tensor x, y, bias;

static void open_rows(void)
{
    open_graph(HONE_MODE_CACHED, NULL);
    x = random_tensor(HONE_F32, SHAPE(ROWS, WIDTH));
    y = random_tensor(HONE_F32, SHAPE(ROWS, WIDTH));
    bias = random_tensor(HONE_F32, SHAPE(WIDTH));
}

static hone_tensor rows(void)
{
    return temporary(SHAPE(ROWS, WIDTH));
}

static hone_tensor mapped(const char *expression, const hone_tensor *a, const hone_tensor *b)
{
    hone_tensor result = temporary(a->rank, a->shape);
    assert_ok(record_map(expression, a, b, &result));
    return result;
}

static void run_into(const hone_tensor *result, double *values)
{
    const float poison = NAN;
    clEnqueueFillBuffer(test_opencl()->queue, result->buffer, &poison, sizeof poison, 0,
                        hone_buffer_bytes(result), 0, NULL, NULL);
    replay();
    test_download(result, values);
}

/* `groups` lists the calls of each launch, as the graph prints them, with "|" between launches. */
static void check_fusion(const hone_tensor *result, const char *groups, double tolerance)
{
    static double fused[MOST_RESULTS], unfused[MOST_RESULTS];
    plan_graph(HONE_GRAPH_UNFUSED);
    run_into(result, unfused);
    plan_graph(0);
    run_into(result, fused);

    char found[1024] = "";
    const char *text = printed(HONE_GRAPH_TEXT);
    for (const char *end; (end = strchr(text, '\n'))[1]; text = end + 1)
        if (*text != ' ')
            snprintf(found + strlen(found), sizeof found - strlen(found), "%s%.*s",
                     *found ? " | " : "", (int)(end - text), text);
    ck_assert_str_eq(found, groups);

    double error = 0, norm = 0;
    for (int64_t at = 0; at < hone_element_count(result); at++) {
        error = hypot(error, fused[at] - unfused[at]);
        norm = hypot(norm, unfused[at]);
    }
    ck_assert_msg(norm > 0 && error <= tolerance * norm, "the error is %g of %g", error, norm);
}

START_TEST(maps_fuse_with_maps_and_keep_their_scalars)
{
    open_rows();
    hone_tensor first = rows(), second = rows();
    for (int step = 0; step < 2; step++) {
        const hone_map_options scalars = {sizeof scalars, .s = 2 + step};
        assert_ok(hone_map(runtime, "s * a", (const hone_tensor *[]){&x}, 1, &scalars,
                           step ? &second : &first, RECORDED));
    }
    assert_ok(hone_add(runtime, &first, &bias, &first, RECORDED));
    assert_ok(record_map("silu(a) * b", &first, &second, &y));
    check_fusion(&y, "0 map + 1 map + 2 add + 3 map", 1e-6);
    close_graph();
}
END_TEST

START_TEST(a_value_that_is_needed_elsewhere_is_kept)
{
    open_rows();
    hone_tensor real = random_tensor(HONE_F32, 2, x.shape);
    assert_ok(record_map("a + 1", &x, NULL, &real));
    hone_tensor twice = mapped("a * a", &real, NULL), once = rows();
    assert_ok(record_axpy(&twice, 2, &once));
    assert_ok(hone_add(runtime, &twice, &once, &y, RECORDED));
    check_fusion(&y, "0 map | 1 map | 2 test.axpy | 3 add", 0);
    close_graph();
}
END_TEST

START_TEST(fusion_stops_at_the_limit_on_operands)
{
    open_rows();
    hone_tensor sum = x;
    for (int at = 0; at < 7; at++) {
        hone_tensor term = random_tensor(HONE_F32, 2, x.shape), next = at < 6 ? rows() : y;
        assert_ok(hone_add(runtime, &sum, &term, &next, RECORDED));
        sum = next;
    }
    check_fusion(&y, "0 add + 1 add + 2 add + 3 add + 4 add | 5 add + 6 add", 1e-6);
    close_graph();
}
END_TEST

START_TEST(a_product_takes_the_maps_after_it)
{
    open_rows();
    hone_tensor product = rows();
    hone_tensor w = _i ? random_weights(HONE_FORMAT_Q4_K, WIDTH, WIDTH)
                       : random_tensor(HONE_F16, SHAPE(WIDTH, WIDTH));
    assert_ok(
        _i ? hone_quantized_matmul(runtime, &x, &w, HONE_FORMAT_Q4_K, NULL, &product, RECORDED)
           : hone_matmul(runtime, &x, &w, &product, RECORDED));
    assert_ok(hone_add(runtime, &product, &bias, &product, RECORDED));
    hone_tensor active = mapped("gelu(a)", &product, NULL);
    assert_ok(hone_add(runtime, &x, &active, &y, RECORDED));
    check_fusion(
        &y, _i ? "0 quantized_matmul + 1 add + 2 map + 3 add" : "0 matmul + 1 add + 2 map + 3 add",
        1e-5);
    close_graph();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("graph fusion");
    TCase *tests = test_case(suite, "fusion");
    tcase_add_test(tests, maps_fuse_with_maps_and_keep_their_scalars);
    tcase_add_test(tests, a_value_that_is_needed_elsewhere_is_kept);
    tcase_add_test(tests, fusion_stops_at_the_limit_on_operands);
    tcase_add_loop_test(tests, a_product_takes_the_maps_after_it, 0, 2);
    return suite;
}
