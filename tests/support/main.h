/* What every C test program shares: it defines test_suite(), and main.c runs it. */
#ifndef HONE_TESTS_MAIN_H
#define HONE_TESTS_MAIN_H

#include <check.h>
#include <hone/hone.h>

Suite *test_suite(void);

/* Adds a case to the suite, with a time limit that allows for kernel builds. */
TCase *test_case(Suite *suite, const char *name);

/* True under `./dev test --full`. */
bool test_is_full(void);

/* Says that the running test, or a part of it, cannot run here. The test then returns. */
void test_skip(const char *reason);

/* Elsewhere it skips the test, for this reason. */
bool test_is_on_linux(const char *reason);

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        hone_status status_ = (call);                                                              \
        ck_assert_msg(status_ == HONE_OK, "%s: %s", #call, hone_last_error());                     \
    } while (0)

/* Asserts the status, and that the message contains `part`. */
#define assert_fails(call, expected, part)                                                         \
    do {                                                                                           \
        hone_status status_ = (call);                                                              \
        ck_assert_msg(status_ == (expected) && test_error_mentions(part), "%s gave %s: %s", #call, \
                      hone_status_name(status_), hone_last_error());                               \
    } while (0)

bool test_error_mentions(const char *part);

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
