/* Reading manifests. Nothing here needs a device. */
#include "texts.h"

#include "base/json.h"
#include "manifest/manifest.h"
#include "problem/key.h"
#include "problem/recipe.h"
#include "support/files.h"
#include "support/main.h"

#include <stdio.h>
#include <string.h>

static const char every_field[] =
    "{'version': 1, 'operator': 'test.all', 'description': 'any', 'reference': 'one',"
    " 'operands': {'x': {'access': 'in', 'dtype': 'f32', 'shape': ['N'], 'range': [0, 'N'], "
    "'overwritable': true},"
    "   'p': {'access': 'in', 'dtype': 'i32', 'shape': ['N + 1'], 'data': 'real', 'optional': "
    "true},"
    "   'm': {'access': 'in', 'dtype': 'u8', 'shape': [2, 2, 4], 'image': '2d', 'normalized': "
    "true},"
    "   'y': {'access': 'out', 'dtype': 'f32', 'shape': ['N'], 'tolerance': 0.001}},"
    " 'attrs': {'a': {'type': 'real', 'default': 2}, 'b': {'type': 'bool', 'default': true, 'key': "
    "'none'}},"
    " 'require': ['N > 0'],"
    " 'variants': [{'name': 'one', 'source': 'TILE', 'options': '-DX', 'include': '.',"
    "   'knobs': {'GROUP': [4, 2, 8], 'TILE': [1, 2]}, 'require': ['GROUP <= 8'],"
    "   'defines': {'D': 'N / 3'}, 'temporaries': {'t': {'dtype': 'f64', 'shape': ['GROUP']}},"
    "   'launches': [{'fill': 't', 'value': 1.5},"
    "     {'kernel': 'k', 'global': ['(N + GROUP - 1) / GROUP * GROUP'], 'local': ['GROUP'], "
    "'defines': {'E': 1},"
    "      'args': ['x', 'p', 'm', 'y', 't', {'int': 'N'}, {'float2': ['a / N', 0]}, {'local': 16},"
    "               {'sampler': {'filter': 'linear'}}]}]}]}";

static const hone_device_info device = {.kind = HONE_DEVICE_GPU,
                                        .max_group = 256,
                                        .max_items = {256, 256, 256},
                                        .local_bytes = 1 << 15,
                                        .max_buffer_bytes = 1 << 30,
                                        .images = true,
                                        .pointer_alignment = 512};

static hn_registry *registry;
static hn_manifest *manifest;

static void forget(void)
{
    hn_registry_destroy(registry);
    hn_manifest_destroy(manifest);
    registry = NULL;
    manifest = NULL;
}

static hn_registry *fresh_registry(void)
{
    forget();
    assert_ok(hn_registry_create((const hone_operator *[]){NULL}, &registry));
    return registry;
}

static hone_status parse(const char *text)
{
    return hn_manifest_parse(fresh_registry(), text, test_path(""), &manifest);
}

static const char *edited(const char *from, const char *to)
{
    char text[2 * sizeof every_field];
    const char *at = strstr(every_field, from);
    ck_assert_msg(at, "%s is not in the manifest", from);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - every_field), every_field, to,
             at + strlen(from));
    return test_json(text);
}

static const hn_variant *first_variant(void)
{
    return hn_registry_at(registry, 0)->variants[0];
}

static hone_status make_problem(int64_t count, int64_t output_count, hone_problem *problem)
{
    const hone_tensor x = hone_dense(NULL, HONE_F32, 1, &count),
                      y = hone_dense(NULL, HONE_F32, 1, &output_count);
    const hone_tensor m = hone_dense(NULL, HONE_U8, 3, (int64_t[]){2, 2, 4});
    const hone_tensor *operands[] = {&x, NULL, &m, &y};
    const hn_operator *op = hn_registry_at(registry, 0);
    const hone_call call = hone_make_call(op->def.name, operands,
                                          op->operand_count < 4 ? op->operand_count : 4, NULL, 0);
    return hn_problem_init(problem, op, &call, NULL);
}

START_TEST(sizes_are_integers_and_float_arguments_are_not)
{
    hone_problem problem;
    hone_recipe recipe;
    hn_candidate candidate;
    assert_ok(parse(test_json(every_field)));
    assert_ok(make_problem(10, 10, &problem));
    ck_assert(hn_default_candidate(&problem, &device, &candidate, &recipe));
    const hn_step *launch = &recipe.steps[1];
    ck_assert_uint_eq(launch->items[0], 12);
    ck_assert_uint_eq(launch->group[0], 4);
    float lanes[2];
    memcpy(lanes, recipe.raw + recipe.args[launch->first + 6].offset, sizeof lanes);
    ck_assert(lanes[0] == 0.2F && lanes[1] == 0);
    /* GROUP is not in the source, so it is no macro. */
    char options[HN_OPTIONS_BYTES];
    hn_build_options(&recipe, launch, options);
    ck_assert_str_eq(
        options, "-w -cl-kernel-arg-info -DX -DHONE_CPU=0 -DHONE_NVIDIA_SM=0 -DTILE=1 -DD=3 -DE=1");
    ck_assert_int_eq(recipe.scratch_bytes, device.pointer_alignment);

    assert_fails(make_problem(10, 9, &problem), HONE_ERROR_ARGUMENT,
                 "y is [9]; its shape must be [N], which is [10]");
    assert_fails(make_problem(0, 0, &problem), HONE_ERROR_ARGUMENT,
                 "require: \"N > 0\" is not true");
}
END_TEST

static const char *const refusals[][3] = {
    {"'GROUP <= 8'", "'GROUP > 8'", "require: \"GROUP > 8\" is not true"},
    {"'GROUP <= 8'", "'N % 0'", "require: \"N % 0\" is not true"},
    {"(N + GROUP - 1) / GROUP * GROUP", "N", "not a multiple of its work-group"},
    {"(N + GROUP - 1) / GROUP * GROUP", "N / 0", "global: \"N / 0\" is not a whole number"},
    {"{'int': 'N'}", "{'char': 'N * 13'}",
     "char: \"N * 13\" is not a whole number that fits a char"},
    {"'shape': ['GROUP']", "'shape': ['-N']", "shape: \"-N\" is not a whole number from 0"},
};

START_TEST(a_refusal_quotes_its_expression)
{
    hone_problem problem;
    hone_recipe recipe;
    hn_candidate candidate;
    assert_ok(parse(edited(refusals[_i][0], refusals[_i][1])));
    assert_ok(make_problem(10, 10, &problem));
    ck_assert(!hn_default_candidate(&problem, &device, &candidate, &recipe));
    ck_assert_msg(strstr(recipe.refusal, refusals[_i][2]), "%s", recipe.refusal);
}
END_TEST

static const char *const mistakes[][3] = {
    {"'version': 1", "'version': 2", "the manifest: version: 2 is not 1"},
    {"'version': 1,", "'version': 1,,", "line 1, column"},
    {"test.all", "all", "it needs a prefix"},
    {"'description'", "'descripton'", "unknown key \"descripton\"; the keys are version, operator"},
    {"'reference': 'one'", "'reference': 'two'", "reference: \"two\" is not one of one"},
    {"'access': 'out'", "'access': 'write'",
     "operands: y: access: \"write\" is not one of in, out, inout"},
    {"'access': 'out', ", "", "operands: y: access: missing"},
    {"'f32'", "'f33'", "operands: x: dtype: \"f33\" is not one of f32"},
    {"'N + 1'", "'M + 1'",
     "operands: p: shape: item 1: \"M + 1\", at column 1: there is no name \"M\""},
    {"[2, 2, 4]", "[2, -2, 4]", "operands: m: shape: item 2: -2 is not a whole number from 0"},
    {"[2, 2, 4]", "[2]", "operands: m: shape: an image's is [height, width]"},
    {"'u8'", "'f32'", "operands: m: dtype: no image holds normalized f32"},
    {"[0, 'N']", "[1, 0]", "operands: x: range: the lower end comes first"},
    {"0.001", "2", "operands: y: tolerance: 2 is not a number from 0 to under 1"},
    {"'default': 2", "'default': 'two'", "attrs: a: default: \"two\" is not a finite number"},
    {"'source': 'TILE'", "'file': 'absent.cl'", "absent.cl: cannot open it"},
    {"'source': 'TILE'", "'file': '.'", "this is not a regular file"},
    {"'source': 'TILE',", "", "variants: item 1: it must have either a file or a source"},
    {"'include': '.'", "'include': 'absent'", "include: there is no folder"},
    {"[4, 2, 8]", "[]", "knobs: GROUP: it must have 1 to 256 entries, and has 0"},
    {"[4, 2, 8]", "[4, 2, 4]", "knobs: GROUP: the value 4 is repeated"},
    {"[4, 2, 8]", "[4, 2.5]", "knobs: GROUP: item 2: 2.5 is not a whole number"},
    {"[4, 2, 8]", "[4, 3e9]", "is not within 32 bits"},
    {"'TILE': [", "'N': [", "knobs: N: a size or an attribute has that name"},
    {"'TILE': [", "'T -DY': [", "\"T -DY\" is no name"},
    {"{'D':", "{'D=1 -DY':", "\"D=1 -DY\" is no name"},
    {"{'D':", "{'TILE':", "defines: TILE is a knob"},
    {"{'E':", "{'D':", "launches: item 2: defines: the variant defines D already"},
    {"{'t':", "{'x':", "temporaries: x: an operand has that name"},
    {"'fill': 't'", "'fill': 'x'", "launches: item 1: fill: only a temporary, or an output"},
    {"'local': ['GROUP']", "'local': ['GROUP', 1]", "local: it must have 1 entries, and has 2"},
    {"['x', 'p'", "['z', 'p'",
     "args: item 1: there is no operand or temporary \"z\"; there are x, p, m, y, t"},
    {"{'int': 'N'}", "'N'", "args: item 6: N is a number, so it needs its type"},
    {"{'int': 'N'}", "{'integer': 'N'}", "unknown key \"integer\""},
    {"{'int': 'N'}", "{'uint': -1}", "uint: -1 is not a whole number that fits a uint"},
    {"'filter': 'linear'", "'addressing': 'repeat'",
     "sampler: addressing: to repeat, it must be normalized"},
};

START_TEST(a_mistake_gives_the_place_and_the_rule)
{
    assert_fails(parse(edited(mistakes[_i][0], mistakes[_i][1])), HONE_ERROR_DEFINITION,
                 mistakes[_i][2]);
    ck_assert_ptr_null(hn_registry_at(registry, 0));
}
END_TEST

static const struct {
    const char *from, *to;
    bool keeps_trials;
} edits[] = {
    {"[4, 2, 8]", "[4, 16, 2, 8]", true},
    {"GROUP <= 8", "GROUP <= 4", true},
    {"N / 3", "(N)/3.0", true},
    {"'f32'", "'float32'", true},
    {"'2d'", "'2D'", true},
    {"'kernel': 'k', 'global': ['(N + GROUP - 1) / GROUP * GROUP']",
     "'global': ['(N + GROUP - 1) / GROUP * GROUP'], 'kernel': 'k'", true},
    {"[4, 2, 8]", "[2, 4, 8]", false},
    {"N / 3", "N / 4", false},
    {"'TILE',", "'TILE;',", false},
    {"['x', 'p'", "['p', 'x'", false},
    {"'int'", "'uint'", false},
    {"0.001", "0.0001", false},
};

START_TEST(only_an_edit_that_matters_forgets_the_trials)
{
    assert_ok(parse(test_json(every_field)));
    const uint64_t hash = first_variant()->hash;
    assert_ok(parse(edited(edits[_i].from, edits[_i].to)));
    ck_assert_int_eq(first_variant()->hash == hash, edits[_i].keeps_trials);
}
END_TEST

/* With a byte-order mark and Windows' line ends. `width` is 1 for UTF-8, or 2 for UTF-16. */
static const char *save(const char *name, const char *text, size_t width)
{
    char bytes[8 * sizeof every_field] = {0};
    size_t size =
        (size_t)snprintf(bytes, sizeof bytes, "%s", width == 1 ? "\xef\xbb\xbf" : "\xff\xfe");
    for (; *text; text++, size += width) {
        if (*text == '\n') {
            bytes[size] = '\r';
            size += width;
        }
        bytes[size] = *text;
    }
    return test_write(name, bytes, size);
}

START_TEST(files_as_people_save_them_read_like_clean_ones)
{
    const char *kernel = "#include \"a.h\"\nTILE\n", *header = "int a;\n";
    const char *text = edited("'source': 'TILE'", "\n'file': 'k.cl'\n");
    test_write("k.cl", kernel, strlen(kernel));
    test_write("a.h", header, strlen(header));
    assert_ok(parse(text));
    const uint64_t hash = first_variant()->hash;
    for (size_t width = 1; width <= 2; width++) {
        save("k.cl", kernel, width);
        save("a.h", header, width);
        assert_ok(hn_manifest_load(fresh_registry(), save("m.json", text, width), &manifest));
        ck_assert_uint_eq(first_variant()->hash, hash);
    }
    const char *latin = "/* Andr\xe9 */ int a;\n";
    test_write("a.h", latin, strlen(latin));
    assert_ok(parse(text));
    ck_assert_ptr_nonnull(strstr(first_variant()->def.source, latin));
    ck_assert_uint_ne(first_variant()->hash, hash);
    assert_fails(hn_manifest_load(fresh_registry(), test_write("m.json", "{\n,", 3), &manifest),
                 HONE_ERROR_DEFINITION, "m.json: line 2");
}
END_TEST

START_TEST(includes_that_multiply_are_refused)
{
    for (int level = 0; level < 30; level++) {
        char name[16], text[64];
        snprintf(name, sizeof name, "%d.h", level);
        snprintf(text, sizeof text, "#include <%d.h>\n#include <%d.h>\n", level + 1, level + 1);
        test_write(name, text, strlen(text));
    }
    assert_fails(parse(edited("'source': 'TILE'", "'file': '0.h'")), HONE_ERROR_DEFINITION,
                 "0.h: it includes over 4096 files");
}
END_TEST

static cJSON *draw_node(cJSON *root, uint64_t *seed, cJSON **parent)
{
    cJSON *node = root;
    do {
        *parent = node;
        node = cJSON_GetArrayItem(node, (int)hone_draw(seed, 0, cJSON_GetArraySize(node) - 1));
    } while (node->child && hone_draw(seed, 0, 7));
    return node;
}

/* Drops a value, or replaces it with an odd one or with another of the manifest's. */
static char *mutate(uint64_t *seed)
{
    static const char *const odd[] = {"null",
                                      "true",
                                      "0",
                                      "-1",
                                      "1e300",
                                      "0.5",
                                      "9007199254740992",
                                      "''",
                                      "'N'",
                                      "'0 / 0'",
                                      "'N * 1e30'",
                                      "'-N'",
                                      "'#include <'",
                                      "'/* \\\\'",
                                      "[]",
                                      "{}",
                                      "[[]]",
                                      "[1,1,1,1,1,1,1,1,1]"};
    hn_fault fault;
    cJSON *root = hn_json_parse(test_json(every_field), &fault), *parent, *other;
    cJSON *node = draw_node(root, seed, &parent);
    const int64_t kind = hone_draw(seed, 0, 3);
    if (kind == 0) {
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, node));
    } else {
        cJSON *value =
            kind == 1
                ? cJSON_Duplicate(draw_node(root, seed, &other), true)
                : hn_json_parse(test_json(odd[hone_draw(seed, 0, COUNT_OF(odd) - 1)]), &fault);
        cJSON_free(value->string);
        value->string = node->string;
        node->string = NULL;
        cJSON_ReplaceItemViaPointer(parent, node, value);
    }
    char *text = cJSON_PrintUnformatted(root);
    cJSON_Delete(root);
    if (hone_draw(seed, 0, 3) == 0)
        text[hone_draw(seed, 0, (int64_t)strlen(text) - 1)] = (char)hone_draw(seed, 0, 255);
    return text;
}

START_TEST(mutated_manifests_are_refused_or_usable)
{
    uint64_t seed = 1;
    int refused = 0, described = 0;
    for (int round = 0; round < (test_is_full() ? 200000 : 4000); round++) {
        char *text = mutate(&seed);
        const hone_status status = parse(text);
        ck_assert_msg(status == HONE_OK || (status == HONE_ERROR_DEFINITION &&
                                            test_error_mentions("the manifest: ")),
                      "%s", text);
        cJSON_free(text);
        refused += status != HONE_OK;
        hone_problem problem;
        hone_recipe recipe;
        hn_candidate candidate;
        hn_key key;
        if (status != HONE_OK || make_problem(10, 10, &problem) != HONE_OK)
            continue;
        hn_make_key(&problem, &key);
        described += hn_default_candidate(&problem, &device, &candidate, &recipe);
    }
    ck_assert_int_gt(refused, 1000);
    ck_assert_int_gt(described, 200);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("manifest_reader");
    TCase *tests = test_case(suite, "reader");
    tcase_add_checked_fixture(tests, NULL, forget);
    tcase_add_test(tests, sizes_are_integers_and_float_arguments_are_not);
    tcase_add_loop_test(tests, a_refusal_quotes_its_expression, 0, COUNT_OF(refusals));
    tcase_add_loop_test(tests, a_mistake_gives_the_place_and_the_rule, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, only_an_edit_that_matters_forgets_the_trials, 0, COUNT_OF(edits));
    tcase_add_test(tests, files_as_people_save_them_read_like_clean_ones);
    tcase_add_test(tests, includes_that_multiply_are_refused);
    tcase_add_test(tests, mutated_manifests_are_refused_or_usable);
    return suite;
}
