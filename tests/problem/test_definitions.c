/* A mistake in a definition gets a message with its name. */
#include "problem/registry.h"
#include "support/axpy.h"

static hn_registry *registry;

static void open_registry(void)
{
    assert_ok(hn_registry_create(hn_builtin_operators, &registry));
}

static void close_registry(void)
{
    hn_registry_destroy(registry);
}

#define assert_mistaken(field, value, message)                                                     \
    do {                                                                                           \
        hone_operator op = test_axpy;                                                              \
        op.field = (value);                                                                        \
        assert_fails(hn_registry_add_operator(registry, &op), HONE_ERROR_DEFINITION, message);     \
    } while (0)

START_TEST(a_mistaken_operator_is_refused)
{
    const hone_operand_def only_input[] = {HONE_INPUT("x", 0), HONE_END};
    const hone_operand_def twins[] = {HONE_INPUT("x", 0), HONE_OUTPUT("x", 0), HONE_END};
    const hone_operand_def raw_type[] = {HONE_OUTPUT("y", HONE_F32), HONE_END};
    const hone_attr_def no_choices[] = {HONE_CHOICE_ATTR("edge", NULL, 0), HONE_END};
    const hone_variant *const twice[] = {&test_axpy_direct, &test_axpy_direct, NULL};
    assert_mistaken(size, 0, "sizeof(hone_operator)");
    assert_mistaken(name, NULL, "the operator has no name");
    assert_mistaken(name, "axpy", "needs a prefix, as in \"myapp.axpy\"");
    assert_mistaken(name, "my.ax py", "\"my.ax py\"");
    assert_mistaken(operands, only_input, "test.axpy: it has no output");
    assert_mistaken(operands, twins, "two operands are named x");
    assert_mistaken(operands, raw_type, "HONE_TYPE()");
    assert_mistaken(attrs, no_choices, "the attribute edge needs choices");
    assert_mistaken(variants, NULL, "it has no variant");
    assert_mistaken(variants, twice, "two variants are named direct");
    assert_mistaken(reference, NULL, "either a reference or a reference_variant");

    ck_assert_ptr_null(hn_registry_find(registry, "test.axpy"));
    assert_ok(hn_registry_add_operator(registry, &test_axpy));
    assert_mistaken(revision, 1, "test.axpy: it is already registered");
}
END_TEST

START_TEST(a_mistaken_variant_is_refused)
{
    const struct {
        hone_knob knobs[3];
        const char *message;
    } cases[] = {
        {{HONE_KNOB("TILE", 3, 1, 2)},
         "sum: the variant my.sum: the default of the knob TILE is 3"},
        {{HONE_KNOB("TILE", 1, 2, 1)}, "must ascend"},
        {{HONE_KNOB("A -DB", 1, 1)}, "a knob is named \"A -DB\""},
        {{HONE_KNOB("A", 1, 1), HONE_KNOB("A", 1, 1)}, "two knobs are named A"},
    };
    hone_variant variant = test_axpy_direct;
    assert_fails(hn_registry_add_variant(registry, "sum", &variant), HONE_ERROR_DEFINITION,
                 "needs a prefix");
    variant.name = "my.sum";
    assert_fails(hn_registry_add_variant(registry, "summ", &variant), HONE_ERROR_DEFINITION,
                 "no operator \"summ\"");
    for (int at = 0; at < COUNT_OF(cases); at++) {
        variant.knobs = cases[at].knobs;
        assert_fails(hn_registry_add_variant(registry, "sum", &variant), HONE_ERROR_DEFINITION,
                     cases[at].message);
    }
    ck_assert_ptr_null(hn_find_variant(hn_registry_find(registry, "sum"), "my.sum"));
}
END_TEST

START_TEST(a_variants_hash_follows_what_is_compiled)
{
    hone_variant variants[] = {test_axpy_direct, test_axpy_direct, test_axpy_direct,
                               test_axpy_direct};
    const char *names[] = {"my.same", "my.source", "my.options", "my.revision"};
    variants[1].source = "kernel void scale(void) {}";
    variants[2].build_options = "-cl-mad-enable";
    variants[3].revision = 1;
    assert_ok(hn_registry_add_operator(registry, &test_axpy));
    for (int at = 0; at < COUNT_OF(variants); at++) {
        variants[at].name = names[at];
        assert_ok(hn_registry_add_variant(registry, "test.axpy", &variants[at]));
        const hn_operator *op = hn_registry_find(registry, "test.axpy");
        ck_assert((hn_find_variant(op, names[at])->hash == op->variants[0]->hash) == (at == 0));
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("definitions");
    TCase *tests = test_case(suite, "definitions");
    tcase_add_checked_fixture(tests, open_registry, close_registry);
    tcase_add_test(tests, a_mistaken_operator_is_refused);
    tcase_add_test(tests, a_mistaken_variant_is_refused);
    tcase_add_test(tests, a_variants_hash_follows_what_is_compiled);
    return suite;
}
