#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/element.h"
#include "common/npy.h"
#include "scratch.h"

#define HEADER(type, order, shape)                                                                 \
    "{'descr': '" type "', 'fortran_order': " order ", 'shape': " shape ", }\n"
#define BYTES(text) text, sizeof(text) - 1

typedef struct sample {
    const char *dictionary;
    const char *data;
    size_t size;
    const char *complaint;
} sample;

static hn_fault fault;

static bool convert(const sample *given, const hone_tensor *tensor, void *buffer)
{
    const image file = npy_image(given->dictionary, given->data, given->size);
    hn_npy npy;
    return hn_npy_parse(file.bytes, file.size, &npy, &fault) &&
           hn_npy_convert(&npy, tensor, buffer, &fault);
}

/* Each is [[1, 2], [3, 0]]. */
static const sample spellings[] = {
    {HEADER("|u1", "False", "(2, 2)"), BYTES("\1\2\3\0"), NULL},
    {HEADER("|i1", "True", "(2, 2)"), BYTES("\1\3\2\0"), NULL},
    {HEADER(">i2", "False", "(2L, 2L)"), BYTES("\0\1\0\2\0\3\0\0"), NULL},
    {HEADER("<f2", "False", "(2,2,)"), BYTES("\0\x3c\0\x40\0\x42\0\0"), NULL},
    {HEADER(">f4", "True", "(2, 2)"), BYTES("\x3f\x80\0\0\x40\x40\0\0\x40\0\0\0\0\0\0\0"), NULL},
    {"{\"shape\": (2, 2), \"fortran_order\": False, \"descr\": \"<f8\"}",
     BYTES("\0\0\0\0\0\0\xf0\x3f\0\0\0\0\0\0\0\x40\0\0\0\0\0\0\x08\x40\0\0\0\0\0\0\0\0"), NULL},
};

START_TEST(every_type_and_order_lands_in_a_strided_view)
{
    static const hone_dtype dtypes[] = {HONE_F32, HONE_F16, HONE_BF16, HONE_I32, HONE_I64};
    static const double expected[] = {9, 1, 3, 9, 2, 0};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        const hone_tensor view =
            hone_strided(NULL, dtypes[i], 2, (int64_t[]){2, 2}, (int64_t[]){1, 3}, 1);
        int64_t buffer[6];
        for (int at = 0; at < 6; at++)
            hn_store_element(buffer, dtypes[i], at, 9);
        ck_assert_msg(convert(&spellings[_i], &view, buffer), "%s", fault.text);
        for (int at = 0; at < 6; at++)
            ck_assert_double_eq(hn_load_element(buffer, dtypes[i], at), expected[at]);
    }
}
END_TEST

/* Each is read as an i32 [2]. */
static const sample refusals[] = {
    {HEADER("|u1", "False", "(2,)"), BYTES("\1"), "cut short"},
    {HEADER("|u1", "False", "(2,)"), BYTES("\1\2\3"), "one array a file"},
    {HEADER("|u1", "False", "(1, 2)"), BYTES("\1\2"), "the array is [1, 2] and the tensor is [2]"},
    {HEADER("|O", "False", "(2,)"), BYTES(""), "'|O'"},
    {HEADER("<c8", "False", "(2,)"), BYTES(""), "'<c8'"},
    {HEADER("|u1", "No", "(2,)"), BYTES("\1\2"), "fortran_order"},
    {HEADER("|u1", "False", "(-2,)"), BYTES("\1\2"), "shape"},
    {HEADER("|u1", "False", "(1 2)"), BYTES("\1\2"), "shape"},
    {HEADER("|u1", "False", "(99999999999999999999,)"), BYTES(""), "shape"},
    {HEADER("|u1", "False", "(4294967296, 4294967296)"), BYTES(""), "overflows"},
    {HEADER("|u1", "False", "(1,1,1,1,1,1,1,1,2)"), BYTES("\1\2"), "more than 8 axes"},
    {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,)}", BYTES(""), "records"},
    {"{'descr': '|u1', 'shape': (2,)}", BYTES("\1\2"), "lacks"},
    {"{'shape': (2,), 'shape': (2,)}", BYTES("\1\2"), "repeated"},
    {HEADER("<f2", "False", "(2,)"), BYTES("\0\x3c\0\x38"), "element [1]: i32 cannot hold 0.5"},
    {HEADER("<f2", "False", "(2,)"), BYTES("\0\x7e\0\0"), "element [0]: i32 cannot hold nan"},
    {HEADER("<u4", "False", "(2,)"), BYTES("\0\0\0\x80\0\0\0\0"), "cannot hold 2.14748365e+09"},
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    const hone_tensor view = hone_dense(NULL, HONE_I32, 1, (int64_t[]){2});
    int32_t buffer[2];
    ck_assert(!convert(&refusals[_i], &view, buffer));
    assert_mentions(&fault, refusals[_i].complaint);
}
END_TEST

START_TEST(every_truncation_is_refused)
{
    const image file = npy_image(HEADER("|u1", "False", "(2,)"), BYTES("\1\2"));
    hn_npy npy;
    for (size_t size = 0; size < file.size; size++)
        ck_assert(!hn_npy_parse(file.bytes, size, &npy, &fault));
    ck_assert(hn_npy_parse(file.bytes, file.size, &npy, &fault));
}
END_TEST

START_TEST(a_float_may_round_or_be_infinite_but_not_overflow)
{
    const hone_tensor view = hone_dense(NULL, HONE_F16, 0, NULL);
    const float values[] = {-INFINITY, 1.0001F, 1e6F};
    uint16_t half = 0;
    sample given = {HEADER("<f4", "False", "()"), (const char *)&values[0], sizeof(float), NULL};
    ck_assert(convert(&given, &view, &half));
    ck_assert_uint_eq(half, 0xFC00);
    given.data = (const char *)&values[1];
    ck_assert(convert(&given, &view, &half));
    ck_assert_uint_eq(half, 0x3C00);
    given.data = (const char *)&values[2];
    ck_assert(!convert(&given, &view, &half));
    assert_mentions(&fault, "f16 cannot hold 1000000");
}
END_TEST

START_TEST(a_broadcast_view_takes_only_data_that_repeats)
{
    const hone_tensor view = hone_strided(NULL, HONE_F32, 1, (int64_t[]){2}, (int64_t[]){0}, 0);
    float value = 0;
    ck_assert(
        convert(&(sample){HEADER("|i1", "False", "(2,)"), BYTES("\xfe\xfe"), NULL}, &view, &value));
    ck_assert_float_eq(value, -2);
    ck_assert(
        !convert(&(sample){HEADER("|i1", "False", "(2,)"), BYTES("\1\2"), NULL}, &view, &value));
    assert_mentions(&fault, "same place");
}
END_TEST

START_TEST(saving_widens_and_uses_c_order)
{
    const uint16_t halves[] = {0x3C00, 0x4000, 0x4200, 0x4400};
    const hone_tensor view =
        hone_strided(NULL, HONE_F16, 2, (int64_t[]){2, 2}, (int64_t[]){1, 2}, 0);
    ck_assert(hn_npy_save("x.npy", &view, halves, &fault));
    struct stat status;
    ck_assert_int_eq(stat("x.npy", &status), 0);
    ck_assert_int_eq(status.st_size % 64, 4 * sizeof(float));

    const hone_tensor dense = hone_dense(NULL, HONE_F32, 2, view.shape);
    float values[4];
    ck_assert(hn_npy_load("x.npy", &dense, values, &fault));
    ck_assert(values[0] == 1 && values[1] == 3 && values[2] == 2 && values[3] == 4);
}
END_TEST

START_TEST(an_i64_keeps_all_its_bits)
{
    const int64_t saved = INT64_MAX - 1;
    const hone_tensor view = hone_dense(NULL, HONE_I64, 1, (int64_t[]){1});
    int64_t loaded = 0;
    ck_assert(hn_npy_save("x.npy", &view, &saved, &fault));
    ck_assert(hn_npy_load("x.npy", &view, &loaded, &fault));
    ck_assert_int_eq(loaded, saved);
}
END_TEST

START_TEST(other_kinds_of_file_are_named)
{
    const hone_tensor view = hone_dense(NULL, HONE_F32, 0, NULL);
    write_file("x.npz", BYTES("PK\3\4"));
    ck_assert(!hn_npy_load("x.npz", &view, NULL, &fault));
    assert_mentions(&fault, "x.npz: this is a zip archive");
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    ck_assert(!hn_npy_load("pipe", &view, NULL, &fault));
    assert_mentions(&fault, "not a regular file");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("npy");
    TCase *tests = test_case(suite, "files");
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
    tcase_add_loop_test(tests, every_type_and_order_lands_in_a_strided_view, 0,
                        COUNT_OF(spellings));
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_cause, 0, COUNT_OF(refusals));
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, a_float_may_round_or_be_infinite_but_not_overflow);
    tcase_add_test(tests, a_broadcast_view_takes_only_data_that_repeats);
    tcase_add_test(tests, saving_widens_and_uses_c_order);
    tcase_add_test(tests, an_i64_keeps_all_its_bits);
    tcase_add_test(tests, other_kinds_of_file_are_named);
    return suite;
}
