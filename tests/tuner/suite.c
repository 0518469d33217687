#include "fake.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("tuner");
    add_trial_tests(suite);
    add_budget_tests(suite);
    add_resuming_tests(suite);
    add_allocation_tests(suite);
    add_gate_tests(suite);
    add_schedule_tests(suite);
    return suite;
}
