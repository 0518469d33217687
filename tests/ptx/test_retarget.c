#include "device/build_log.h"
#include "device/retarget.h"
#include "support/main.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *ptx;
    const char *retargeted;
} texts[] = {
    {".target sm_90", ".target sm_90a"},
    {".target sm_90a\n", ".target sm_90a\n"},
    {".target sm_90, texmode_independent\n", ".target sm_90a, texmode_independent\n"},
    {".target sm_90\n.entry k()\n{\n\t//SM90A wgmma.fence;\n\t// plain\n}\n",
     ".target sm_90a\n.entry k()\n{\n\twgmma.fence;\n\t// plain\n}\n"},
    {".target sm_90\n.func f()\n{\n//SM90A one;\n}\n", ".target sm_90a\n.func f()\n{\none;\n}\n"},
    /* Each directive goes to its own kernel. */
    {".target sm_90\n.entry a()\n{\n}\n"
     ".entry b()\n.reqntid 32\n{\n//SM90A .maxnreg 168\n{\n//SM90A one;\n}\n//SM90A .two 2\n}\n"
     ".entry c()\n{\n}\n",
     ".target sm_90a\n.entry a()\n{\n}\n"
     ".entry b()\n.reqntid 32\n.maxnreg 168\n.two 2\n{\n\n{\none;\n}\n\n}\n"
     ".entry c()\n{\n}\n"},
    {".target sm_90\n.entry cut()\n{\n//SM90A ", ".target sm_90a\n.entry cut()\n{\n"},
};

START_TEST(markers_become_code)
{
    /* An exact copy without a NUL, so that a sanitizer sees any read past the end. */
    size_t size = strlen(texts[_i].ptx);
    char *ptx = malloc(size);
    ck_assert_ptr_nonnull(ptx);
    memcpy(ptx, texts[_i].ptx, size); // NOLINT(bugprone-not-null-terminated-result)
    char *result = NULL;
    assert_ok(hn_retarget_sm90a(ptx, size, &result, &size));
    ck_assert_str_eq(result, texts[_i].retargeted);
    ck_assert_uint_eq(size, strlen(result));
    free(result);
    free(ptx);
}
END_TEST

static const char *const others[] = {"", ".target sm_80\n", "\177ELF"};

START_TEST(other_binaries_are_refused)
{
    char *result = NULL;
    size_t size = strlen(others[_i]) + 1;
    assert_fails(hn_retarget_sm90a(others[_i], size, &result, &size), HONE_ERROR_BUILD,
                 "not PTX text for sm_90");
    ck_assert_ptr_null(result);
}
END_TEST

START_TEST(messages_are_placed_in_the_files_that_were_included)
{
    const char *source = "one\n#line 1 \"a.cl\"\nthree\n#line 7 \"b.h\"\nfive\nsix",
               *log = "<kernel>:1:2: x\n<kernel>:3:1: y\n<kernel>:6:9: z";
    char placed[64];
    hn_place_messages(log, source, placed, sizeof placed);
    ck_assert_str_eq(placed, "<kernel>:1:2: x\na.cl:1:1: y\nb.h:8:9: z");
    hn_place_messages(log, source, placed, 19);
    ck_assert_str_eq(placed, "<kernel>:1:2: x\na.");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("retarget");
    TCase *tests = test_case(suite, "text");
    tcase_add_loop_test(tests, markers_become_code, 0, COUNT_OF(texts));
    tcase_add_loop_test(tests, other_binaries_are_refused, 0, COUNT_OF(others));
    tcase_add_test(test_case(suite, "messages"),
                   messages_are_placed_in_the_files_that_were_included);
    return suite;
}
