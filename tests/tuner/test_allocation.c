/* Fails each allocation of a search in turn. The linker sends the library's allocations here. */
#include "fake.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

static int until_failure; /* 0: none fails */

static bool fails_now(void)
{
    return until_failure > 0 && --until_failure == 0;
}

void *__wrap_malloc(size_t size)
{
    return fails_now() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return fails_now() ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static fake_behaviour last_is_fastest(const hn_candidate *candidate, int run)
{
    return (fake_behaviour){.microseconds = 200 - 10 * candidate->knobs[0]};
}

START_TEST(a_failed_allocation_loses_no_program_and_harms_no_later_search)
{
    int errors = 0;
    bool all_have_failed = false;
    for (int nth = 1; !all_have_failed; nth++) {
        fake_world *world = fake_open(FAKE_SMALL, NULL, last_is_fastest);
        /* So that there is a prior to learn from. */
        fake_set_length(world, 4096);
        assert_ok(fake_tune(world));
        fake_set_length(world, 512);
        until_failure = nth;
        const hone_status status = fake_tune(world);
        all_have_failed = until_failure > 0;
        until_failure = 0;
        ck_assert_msg(status == HONE_OK || status == HONE_ERROR_MEMORY, "%s", hone_last_error());
        errors += status != HONE_OK;

        world->request.effort = HONE_EFFORT_NORMAL;
        assert_ok(fake_tune(world));
        assert_winner(world, "small A=4");
        fake_close(world);
    }
    ck_assert_int_gt(errors, 5);
}
END_TEST

void add_allocation_tests(Suite *suite)
{
    tcase_add_test(test_case(suite, "allocation"),
                   a_failed_allocation_loses_no_program_and_harms_no_later_search);
}
