#include <stdlib.h>

#include "common/table.h"
#include "support/main.h"

static void assert_prints(void (*print)(FILE *, const char *), const char *text,
                          const char *expected)
{
    char *printed = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&printed, &size);
    print(stream, text);
    fclose(stream);
    ck_assert_str_eq(printed, expected);
    free(printed);
}

START_TEST(control_characters_never_reach_the_terminal)
{
    assert_prints(hn_print_safe, "a\x1b[2J\n\x7f", "a\\x1b[2J\\x0a\\x7f");
    assert_prints(hn_print_safe, "\xc2\x9b \xff \xc0\x80", "\\xc2\\x9b \\xff \\xc0\\x80");
    assert_prints(hn_print_safe, "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac");
    assert_prints(hn_print_safe, "caf\xc3\xa9 \xe2\x82\xac", "caf\xc3\xa9 \xe2\x82\xac");
    assert_prints(hn_print_safe_lines, "a\n\tb\r", "a\n\tb\\x0d");
}
END_TEST

START_TEST(a_csv_field_stays_text)
{
    assert_prints(hn_print_csv_text, "plain", "plain");
    assert_prints(hn_print_csv_text, "A=1,B=\"2\"", "\"A=1,B=\"\"2\"\"\"");
    assert_prints(hn_print_csv_text, "=1+1", "\"'=1+1\"");
}
END_TEST

static void print_table(FILE *stream, const char *name)
{
    hn_table *table = hn_table_create((const char *const[]){"name", ">time", "size", NULL});
    hn_table_cell(table, "%s", name);
    hn_table_time(table, 2100);
    hn_table_bytes(table, 1536);
    hn_table_cell(table, "b");
    hn_table_time(table, 0);
    hn_table_cell(table, "%s", "");
    ck_assert(hn_table_print(table, stream));
    hn_table_free(table);
}

START_TEST(columns_align_by_what_is_shown)
{
    assert_prints(print_table, "\xc3\xa9\t",
                  "name      time  size\n"
                  "\xc3\xa9\\x09  2.10 ms  1.5 KiB\n"
                  "b            -\n");
    /* A wide character, and then an accent that combines with it. */
    assert_prints(print_table, "\xe8\xa1\xa8\xcc\x81",
                  "name     time  size\n"
                  "\xe8\xa1\xa8\xcc\x81    2.10 ms  1.5 KiB\n"
                  "b           -\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("table");
    TCase *tests = test_case(suite, "text");
    tcase_add_test(tests, control_characters_never_reach_the_terminal);
    tcase_add_test(tests, a_csv_field_stays_text);
    tcase_add_test(tests, columns_align_by_what_is_shown);
    return suite;
}
