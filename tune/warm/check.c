#include "check.h"

#include "common/files.h"
#include "common/table.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 4000, CHOICES = 8, DRIVER_TEXT_BYTES = 16384 };

typedef enum finding { PASSED, FAULTY, NOT_RUN, FINDINGS } finding;

/* The largest of a few, since a tiny problem shows little. */
bool warm_draw_for(const hn_operator *op, const hn_variant *variant, const hone_device_info *device,
                   uint64_t seed, hone_problem *problem, hn_fault *fault)
{
    int accepted = 0;
    for (int draw = 0; draw < DRAWS && accepted < CHOICES; draw++) {
        hone_problem drawn;
        hn_candidate candidate;
        hone_recipe recipe;
        if (hn_draw_problem(op, false, &seed, &drawn) != HONE_OK)
            hn_fault_set(fault, "%s", hone_last_error());
        else if (hn_problem_has_empty_operand(&drawn))
            continue;
        else if (!hn_variant_default(variant, &drawn, device, &candidate, &recipe))
            hn_fault_set(fault, "%s", recipe.refusal);
        else if (accepted++ == 0 || hn_problem_work(&drawn).bytes > hn_problem_work(problem).bytes)
            *problem = drawn;
    }
    return accepted > 0;
}

char *warm_describe_device(const hn_session *session)
{
    static const char *const kinds[] = {[HONE_DEVICE_CPU] = "CPU", [HONE_DEVICE_GPU] = "GPU"};
    const hone_device_info *info = hone_runtime_device(session->runtime);
    char version[DRIVER_TEXT_BYTES] = "", extensions[DRIVER_TEXT_BYTES] = "";
    clGetDeviceInfo(session->device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    clGetDeviceInfo(session->device, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
    char *text = NULL;
    const int length = asprintf(
        &text,
        "Hone %s on " HN_SYSTEM "\n"
        "device: %s (%s, %s), by %s\n"
        "driver: %s; %s\n"
        "%d compute units, groups of %d, %" PRId64 " KiB of local memory, %" PRId64
        " MiB of memory, buffers of %" PRId64 " MiB\n"
        "float_lanes=%d subgroup_size=%d matrix_unit=%d ordered_groups=%d half_arithmetic=%d "
        "integer_dot_product=%d watchdog=%d\n"
        "extensions: %s\n",
        hone_version(), info->name, kinds[info->kind], info->architecture, info->vendor,
        info->driver, version, info->compute_units, info->max_group, info->local_bytes >> 10,
        info->memory_bytes >> 20, info->max_buffer_bytes >> 20, info->float_lanes,
        info->subgroup_size, (int)info->matrix_unit, info->ordered_groups, info->half_arithmetic,
        info->integer_dot_product, info->watchdog, extensions);
    return length < 0 ? NULL : text;
}

static finding finding_of(const warm_task *task)
{
    if (task->result.outcome == WARM_REFUSED)
        return NOT_RUN;
    return task->result.outcome != WARM_TUNED || task->result.rejected > 0 || task->ban_count > 0
               ? FAULTY
               : PASSED;
}

static void print_fault(const warm_task *task, FILE *stream)
{
    fputs("\nFAULT in ", stream);
    hn_print_safe(stream, task->name);
    fputs(", on ", stream);
    hn_print_safe(stream, task->problem);
    for (size_t i = 0; task->result.outcome == WARM_TUNED && i < task->ban_count; i++) {
        const warm_trial *trial = &task->bans[i].trial;
        fprintf(stream, "\n%s %s %s", trial->variant, trial->knobs, trial->reason);
    }
    fputc('\n', stream);
    hn_print_safe_lines(stream, task->result.reason);
    fputc('\n', stream);
}

static bool print_variants(const warm_plan *plan, FILE *stream)
{
    static const char *const words[] = {"passed", "FAULTY", "not run: "};
    hn_table *table = hn_table_create((const char *const[]){"variant", "result", NULL});
    for (const warm_task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
        const finding found = finding_of(task);
        if (!*task->order.variant)
            continue;
        hn_table_cell(table, "%s", task->name);
        hn_table_cell(table, "%s%s", words[found], found == NOT_RUN ? task->result.reason : "");
    }
    const bool printed = hn_table_print(table, stream);
    hn_table_free(table);
    return printed;
}

int warm_write_check(const warm_plan *plan, const char *path)
{
    size_t counts[FINDINGS] = {0};
    for (size_t i = 0; i < plan->task_count; i++)
        counts[finding_of(&plan->tasks[i])]++;
    char summary[128];
    (void)snprintf(summary, sizeof summary, "%zu passed, %zu faulty, %zu not run", counts[PASSED],
                   counts[FAULTY], counts[NOT_RUN]);

    hn_output output;
    hn_fault fault = {"out of memory"};
    bool written = hn_output_open(&output, path, &fault);
    if (written) {
        hn_print_safe_lines(output.stream, plan->devices[0].description);
        fprintf(output.stream, "\n%s\n", summary);
        for (size_t i = 0; i < plan->task_count; i++)
            if (finding_of(&plan->tasks[i]) == FAULTY)
                print_fault(&plan->tasks[i], output.stream);
        fputc('\n', output.stream);
        written = print_variants(plan, output.stream);
        fputc('\n', output.stream);
        written = warm_print_cases(plan, output.stream) && written;
        written = hn_output_close(&output, &fault) && written;
    }
    hn_cli_error("%s", written ? summary : fault.text);
    return written && counts[FAULTY] == 0 ? HN_EXIT_DONE : HN_EXIT_FAILED;
}
