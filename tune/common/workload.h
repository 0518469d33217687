/* Workload files: named calls of any registered operator. docs/commands.md has the format. */
#ifndef HN_COMMON_WORKLOAD_H
#define HN_COMMON_WORKLOAD_H

#include <hone/extend.h>

#include "base/fault.h"
#include "cli.h"

enum {
    HN_WORKLOAD_MAX_BYTES = 64 << 20,
    HN_WORKLOAD_MAX_SWEPT = 20000, /* cases that a file's sweeps make */
    HN_CASE_MAX_TAGS = 32,
    HN_CASE_NAME_SIZE = 240,
};

/* Arrays are indexed as the operator's operands are. A case points into itself: never copy one. */
typedef struct hn_case {
    char name[HN_CASE_NAME_SIZE];
    char sweep_point[HN_CASE_NAME_SIZE]; /* such as "M: 256, N: 512", without the type */
    const hone_operator *op;
    hone_dtype dtype;
    size_t tag_count;
    char *tags[HN_CASE_MAX_TAGS];
    char *source; /* the workload file */

    /* Checked, with every output and no buffers: ready for hone_plan_create. An output that
     * overwrites an input has that input's pointer. */
    hone_call call;
    char *files[HONE_MAX_OPERANDS]; /* the path of an input's .npy data, or NULL */

    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_tensor tensors[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS];
} hn_case;

/* Start from {0}. It must not outlive the runtime that it was read with. */
typedef struct hn_workload {
    hn_case **cases;
    size_t count;
    size_t capacity;
} hn_workload;

/* Keeps a case that has any of the tags and matches any of the globs. An empty list keeps all. */
typedef struct hn_filter {
    hn_list tags;
    hn_list globs;
} hn_filter;

bool hn_passes_globs(const hn_filter *filter, const char *name);

/* The entries of --tags and --case, for a command's list of flags. */
#define HN_FILTER_FLAGS(filter)                                                                    \
    {"tags", "T,..", "only cases with any of these tags", .commas = &(filter)->tags},              \
    {                                                                                              \
        "case", "GLOB", "only cases whose name matches; may be repeated", .list = &(filter)->globs \
    }

/* Appends the files' cases that pass the filter, which may be NULL. Load plugins first. It is an
 * error if a filter leaves none. Free the workload whether or not this succeeds. */
bool hn_workload_read(hn_workload *workload, hone_runtime *runtime, char *const *paths, int count,
                      const hn_filter *filter, hn_fault *fault);

/* The same for one file's contents. `path` names it in messages, and locates its .npy files. */
bool hn_workload_parse(hn_workload *workload, hone_runtime *runtime, const char *path,
                       const char *bytes, size_t size, const hn_filter *filter, hn_fault *fault);

/* Moves the cases of `from` to the end, and leaves it empty. False if out of memory. */
bool hn_workload_take(hn_workload *workload, hn_workload *from);
void hn_workload_free(hn_workload *workload);

bool hn_case_has_tag(const hn_case *item, const char *tag);

/* The position of the input that this output overwrites, or -1. */
int hn_case_alias(const hn_case *item, size_t operand);

#endif
