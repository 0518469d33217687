/* judge-mutant WORKLOAD VARIANT cpu|gpu [SOURCE]
 *
 * Without a source, prints the build options of the variant's default on the workload's first case,
 * the kernels that it launches, and its text. With one, puts that through the gate, as tuning on
 * the first case would, and prints "rejected". A mutant that passes meets a much dearer test: every
 * case of the same bucket, with every kind of input, checked whole. It is then "harmless" or
 * "harmful".
 */
#include "common/files.h"
#include "common/session.h"
#include "common/workload.h"
#include "private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_RELATIVES = 5 };

typedef struct subject {
    hn_device device;
    hn_program_cache *programs;
    hn_stopwatch *stopwatch;
    hn_operator op;
    hn_variant mutant;
    hn_candidate candidate;
    hn_workload workload;
} subject;

static void require(bool holds, const char *trouble)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", trouble);
    exit(2);
}

static void must(hone_status status)
{
    require(status == HONE_OK, hone_last_error());
}

static void conclude(const char *outcome, const char *reason)
{
    printf("%s: %.*s\n", outcome, (int)strcspn(reason, "\n"), reason);
    (void)fflush(stdout);
    /* A mutant may have damaged the heap. */
    _Exit(0);
}

static void pose_as_a_gpu(hone_device_info *info)
{
    info->kind = HONE_DEVICE_GPU;
    info->float_lanes = 1;
    info->compute_units = 6;
    info->max_group = info->max_items[0] = info->max_items[1] = info->max_items[2] = 256;
    info->local_bytes = info->declared_local_bytes = 32 << 10;
}

static void print_original(const hone_recipe *recipe)
{
    char options[HN_OPTIONS_BYTES];
    char prelude[HN_EXPRESSION_SOURCE_BYTES];
    hn_build_options(recipe, NULL, options);
    hn_build_prelude(recipe, prelude);
    puts(options);
    for (int step = 0; step < recipe->step_count; step++)
        printf("%s ", recipe->steps[step].name);
    printf("\n%s%s", prelude, recipe->candidate->variant->def.source);
}

static void pass_the_gate(subject *self, const hone_problem *problem, const hn_executable *mutant)
{
    const hn_candidate plain = hn_fallback_candidate(self->op.variants[self->op.variant_count - 1]);
    hn_executable witness;
    hn_tuner *tuner;
    hn_trial_backend *backend;
    hn_verdict verdict = {.passed = true};
    must(hn_tuner_create(&self->device, NULL, self->programs, NULL, 0, &tuner));
    must(hn_open_device_backend(tuner, problem, &backend));
    must(backend->prepare(backend, &(hn_tune_request){.problem = problem}));
    must(backend->run_for_check(backend, mutant));
    must(backend->judge(backend, &verdict));
    if (!verdict.passed)
        conclude("rejected by the check", verdict.reason);
    const bool has_witness = plain.variant != &self->mutant &&
                             backend->build(backend, &plain, NULL, &witness) == HONE_OK;
    must(backend->examine(backend, mutant,
                          &(hn_examination){has_witness ? &witness : NULL, false, INFINITY},
                          &verdict));
    if (!verdict.passed)
        conclude("rejected by the examination", verdict.reason);
}

static void try_every_input(subject *self, const hone_problem *problem, const hn_executable *mutant,
                            uint64_t seed)
{
    for (int kind = 0; kind < HN_HARDSHIPS; kind++) {
        hone_data *data;
        hn_harness *harness;
        hn_verdict verdict;
        must(hn_data_create(problem, seed * HN_HARDSHIPS + kind, &data));
        hn_data_check_whole(data);
        hn_data_harden(data, (hn_hardship)kind);
        if (seed % 3)
            hn_data_surround(data, seed % 3 == 1 ? 1 : -1);
        must(hn_harness_create(&self->device, self->stopwatch, data, NULL, &harness));
        must(hn_harness_check(harness, mutant, &verdict));
        if (!verdict.passed) {
            printf("on %s\n", hn_problem_to_json(problem));
            conclude("harmful", verdict.reason);
        }
        hn_harness_destroy(harness);
        hn_data_destroy(data);
    }
}

static void judge(subject *self, const hone_problem *problem)
{
    hn_executable mutant;
    if (hn_build(self->programs, &self->candidate, problem, NULL, &mutant) != HONE_OK)
        conclude("invalid", hone_last_error());
    pass_the_gate(self, problem, &mutant);
    puts("passed the gate");
    (void)fflush(stdout);

    int relatives = 0;
    for (size_t at = 0; at < self->workload.count; at++) {
        hone_problem other;
        hone_recipe recipe;
        int64_t scratch_bytes;
        must(hn_problem_init(&other, &self->op, &self->workload.cases[at]->call, NULL));
        if (hn_bucket_hash(&other) == hn_bucket_hash(problem) &&
            hn_prepare(&self->device, &mutant, &other, &recipe, &scratch_bytes) == HONE_OK)
            try_every_input(self, &other, &mutant, (uint64_t)++relatives);
    }
    require(relatives >= FEWEST_RELATIVES, "too few of the cases share the first one's bucket");
    conclude("harmless", "");
}

int main(int argc, char **argv)
{
    static subject self;
    hn_session session;
    hn_fault fault;
    require(argc == 4 || argc == 5, "usage: judge-mutant WORKLOAD VARIANT cpu|gpu [SOURCE]");
    const hone_options options = {.size = sizeof options, .cache_path = HONE_CACHE_IN_MEMORY};
    require(hn_session_open(&session, &(hn_arguments){.device = "cpu"}, &options, NULL) ==
                HN_CLI_CONTINUE,
            "no CPU device");
    require(hn_workload_read(&self.workload, session.runtime, argv + 1, 1, NULL, &fault),
            fault.text);
    self.device = *hn_runtime_device(session.runtime);
    if (strcmp(argv[3], "gpu") == 0)
        pose_as_a_gpu(&self.device.info);
    must(hn_program_cache_create(&self.device, NULL, &self.programs));
    must(hn_stopwatch_create(&self.device, &self.stopwatch));

    const hn_case *first = self.workload.cases[0];
    self.op = *hn_registry_find(hn_runtime_registry(session.runtime), first->op->name);
    const hn_variant *original = hn_find_variant(&self.op, argv[2]);
    require(original, "no such variant");
    self.mutant = *original;
    for (int at = 0; at < self.op.variant_count; at++)
        if (self.op.variants[at] == original)
            self.op.variants[at] = &self.mutant;

    hone_problem problem;
    hone_recipe recipe;
    must(hn_problem_init(&problem, &self.op, &first->call, NULL));
    require(hn_variant_default(&self.mutant, &problem, &self.device.info, &self.candidate, &recipe),
            recipe.refusal);
    if (argc == 4) {
        print_original(&recipe);
        return 0;
    }
    char *source;
    size_t size;
    require(hn_file_read(argv[4], 1 << 24, &source, &size, &fault), fault.text);
    self.mutant.def.source = hn_text_decode(source, size, &fault);
    judge(&self, &problem);
}
