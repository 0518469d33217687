/* Prints each program that a workload needs on an AMD or Intel GPU, as a line of JSON. */
#include "common/session.h"
#include "common/workload.h"
#include "device/capabilities.h"
#include "runtime/internal.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct listing {
    hone_device_info device;
    bool has_suggestions;
    const char *case_name;
    const char *role; /* "default" or "suggestion" */
} listing;

/* With the limits that the vendors' drivers report for a mid-range card. */
static hone_device_info posed_device(const char *target)
{
    const bool is_amd = strncmp(target, "gfx", 3) == 0;
    const int32_t group = is_amd ? 256 : 512;
    hone_device_info device = {.size = sizeof(hone_device_info),
                               .vendor = "posed",
                               .architecture = "posed",
                               .name = "posed",
                               .driver = "posed",
                               .kind = HONE_DEVICE_GPU,
                               .compute_units = is_amd ? 48 : 256,
                               .max_group = group,
                               .max_items = {group, group, group},
                               .float_lanes = 1,
                               .local_bytes = 64 << 10,
                               .declared_local_bytes = 64 << 10,
                               .cache_bytes = 4 << 20,
                               .memory_bytes = INT64_C(64) << 30,
                               .max_buffer_bytes = INT64_C(16) << 30,
                               .subgroup_size = 16,
                               .matrix_unit = strcmp(target, "dg2") == 0   ? HONE_MATRIX_DPAS_8
                                              : strcmp(target, "pvc") == 0 ? HONE_MATRIX_DPAS_16
                                                                           : HONE_MATRIX_NONE,
                               .half_arithmetic = true,
                               .integer_dot_product = true};
    if (is_amd)
        hn_set_amd_capabilities(&device, target);
    return device;
}

static void print_build(const listing *self, const hone_problem *problem, const hone_recipe *recipe)
{
    char options[HN_OPTIONS_BYTES], prelude[HN_EXPRESSION_SOURCE_BYTES], knobs[HN_KNOBS_TEXT_BYTES];
    hn_build_options(recipe, NULL, options);
    hn_build_prelude(recipe, prelude);
    hn_format_knobs(recipe->candidate, knobs);
    const hone_variant *variant = &recipe->candidate->variant->def;
    const char *const fields[][2] = {{"case", self->case_name},   {"op", problem->op->def.name},
                                     {"variant", variant->name},  {"knobs", knobs},
                                     {"options", options},        {"prelude", prelude},
                                     {"source", variant->source}, {"role", self->role}};
    cJSON *json = cJSON_CreateObject();
    for (size_t at = 0; at < sizeof fields / sizeof fields[0]; at++)
        cJSON_AddStringToObject(json, fields[at][0], fields[at][1]);
    char *line = cJSON_PrintUnformatted(json);
    puts(line);
    free(line);
    cJSON_Delete(json);
}

static void list_problem(const listing *self, const hone_problem *problem);

static void list_recipe(const listing *self, const hone_problem *problem, const hone_recipe *recipe)
{
    if (hn_recipe_has(recipe, HN_STEP_LAUNCH))
        print_build(self, problem, recipe);
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        hone_problem inner;
        if (step->kind == HN_STEP_OPERATOR &&
            hn_step_problem(problem, recipe, step, &inner) == HONE_OK)
            list_problem(self, &inner);
    }
}

static void list_problem(const listing *self, const hone_problem *problem)
{
    hn_candidate candidates[HN_MAX_SUGGESTIONS];
    hone_recipe recipe;
    listing other = *self;
    other.role = "suggestion";
    if (hn_default_candidate(problem, &self->device, candidates, &recipe))
        list_recipe(self, problem, &recipe);
    for (int variant = 0; self->has_suggestions && variant < problem->op->variant_count;
         variant++) {
        const int count =
            hn_suggestions(problem->op->variants[variant], problem, &self->device, candidates);
        for (int at = 0; at < count; at++)
            if (hn_describe(&candidates[at], problem, &self->device, &recipe))
                list_recipe(&other, problem, &recipe);
    }
}

static int list_workload(listing *self, const hn_arguments *arguments, hone_runtime *runtime)
{
    hn_workload workload = {0};
    hn_fault fault;
    bool read = hn_workload_read(&workload, runtime, arguments->operands, arguments->operand_count,
                                 NULL, &fault);
    for (size_t at = 0; read && at < workload.count; at++) {
        const hn_case *item = workload.cases[at];
        const hn_operator *op = hn_registry_find(hn_runtime_registry(runtime), item->op->name);
        hone_problem problem;
        self->case_name = item->name;
        read = hn_problem_init(&problem, op, &item->call, NULL) == HONE_OK ||
               hn_fault_set(&fault, "%s", hone_last_error());
        if (read)
            list_problem(self, &problem);
    }
    if (!read)
        hn_cli_error("%s", fault.text);
    hn_workload_free(&workload);
    return read ? HN_EXIT_DONE : HN_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    listing self = {.role = "default"};
    const char *target = "gfx1100";
    const hn_flag flags[] = {
        {"target", "CHIP", "as its vendor's compiler names it", .text = &target},
        {"suggestions", NULL, "also every variant's starting points", .on = &self.has_suggestions},
        {0},
    };
    const hn_command command = {.name = "list-builds",
                                .usage = "WORKLOAD... [OPTION...]",
                                .summary =
                                    "Lists the programs that another vendor's GPU would build.",
                                .flags = flags};
    hn_arguments arguments;
    hn_session session;
    int status = hn_cli_parse(&command, argc, argv, &arguments);
    if (status == HN_CLI_CONTINUE)
        status = hn_session_open(
            &session, &arguments,
            &(hone_options){.size = sizeof(hone_options), .cache_path = ":memory:"}, NULL);
    if (status != HN_CLI_CONTINUE)
        return status;
    self.device = posed_device(target);
    status = list_workload(&self, &arguments, session.runtime);
    hn_session_close(&session);
    return hn_cli_finish(status);
}
