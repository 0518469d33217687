/* Every variant that an NVIDIA GPU can run must pass through ptxas, alone and in a chain. */
#include "assemble.h"
#include "support/personas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXAMPLES = 200, FULL_BUILDS = 8 };

static int count_operators(void)
{
    int count = 0;
    while (hn_builtin_operators[count])
        count++;
    return count;
}

static void make_example(const hn_operator *op, uint64_t seed, hone_problem *problem)
{
    hone_problem inputs = {.op = op};
    hn_owned_call owned;
    op->def.example(op->def.user, &inputs, seed);
    hn_problem_to_call(&inputs, NULL, &owned);
    assert_ok(hn_problem_infer(problem, op, &owned.call));
}

static void remove_files(const char *folder)
{
    static const char *const suffixes[] = {"cl", "ptx", "cubin"};
    for (int i = 0; i < COUNT_OF(suffixes); i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/kernel.%s", folder, suffixes[i]);
        unlink(path);
    }
    rmdir(folder);
}

static bool is_worth_chaining(const hn_operator *op, const hone_recipe *recipe)
{
    /* Neither a `local` argument nor Hopper's own instructions can be in one. */
    return recipe->steps[0].local_bytes == 0 &&
           !(recipe->candidate->variant->def.flags & HONE_VARIANT_SM90A) &&
           (test_is_full() || strcmp(op->def.name, "attention") == 0);
}

static void check_assembles(const hn_operator *op, const hone_recipe *recipe, bool in_a_chain_too)
{
    static char log[ASSEMBLY_LOG_BYTES];
    char folder[] = "/tmp/hone-ptx-XXXXXX";
    char options[HN_OPTIONS_BYTES];
    ck_assert_ptr_nonnull(mkdtemp(folder));
    bool assembled = assemble_recipe(recipe, folder, log);
    if (assembled && in_a_chain_too)
        assembled = assemble_chain(recipe, folder, log);
    remove_files(folder);
    hn_build_options(recipe, NULL, options);
    /* So ptxas announces that it runs wgmma one at a time, or ignores setmaxnreg. */
    bool slowed = strstr(log, "Potential Performance Loss");
    ck_assert_msg(assembled && !slowed, "%s, %s with%.600s:\n%.2000s", op->def.name,
                  recipe->candidate->variant->def.name, options, log);
}

/* The default for the first example that it accepts; in full tests, then drawn knobs too. */
static bool assemble_variant(const hn_operator *op, const hn_variant *variant, int32_t sm)
{
    static hone_recipe recipe;
    hone_device_info device = nvidia_device(sm);
    int wanted = test_is_full() ? FULL_BUILDS : 1;
    int builds = 0;
    uint64_t knob_seed = 1;
    for (uint64_t seed = 1; seed <= EXAMPLES && builds < wanted; seed++) {
        hone_problem problem;
        make_example(op, seed, &problem);
        hn_candidate candidate = draw_candidate(variant, &knob_seed);
        bool accepted = builds > 0
                            ? hn_describe(&candidate, &problem, &device, &recipe)
                            : hn_variant_default(variant, &problem, &device, &candidate, &recipe);
        if (!accepted || !hn_recipe_has(&recipe, HN_STEP_LAUNCH))
            continue;
        check_assembles(op, &recipe, builds == 0 && is_worth_chaining(op, &recipe));
        builds++;
    }
    return builds > 0;
}

START_TEST(variants_assemble)
{
    const hn_operator *op = hn_registry_find(test_registry(), hn_builtin_operators[_i]->name);
    for (int i = 0; i < op->variant_count; i++) {
        const hn_variant *variant = op->variants[i];
        bool on_hopper = assemble_variant(op, variant, 90);
        ck_assert_msg(on_hopper || !(variant->def.flags & HONE_VARIANT_SM90A),
                      "%s, %s accepts no example", op->def.name, variant->def.name);
        bool uses_mma = variant->def.source && strstr(variant->def.source, "mma.sync.aligned");
        if (uses_mma || test_is_full())
            assemble_variant(op, variant, 80);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("assemble");
    tcase_add_loop_test(test_case(suite, "operators"), variants_assemble, 0, count_operators());
    return suite;
}
