/* A candidate's launches and scratch for one problem. It lives on the stack: no allocation. */
#ifndef HN_RECIPE_H
#define HN_RECIPE_H

#include "candidate.h"

enum {
    HN_MAX_STEPS = 24,
    HN_MAX_ARGS = 192,
    HN_MAX_DEFINES = 32,
    HN_MAX_RAW_BYTES = 4096,
    HN_MAX_STEP_TENSORS = 80,
    HN_MAX_STEP_ATTRS = 40,
    HN_SCRATCH_ALIGNMENT = 256,
    HN_OPTIONS_BYTES = 8192
};

typedef enum hn_arg_kind {
    HN_ARG_TENSOR,
    HN_ARG_VALUE,
    HN_ARG_LOCAL,
    HN_ARG_POINTER,
    HN_ARG_IMAGE,
    HN_ARG_SAMPLER
} hn_arg_kind;

/* A sampler's number is (addressing * 2 + filter) * 2 + normalized, each from OpenCL's first. */
enum { HN_SAMPLERS = (CL_ADDRESS_MIRRORED_REPEAT - CL_ADDRESS_NONE + 1) * 4 };

typedef struct hn_arg {
    hn_arg_kind kind;
    int16_t slot;         /* a tensor's; -1 for a null pointer */
    int16_t element_size; /* a tensor's */
    int64_t offset;       /* a tensor's, in elements; a value's, in `raw`; a sampler's number */
    int64_t bytes;        /* of a value or of local memory */
} hn_arg;

typedef enum hn_step_kind {
    HN_STEP_LAUNCH,
    HN_STEP_OPERATOR,
    HN_STEP_LIBRARY,
    HN_STEP_FILL,
    HN_STEP_COPY
} hn_step_kind;

typedef struct hn_step {
    hn_step_kind kind;
    const char *name; /* of the kernel or operator */
    int first;        /* a launch's first argument; the others' first tensor */
    int count;
    int first_attr;
    int attr_count;
    const char *const *replacements; /* see hn_step_expression */
    int dimensions;
    size_t items[3];
    size_t group[3]; /* 0: the driver chooses */
    int64_t local_bytes;
    uint64_t own_defines; /* the hash of a launch's; 0 if it has none */
    hone_library_function library;
    double value; /* a fill's */
} hn_step;

typedef struct hn_define {
    const char *name;
    int64_t value;
    int step;    /* how many came before it */
    bool is_own; /* of the step before it alone */
} hn_define;

struct hone_recipe {
    const hone_device_info *device;
    const hn_candidate *candidate;
    const char *refusal; /* why describing returned false, or NULL */
    bool mistaken;       /* the refusal is a mistake in the definition */
    int64_t scratch_bytes;
    int64_t counter_count;
    bool has_expression;
    bool has_own_defines;
    bool has_pointers;
    uint32_t images; /* a bit for each slot */
    int step_count;
    int arg_count;
    int define_count;
    int raw_bytes;
    int tensor_count;
    int attr_count;
    hn_step steps[HN_MAX_STEPS];
    hn_arg args[HN_MAX_ARGS];
    hn_define defines[HN_MAX_DEFINES];
    hone_tensor tensors[HN_MAX_STEP_TENSORS]; /* of type 0 where absent */
    hone_attr attrs[HN_MAX_STEP_ATTRS];
    unsigned char raw[HN_MAX_RAW_BYTES];
    hn_expression expression;
    hone_device_info narrowed; /* the device, for a candidate with a `group_limit` */
};

hone_device_info hn_narrow_device(const hone_device_info *device, int32_t group_limit);

/* Between two row-major views of one type and size. */
void hn_step_copy(hone_recipe *recipe, const hone_tensor *to, const hone_tensor *from);
/* Whether hone_arg_pointer would take it. */
bool hn_has_pointer(const hone_recipe *recipe, const hone_tensor *tensor);

/* False on refusal. The recipe keeps the pointers to the candidate and the device. */
bool hn_describe(const hn_candidate *candidate, const hone_problem *problem,
                 const hone_device_info *device, hone_recipe *recipe);

bool hn_recipe_has(const hone_recipe *recipe, hn_step_kind kind);

/* Equal for recipes that use the same program. It formats nothing, and may be stored. */
uint64_t hn_build_hash(const hone_recipe *recipe);
/* For the compiler. Only the definition's own text and integers go in. With a `launch`,
 * they have its own defines too. */
void hn_build_options(const hone_recipe *recipe, const hn_step *launch,
                      char options[HN_OPTIONS_BYTES]);
/* What goes before the variant's source: its expression, if it has one. */
void hn_build_prelude(const hone_recipe *recipe, char prelude[HN_EXPRESSION_SOURCE_BYTES]);

/* The problem of an operator step. */
hone_status hn_step_problem(const hone_problem *problem, const hone_recipe *recipe,
                            const hn_step *step, hone_problem *inner);

#endif
