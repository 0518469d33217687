#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/workload.h"
#include "scratch.h"
#include "support/opencl.h"

/* The tests' JSON is written with single quotes, which parse() turns into double ones. */
#define FILE_OF(cases) "{'version': 1, 'cases': [" cases "]}"
#define SUM(fields) FILE_OF("{'name': 's', 'op': 'sum', " fields "}")
#define SUM_OF(x) SUM("'tensors': {'x': " x "}")

static hone_runtime *runtime;
static hn_workload workload;
static hn_filter filter;
static hn_fault fault;

static void set_up(void)
{
    runtime = test_runtime(HONE_MODE_CACHED, NULL);
    enter_scratch();
}

static void tear_down(void)
{
    leave_scratch();
    hn_workload_free(&workload);
    hone_destroy(runtime);
    filter.tags.count = 0;
    filter.globs.count = 0;
}

static const char *requote(const char *text)
{
    static char json[4096];
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return json;
}

static bool parse_bytes(const char *bytes, size_t size)
{
    hn_workload_free(&workload);
    return hn_workload_parse(&workload, runtime, "w.json", bytes, size, &filter, &fault);
}

static bool parse(const char *text)
{
    return parse_bytes(requote(text), strlen(text));
}

static const hn_case *first_case(const char *text)
{
    ck_assert_msg(parse(text), "%s", fault.text);
    return workload.cases[0];
}

static void assert_view(const hone_tensor *view, const char *shape, const char *strides)
{
    ck_assert_str_eq(hone_shape_text(view).text, shape);
    hone_tensor steps = *view;
    memcpy(steps.shape, view->strides, sizeof steps.shape);
    ck_assert_str_eq(hone_shape_text(&steps).text, strides);
}

START_TEST(a_sweep_repeats_a_case_over_its_product)
{
    first_case(SUM("'sweep': {'dtype': ['f32', 'bf16'], 'N': [3, 5], 'A': [-1, [0, 1]]},"
                   "'tensors': {'x': [2, 'N']}, 'attrs': {'axis': 'A'}"));
    ck_assert_uint_eq(workload.count, 8);
    ck_assert_str_eq(workload.cases[0]->name, "s_f32_N3_A-1");
    assert_view(workload.cases[0]->operands[1], "[2, 1]", "[1, 1]");
    const hn_case *last = workload.cases[7];
    ck_assert_str_eq(last->name, "s_bf16_N5_A0x1");
    ck_assert_str_eq(last->sweep_point, "N: 5, A: 0x1");
    ck_assert_int_eq(last->operands[1]->dtype, HONE_BF16);
    assert_view(last->operands[0], "[2, 5]", "[5, 1]");
    assert_view(last->operands[1], "[1, 1]", "[1, 1]");
}
END_TEST

START_TEST(a_case_has_the_type_of_its_floating_point_tensors)
{
    ck_assert_int_eq(first_case(SUM_OF("{'shape': [2], 'dtype': 'bf16'}"))->dtype, HONE_BF16);
    ck_assert_int_eq(first_case(SUM_OF("{'shape': [2], 'dtype': 'i32'}"))->dtype, HONE_F32);
}
END_TEST

START_TEST(order_strides_and_offset_make_views)
{
    const hn_case *item = first_case(SUM_OF("{'shape': [2, 3, 4, 5], 'order': [0, 2, 3, 1]}"));
    assert_view(item->operands[0], "[2, 3, 4, 5]", "[60, 1, 15, 3]");
    item = first_case(SUM_OF("{'shape': [2, 3], 'strides': [0, 7], 'offset': 5, 'dtype': 'i32'}"));
    assert_view(item->operands[0], "[2, 3]", "[0, 7]");
    ck_assert_int_eq(item->operands[0]->offset, 5);
    ck_assert_int_eq(item->operands[1]->dtype, HONE_I64);
}
END_TEST

START_TEST(an_output_may_overwrite_several_inputs)
{
    const hn_case *item = first_case(FILE_OF("{'name': 'a', 'op': 'add', 'tensors': {'a': [2, 3], "
                                             "'b': {'alias': 'a'}, 'y': {'alias': 'b'}}}"));
    ck_assert_ptr_eq(item->call.operands[1], item->call.operands[0]);
    ck_assert_ptr_eq(item->call.operands[2], item->call.operands[0]);
}
END_TEST

START_TEST(an_output_may_overwrite_an_input_or_take_only_a_layout)
{
    const hn_case *item =
        first_case(FILE_OF("{'name': 'a', 'op': 'matmul', 'tensors': {'y': {'alias': 'c'}, 'a': "
                           "[2, 3], 'b': [3, 4], 'c': [2, 4]}},"
                           "{'name': 'b', 'op': 'matmul', 'tensors': {'a': [2, 3], 'b': [3, 4], "
                           "'y': {'order': [1, 0]}}}"));
    ck_assert_ptr_eq(item->call.operands[3], item->call.operands[2]);
    ck_assert_int_eq(hn_case_alias(item, 3), 2);
    item = workload.cases[1];
    ck_assert_ptr_null(item->operands[2]);
    ck_assert_int_eq(hn_case_alias(item, 3), -1);
    assert_view(item->operands[3], "[2, 4]", "[1, 2]");
}
END_TEST

START_TEST(filters_keep_any_tag_and_any_glob)
{
    const char *text = FILE_OF("{'name': 'a', 'op': 'sum', 'tags': ['short'], 'sweep': {'N': [1, "
                               "2, 12]}, 'tensors': {'x': ['N']}},"
                               "{'name': 'b_N1', 'op': 'app.absent', 'tags': ['long']}");
    filter.tags = (hn_list){2, {"other", "short"}};
    filter.globs = (hn_list){2, {"*_N1", "a_N1?"}};
    first_case(text);
    ck_assert_uint_eq(workload.count, 2);
    ck_assert_str_eq(workload.cases[1]->name, "a_N12");
    filter.tags.count = 0;
    ck_assert(!parse(text));
    assert_mentions(&fault, "--plugin");
}
END_TEST

START_TEST(data_is_found_beside_the_workload)
{
    const image data =
        npy_image("{'descr': '|u1', 'fortran_order': False, 'shape': (2,)}", "ab", 2);
    const char *text = requote(SUM_OF("{'shape': [2], 'file': 'd\\u00e9j\\u00e0 vu.npy'}"));
    ck_assert_int_eq(mkdir("my work", 0700), 0);
    write_file("my work/w.json", text, strlen(text));
    char *paths[] = {"my work/w.json", "my work/w.json"};
    ck_assert(!hn_workload_read(&workload, runtime, paths, 1, NULL, &fault));
    assert_mentions(&fault, "vu.npy: cannot open it");

    hn_workload_free(&workload);
    write_file("my work/d\xc3\xa9j\xc3\xa0 vu.npy", data.bytes, data.size);
    ck_assert_msg(hn_workload_read(&workload, runtime, paths, 1, NULL, &fault), "%s", fault.text);
    ck_assert_str_eq(workload.cases[0]->files[0], "my work/d\xc3\xa9j\xc3\xa0 vu.npy");
    ck_assert(!hn_workload_read(&workload, runtime, paths, 2, NULL, &fault));
    assert_mentions(&fault, "two cases are named \"s\"");
}
END_TEST

static void assert_is_the_clean_case(void)
{
    ck_assert_uint_eq(workload.count, 1);
    ck_assert_str_eq(workload.cases[0]->name, "s_f16_N4096");
    ck_assert_int_eq(workload.cases[0]->operands[0]->dtype, HONE_F16);
    assert_view(workload.cases[0]->operands[0], "[4096]", "[1]");
}

#define SWEPT(dtype, extent)                                                                       \
    SUM("'sweep': {'dtype': ['" dtype "'],\r\n\t'N': [" extent "]}, 'tensors': {'x': ['N']}")

START_TEST(other_spellings_give_the_same_case)
{
    static const char *const texts[] = {SWEPT("F16", "4096.0"), SWEPT("float16", "4.096e3"),
                                        SWEPT("torch.half", "4096") "\r\n\r\n",
                                        "\xef\xbb\xbf" SWEPT("FP16", "4096")};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        first_case(texts[i]);
        assert_is_the_clean_case();
    }
}
END_TEST

START_TEST(wide_encodings_give_the_same_case)
{
    const char *text = requote(SWEPT("f16", "4096"));
    for (int form = 0; form < 8; form++) {
        const size_t width = form & 1 ? 4 : 2;
        const bool big_endian = form & 2;
        char bytes[1024] = {0};
        size_t size = 0;
        for (int i = form & 4 ? -1 : 0; i < (int)strlen(text); i++, size += width) {
            const unsigned code = i < 0 ? 0xFEFF : (unsigned)text[i];
            bytes[size + (big_endian ? width - 1 : 0)] = (char)(code & 0xFF);
            bytes[size + (big_endian ? width - 2 : 1)] = (char)(code >> 8);
        }
        ck_assert_msg(parse_bytes(bytes, size), "form %d: %s", form, fault.text);
        assert_is_the_clean_case();
    }
}
END_TEST

static const char *const refusals[][2] = {
    {" \n", "w.json: the file is empty"},
    {"[]", "the top level: [] is not an object"},
    {"{'cases': []}", "version: missing"},
    {"{'version': 2, 'cases': []}", "version: 2 is not 1"},
    {"{'version': 1, 'Cases': []}", "unknown key \"Cases\"; the keys are version, cases"},
    {SUM_OF("[2]") "\n x", "line 2, column 2: text follows"},
    {"{'version': 1,\n 'cases': [", "line 2, column 12: the text ends too early"},
    {"{'version': 1, // mine\n 'cases': []}", "line 1, column 16: JSON has no comments"},
    {"{'version': 1, 'cases': [],}", "no comma before"},
    {SUM_OF("[2,]"), "no comma before"},
    {"{'version': 1,\n'cases': ['caf\xe9']}", "line 2 is not UTF-8"},
    {FILE_OF("{'name': 'a\\u0000b'}"), "\\u0000"},
    {SUM("'tensors': {'x': [2], 'x': [3]}"), "item 1: tensors: the key \"x\" is repeated"},
    {SUM_OF("{'file': 'data\\users.npy'}"), "\\u needs four hex digits"},
    {SUM("'tensor': {}"), "case 1 (s): unknown key \"tensor\""},
    {SUM("'tensors': {'X': [2]}"), "tensors: unknown key \"X\"; the keys are x, y"},
    {SUM("'tensors': {}"), "tensors: x: shape: missing"},
    {SUM("'tags': 'short'"), "tags: \"short\" is not a list"},
    {SUM("'dtype': 'float'"), "dtype: \"float\" is not a type"},
    {SUM("'dtype': 'i32'"), "give it as a tensor's dtype"},
    {SUM("'dtype': 'f16', 'sweep': {'dtype': ['f32']}"), "both given and swept"},
    {SUM("'sweep': {'Dtype': ['f16']}"), "sweep: Dtype: no tensor or attribute uses"},
    {SUM("'sweep': {'N': []}"), "sweep: N: [] is not a list of one or more"},
    {SUM("'sweep': {'N': [2, 2.0]}, 'tensors': {'x': ['N']}"), "two cases are named \"s_N2\""},
    {SUM("'attrs': {'axes': 0}"), "attrs: unknown key \"axes\"; the keys are axis"},
    {SUM("'attrs': {'axis': 0.5}"), "attrs: axis: 0.5 is not a whole number"},
    {SUM("'attrs': {'axis': 3}, 'tensors': {'x': [2]}"), "case 1 (s): sum: "},
    {SUM("'tensors': {'x': [2], 'y': [2]}"), "case 1 (s): sum: "},
    {SUM("'tensors': {'x': [2], 'y': {'alias': 'y'}}"), "y: alias: \"y\" is not the name of"},
    {SUM("'tensors': {'x': [2], 'y': {'file': 'y.npy'}}"), "only an input takes data"},
    {SUM_OF("[2.5]"), "x: shape: 2.5 is not a whole number"},
    {SUM_OF("[-2]"), "-2 is below 0"},
    {SUM_OF("[1e300]"), "below 2^53"},
    {SUM_OF("['M']"), "\"M\" is not an unquoted whole number or a name in sweep"},
    {SUM_OF("[1, 1, 1, 1, 1, 1, 1, 1, 1]"), "limit of 8"},
    {SUM_OF("[4294967296, 4294967296, 4]"), "case 1 (s): sum: x"},
    {SUM_OF("{'shape': [2, 3], 'order': [0, 0]}"), "each axis from 0 to 1 once"},
    {SUM_OF("{'shape': [2, 3], 'strides': [1]}"), "strides: it has 1 entries, and the shape has 2"},
    {SUM_OF("{'shape': [2], 'order': [0], 'strides': [1]}"), "keep one"},
    {SUM_OF("{'shape': [2], 'offset': -1}"), "offset: -1 is not 0 or more"},
    {FILE_OF("{'name': 'a', 'op': 'attention', 'attrs': {'causal': true}}"),
     "causal: true is not one of none, top_left, bottom_right"},
    {FILE_OF("{'name': 'a', 'op': 'summ'}"), "summ"},
    {FILE_OF("{'op': 'sum'}"), "case 1: name: missing"},
};

START_TEST(a_bad_file_is_refused_with_its_place_and_cause)
{
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        ck_assert_msg(!parse(refusals[i][0]), "%s was accepted", refusals[i][0]);
        assert_mentions(&fault, "w.json: ");
        assert_mentions(&fault, refusals[i][1]);
    }
}
END_TEST

#define TEN "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]"

START_TEST(limits_are_applied_before_any_case_is_made)
{
    ck_assert(!parse(SUM("'sweep': {'A': " TEN ", 'B': " TEN ", 'C': " TEN ", 'D': " TEN
                         ", 'E': " TEN "}, 'tensors': {'x': ['A', 'B', 'C', 'D', 'E']}")));
    assert_mentions(&fault, "100000 cases, over the limit of 20000");
    ck_assert_uint_eq(workload.count, 0);

    static char brackets[100000];
    memset(brackets, '[', sizeof brackets);
    ck_assert(!parse_bytes(brackets, sizeof brackets));
    assert_mentions(&fault, "column 33: nested beyond the limit of 32");

    ck_assert(!hn_workload_read(&workload, runtime, (char *[]){"/dev/zero"}, 1, NULL, &fault));
    assert_mentions(&fault, "/dev/zero: the file is over the limit of 64 MiB");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("workload");
    TCase *tests = test_case(suite, "reader");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_sweep_repeats_a_case_over_its_product);
    tcase_add_test(tests, a_case_has_the_type_of_its_floating_point_tensors);
    tcase_add_test(tests, order_strides_and_offset_make_views);
    tcase_add_test(tests, an_output_may_overwrite_several_inputs);
    tcase_add_test(tests, an_output_may_overwrite_an_input_or_take_only_a_layout);
    tcase_add_test(tests, filters_keep_any_tag_and_any_glob);
    tcase_add_test(tests, data_is_found_beside_the_workload);
    tcase_add_test(tests, other_spellings_give_the_same_case);
    tcase_add_test(tests, wide_encodings_give_the_same_case);
    tcase_add_test(tests, a_bad_file_is_refused_with_its_place_and_cause);
    tcase_add_test(tests, limits_are_applied_before_any_case_is_made);
    return suite;
}
