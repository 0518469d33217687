/* Flags, messages and exit statuses that all commands share. */
#ifndef HN_COMMON_CLI_H
#define HN_COMMON_CLI_H

#include <hone/hone.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HN_CLI_CONTINUE = -1, /* not an exit status: the flags are good, so get to work */
    HN_EXIT_DONE = 0,
    HN_EXIT_FAILED = 1, /* some work failed */
    HN_EXIT_USAGE = 2,  /* bad usage or input */
};

enum { HN_CLI_MAX_FLAGS = 48, HN_LIST_CAPACITY = 1024 };

/* Strings that last as long as the process. */
typedef struct hn_list {
    size_t count;
    const char *items[HN_LIST_CAPACITY];
} hn_list;

/* A long option. Set exactly one target; it keeps its value when the flag is absent. */
typedef struct hn_flag {
    const char *name;  /* without the dashes */
    const char *value; /* the placeholder in --help; NULL for a switch */
    const char *help;  /* NULL hides the flag */
    bool *on;
    const char **text;
    hn_list *list;              /* may be repeated */
    hn_list *commas;            /* may be repeated, and each value is cut at its commas */
    int64_t *count;             /* a whole number, at least 1 */
    double *number;             /* finite and above 0 */
    int *choice;                /* the index of the value in `choices` */
    const char *const *choices; /* ends in NULL */
} hn_flag;

typedef struct hn_command {
    const char *name;
    const char *usage;    /* what follows the name on the usage line */
    const char *summary;  /* printed above the flags */
    const char *epilogue; /* printed below them; may be NULL */
    const hn_flag *flags; /* ends in a zeroed entry; --cache, --help and --version are added */
    bool uses_device;     /* adds --device */
} hn_command;

typedef struct hn_arguments {
    const char *cache;  /* NULL: the library's default */
    const char *device; /* NULL: HONE_DEVICE, else a GPU, else any device */
    int operand_count;  /* what is not a flag, in order; flags may stand anywhere */
    char **operands;
} hn_arguments;

/* Returns HN_CLI_CONTINUE, or the status to exit with once help or a complaint is printed. */
int hn_cli_parse(const hn_command *command, int argc, char **argv, hn_arguments *arguments);

/* Prints "COMMAND: message" and a newline to standard error, with control characters escaped. */
void hn_cli_error(const char *format, ...) HONE_PRINTF(1, 2);

/* As hn_cli_error, then points to --help. Returns HN_EXIT_USAGE. */
int hn_cli_usage_error(const char *format, ...) HONE_PRINTF(1, 2);

/* Flushes standard output. Returns `status`, or HN_EXIT_FAILED if the results were not written. */
int hn_cli_finish(int status);

#endif
