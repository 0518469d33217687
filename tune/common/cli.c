#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <hone/hone.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fault.h"
#include "table.h"

enum { MESSAGE_SIZE = 16384, FIRST_FLAG_CODE = 256, HELP_COLUMN = 26, SHARED_FLAGS = 4 };

typedef struct flag_set {
    hn_flag flags[HN_CLI_MAX_FLAGS + SHARED_FLAGS];
    int count;
    bool wants_help;
    bool wants_version;
} flag_set;

static const char *command_name = "hone";

static void print_message(const char *format, va_list arguments)
{
    char message[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: ", command_name);
    hn_print_safe_lines(stderr, message);
    fputc('\n', stderr);
}

void hn_cli_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

int hn_cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", command_name);
    return HN_EXIT_USAGE;
}

int hn_cli_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    hn_cli_error("cannot write to standard output: %s", strerror(errno));
    return status == HN_EXIT_DONE ? HN_EXIT_FAILED : status;
}

static int refuse(const hn_flag *flag, const char *value, const char *rule)
{
    return hn_cli_usage_error("--%s is '%s'; it must be %s", flag->name, value, rule);
}

static int append(const hn_flag *flag, hn_list *list, const char *item)
{
    if (list->count == HN_LIST_CAPACITY)
        return hn_cli_usage_error("--%s takes at most %d values", flag->name, HN_LIST_CAPACITY);
    list->items[list->count++] = item;
    return HN_CLI_CONTINUE;
}

static int take_commas(const hn_flag *flag, const char *value)
{
    if (value[strspn(value, ", ")] == '\0')
        return refuse(flag, value, "one or more names, with commas between them");

    /* The cuts go into a copy that lasts as argv does: a command may hand argv to a worker. */
    static char copies[1 << 17];
    static size_t used;
    const size_t size = strlen(value) + 1;
    if (size > sizeof copies - used)
        return hn_cli_usage_error("--%s is too long", flag->name);
    char *copy = memcpy(copies + used, value, size);
    used += size;

    int status = HN_CLI_CONTINUE;
    char *rest = NULL;
    for (char *item = strtok_r(copy, ",", &rest); item && status == HN_CLI_CONTINUE;
         item = strtok_r(NULL, ",", &rest))
        status = append(flag, flag->commas, item + strspn(item, " "));
    return status;
}

static int take_count(const hn_flag *flag, const char *value)
{
    char *end = NULL;
    errno = 0;
    *flag->count = strtoll(value, &end, 10);
    if (*value < '0' || *value > '9' || errno != 0 || *end != '\0' || *flag->count < 1)
        return refuse(flag, value, "a whole number, at least 1");
    return HN_CLI_CONTINUE;
}

static int take_number(const hn_flag *flag, const char *value)
{
    char *end = NULL;
    *flag->number = strtod(value, &end);
    if (*end != '\0' || !isfinite(*flag->number) || *flag->number <= 0)
        return refuse(flag, value, "a number above 0, such as 2.5");
    return HN_CLI_CONTINUE;
}

static int take_choice(const hn_flag *flag, const char *value)
{
    for (int i = 0; flag->choices[i]; i++) {
        if (strcmp(value, flag->choices[i]) == 0) {
            *flag->choice = i;
            return HN_CLI_CONTINUE;
        }
    }
    char rule[256] = "one of ";
    hn_join_names(flag->choices, rule, sizeof rule);
    return refuse(flag, value, rule);
}

static int take_value(const hn_flag *flag, const char *value)
{
    if (flag->on) {
        *flag->on = true;
        return HN_CLI_CONTINUE;
    }
    if (value[0] == '\0' || strncmp(value, "--", 2) == 0)
        return hn_cli_usage_error("--%s needs a value: %s", flag->name, flag->value);
    if (flag->text) {
        *flag->text = value;
        return HN_CLI_CONTINUE;
    }
    if (flag->list)
        return append(flag, flag->list, value);
    if (flag->commas)
        return take_commas(flag, value);
    if (flag->count)
        return take_count(flag, value);
    if (flag->number)
        return take_number(flag, value);
    return take_choice(flag, value);
}

static void gather_flags(const hn_command *command, hn_arguments *arguments, flag_set *set)
{
    while (command->flags && command->flags[set->count].name && set->count < HN_CLI_MAX_FLAGS) {
        set->flags[set->count] = command->flags[set->count];
        set->count++;
    }
    if (command->uses_device)
        set->flags[set->count++] =
            (hn_flag){"device", "DEVICE", "an index, cpu, gpu, or part of a name (default: a GPU)",
                      .text = &arguments->device};
    set->flags[set->count++] =
        (hn_flag){"cache", "FILE", "the cache (default: $HONE_CACHE, else the user's)",
                  .text = &arguments->cache};
    set->flags[set->count++] = (hn_flag){"help", NULL, "print this help", .on = &set->wants_help};
    set->flags[set->count++] =
        (hn_flag){"version", NULL, "print the version", .on = &set->wants_version};
}

static void print_help(const hn_command *command, const flag_set *set)
{
    printf("usage: %s %s\n\n%s\n\n", command->name, command->usage, command->summary);
    for (int i = 0; i < set->count; i++) {
        const hn_flag *flag = &set->flags[i];
        if (!flag->help)
            continue;
        int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
    }
    if (command->epilogue)
        printf("\n%s\n", command->epilogue);
}

static int refuse_option(const flag_set *set, int code, const char *word)
{
    if (optopt >= FIRST_FLAG_CODE) {
        const hn_flag *flag = &set->flags[optopt - FIRST_FLAG_CODE];
        if (code == ':')
            return hn_cli_usage_error("--%s needs a value: %s", flag->name, flag->value);
        return hn_cli_usage_error("--%s takes no value", flag->name);
    }
    if (optopt != 0)
        return hn_cli_usage_error("unknown flag '-%c'", optopt);
    return hn_cli_usage_error("unknown or ambiguous flag '%s'", word);
}

/* getopt_long takes abbreviations, which a new flag in a later release could make ambiguous. */
static int take_if_whole(const hn_flag *flag, char **argv)
{
    const bool value_is_apart = !flag->on && optarg == argv[optind - 1];
    const char *name = argv[optind - (value_is_apart ? 2 : 1)] + strlen("--");
    const size_t length = strcspn(name, "=");
    if (length < strlen(flag->name))
        return hn_cli_usage_error("unknown flag '--%.*s'; write --%s in full", (int)length, name,
                                  flag->name);
    return take_value(flag, optarg);
}

static int read_flags(flag_set *set, int argc, char **argv)
{
    struct option options[HN_CLI_MAX_FLAGS + SHARED_FLAGS + 1] = {0};
    for (int i = 0; i < set->count; i++) {
        options[i].name = set->flags[i].name;
        options[i].has_arg = set->flags[i].on ? no_argument : required_argument;
        options[i].val = FIRST_FLAG_CODE + i;
    }

    optind = 0;
    int status = HN_CLI_CONTINUE;
    while (status == HN_CLI_CONTINUE) {
        const int code = getopt_long(argc, argv, ":h", options, NULL);
        if (code == -1)
            break;
        if (code == 'h')
            set->wants_help = true;
        else if (code >= FIRST_FLAG_CODE)
            status = take_if_whole(&set->flags[code - FIRST_FLAG_CODE], argv);
        else
            status = refuse_option(set, code, argv[optind - 1]);
    }
    return status;
}

int hn_cli_parse(const hn_command *command, int argc, char **argv, hn_arguments *arguments)
{
    command_name = command->name;
    *arguments = (hn_arguments){0};
    flag_set set = {0};
    gather_flags(command, arguments, &set);

    const int status = read_flags(&set, argc, argv);
    if (status != HN_CLI_CONTINUE)
        return status;
    if (set.wants_help) {
        print_help(command, &set);
        return hn_cli_finish(HN_EXIT_DONE);
    }
    if (set.wants_version) {
        printf("%s %s\n", command->name, hone_version());
        return hn_cli_finish(HN_EXIT_DONE);
    }
    arguments->operand_count = argc - optind;
    arguments->operands = argv + optind;
    return HN_CLI_CONTINUE;
}
