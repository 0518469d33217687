/* The operators that a runtime knows. Records never change, and live as long as the registry. */
#ifndef HN_REGISTRY_H
#define HN_REGISTRY_H

#include <hone/extend.h>

enum { HN_NAME_BYTES = 64, HN_MAX_VARIANTS = 32 };

typedef struct hn_variant {
    hone_variant def;
    int knob_count;
    bool builtin;
    uint64_t hash;     /* of its source, build options, flags and revision */
    uint64_t includes; /* the hash of the files that its source includes; 0 if there are none */
} hn_variant;

typedef struct hn_registry hn_registry;

/* Adding a variant makes a new record, which hides the old one. */
typedef struct hn_operator {
    hone_operator def; /* its variants are below, in our own layout */
    const hn_registry *registry;
    int operand_count;
    int attr_count;
    int expression_attr; /* -1 if it has none */
    bool is_thorough;    /* an input has HONE_OPERAND_ANY_FINITE or HONE_OPERAND_ANY_VALUE */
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
