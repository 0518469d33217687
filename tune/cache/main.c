/* tune-cache: reads the command line, opens the cache and hands over to a subcommand. */
#include "commands.h"
#include "output.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The flags that only some subcommands take. */
enum {
    TAKES_JSON = 1,
    TAKES_FILTER = 2,
    TAKES_BINARIES = 4,
    TAKES_PRUNING = 8,
    TAKES_FORMAT = 16,
    TAKES_THRESHOLD = 32,
    TAKES_USUAL = TAKES_JSON | TAKES_FILTER,
};

typedef struct subcommand {
    const char *name;
    int (*run)(const request *given);
    const char *operand; /* NULL if it takes none */
    int most_operands;
    unsigned takes;
    bool opens_cache_itself;
} subcommand;

static const subcommand subcommands[] = {
    {"list", run_list, NULL, 0, TAKES_USUAL, false},
    {"show", run_show, "ID", 1, TAKES_USUAL, false},
    {"stats", run_stats, NULL, 0, TAKES_USUAL, false},
    {"misses", run_misses, NULL, 0, TAKES_USUAL, false},
    {"workload", run_workload, NULL, 0, TAKES_USUAL, false},
    {"devices", run_devices, NULL, 0, TAKES_USUAL, false},
    {"export", run_export, "FILE", 1, TAKES_USUAL | TAKES_BINARIES | TAKES_FORMAT, false},
    {"import", run_import, "FILE", 1, TAKES_USUAL | TAKES_BINARIES, true},
    {"merge", run_merge, "CACHE", INT_MAX, TAKES_USUAL | TAKES_BINARIES, true},
    {"diff", run_diff, "CACHE", 1, TAKES_USUAL | TAKES_THRESHOLD, false},
    {"prune", run_prune, NULL, 0, TAKES_USUAL | TAKES_BINARIES | TAKES_PRUNING, true},
    {"verify", run_verify, NULL, 0, TAKES_JSON, true},
    {"report", run_report, "FILE.html", 1, TAKES_FILTER, false},
};

static const char summary[] =
    "Inspects, moves and tidies the results that Hone has tuned.\n"
    "\n"
    "  list               each key's winner\n"
    "  show ID            a key's ranking, and why each loser lost; the id's start is enough\n"
    "  stats              what the cache holds\n"
    "  misses             keys that were asked for and are untuned; with --json, a workload file\n"
    "  workload           the tuned problems, as a workload file\n"
    "  devices            the devices in the cache, and those of this machine\n"
    "  export FILE        write the results as JSON; - is standard output\n"
    "  import FILE        add the results in an export; - is standard input\n"
    "  merge CACHE...     add the results in other caches\n"
    "  diff CACHE         what changes from this cache to that one\n"
    "  prune              remove superseded results, or else what the flags name\n"
    "  verify             check the structure and checksums; exits 1 on damage\n"
    "  report FILE.html   write a page of tables and plots";

static const char *misplaced_flag(const request *given, unsigned takes)
{
    const struct {
        const char *name;
        bool is_given;
        unsigned needs;
    } flags[] = {
        {"json", given->json, TAKES_JSON},
        {"op", given->filter.op != NULL, TAKES_FILTER},
        {"device", given->filter.device != NULL, TAKES_FILTER},
        {"id", given->filter.id != NULL, TAKES_FILTER},
        {"binaries", given->binaries, TAKES_BINARIES},
        {"superseded", given->superseded, TAKES_PRUNING},
        {"drivers", given->drivers, TAKES_PRUNING},
        {"kernels", given->kernels, TAKES_PRUNING},
        {"misses", given->misses, TAKES_PRUNING},
        {"damaged", given->damaged, TAKES_PRUNING},
        {"dry-run", given->dry_run, TAKES_PRUNING},
        {"format", given->format != FORMAT_UNSET, TAKES_FORMAT},
        {"threshold", given->threshold_percent > 0, TAKES_THRESHOLD},
    };
    for (size_t at = 0; at < sizeof flags / sizeof flags[0]; at++)
        if (flags[at].is_given && !(takes & flags[at].needs))
            return flags[at].name;
    return NULL;
}

static int check_usage(const subcommand *chosen, const request *given)
{
    const char *flag = misplaced_flag(given, chosen->takes);
    if (flag)
        return hn_cli_usage_error("%s does not take --%s", chosen->name, flag);
    if (chosen->operand && given->operand_count == 0)
        return hn_cli_usage_error("%s needs its %s", chosen->name, chosen->operand);
    if (given->operand_count > chosen->most_operands)
        return hn_cli_usage_error("%s does not expect '%s'; name the cache with --cache",
                                  chosen->name, given->operands[chosen->most_operands]);

    /* An unset shell variable must not come to mean the default cache, or every key. */
    bool has_empty = false;
    for (int at = 0; at < given->operand_count; at++)
        has_empty |= given->operands[at][0] == '\0';
    const char *values[] = {given->cache_path, given->filter.op, given->filter.device,
                            given->filter.id};
    for (size_t at = 0; at < sizeof values / sizeof values[0]; at++)
        has_empty |= values[at] && values[at][0] == '\0';
    return has_empty ? hn_cli_usage_error("%s was given an empty argument", chosen->name)
                     : HN_CLI_CONTINUE;
}

static int run(const subcommand *chosen, request *given)
{
    int status = check_usage(chosen, given);
    if (status == HN_CLI_CONTINUE && !chosen->opens_cache_itself)
        status = open_existing(given->cache_path, 0, &given->cache);
    if (status == HN_CLI_CONTINUE)
        status = chosen->run(given);
    hone_cache_close(given->cache);
    return hn_cli_finish(status);
}

static void *allocate(size_t bytes)
{
    return needed(malloc(bytes));
}

int main(int argc, char **argv)
{
    /* So that JSON is never printed with a part missing. */
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});

    static const char *const formats[] = {"hone", "t4", NULL};
    request given = {.filter = HONE_CACHE_FILTER_INIT, .format = FORMAT_UNSET};
    const hn_flag flags[] = {
        {"json", NULL, "print JSON", .on = &given.json},
        {"op", "GLOB", "only these operators", .text = &given.filter.op},
        {"device", "NAME", "only these devices: cpu, gpu, an id, or part of a name",
         .text = &given.filter.device},
        {"id", "ID", "only the keys whose id starts so", .text = &given.filter.id},
        {"format", "hone|t4", "export: everything, or one key's trials for Kernel Tuner",
         .choice = &given.format, .choices = formats},
        {"binaries", NULL, "export, import, merge: move program binaries too; prune: remove them",
         .on = &given.binaries},
        {"superseded", NULL, "prune: old drivers and kernels, in keys that were tuned again",
         .on = &given.superseded},
        {"drivers", NULL, "prune: all but each device's latest driver", .on = &given.drivers},
        {"kernels", NULL, "prune: trials of kernels that have since changed", .on = &given.kernels},
        {"misses", NULL, "prune: recorded misses", .on = &given.misses},
        {"damaged", NULL, "prune: records that fail verification", .on = &given.damaged},
        {"dry-run", NULL, "prune: only say what would go", .on = &given.dry_run},
        {"threshold", "PERCENT", "diff: the least change in time to show (5)",
         .number = &given.threshold_percent},
        {0},
    };
    const hn_command command = {
        .name = "tune-cache",
        .usage = "COMMAND [OPTION...]",
        .summary = summary,
        .epilogue = "Only import, merge and prune change a cache.",
        .flags = flags,
    };

    hn_arguments arguments;
    const int status = hn_cli_parse(&command, argc, argv, &arguments);
    if (status != HN_CLI_CONTINUE)
        return status;
    if (arguments.operand_count == 0)
        return hn_cli_usage_error("a command is needed, such as list");

    given.cache_path = arguments.cache;
    given.operands = arguments.operands + 1;
    given.operand_count = arguments.operand_count - 1;
    for (size_t at = 0; at < sizeof subcommands / sizeof subcommands[0]; at++)
        if (strcmp(arguments.operands[0], subcommands[at].name) == 0)
            return run(&subcommands[at], &given);
    return hn_cli_usage_error("there is no command '%s'", arguments.operands[0]);
}
