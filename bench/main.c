/* tune-bench: checks and times the cases of workload files. */
#include <stdlib.h>
#include <string.h>

#include "baseline.h"
#include "ceiling.h"
#include "common/files.h"
#include "common/session.h"
#include "common/table.h"
#include "options.h"
#include "os/file.h"
#include "private.h"
#include "report.h"
#include "run.h"
#include "save.h"

typedef struct bench {
    hn_bench_options options;
    hn_session reading; /* with no cache, so that bad input creates no file */
    hn_session session;
    hn_workload workload;
    cJSON *slices;
    cJSON *baseline;
    hn_runner runner;
    hn_report report;
} bench;

static int worse(int status, int other)
{
    return other > status ? other : status;
}

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* Tables make way for a document that goes to standard output. */
static FILE *table_stream(const hn_bench_options *options)
{
    const bool taken = is_standard_output(options->output_json) ||
                       is_standard_output(options->output_csv) ||
                       is_standard_output(options->output_dashboard);
    return taken ? stderr : stdout;
}

static bool read_slices(bench *self, hn_fault *fault)
{
    const char *path = self->options.save_slices;
    self->slices = hn_json_read(path, HN_WORKLOAD_MAX_BYTES, fault);
    self->runner.slices = self->slices;
    return self->slices && (hn_check_slices(self->slices, &self->workload, fault) ||
                            hn_fault_at(fault, "%s", path));
}

static bool read_inputs(bench *self, hn_fault *fault)
{
    const hn_bench_options *options = &self->options;
    if (!hn_workload_read(&self->workload, self->reading.runtime, options->arguments.operands,
                          options->arguments.operand_count, &options->filter, fault) ||
        !hn_check_choices(&self->runner, &self->workload, fault) ||
        (options->save_slices && !read_slices(self, fault)))
        return false;
    if (options->compare) {
        self->baseline = hn_baseline_read(options->compare, &self->report, &self->workload, fault);
        if (!self->baseline)
            return false;
    }
    return options->list || !options->save || hn_make_folders(options->save, fault);
}

static int status_of_writing(bool written, const hn_fault *fault)
{
    if (!written)
        hn_cli_error("%s", fault->text);
    return written ? HN_EXIT_DONE : HN_EXIT_FAILED;
}

static int write_json(const char *path, cJSON *document)
{
    hn_fault fault;
    const bool written = hn_json_write(path, document, &fault);
    cJSON_Delete(document);
    return status_of_writing(written, &fault);
}

static int write_csv(const char *path, const hn_report *report)
{
    hn_fault fault;
    hn_output output;
    const bool opened = hn_output_open(&output, path, &fault);
    if (opened)
        hn_print_csv(report, output.stream);
    return status_of_writing(opened && hn_output_close(&output, &fault), &fault);
}

static int list_cases(const bench *self)
{
    const hn_bench_options *options = &self->options;
    if (options->output_json)
        return write_json(options->output_json,
                          hn_cases_json(&self->workload, self->report.device));
    return hn_print_cases(&self->workload, stdout) ? HN_EXIT_DONE : HN_EXIT_FAILED;
}

/* So that a crash loses nothing. A stream, which cannot be rewritten, waits for the end. */
static void checkpoint(const bench *self)
{
    const char *path = self->options.output_json;
    if (!path || is_standard_output(path) || !hn_output_is_replaced(path))
        return;
    hn_fault ignored; /* the last write reports a fault that lasts */
    cJSON *document = hn_results_json(&self->report);
    hn_json_write(path, document, &ignored);
    cJSON_Delete(document);
}

static void show_progress(size_t done, size_t total, const char *name)
{
    if (!hn_is_terminal(stderr))
        return;
    fprintf(stderr, "[%zu/%zu] ", done + 1, total);
    hn_print_safe(stderr, name);
    fputc('\n', stderr);
}

static int run_cases(bench *self)
{
    hn_report *report = &self->report;
    int status = HN_EXIT_DONE;
    if (self->options.ceiling &&
        hn_measure_ceiling(&self->session, self->runner.stopwatch, &report->ceiling) != HONE_OK) {
        hn_cli_error("cannot measure the ceilings: %s", hone_last_error());
        status = HN_EXIT_FAILED;
    }
    for (size_t i = 0; i < self->workload.count; i++) {
        const hn_case *item = self->workload.cases[i];
        show_progress(i, self->workload.count, item->name);
        status = worse(status, hn_run_case(&self->runner, item, &report->results[report->count]));
        report->count += self->runner.choice_count;
        report->trials = hone_count(self->session.runtime, HONE_COUNT_TRIALS);
        report->source_builds = hone_count(self->session.runtime, HONE_COUNT_SOURCE_BUILDS);
        checkpoint(self);
    }
    return status;
}

static int write_results(const bench *self)
{
    const hn_bench_options *options = &self->options;
    const hn_report *report = &self->report;
    FILE *tables = table_stream(options);
    const bool printed = hn_print_results(report, tables);
    const bool holds = !self->baseline || hn_baseline_holds(self->baseline, report, tables);
    int status = printed && holds ? HN_EXIT_DONE : HN_EXIT_FAILED;
    if (options->output_json)
        status = worse(status, write_json(options->output_json, hn_results_json(report)));
    if (options->output_csv)
        status = worse(status, write_csv(options->output_csv, report));
    if (options->output_dashboard)
        status = worse(status, write_json(options->output_dashboard,
                                          hn_dashboard_json(report, options->benchmark_name)));
    return status;
}

static int measure(bench *self)
{
    const hn_bench_options *options = &self->options;
    const int opened = hn_session_share(&self->session, &self->reading, &options->arguments,
                                        &options->runtime, &options->extensions);
    if (opened != HN_CLI_CONTINUE)
        return opened;
    hone_runtime *runtime = self->runner.runtime = self->session.runtime;
    self->report.results = calloc(self->workload.count * options->choice_count, sizeof(hn_result));
    if (!self->report.results ||
        hn_stopwatch_create(hn_runtime_device(runtime), &self->runner.stopwatch) != HONE_OK) {
        hn_cli_error("%s", self->report.results ? hone_last_error() : "out of memory");
        return HN_EXIT_FAILED;
    }
    const int status = run_cases(self);
    if (hn_stopwatch_uses_host_clock(self->runner.stopwatch))
        hn_cli_error("warning: %s", HN_HOST_CLOCK_WARNING);
    hn_stopwatch_destroy(self->runner.stopwatch);
    if (hone_count(runtime, HONE_COUNT_TRIALS) > 0)
        hone_save(runtime);
    return worse(status, write_results(self));
}

static int run(bench *self)
{
    const hn_bench_options *options = &self->options;
    self->report.device = hone_runtime_device(self->reading.runtime);
    self->report.is_sustained = options->sustained;
    self->runner = (hn_runner){.runtime = self->reading.runtime,
                               .choices = options->choices,
                               .choice_count = options->choice_count,
                               .iterations = (int)options->iterations,
                               .is_sustained = options->sustained,
                               .save = options->save};
    hn_fault fault;
    if (!read_inputs(self, &fault)) {
        hn_cli_error("%s", fault.text);
        return HN_EXIT_USAGE;
    }
    return options->list ? list_cases(self) : measure(self);
}

static void release(bench *self)
{
    for (size_t i = 0; i < self->report.count; i++)
        free(self->report.results[i].error);
    free(self->report.results);
    cJSON_Delete(self->baseline);
    cJSON_Delete(self->slices);
    hn_workload_free(&self->workload);
    hn_session_close(&self->session);
    hn_session_close(&self->reading);
}

int main(int argc, char **argv)
{
    static bench self;
    hn_bench_options *options = &self.options;
    int status = hn_bench_parse(argc, argv, options);
    hone_options without_cache = options->runtime;
    without_cache.cache_path = HONE_CACHE_IN_MEMORY;
    if (status == HN_CLI_CONTINUE)
        status = hn_session_open(&self.reading, &options->arguments, &without_cache,
                                 &options->extensions);
    if (status != HN_CLI_CONTINUE)
        return status;
    status = run(&self);
    release(&self);
    return hn_cli_finish(status);
}
