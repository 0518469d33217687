/* The operators that a runtime knows. Records never change, and live as long as the registry. */
#ifndef HN_REGISTRY_H
#define HN_REGISTRY_H

#include <hone/extend.h>

enum { HN_NAME_BYTES = 64, HN_MAX_VARIANTS = 32 };

#define HN_OPERAND_IMAGE (HONE_OPERAND_IMAGE_2D | HONE_OPERAND_IMAGE_3D)

typedef struct hn_variant {
    hone_variant def;
    int knob_count;
    hone_wide_knob knobs[HONE_MAX_WIDE_KNOBS]; /* from either list of `def` */
    char *pasted_source;  /* def.source, if Hone's headers were pasted into the user's */
    bool knows_subgroups; /* it is built with the device's sub-group size */
    bool builtin;
    bool checks_arguments; /* against the kernels' parameters, as a manifest's does */
    uint64_t hash;         /* of its source, build options, flags and revision */
    uint64_t includes;     /* the hash of the files that its source includes; 0 if there are none */
} hn_variant;

typedef struct hn_registry hn_registry;

/* How a manifest is checked, which a hone_operator cannot say. */
typedef struct hn_checking {
    double tolerances[HONE_MAX_OPERANDS];
    bool has_stand_ins; /* where the reference variant refuses, the next that accepts is right */
    bool checks_arguments;
} hn_checking;

/* Adding a variant makes a new record, which hides the old one. */
typedef struct hn_operator {
    hone_operator def; /* its variants are below, in our own layout */
    const hn_registry *registry;
    int operand_count;
    int attr_count;
    int expression_attr;  /* -1 if it has none */
    bool is_thorough;     /* an input has HONE_OPERAND_ANY_FINITE or HONE_OPERAND_ANY_VALUE */
    uint32_t images;      /* a bit for each operand */
    uint32_t real_inputs; /* those with HONE_OPERAND_REAL_DATA */
    hn_checking checking;
    int variant_count;
    const hn_variant *variants[HN_MAX_VARIANTS];
    const hn_variant *reference_variant;
} hn_operator;

/* Ends in NULL. */
extern const hone_operator *const hn_builtin_operators[];

/* `builtins` ends in NULL. Only their names may lack a prefix. */
hone_status hn_registry_create(const hone_operator *const *builtins, hn_registry **registry);
void hn_registry_destroy(hn_registry *registry);

hone_status hn_registry_add_operator(hn_registry *registry, const hone_operator *op);
hone_status hn_registry_add_checked(hn_registry *registry, const hone_operator *op,
                                    const hn_checking *checking);
hone_status hn_registry_add_variant(hn_registry *registry, const char *op,
                                    const hone_variant *variant);

/* These take no lock. They return NULL when there is no such thing. */
const hn_operator *hn_registry_find(const hn_registry *registry, const char *name);
const hn_operator *hn_registry_at(const hn_registry *registry, int position);
const hn_variant *hn_find_variant(const hn_operator *op, const char *name);

/* As hn_registry_find, with an error that lists the operators. */
hone_status hn_registry_require(const hn_registry *registry, const char *name,
                                const hn_operator **op);

#endif
