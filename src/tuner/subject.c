/* What a verdict is about: a program, or a candidate in one bucket. */
#include "base/hash.h"
#include "state.h"

/* Our own kernels are tested on every shape, so the doubt is about their compiler, and a verdict
 * holds for the program. Anything else is checked for each bucket and each setting of its knobs. */
static bool speaks_for_program(const hn_executable *executable, int first)
{
    const hn_node *node = &executable->nodes[first];
    return node->candidate.variant->builtin && !hn_is_library(node->candidate.variant) &&
           executable->count == first + 1;
}

uint64_t hn_verdict_subject(const hone_problem *problem, const hn_executable *executable, int first,
                            bool is_stored)
{
    const hn_node *node = &executable->nodes[first];
    if (speaks_for_program(executable, first))
        return node->build_hash;
    const int count = node->candidate.variant->knob_count;
    const uint64_t subject =
        hn_hash_bytes(node->build_hash, node->candidate.knobs,
                      (count > HONE_MAX_KNOBS ? count : HONE_MAX_KNOBS) * sizeof(int32_t));
    if (hn_problem_has_empty_operand(problem))
        return hn_hash_text(subject, problem->op->def.name);
    if (!is_stored)
        return hn_hash_int(subject, hn_bucket_hash(problem));
    hn_key key;
    hn_make_key(problem, &key);
    return hn_hash_int(hn_hash_text(subject, node->candidate.variant->def.name), key.id);
}

void hn_note_passed(hn_tuner *tuner, const hone_problem *problem, const hn_executable *executable)
{
    const hn_stored_verdict passed = {hn_verdict_subject(problem, executable, 0, true), ""};
    hn_store_save_verdict(tuner->store, &tuner->device->info, &passed);
}
