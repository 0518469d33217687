/* What holds for every built-in operator. Each has a case of its name, for CK_RUN_CASE.
 *
 * HONE_TEST_VARIANT names one variant, HONE_TEST_BUILDS sets how many builds each gets,
 * HONE_TEST_SEED changes the draws, and HONE_TEST_VERBOSE prints each run.
 */
#include "base/hash.h"
#include "base/random.h"
#include "far_views.h"
#include "problem/key.h"
#include "verify/draw.h"

#include <stdlib.h>
#include <string.h>

enum { DRAWS = 4000, KNOB_DRAWS = 20, PROBLEMS_PER_BUILD = 6, SIMULATED_CHOICES = 12 };

static const double SIMULATED_OPERATIONS = 2e4;

typedef struct pick {
    persona *posing;
    hn_candidate candidate;
    hone_problem problem;
} pick;

static void draw_problem(const hn_operator *op, bool dense, uint64_t *seed, hone_problem *problem)
{
    if (hn_draw_problem(op, dense, seed, problem) != HONE_OK)
        ck_abort_msg("an example or its layout is rejected: %s", hone_last_error());
}

static long setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

/* A loop test's index is an operator's position and a variant's. */
static const hn_operator *operator_of(int index)
{
    return hn_registry_at(test_registry(), index / HN_MAX_VARIANTS);
}

static const hn_variant *variant_of(int index)
{
    return operator_of(index)->variants[index % HN_MAX_VARIANTS];
}

static uint64_t seed_of(int index)
{
    uint64_t seed =
        hn_hash_text((uint64_t)setting("HONE_TEST_SEED", 0), operator_of(index)->def.name);
    return hn_hash_text(seed, variant_of(index)->def.name);
}

static uint64_t build_hash(const pick *picked, const hone_problem *problem)
{
    hone_recipe recipe;
    return hn_describe(&picked->candidate, problem, &picked->posing->device.info, &recipe)
               ? hn_build_hash(&recipe)
               : 0;
}

static bool pick_knobs(const hn_variant *variant, bool by_default, uint64_t *seed, pick *picked)
{
    hone_recipe recipe;
    if (by_default)
        return hn_variant_default(variant, &picked->problem, &picked->posing->device.info,
                                  &picked->candidate, &recipe);
    for (int draw = 0; draw < KNOB_DRAWS; draw++) {
        picked->candidate = draw_candidate(variant, seed);
        if (persona_accepts(picked->posing, &picked->candidate, &picked->problem))
            return true;
    }
    return false;
}

/* The device as itself, if the variant ever accepts that; otherwise the first pose that it does. */
static bool pick_accepted(int index, bool by_default, uint64_t *seed, pick *picked)
{
    for (int position = 0; (picked->posing = test_persona(position)); position++) {
        for (int draw = 0; draw < DRAWS; draw++) {
            draw_problem(operator_of(index), false, seed, &picked->problem);
            if (!hn_problem_has_empty_operand(&picked->problem) &&
                pick_knobs(variant_of(index), by_default, seed, picked))
                return true;
        }
    }
    return false;
}

static double operations(const hone_problem *problem)
{
    hone_work work = hn_problem_work(problem);
    return work.operations + work.bytes / 4;
}

/* The simulator is slow, so it gets a small problem. */
static bool pick_run(int index, bool by_default, uint64_t *seed, pick *picked)
{
    if (!pick_accepted(index, by_default, seed, picked))
        return false;
    for (int choice = 0; test_is_simulated() && choice < SIMULATED_CHOICES; choice++) {
        pick other;
        if (operations(&picked->problem) > SIMULATED_OPERATIONS &&
            pick_accepted(index, by_default, seed, &other) &&
            operations(&other.problem) < operations(&picked->problem))
            *picked = other;
    }
    return true;
}

static void check(const pick *picked, uint64_t *seed)
{
    hone_data *data;
    assert_ok(hn_data_create(&picked->problem, hn_random_bits(seed), &data));
    persona_check(picked->posing, &picked->candidate, data);
    hn_data_destroy(data);
    if (!test_is_simulated())
        persona_probe(picked->posing, &picked->candidate, &picked->problem, hn_random_bits(seed));
}

/* Builds are what costs, so each is tried on more problems, and with other host knobs. */
static void check_with_the_same_build(const pick *first, uint64_t *seed)
{
    const hn_variant *variant = first->candidate.variant;
    uint64_t wanted = build_hash(first, &first->problem);
    int left = test_is_simulated() ? 1 : PROBLEMS_PER_BUILD - 1;
    pick next = *first;
    for (int draw = 0; draw < DRAWS && left > 0; draw++) {
        draw_problem(first->problem.op, false, seed, &next.problem);
        hn_candidate other = draw_candidate(variant, seed);
        for (int knob = 0; knob < variant->knob_count; knob++)
            if (variant->knobs[knob].flags & HONE_KNOB_HOST)
                next.candidate.knobs[knob] = other.knobs[knob];
        bool affordable = !test_is_simulated() || operations(&next.problem) <= SIMULATED_OPERATIONS;
        if (affordable && !hn_problem_has_no_output(&next.problem) &&
            build_hash(&next, &next.problem) == wanted) {
            check(&next, seed);
            left--;
        }
    }
}

static void check_a_far_view(pick *picked, uint64_t *seed)
{
    for (int draw = 0; draw < DRAWS; draw++) {
        hone_problem dense;
        hone_problem far;
        draw_problem(picked->problem.op, true, seed, &dense);
        if (hn_problem_has_empty_operand(&dense) ||
            !stretch_problem(&dense, &test_persona(0)->device.info, &far))
            continue;
        /* For the first half of the draws, hold out for a problem that needs no new build. */
        uint64_t hash = build_hash(picked, &far);
        if (hash && (draw > DRAWS / 2 || hash == build_hash(picked, &picked->problem))) {
            check_far_problem(picked->posing, &picked->candidate, &dense);
            return;
        }
    }
}

/* Every device must run every variant, as itself or in a pose, but for these. */
static const char *excuse(const hn_variant *variant, const hone_problem *problem)
{
    const hone_device_info *device = &test_persona(0)->device.info;
    if (variant->def.flags & HONE_VARIANT_SM90A)
        return device->nvidia_sm == 90 ? NULL : "it needs Hopper";
    if (strcmp(variant->def.name, "tiled_half") == 0)
        return device->half_arithmetic ? NULL : "it needs half arithmetic";
    if (device->kind == HONE_DEVICE_CPU || test_is_simulated())
        return NULL;
    if (device->max_group < 64)
        return "the device's groups are too small";
    hn_candidate candidate;
    hone_recipe recipe;
    if (!hn_variant_default(variant, problem, device, &candidate, &recipe) &&
        strstr(recipe.refusal, "for CPUs"))
        return "a GPU does not pose as a CPU";
    if (strcmp(variant->def.name, "matrix") == 0 && !device->matrix_unit)
        return "it needs a matrix unit";
    const bool needs_ptx = strstr(variant->def.name, "mma") ||
                           strcmp(variant->def.name, "warp") == 0 ||
                           strcmp(variant->def.name, "gemv") == 0;
    return needs_ptx && device->nvidia_sm != 80 && device->nvidia_sm != 90
               ? "it needs NVIDIA's data-centre GPUs"
               : NULL;
}

static void skip_or_fail(const hn_variant *variant, const hone_problem *problem)
{
    const char *reason = excuse(variant, problem);
    ck_assert_msg(reason, "%s accepts none of the examples", variant->def.name);
    test_skip(reason);
}

START_TEST(a_variant_agrees_with_the_reference)
{
    uint64_t seed = seed_of(_i);
    long builds = setting("HONE_TEST_BUILDS", test_is_full() ? 6 : 1);
    for (long build = 0; build < builds; build++) {
        pick picked;
        /* The first build on a real device has random knobs, and in the simulator the default. */
        bool by_default = (build + test_is_simulated()) % 2 == 1;
        bool found = pick_run(_i, by_default, &seed, &picked);
        if (!found) {
            skip_or_fail(variant_of(_i), &picked.problem);
            return;
        }
        check(&picked, &seed);
        check_with_the_same_build(&picked, &seed);
        if (build == 0 && !test_is_simulated())
            check_a_far_view(&picked, &seed);
    }
}
END_TEST

START_TEST(problems_of_one_bucket_share_a_build)
{
    static struct {
        uint64_t bucket;
        uint64_t build;
    } seen[DRAWS];
    memset(seen, 0, sizeof seen); /* with CK_FORK=no, another variant was here */
    uint64_t seed = seed_of(_i);
    pick picked;
    if (!pick_accepted(_i, false, &seed, &picked)) {
        skip_or_fail(variant_of(_i), &picked.problem);
        return;
    }
    for (int draw = 0; draw < DRAWS; draw++) {
        draw_problem(operator_of(_i), false, &seed, &picked.problem);
        uint64_t build = hn_problem_has_empty_operand(&picked.problem)
                             ? 0
                             : build_hash(&picked, &picked.problem);
        if (!build)
            continue;
        uint64_t bucket = hn_bucket_hash(&picked.problem);
        if (seen[bucket % DRAWS].bucket == bucket && seen[bucket % DRAWS].build != build)
            persona_fail(picked.posing, &picked.candidate, &picked.problem,
                         "its defines differ from those of another problem in the same bucket");
        seen[bucket % DRAWS].bucket = bucket;
        seen[bucket % DRAWS].build = build;
    }
}
END_TEST

START_TEST(a_small_device_has_a_default_for_every_problem)
{
    uint64_t seed = seed_of(_i);
    hone_device_info small = test_persona(1)->device.info;
    small.max_group = small.max_items[0] = small.max_items[1] = small.max_items[2] = 16;
    small.local_bytes = small.declared_local_bytes = 16 * 1024;
    for (int draw = 0; draw < DRAWS / 4; draw++) {
        hone_problem problem;
        hn_candidate candidate;
        hone_recipe recipe;
        draw_problem(operator_of(_i), false, &seed, &problem);
        small.kind = draw % 2 ? HONE_DEVICE_CPU : HONE_DEVICE_GPU;
        if (!hn_problem_has_no_output(&problem) &&
            !hn_default_candidate(&problem, &small, &candidate, &recipe))
            ck_abort_msg("no variant accepts %s", hn_problem_to_json(&problem));
    }
}
END_TEST

static bool is_wanted(const hn_variant *variant)
{
    const char *only = getenv("HONE_TEST_VARIANT");
    if (only)
        return strcmp(only, variant->def.name) == 0;
    bool simulated = getenv("OCLGRIND_DATA_RACES") != NULL;
    return !(variant->def.flags & HONE_VARIANT_LIBRARY) || (test_is_full() && !simulated);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("generic");
    bool simulated = getenv("OCLGRIND_DATA_RACES") != NULL;
    for (int position = 0; hn_registry_at(test_registry(), position); position++) {
        const hn_operator *op = hn_registry_at(test_registry(), position);
        TCase *tests = test_case(suite, op->def.name);
        int first = position * HN_MAX_VARIANTS;
        for (int index = first; index < first + op->variant_count; index++) {
            if (!is_wanted(variant_of(index)))
                continue;
            tcase_add_loop_test(tests, a_variant_agrees_with_the_reference, index, index + 1);
            if (!simulated)
                tcase_add_loop_test(tests, problems_of_one_bucket_share_a_build, index, index + 1);
        }
        if (!simulated)
            tcase_add_loop_test(tests, a_small_device_has_a_default_for_every_problem, first,
                                first + 1);
    }
    return suite;
}
