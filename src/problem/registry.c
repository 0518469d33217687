#include "registry.h"
#include "os/thread.h"

#include "base/error.h"
#include "base/text.h"
#include "definition.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATORS = 1024 };

/* Every record is in a chain of these, to be freed with the registry. */
typedef struct record {
    struct record *next;
    bool is_variant;
    union {
        hn_operator op;
        hn_variant variant;
    };
} record;

struct hn_registry {
    hn_mutex writing;
    record *records;
    const hn_operator *_Atomic operators[MAX_OPERATORS + 1]; /* up to the first NULL */
};

static record *new_record(hn_registry *registry)
{
    record *added = calloc(1, sizeof *added);
    if (added) {
        added->next = registry->records;
        registry->records = added;
    }
    return added;
}

const hn_operator *hn_registry_at(const hn_registry *registry, int position)
{
    if (position < 0 || position > MAX_OPERATORS)
        return NULL;
    return atomic_load_explicit(&registry->operators[position], memory_order_acquire);
}

/* The operator's position, or else the first free one. */
static int position_of(const hn_registry *registry, const char *name)
{
    for (int position = 0;; position++) {
        const hn_operator *op = hn_registry_at(registry, position);
        if (!op || (op->def.name[0] == name[0] && strcmp(op->def.name, name) == 0))
            return position;
    }
}

static const hn_operator *named_at(const hn_registry *registry, int position, const char *name)
{
    const hn_operator *op = hn_registry_at(registry, position);
    return op && (op->def.name == name || strcmp(op->def.name, name) == 0) ? op : NULL;
}

const hn_operator *hn_registry_find(const hn_registry *registry, const char *name)
{
    /* Where the name at an address was last found: callers mostly pass the same literal. */
    static atomic_int hints[61];
    if (!name)
        return NULL;
    atomic_int *hint = &hints[(uintptr_t)name % (sizeof hints / sizeof hints[0])];
    const hn_operator *op = named_at(registry, atomic_load(hint), name);
    if (op)
        return op;
    const int position = position_of(registry, name);
    atomic_store(hint, position);
    return named_at(registry, position, name);
}

hone_status hn_registry_require(const hn_registry *registry, const char *name,
                                const hn_operator **op)
{
    *op = hn_registry_find(registry, name);
    if (*op)
        return HONE_OK;
    char names[HN_MESSAGE_BYTES / 2] = "";
    for (int position = 0; hn_registry_at(registry, position); position++)
        hn_append_name(names, sizeof names, hn_registry_at(registry, position)->def.name);
    return hn_fail(HONE_ERROR_ARGUMENT, "there is no operator \"%.80s\"; there are %s",
                   name ? name : "", names);
}

const hn_variant *hn_find_variant(const hn_operator *op, const char *name)
{
    for (int at = 0; name && at < op->variant_count; at++)
        if (strcmp(op->variants[at]->def.name, name) == 0)
            return op->variants[at];
    return NULL;
}

static hone_status define_variant(hn_registry *registry, const hn_operator *op,
                                  const hone_variant *given, hn_author author,
                                  const hn_variant **variant)
{
    record *added = new_record(registry);
    if (!added)
        return hn_out_of_memory();
    added->is_variant = true;
    added->variant.checks_arguments = op->checking.checks_arguments && author != HN_BY_ANOTHER;
    *variant = &added->variant;
    return hn_define_variant(op->def.name, given, author, &added->variant);
}

static hone_status append_variant(hn_registry *registry, hn_operator *op, const hone_variant *given,
                                  hn_author author)
{
    const hn_variant *variant;
    HN_TRY(define_variant(registry, op, given, author, &variant));
    if (hn_find_variant(op, variant->def.name))
        return hn_fail(HONE_ERROR_DEFINITION, "%s: two variants are named %s", op->def.name,
                       variant->def.name);
    if (op->variant_count == HN_MAX_VARIANTS)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: an operator has at most %d variants",
                       op->def.name, HN_MAX_VARIANTS);
    op->variants[op->variant_count++] = variant;
    return HONE_OK;
}

static hone_status add_operator(hn_registry *registry, const hone_operator *given, bool builtin,
                                const hn_checking *checking)
{
    record *added = new_record(registry);
    if (!added)
        return hn_out_of_memory();
    hn_operator *op = &added->op;
    op->registry = registry;
    HN_TRY(hn_define_operator(given, builtin, op));
    for (int operand = 0; operand < op->operand_count; operand++)
        op->checking.tolerances[operand] = op->def.reference_tolerance;
    if (checking)
        op->checking = *checking;
    int position = position_of(registry, op->def.name);
    if (hn_registry_at(registry, position))
        return hn_fail(HONE_ERROR_DEFINITION, "%s: it is already registered", op->def.name);
    if (position == MAX_OPERATORS)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: a runtime has at most %d operators",
                       op->def.name, MAX_OPERATORS);

    hn_author author = builtin ? HN_BY_HONE : HN_BY_OPERATORS_AUTHOR;
    for (const hone_variant *const *variant = op->def.variants; *variant; variant++)
        HN_TRY(append_variant(registry, op, *variant, author));
    if (op->def.reference_variant)
        HN_TRY(define_variant(registry, op, op->def.reference_variant, author,
                              &op->reference_variant));
    atomic_store_explicit(&registry->operators[position], op, memory_order_release);
    return HONE_OK;
}

static hone_status add_variant(hn_registry *registry, const char *name, const hone_variant *given)
{
    const hn_operator *old;
    if (hn_registry_require(registry, name, &old) != HONE_OK)
        return HONE_ERROR_DEFINITION;
    record *added = new_record(registry);
    if (!added)
        return hn_out_of_memory();
    added->op = *old;
    HN_TRY(append_variant(registry, &added->op, given, HN_BY_ANOTHER));
    atomic_store_explicit(&registry->operators[position_of(registry, name)], &added->op,
                          memory_order_release);
    return HONE_OK;
}

hone_status hn_registry_add_operator(hn_registry *registry, const hone_operator *op)
{
    return hn_registry_add_checked(registry, op, NULL);
}

hone_status hn_registry_add_checked(hn_registry *registry, const hone_operator *op,
                                    const hn_checking *checking)
{
    hn_mutex_lock(&registry->writing);
    hone_status status = add_operator(registry, op, false, checking);
    hn_mutex_unlock(&registry->writing);
    return status;
}

hone_status hn_registry_add_variant(hn_registry *registry, const char *op,
                                    const hone_variant *variant)
{
    hn_mutex_lock(&registry->writing);
    hone_status status = add_variant(registry, op, variant);
    hn_mutex_unlock(&registry->writing);
    return status;
}

hone_status hn_registry_create(const hone_operator *const *builtins, hn_registry **registry)
{
    *registry = calloc(1, sizeof **registry);
    if (!*registry)
        return hn_out_of_memory();
    hn_mutex_init(&(*registry)->writing);
    hone_status status = HONE_OK;
    for (; *builtins && status == HONE_OK; builtins++)
        status = add_operator(*registry, *builtins, true, NULL);
    if (status != HONE_OK) {
        hn_registry_destroy(*registry);
        *registry = NULL;
    }
    return status;
}

void hn_registry_destroy(hn_registry *registry)
{
    if (!registry)
        return;
    while (registry->records) {
        record *next = registry->records->next;
        if (registry->records->is_variant)
            free(registry->records->variant.pasted_source);
        free(registry->records);
        registry->records = next;
    }
    hn_mutex_destroy(&registry->writing);
    free(registry);
}
