#include "options.h"

#include <stdio.h>

#include "common/files.h"
#include "common/session.h"

enum { MAX_ITERATIONS = 100000 };

typedef struct choice_flags {
    hn_list variants;
    hn_list knobs;
    bool tuned;
    bool untuned;
} choice_flags;

static void add_choice(hn_bench_options *options, const char *name, hn_bench_choice choice)
{
    snprintf(choice.label, sizeof choice.label, "%s%s%s", name, choice.knobs ? ":" : "",
             choice.knobs ? choice.knobs : "");
    options->choices[options->choice_count++] = choice;
}

static int gather_choices(const choice_flags *flags, hn_bench_options *options)
{
    if (flags->knobs.count > 0 && flags->variants.count != 1)
        return hn_cli_usage_error("--knobs needs exactly one --variant");
    if (flags->variants.count + flags->knobs.count + 2 > HN_MAX_CHOICES)
        return hn_cli_usage_error("there are too many values of --variant and --knobs");

    if (flags->tuned || (!flags->untuned && flags->variants.count == 0))
        add_choice(options, "tuned", (hn_bench_choice){.untuned = false});
    if (flags->untuned)
        add_choice(options, "untuned", (hn_bench_choice){.untuned = true});
    for (size_t i = 0; i < flags->variants.count; i++) {
        const char *variant = flags->variants.items[i];
        if (flags->knobs.count == 0)
            add_choice(options, variant, (hn_bench_choice){.variant = variant});
        for (size_t j = 0; j < flags->knobs.count; j++)
            add_choice(options, variant,
                       (hn_bench_choice){.variant = variant, .knobs = flags->knobs.items[j]});
    }
    return HN_CLI_CONTINUE;
}

static int check_options(const hn_bench_options *options)
{
    if (options->arguments.operand_count == 0)
        return hn_cli_usage_error("name at least one workload file");
    if (options->iterations > MAX_ITERATIONS)
        return hn_cli_usage_error("--iterations is %lld; it must be at most %d",
                                  (long long)options->iterations, MAX_ITERATIONS);
    if (options->save_slices && !options->save)
        return hn_cli_usage_error("--save-slices needs --save");

    /* Found now, a bad path costs no run. */
    const char *const outputs[] = {options->output_json, options->output_csv,
                                   options->output_dashboard};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        hn_fault fault;
        if (outputs[i] && !hn_output_possible(outputs[i], &fault))
            return hn_cli_usage_error("%s", fault.text);
    }
    return HN_CLI_CONTINUE;
}

int hn_bench_parse(int argc, char **argv, hn_bench_options *options)
{
    /* In the order of hone_mode and hone_effort, which count from 1. */
    static const char *const modes[] = {"tune", "background", "cached", "strict", NULL};
    static const char *const efforts[] = {"quick", "normal", "exhaustive", NULL};
    int mode = -1;
    int effort = -1;
    choice_flags choices = {0};
    options->runtime.size = sizeof options->runtime;
    options->benchmark_name = "Hone operator microbenchmark";

    const hn_flag flags[] = {
        HN_FILTER_FLAGS(&options->filter),
        {"list", NULL, "list the cases, and run nothing", .on = &options->list},
        {"mode", "MODE", "on a miss: tune (default), background, cached or strict", .choice = &mode,
         .choices = modes},
        {"effort", "EFFORT", "for tuning: quick (default), normal or exhaustive", .choice = &effort,
         .choices = efforts},
        {"budget", "SECONDS", "for tuning each key", .number = &options->runtime.budget_seconds},
        {"variant", "NAME,..", "time these variants' best known candidates",
         .commas = &choices.variants},
        {"knobs", "A=1,B=2", "with one --variant: time these values; may be repeated",
         .list = &choices.knobs},
        {"untuned", NULL, "time the default candidate", .on = &choices.untuned},
        {"tuned", NULL, "time the winner too, beside --variant or --untuned", .on = &choices.tuned},
        {"iterations", "N", "samples of each case (default: 5 to 31, by its length)",
         .count = &options->iterations},
        {"sustained", NULL, "time streams of calls by the wall clock", .on = &options->sustained},
        {"ceiling", NULL, "measure the device's ceilings, and each case's share",
         .on = &options->ceiling},
        {"compare", "FILE", "fail on a slowdown from this earlier --output-json",
         .text = &options->compare},
        {"save", "DIR", "write one run's tensors as DIR/CASE/OPERAND.npy", .text = &options->save},
        {"save-slices", "FILE", "with --save: only the slices that this JSON file lists",
         .text = &options->save_slices},
        {"output-json", "FILE", "write the results, or the list, as JSON",
         .text = &options->output_json},
        {"output-csv", "FILE", "write the results as CSV", .text = &options->output_csv},
        {"output-json-for-dashboard", "FILE", "write the results in PyTorch's dashboard format",
         .text = &options->output_dashboard},
        {"benchmark-name", "NAME", "the benchmark's name on the dashboard",
         .text = &options->benchmark_name},
        HN_EXTENSION_FLAGS(&options->extensions),
        {0},
    };
    const hn_command command = {
        .name = "tune-bench",
        .usage = "WORKLOAD... [FLAGS]",
        .summary = "Checks each case's result, then times it with the device's cache flushed.",
        .epilogue = "An output FILE of - is standard output.\n"
                    "Exit status: 0 done, 1 a case failed or slowed down, 2 bad usage or input.",
        .flags = flags,
        .uses_device = true,
    };

    int status = hn_cli_parse(&command, argc, argv, &options->arguments);
    options->runtime.mode = (hone_mode)(mode + 1);
    options->runtime.effort = (hone_effort)(effort + 1);
    if (status == HN_CLI_CONTINUE)
        status = gather_choices(&choices, options);
    return status == HN_CLI_CONTINUE ? check_options(options) : status;
}
