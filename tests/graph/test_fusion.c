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

START_TEST(a_convolution_takes_its_residual_and_activation)
{
    open_rows();
    const hone_tensor image = hone_dense(x.buffer, HONE_F32, SHAPE(2, 8, 4, 8)),
                      result = hone_dense(y.buffer, HONE_F32, 4, image.shape),
                      w = random_tensor(HONE_F32, SHAPE(8, 8, 3, 3)),
                      sums = temporary(4, image.shape);
    const hone_conv_options options = {.size = sizeof options, .padding = {1, 1}};
    assert_ok(hone_conv(runtime, &image, &w, NULL, &options, &sums, RECORDED));
    assert_ok(record_map("relu(a + b)", &sums, &image, &result));
    check_fusion(&y, "0 conv + 1 map", 1e-5);
    close_graph();
}
END_TEST

START_TEST(a_softmax_takes_the_maps_around_it)
{
    open_rows();
    hone_tensor scores = mapped("a * 0.125 + b", &x, &bias);
    assert_ok(hone_softmax(runtime, &scores, HONE_AXIS(1), &scores, RECORDED));
    assert_ok(record_map("a * b", &scores, &x, &y));
    check_fusion(&y, "0 map + 1 softmax + 2 map", 1e-5);
    close_graph();
}
END_TEST

START_TEST(a_weight_with_leading_axes_leaves_a_norm_that_joins_a_product)
{
    open_rows();
    x = hone_slice(&x, 0, 0, 1);
    y = hone_slice(&y, 0, 0, 1);
    const hone_tensor normal = temporary(2, x.shape),
                      weight = hone_dense(bias.buffer, bias.dtype, 2, x.shape),
                      w = random_weights(HONE_FORMAT_Q4_K, WIDTH, WIDTH);
    assert_ok(hone_rms_norm(runtime, &x, NULL, NULL, 1e-5, &normal, RECORDED));
    const hone_tensor scaled = mapped("a * b", &normal, &weight);
    assert_ok(hone_quantized_matmul(runtime, &scaled, &w, HONE_FORMAT_Q4_K, NULL, &y, RECORDED));
    check_fusion(&y, "0 rms_norm + 1 map + 2 quantized_matmul", 1e-4);
    close_graph();
}
END_TEST

START_TEST(a_group_norm_takes_its_activation)
{
    open_rows();
    const hone_tensor image = hone_dense(x.buffer, HONE_F32, SHAPE(2, 8, 4, 8)),
                      result = hone_dense(y.buffer, HONE_F32, 4, image.shape);
    const hone_tensor weight = hone_slice(&bias, 0, 0, 8), shift = hone_slice(&bias, 0, 8, 8),
                      normal = temporary(4, image.shape);
    assert_ok(hone_group_norm(runtime, &image, 2, &weight, &shift, 1e-5, &normal, RECORDED));
    assert_ok(record_map("silu(a)", &normal, NULL, &result));
    check_fusion(&y, "0 group_norm + 1 map", 1e-5);
    close_graph();
}
END_TEST

/* ---- A Llama layer, for one token, recorded a step at a time as ggml's graphs are ---- */

enum { HEADS = 4, KEY_HEADS = 2, HEAD = WIDTH / HEADS, CACHED = 8, HIDDEN = 512 };

static hone_tensor projected(const hone_tensor *a, hone_format format, int64_t outputs)
{
    const hone_tensor w = random_weights(format, outputs, a->shape[1]),
                      result = temporary(SHAPE(1, outputs));
    assert_ok(hone_quantized_matmul(runtime, a, &w, format, NULL, &result, RECORDED));
    return result;
}

static hone_tensor normalised(const hone_tensor *a)
{
    const hone_tensor normal = temporary(2, a->shape);
    assert_ok(hone_rms_norm(runtime, a, NULL, NULL, 1e-5, &normal, RECORDED));
    return mapped("a * b", &normal, &bias);
}

static hone_tensor by_heads(const hone_tensor *tokens)
{
    return hone_strided(tokens->buffer, tokens->dtype,
                        SHAPE(1, tokens->shape[1] / HEAD, tokens->shape[0], HEAD),
                        (int64_t[]){0, HEAD, tokens->shape[1], 1}, 0);
}

static hone_tensor record_attention(const hone_tensor *normal)
{
    const hone_tensor position =
        kept(test_upload(hone_dense(NULL, HONE_I32, SHAPE(1)), (double[]){CACHED - 1}));
    hone_tensor fresh[3], heads[3];
    for (int at = 0; at < 3; at++) {
        fresh[at] = projected(normal, at < 2 ? HONE_FORMAT_Q4_K : HONE_FORMAT_Q6_K,
                              (at ? KEY_HEADS : HEADS) * HEAD);
        heads[at] = by_heads(&fresh[at]);
        if (at < 2)
            assert_ok(hone_rope(runtime, &heads[at], &position, NULL, &heads[at], RECORDED));
    }
    for (int at = 1; at < 3; at++) {
        const hone_tensor cache = random_tensor(HONE_F32, SHAPE(CACHED, KEY_HEADS * HEAD));
        assert_ok(hone_scatter(runtime, &fresh[at], &position, &cache, RECORDED));
        heads[at] = by_heads(&cache);
    }
    const hone_tensor attended = temporary(SHAPE(1, WIDTH)), result = by_heads(&attended);
    assert_ok(hone_attention(runtime, &heads[0], &heads[1], &heads[2], NULL, &result, RECORDED));
    return attended;
}

static void record_llama_layer(void)
{
    x = hone_slice(&x, 0, 0, 1);
    y = hone_slice(&y, 0, 0, 1);
    hone_tensor normal = normalised(&x), attended = record_attention(&normal);
    hone_tensor update = projected(&attended, HONE_FORMAT_Q4_K, WIDTH),
                middle = mapped("a + b", &x, &update);
    normal = normalised(&middle);
    hone_tensor gate = projected(&normal, HONE_FORMAT_Q4_K, HIDDEN);
    gate = mapped("silu(a)", &gate, NULL);
    hone_tensor up = projected(&normal, HONE_FORMAT_Q4_K, HIDDEN),
                hidden = mapped("a * b", &gate, &up);
    update = projected(&hidden, HONE_FORMAT_Q6_K, WIDTH);
    assert_ok(hone_add(runtime, &middle, &update, &y, RECORDED));
}

START_TEST(a_llama_layer_decodes_in_at_most_seven_launches)
{
    open_rows();
    record_llama_layer();
    check_fusion(
        &y,
        "0 rms_norm + 1 map + 2 quantized_matmul + 4 quantized_matmul + 6 quantized_matmul | "
        "3 rope + 5 rope + 7 scatter + 8 scatter | 9 attention | 10 quantized_matmul + 11 map | "
        "12 rms_norm + 13 map + 14 quantized_matmul + 15 map + 16 quantized_matmul + 17 map | "
        "18 quantized_matmul + 19 add",
        1e-4);
    ck_assert_uint_le(hone_graph_get_info(graph)->launches, 7);
    close_graph();
}
END_TEST

static void record_half_product(const hone_tensor *a, const hone_tensor *b, const hone_tensor *d,
                                const hone_tensor *to)
{
    const hone_attr attrs[] = {hone_choice("precision", "half"), hone_text("epilogue", "x + d")};
    const hone_call call =
        hone_make_call("matmul", (const hone_tensor *[]){a, b, NULL, to, d}, 5, attrs, 2);
    assert_ok(hone_run(runtime, &call, RECORDED));
}

/* In the second case a product also reads it as d, and in the third another call wrote it first. */
START_TEST(a_value_that_products_would_round_is_made_in_their_type)
{
    open_graph(HONE_MODE_CACHED, NULL);
    const hone_tensor a = random_tensor(HONE_F32, SHAPE(20, 32)),
                      b = random_tensor(HONE_F16, SHAPE(32, 32)),
                      result = random_tensor(HONE_F32, SHAPE(20, 32));
    const hone_tensor value = temporary(SHAPE(20, 32)),
                      part = hone_slice(&value, 0, 0, _i == 2 ? 10 : 20),
                      given = hone_slice(&a, 0, 0, part.shape[0]);
    if (_i == 2)
        assert_ok(record_map("exp(a)", &a, NULL, &value));
    assert_ok(record_map("exp(a)", &given, NULL, &part));
    record_half_product(&value, &b, &a, &result);
    record_half_product(&value, &b, _i == 1 ? &value : &result, &result);
    check_fusion(&result,
                 _i == 2 ? "0 map | 1 map | 2 matmul | 3 matmul" : "0 map | 1 matmul | 2 matmul",
                 1e-3);
    ck_assert_int_eq(strstr(printed(HONE_GRAPH_TEXT), "a.type=f16") != NULL, _i == 0);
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
    tcase_add_test(tests, a_convolution_takes_its_residual_and_activation);
    tcase_add_test(tests, a_softmax_takes_the_maps_around_it);
    tcase_add_test(tests, a_weight_with_leading_axes_leaves_a_norm_that_joins_a_product);
    tcase_add_test(tests, a_group_norm_takes_its_activation);
    tcase_add_test(tests, a_llama_layer_decodes_in_at_most_seven_launches);
    tcase_add_loop_test(tests, a_value_that_products_would_round_is_made_in_their_type, 0, 3);
    return suite;
}
