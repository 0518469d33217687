#include "main.h"

#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CASE_SECONDS = 600, MESSAGE_BYTES = 65536 };

TCase *test_case(Suite *suite, const char *name)
{
    TCase *added = tcase_create(name);
    tcase_set_timeout(added, CASE_SECONDS);
    tcase_add_checked_fixture(added, test_forget_paths, NULL);
    suite_add_tcase(suite, added);
    return added;
}

bool test_is_full(void)
{
    const char *full = getenv("HONE_TEST_FULL");
    return full && strcmp(full, "1") == 0;
}

void test_skip(const char *reason)
{
    printf("Skipped %s: %s\n", tcase_name(), reason);
    fflush(stdout);
}

bool test_is_on_linux(const char *reason)
{
#ifdef __linux__
    return true;
#else
    test_skip(reason);
    return false;
#endif
}

bool test_error_mentions(const char *part)
{
    return strstr(hone_last_error(), part) != NULL;
}

int main(void)
{
    check_set_max_msg_size(MESSAGE_BYTES);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
