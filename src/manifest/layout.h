/* The inside of a manifest. All of it lies in its arena. */
#ifndef HN_MANIFEST_LAYOUT_H
#define HN_MANIFEST_LAYOUT_H

#include "base/arena.h"
#include "base/expression.h"
#include "manifest.h"

/* Formulas number their names in this order: attributes, sizes, and a variant's knobs. */
enum {
    HN_MAX_SIZES = 32,
    HN_MAX_NAMES = HONE_MAX_ATTRS + HN_MAX_SIZES + HONE_MAX_WIDE_KNOBS,
    HN_MAX_TEMPORARIES_OF_A_VARIANT = 16,
    HN_MAX_LANES = 16
};

/* The values that a formula may have. */
typedef struct hn_domain {
    double low;
    double high;
    bool is_whole; /* and its arithmetic is integer */
    const char *description;
} hn_domain;

typedef struct hn_formula {
    const hn_expression *tree; /* NULL for a constant */
    double constant;
    const hn_domain *domain;
    const char *name;      /* of a define */
    const char *text;      /* as it was written */
    const char *complaint; /* for a value outside the domain */
} hn_formula;

typedef struct hn_formulas {
    int count;
    hn_formula *at;
} hn_formulas;

/* An operand or a temporary. */
typedef struct hn_declared_tensor {
    const char *name;
    hone_dtype dtype;
    hn_formulas shape;
    hn_formulas range; /* an input's, or none */
} hn_declared_tensor;

typedef enum hn_declared_kind {
    HN_PASS_TENSOR,
    HN_PASS_VALUE,
    HN_PASS_LOCAL,
    HN_PASS_SAMPLER
} hn_declared_kind;

typedef struct hn_declared_arg {
    hn_declared_kind kind;
    int tensor; /* operands come first, and then temporaries */
    hone_dtype dtype;
    hn_formulas values; /* one for each lane; the bytes of local memory */
    bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
} hn_declared_arg;

typedef struct hn_declared_launch {
    const char *kernel; /* NULL for a fill, whose one argument has the tensor and the value */
    hn_formulas global;
    hn_formulas local;
    hn_formulas defines;
    int arg_count;
    hn_declared_arg *args;
} hn_declared_launch;

typedef struct hn_declared_variant {
    hone_variant def;
    const hn_manifest *manifest;
    int knob_count;
    hone_wide_knob knobs[HONE_MAX_WIDE_KNOBS + 1];
    hn_formulas conditions;
    hn_formulas defines;
    int temporary_count;
    hn_declared_tensor temporaries[HN_MAX_TEMPORARIES_OF_A_VARIANT];
    int launch_count;
    hn_declared_launch *launches;
} hn_declared_variant;

struct hn_manifest {
    hn_arena arena;
    hone_operator def;
    int operand_count;
    hone_operand_def operand_defs[HONE_MAX_OPERANDS + 1];
    hn_declared_tensor operands[HONE_MAX_OPERANDS];
    hn_checking checking;
    int attr_count;
    hone_attr_def attrs[HONE_MAX_ATTRS + 1];
    int name_count; /* of attributes and sizes */
    const char *names[HN_MAX_NAMES + 1];
    hn_formulas conditions;
    const hone_variant *variants[HN_MAX_VARIANTS + 1];
};

hone_status hn_manifest_check(void *user, hone_problem *problem);
void hn_manifest_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
void hn_manifest_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
bool hn_manifest_describe(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe);

static inline bool hn_is_in_domain(const hn_domain *domain, double value)
{
    return value >= domain->low && value <= domain->high &&
           (!domain->is_whole || value == (double)(int64_t)value);
}

#endif
