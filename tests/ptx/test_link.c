/* The text that a chain's program is made of. test_assemble.c gives real kernels' to ptxas. */
#include "device/chain/layout.h"
#include "device/chain/link.h"
#include "support/main.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 1024 };

/* Its arguments are at words 0, 2 and 5 after the header: a struct starts at an even one. */
static hn_ptx_kernel kernel_with(const char *variables, const char *body, char text[TEXT_BYTES])
{
    snprintf(text, TEXT_BYTES,
             "// made for a test\n.version 8.0\n.target sm_80\n.address_size 64\n%s\n"
             ".visible .entry k2(\n\t.param .u32 k2_param_0\n)\n{\n\tunwanted;\n}\n"
             ".visible .entry k(\n"
             "\t.param .u64 .ptr .global .align 4 k_param_0,\n"
             "\t.param .align 16 .b8 k_param_1[20],\n"
             "\t.param .u16 k_param_10\n"
             ")\n.reqntid 64, 1, 1\n{\n%s\n}\n.metadata_section {\nunwanted\n}\n",
             variables, body);
    return (hn_ptx_kernel){text, "k"};
}

static const struct {
    const char *body;
    const char *linked;
} bodies[] = {
    {"ld.param.u64 %rd1, [k_param_0];", "ld.shared.u64 %rd1, [chain_words+160];"},
    {"ld.param.v2.u32 {%r1, %r2}, [k_param_1+8];",
     "ld.shared.v2.u32 {%r1, %r2}, [chain_words+176+8];"},
    {"mov.b64 %rd1, k_param_10;", "mov.b64 %rd1, chain_words+200;"},
    {"ld.global.nc.L2::128B.v2.b32 {%r1, %r2}, [%rd1];",
     "ld.global.L2::128B.v2.b32 {%r1, %r2}, [%rd1];"},
    {".shared .align 4 .b8 k_$_one[130];\n.shared .align 4 .u32 two;\nst.shared.u32 [k_$_one], "
     "two;",
     "\nst.shared.u32 [chain_local+0], chain_local+256;"},
    {"mad.lo.u32 %r1, %ctaid.x, %ntid.x, %tid.x;", "mad.lo.u32 %r1, %group0, %items, %tid.x;"},
    {"add.u32 %r1, %envreg1, %envreg7;", "add.u32 %r1, 0, %groups1;"},
    {"{\n}\n@%p1 ret; // call\nretry:", "{\n}\n@%p1 bra chain_done; \nretry:"},
};

START_TEST(what_speaks_of_the_launch_is_replaced)
{
    char text[TEXT_BYTES], *ptx;
    size_t words;
    const hn_ptx_kernel kernel =
        kernel_with(".const .b8 table[2] = {1, 2};", bodies[_i].body, text);
    const hn_ptx_kernel twice[] = {kernel, kernel};
    assert_ok(hn_link_ptx(twice, 2, &ptx, &words));
    ck_assert_uint_eq(words, HN_HEADER_WORDS + 6);
    const char *second = strstr(ptx, "\nchain_kernel1:");
    ck_assert_ptr_nonnull(second);
    ck_assert_msg(strstr(second, bodies[_i].linked), "%.400s", second);
    ck_assert_ptr_nonnull(strstr(second, ".const .b8 table[2] = {1, 2};"));
    ck_assert_ptr_null(strstr(ptx, "unwanted"));
    free(ptx);
}
END_TEST

static const struct {
    const char *variables;
    const char *body;
    const char *complaint;
} refusals[] = {
    {"", "exit;", "exit"},
    {"", "call.uni f;", "call.uni"},
    {"", "mov.b32 %r1, %envreg9;", "%envreg9"},
    {"", "mov.v4.u32 {%r1, %r2, %r3, %r4}, %ctaid;", "%ctaid"},
    {"", "cvta.param.u64 %rd1, k_param_1;", "cvta.param"},
    {"", ".shared .align 4 .u32 words[8];", "words"},
    {".extern .shared .b8 sized_later[];", "", ".extern"},
    {".func f()\n{\n}", "", ".func"},
    {".entry k(.param .u64 .ptr .const .align 4 table)\n{\n}", "", ".const"},
    {"", "{{", "not PTX"},
};

START_TEST(what_could_not_run_there_is_refused)
{
    char text[TEXT_BYTES];
    const hn_ptx_kernel kernel = kernel_with(refusals[_i].variables, refusals[_i].body, text);
    assert_fails(hn_can_link(&kernel), HONE_ERROR_BUILD, refusals[_i].complaint);
}
END_TEST

START_TEST(a_binary_that_is_cut_short_or_is_no_text_is_refused)
{
    char text[TEXT_BYTES];
    const hn_ptx_kernel whole = kernel_with("", "ret;", text);
    assert_ok(hn_can_link(&whole));
    for (long length = strstr(text, "}\n.metadata") - text; length >= 0; length--) {
        char *cut = strndup(text, length);
        assert_fails(hn_can_link(&(hn_ptx_kernel){cut, "k"}), HONE_ERROR_BUILD, "not PTX");
        free(cut);
    }
    assert_fails(hn_can_link(&(hn_ptx_kernel){"\177ELF", "k"}), HONE_ERROR_BUILD, "not PTX");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("link");
    TCase *text = test_case(suite, "text");
    tcase_add_loop_test(text, what_speaks_of_the_launch_is_replaced, 0, COUNT_OF(bodies));
    tcase_add_loop_test(text, what_could_not_run_there_is_refused, 0, COUNT_OF(refusals));
    tcase_add_test(text, a_binary_that_is_cut_short_or_is_no_text_is_refused);
    return suite;
}
