#include "personas.h"

#include "device/capabilities.h"
#include "ops/common/matrix_unit.h"
#include "verify/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, MAX_PERSONAS = 6 };

static persona personas[MAX_PERSONAS];
static int persona_count;
static bool is_simulated;
static persona *other_unit;

static hone_device_info *add_persona(const char *name, const hn_device *real)
{
    persona *added = &personas[persona_count++];
    added->name = name;
    added->device = *real;
    assert_ok(hn_program_cache_create(&added->device, NULL, &added->programs));
    assert_ok(hn_stopwatch_create(real, &added->stopwatch));
    return &added->device.info;
}

static void limit_groups(hone_device_info *info, int32_t items, int64_t local_bytes,
                         int64_t declared_bytes)
{
    info->kind = HONE_DEVICE_GPU;
    info->float_lanes = 1;
    info->compute_units = 6;
    info->max_group = items < info->max_group ? items : info->max_group;
    for (int at = 0; at < 3; at++)
        info->max_items[at] =
            info->max_group < info->max_items[at] ? info->max_group : info->max_items[at];
    if (local_bytes < info->local_bytes)
        info->local_bytes = local_bytes;
    if (declared_bytes < info->declared_local_bytes)
        info->declared_local_bytes = declared_bytes;
}

bool test_emulate(hone_matrix_unit unit)
{
    if (!other_unit)
        return false;
    hone_device_info *info = &other_unit->device.info;
    hn_set_nvidia_capabilities(info, unit == HONE_MATRIX_TURING ? 75 : 0);
    info->matrix_unit = unit;
    info->subgroup_size = hn_matrix_lanes(info);
    return true;
}

static void open_personas(void)
{
    static hn_device *real;
    assert_ok(hn_device_open(test_opencl()->context, test_opencl()->device, &real));
    is_simulated = strstr(real->name, "Oclgrind") != NULL;
    add_persona("itself", real);

    hone_device_info *portable = add_persona("a portable GPU", real);
    limit_groups(portable, 256, 32 * KIB, 32 * KIB);
    hn_set_nvidia_capabilities(portable, 0);
    if (hn_has_mma(&real->info))
        hn_set_nvidia_capabilities(add_persona("a Turing GPU", real), 75);
    if (real->info.kind == HONE_DEVICE_GPU && !is_simulated)
        return;

    hone_device_info *ampere = add_persona("an emulated sm_80", real);
    limit_groups(ampere, 1024, 48 * KIB, 48 * KIB);
    hn_set_nvidia_capabilities(ampere, 80);
    personas[persona_count - 1].device.is_emulated = true;
    const char *unit = getenv("HONE_TEST_MATRIX_UNIT");
    limit_groups(add_persona("an emulated matrix unit", real), 256, 64 * KIB, 64 * KIB);
    other_unit = &personas[persona_count - 1];
    other_unit->device.is_emulated = true;
    test_emulate(unit ? (hone_matrix_unit)strtol(unit, NULL, 10) : HONE_MATRIX_WMMA_11);
    if (is_simulated) {
        hone_device_info *cpu = add_persona("a CPU", real);
        cpu->kind = HONE_DEVICE_CPU;
        cpu->float_lanes = 8;
        cpu->compute_units = 2;
    }

    /* A CPU's driver may have sub-groups, which Hone uses only on a GPU. */
    hone_device_info as_gpu = *portable;
    assert_ok(hn_find_capabilities(real->id, &as_gpu));
    if (as_gpu.subgroup_size)
        *add_persona("a GPU with sub-groups", real) = as_gpu;
}

persona *test_persona(int position)
{
    if (persona_count == 0)
        open_personas();
    return position < persona_count ? &personas[position] : NULL;
}

bool test_is_simulated(void)
{
    test_persona(0);
    return is_simulated;
}

const hn_registry *test_registry(void)
{
    static hn_registry *registry;
    if (!registry && hn_registry_create(hn_builtin_operators, &registry) != HONE_OK) {
        fprintf(stderr, "%s\n", hone_last_error());
        exit(EXIT_FAILURE);
    }
    return registry;
}

hn_candidate draw_candidate(const hn_variant *variant, uint64_t *seed)
{
    hn_candidate candidate = {.variant = variant};
    for (int knob = 0; knob < variant->knob_count; knob++) {
        const hone_wide_knob *def = &variant->knobs[knob];
        candidate.knobs[knob] = def->values[hone_draw(seed, 0, def->count - 1)];
    }
    return candidate;
}

void persona_fail(const persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                  const char *reason)
{
    char knobs[HN_KNOBS_TEXT_BYTES];
    hn_format_knobs(candidate, knobs);
    ck_abort_msg("%s\n  variant %s with %s, as %s\n  on %s", reason, candidate->variant->def.name,
                 knobs, posing->name, hn_problem_to_json(problem));
}

bool persona_accepts(const persona *posing, const hn_candidate *candidate,
                     const hone_problem *problem)
{
    hone_recipe recipe;
    bool accepts = hn_describe(candidate, problem, &posing->device.info, &recipe);
    if (recipe.mistaken)
        persona_fail(posing, candidate, problem, recipe.refusal);
    return accepts;
}

static hone_status resolve_by_default(void *posing, const hone_problem *problem,
                                      hn_executable *executable)
{
    hn_candidate candidate;
    hone_recipe recipe;
    ck_assert_msg(
        hn_default_candidate(problem, &((persona *)posing)->device.info, &candidate, &recipe),
        "no variant accepts the step %s", hn_problem_to_json(problem));
    hn_executable inner;
    persona_build(posing, &candidate, problem, &inner);
    ck_assert_int_le(executable->count + inner.count, HN_MAX_NODES);
    for (int at = 0; at < inner.count; at++)
        executable->nodes[executable->count++] = inner.nodes[at];
    return HONE_OK;
}

/* Never released: later tests in the process use the program again. */
void persona_build(persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                   hn_executable *executable)
{
    hn_resolver resolver = {resolve_by_default, posing};
    if (hn_build(posing->programs, candidate, problem, &resolver, executable) != HONE_OK)
        persona_fail(posing, candidate, problem, hone_last_error());
}

void persona_check(persona *posing, const hn_candidate *candidate, hone_data *data)
{
    const hone_problem *problem = hn_data_problem(data);
    if (getenv("HONE_TEST_VERBOSE")) {
        char knobs[HN_KNOBS_TEXT_BYTES];
        hn_format_knobs(candidate, knobs);
        char *json = hn_problem_to_json(problem);
        fprintf(stderr, "%s %s as %s: %s\n", candidate->variant->def.name, knobs, posing->name,
                json);
        free(json);
    }
    hn_executable executable;
    persona_build(posing, candidate, problem, &executable);
    hn_harness *harness;
    hn_verdict verdict;
    hn_data_check_whole(data);
    assert_ok(hn_harness_create(&posing->device, posing->stopwatch, data, NULL, &harness));
    if (hn_harness_check(harness, &executable, &verdict) != HONE_OK)
        persona_fail(posing, candidate, problem, hone_last_error());
    else if (!verdict.passed)
        persona_fail(posing, candidate, problem, verdict.reason);
    hn_harness_destroy(harness);
}

void persona_probe(persona *posing, const hn_candidate *candidate, const hone_problem *problem,
                   uint64_t seed)
{
    hn_executable executable;
    hn_verdict verdict;
    persona_build(posing, candidate, problem, &executable);
    const hn_prober prober = {&posing->device, posing->stopwatch, problem, &executable,
                              .seed = seed};
    if (hn_probe_small(&prober, &verdict) != HONE_OK)
        persona_fail(posing, candidate, problem, hone_last_error());
    else if (!verdict.passed)
        persona_fail(posing, candidate, problem, verdict.reason);
}
