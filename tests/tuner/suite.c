#include "fake.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("tuner");
    add_trial_tests(suite);
    add_budget_tests(suite);
    add_memory_tests(suite);
    add_gate_tests(suite);
    return suite;
}
