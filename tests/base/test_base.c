#include "base/element.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/random.h"
#include "support/main.h"

#include <hone/extend.h>
#include <math.h>

START_TEST(every_half_and_bfloat_survives_a_round_trip)
{
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float half = hn_half_to_float(bits);
        float bfloat = hn_bfloat_to_float(bits);
        if (isnan(half) ? !isnan(hn_half_to_float(hn_float_to_half(half)))
                        : hn_float_to_half(half) != bits)
            ck_abort_msg("half %04x", bits);
        if (isnan(bfloat) ? !isnan(hn_bfloat_to_float(hn_float_to_bfloat(bfloat)))
                          : hn_float_to_bfloat(bfloat) != bits)
            ck_abort_msg("bfloat %04x", bits);
    }
}
END_TEST

START_TEST(halves_round_to_nearest_and_ties_to_even)
{
    ck_assert_uint_eq(hn_float_to_half(1), 0x3C00);
    ck_assert_uint_eq(hn_float_to_half(2049), 0x6800);
    ck_assert_uint_eq(hn_float_to_half(2051), 0x6802);
    ck_assert_uint_eq(hn_float_to_half(65519), 0x7BFF);
    ck_assert_uint_eq(hn_float_to_half(-65520), 0xFC00);
    ck_assert_uint_eq(hn_float_to_half(0x1p-25F), 0);
    ck_assert_uint_eq(hn_float_to_half(0x3p-25F), 2);
    ck_assert_uint_eq(hn_float_to_bfloat(257), 0x4380);
    ck_assert_uint_eq(hn_float_to_bfloat(259), 0x4382);
}
END_TEST

START_TEST(rounding_never_exceeds_its_bound)
{
    uint64_t seed = 1;
    for (int draw = 0; draw < 30000; draw++) {
        hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
        float value = (float)ldexp(hn_random_unit(&seed), (int)hone_draw(&seed, -30, 15));
        float stored;
        hn_store_element(&stored, dtype, 0, value);
        if (fabs(hn_load_element(&stored, dtype, 0) - value) > hn_rounding_error(dtype, value))
            ck_abort_msg("%a as %s", value, hone_dtype_name(dtype));
    }
}
END_TEST

/* Caches store these, so a change would orphan them. */
START_TEST(hashes_never_change)
{
    ck_assert_uint_eq(hn_hash_text(0, "matmul"), 0xA3A2C28F9B483B00U);
    ck_assert_uint_eq(hn_hash_text(7, "a text of more than eight bytes"), 0x7E46B028307EE252U);
}
END_TEST

START_TEST(sized_structs_from_other_releases_are_read_or_refused)
{
    struct {
        size_t size;
        int64_t fields[3];
    } theirs = {2 * sizeof(size_t), {5, 6, 0}};
    struct {
        size_t size;
        int64_t fields[2];
    } ours;
    assert_ok(hone_copy_sized(&ours, sizeof ours, &theirs, 2 * sizeof(size_t), "thing"));
    ck_assert(ours.fields[0] == 5 && ours.fields[1] == 0);

    theirs.size = sizeof theirs;
    assert_ok(hone_copy_sized(&ours, sizeof ours, &theirs, 2 * sizeof(size_t), "thing"));
    ck_assert_int_eq(ours.fields[1], 6);
    theirs.fields[2] = 1;
    assert_fails(hone_copy_sized(&ours, sizeof ours, &theirs, 16, "thing"), HONE_ERROR_ARGUMENT,
                 "does not have");
    theirs.size = 0;
    assert_fails(hone_copy_sized(&ours, sizeof ours, &theirs, 16, "thing"), HONE_ERROR_ARGUMENT,
                 "sizeof(thing)");
}
END_TEST

START_TEST(a_typed_call_rejects_without_a_problem)
{
    ck_assert_int_eq(hone_reject(NULL, "my.op: radius is %d", -1), HONE_ERROR_ARGUMENT);
    ck_assert_str_eq(hone_last_error(), "my.op: radius is -1");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("base");
    TCase *tests = test_case(suite, "base");
    tcase_add_test(tests, every_half_and_bfloat_survives_a_round_trip);
    tcase_add_test(tests, halves_round_to_nearest_and_ties_to_even);
    tcase_add_test(tests, rounding_never_exceeds_its_bound);
    tcase_add_test(tests, hashes_never_change);
    tcase_add_test(tests, sized_structs_from_other_releases_are_read_or_refused);
    tcase_add_test(tests, a_typed_call_rejects_without_a_problem);
    return suite;
}
