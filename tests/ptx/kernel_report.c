/* Prints the registers, spills and local memory of a workload's kernels on an NVIDIA GPU, with no
 * GPU at hand. */
#include "assemble.h"
#include "common/session.h"
#include "common/workload.h"
#include "runtime/internal.h"

#include <stdio.h>
#include <string.h>

typedef struct settings {
    hn_filter filter;
    const char *variant;
    const char *knobs;
    const char *folder;
    int architecture;
} settings;

static const char *const architectures[] = {"90", "86", "80", NULL};
static const int32_t capabilities[] = {90, 86, 80};

static bool complain(const hn_case *item, const char *why)
{
    hn_cli_error("%s: %s", item->name, why);
    return false;
}

static bool choose(const settings *wanted, const hn_case *item, const hone_problem *problem,
                   const hone_device_info *device, hn_candidate *candidate, hone_recipe *recipe)
{
    if (!wanted->variant)
        return hn_default_candidate(problem, device, candidate, recipe) ||
               complain(item, "no variant accepts it");
    const hn_variant *variant = hn_find_variant(problem->op, wanted->variant);
    if (!variant)
        return complain(item, "its operator has no such variant");
    if (!hn_variant_default(variant, problem, device, candidate, recipe))
        *candidate = hn_fallback_candidate(variant);
    if (wanted->knobs && hn_parse_knobs(wanted->knobs, false, candidate) != HONE_OK)
        return complain(item, hone_last_error());
    return hn_describe(candidate, problem, device, recipe) || complain(item, recipe->refusal);
}

static void print_findings(char *log)
{
    char *rest = NULL;
    for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!strstr(line, "gmem") && !strstr(line, "Compil"))
            printf("  %s\n", line);
}

static bool report(const settings *wanted, const hn_registry *registry, const hn_case *item)
{
    static hone_recipe recipe;
    static char log[ASSEMBLY_LOG_BYTES];
    hone_device_info device = nvidia_device(capabilities[wanted->architecture]);
    hone_problem problem;
    hn_candidate candidate;
    const hn_operator *op = hn_registry_find(registry, item->op->name);
    if (hn_problem_init(&problem, op, &item->call, NULL) != HONE_OK)
        return complain(item, hone_last_error());
    if (!choose(wanted, item, &problem, &device, &candidate, &recipe))
        return false;

    char knobs[HN_KNOBS_TEXT_BYTES];
    hn_format_knobs(&candidate, knobs);
    printf("%s: %s %s\n", item->name, candidate.variant->def.name, knobs);
    if (!hn_recipe_has(&recipe, HN_STEP_LAUNCH))
        return true;
    bool assembled = assemble_recipe(&recipe, wanted->folder, log);
    print_findings(log);
    return assembled || complain(item, "it did not assemble");
}

static int report_all(const settings *wanted, const hn_arguments *arguments, hone_runtime *runtime)
{
    hn_workload workload = {0};
    hn_fault fault;
    int status = HN_EXIT_DONE;
    if (!hn_workload_read(&workload, runtime, arguments->operands, arguments->operand_count,
                          &wanted->filter, &fault)) {
        hn_cli_error("%s", fault.text);
        status = HN_EXIT_USAGE;
    }
    for (size_t i = 0; i < workload.count && status != HN_EXIT_USAGE; i++)
        if (!report(wanted, hn_runtime_registry(runtime), workload.cases[i]))
            status = HN_EXIT_FAILED;
    hn_workload_free(&workload);
    return status;
}

int main(int argc, char **argv)
{
    static settings wanted = {.folder = "."};
    const hn_flag flags[] = {
        HN_FILTER_FLAGS(&wanted.filter),
        {"variant", "NAME", "instead of the default one", .text = &wanted.variant},
        {"knobs", "A=1,..", "changes to that variant's default", .text = &wanted.knobs},
        {"sm", "90|86|80", "the compute capability", .choice = &wanted.architecture,
         .choices = architectures},
        {"into", "DIR", "where the last case's kernel.{cl,ptx,cubin} go", .text = &wanted.folder},
        {0},
    };
    const hn_command command = {.name = "kernel-report",
                                .usage = "WORKLOAD... [OPTION...]",
                                .summary = "Assembles kernels for an NVIDIA GPU, without one.",
                                .flags = flags};
    hn_arguments arguments;
    hn_session session;
    int status = hn_cli_parse(&command, argc, argv, &arguments);
    if (status == HN_CLI_CONTINUE && wanted.knobs && !wanted.variant)
        status = hn_cli_usage_error("--knobs needs --variant");
    if (status == HN_CLI_CONTINUE)
        status = hn_session_open(
            &session, &arguments,
            &(hone_options){.size = sizeof(hone_options), .cache_path = ":memory:"}, NULL);
    if (status != HN_CLI_CONTINUE)
        return status;
    status = report_all(&wanted, &arguments, session.runtime);
    hn_session_close(&session);
    return hn_cli_finish(status);
}
