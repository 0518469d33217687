#include "definition.h"

#include "base/error.h"
#include "base/hash.h"
#include "includes.h"
#include "paste.h"

#include <math.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define IDENTIFIER LETTERS "0123456789"
#define mistake(...) hn_fail(HONE_ERROR_DEFINITION, __VA_ARGS__)

enum { MAX_OPTIONS_BYTES = 512 };

static const double DEFAULT_TOLERANCE = 1e-5;

static hone_status check_name(const char *what, const char *name, const char *alphabet)
{
    if (!name || !name[0])
        return mistake("%s has no name", what);
    if (strlen(name) >= HN_NAME_BYTES || !strchr(LETTERS, name[0]) || name[strspn(name, alphabet)])
        return mistake(
            "%s is named \"%.80s\"; a name has under %d letters, digits and underscores, "
            "and starts with a letter",
            what, name, HN_NAME_BYTES);
    return HONE_OK;
}

static hone_status check_own_name(const char *what, const char *name, bool needs_prefix)
{
    HN_TRY(check_name(what, name, IDENTIFIER ".-"));
    if (needs_prefix && !strchr(name, '.'))
        return mistake("%s is named \"%s\"; it needs a prefix, as in \"myapp.%s\", since "
                       "applications share caches",
                       what, name, name);
    return HONE_OK;
}

static hone_status check_kind(const hone_operand_def *def)
{
    const uint32_t image = def->flags & HN_OPERAND_IMAGE;
    if (image == HN_OPERAND_IMAGE || (image && (def->flags & HONE_OPERAND_OVERWRITABLE)) ||
        (!image && (def->flags & HONE_OPERAND_NORMALIZED)))
        return mistake(
            "the operand %s: an image is either 2D or 3D and cannot be overwritable, and "
            "only an image can be normalized",
            def->name);
    if ((def->flags & HONE_OPERAND_REAL_DATA) && !(def->flags & HONE_OPERAND_IN))
        return mistake("the operand %s has real data, so it must be an input", def->name);
    return HONE_OK;
}

static hone_status check_operands(const hone_operand_def *operands, int *count)
{
    const uint32_t known_flags = HONE_OPERAND_IN | HONE_OPERAND_OUT | HONE_OPERAND_OPTIONAL |
                                 HONE_OPERAND_OVERWRITABLE | HONE_OPERAND_ANY_FINITE |
                                 HONE_OPERAND_ANY_VALUE | HN_OPERAND_IMAGE |
                                 HONE_OPERAND_NORMALIZED | HONE_OPERAND_REAL_DATA;
    bool writes = false;
    for (*count = 0; operands && operands[*count].name; ++*count) {
        const hone_operand_def *def = &operands[*count];
        if (*count == HONE_MAX_OPERANDS)
            return mistake("it has over %d operands; does the list end in HONE_END?", *count);
        HN_TRY(check_name("an operand", def->name, IDENTIFIER));
        bool is_output = def->flags & HONE_OPERAND_OUT;
        if (!(def->flags & (HONE_OPERAND_IN | HONE_OPERAND_OUT)) || (def->flags & ~known_flags) ||
            (is_output && (def->flags & HONE_OPERAND_OVERWRITABLE)) || def->reserved[0] ||
            def->reserved[1])
            return mistake("the operand %s must be in, out or both, with no unknown flag; only an "
                           "input can be overwritable",
                           def->name);
        HN_TRY(check_kind(def));
        if (def->types & ~(HONE_TYPE(HONE_F64 + 1) - HONE_TYPE(HONE_F32)) || def->types & 1)
            return mistake("the operand %s has unknown types; make them with HONE_TYPE()",
                           def->name);
        for (const hone_operand_def *earlier = operands; earlier < def; earlier++)
            if (strcmp(earlier->name, def->name) == 0)
                return mistake("two operands are named %s", def->name);
        writes |= is_output;
    }
    return writes ? HONE_OK : mistake("it has no output");
}

static hone_status check_attr(const hone_attr_def *def, bool builtin)
{
    const uint32_t known_flags = HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED | HONE_ATTR_KEY_NONE;
    const hone_attr_type last_type = builtin ? HONE_ATTR_TEXT : HONE_ATTR_CHOICE;
    HN_TRY(check_name("an attribute", def->name, IDENTIFIER));
    if (def->type < HONE_ATTR_INT || def->type > last_type || (def->flags & ~known_flags) ||
        def->reserved[0] || def->reserved[1])
        return mistake("the attribute %s has an unknown type or flag", def->name);
    if (!(fabs(def->fallback) < 0x1p62))
        return mistake("the default of the attribute %s is not a finite number", def->name);
    if (def->type != HONE_ATTR_CHOICE)
        return HONE_OK;
    if (!def->choices || !def->choices[0] || def->fallback != 0)
        return mistake("the attribute %s needs choices; the first is its default", def->name);
    for (const char *const *choice = def->choices; *choice; choice++)
        HN_TRY(check_name("a choice", *choice, IDENTIFIER ".-"));
    return HONE_OK;
}

static hone_status check_attrs(const hone_attr_def *attrs, bool builtin, int *count)
{
    for (*count = 0; attrs && attrs[*count].name; ++*count) {
        if (*count == HONE_MAX_ATTRS)
            return mistake("it has over %d attributes; does the list end in HONE_END?", *count);
        HN_TRY(check_attr(&attrs[*count], builtin));
        for (int earlier = 0; earlier < *count; earlier++)
            if (strcmp(attrs[earlier].name, attrs[*count].name) == 0)
                return mistake("two attributes are named %s", attrs[earlier].name);
    }
    return HONE_OK;
}

static uint32_t operands_with(const hn_operator *op, uint32_t flags)
{
    uint32_t found = 0;
    for (int operand = 0; operand < op->operand_count; operand++)
        found |= (uint32_t)((op->def.operands[operand].flags & flags) != 0) << operand;
    return found;
}

static hone_status check_operator(hn_operator *op, bool builtin)
{
    hone_operator *def = &op->def;
    HN_TRY(check_operands(def->operands, &op->operand_count));
    HN_TRY(check_attrs(def->attrs, builtin, &op->attr_count));
    op->is_thorough = operands_with(op, HONE_OPERAND_ANY_FINITE | HONE_OPERAND_ANY_VALUE);
    op->images = operands_with(op, HN_OPERAND_IMAGE);
    op->real_inputs = operands_with(op, HONE_OPERAND_REAL_DATA);
    if (op->is_thorough && op->real_inputs)
        return mistake("it has real data, so it cannot ask for the check on other shapes");
    op->expression_attr = op->attr_count - 1;
    while (op->expression_attr >= 0 && def->attrs[op->expression_attr].type != HONE_ATTR_TEXT)
        op->expression_attr--;
    if (!def->variants || !def->variants[0])
        return mistake("it has no variant");
    if (!def->reference == !def->reference_variant)
        return mistake("it needs either a reference or a reference_variant");
    if (def->flags || !(def->reference_tolerance >= 0 && def->reference_tolerance < 1))
        return mistake("its flags must be 0, and its reference_tolerance from 0 to under 1");
    if (def->reference_tolerance == 0)
        def->reference_tolerance = DEFAULT_TOLERANCE;
    return HONE_OK;
}

hone_status hn_define_operator(const hone_operator *given, bool builtin, hn_operator *op)
{
    if (hone_copy_sized(&op->def, sizeof op->def, given, HONE_SIZE_THROUGH(hone_operator, revision),
                        "hone_operator") != HONE_OK)
        return HONE_ERROR_DEFINITION;
    HN_TRY(check_own_name("the operator", op->def.name, !builtin));
    if (check_operator(op, builtin) != HONE_OK)
        return mistake("%s: %s", op->def.name, hone_last_error());
    return HONE_OK;
}

static hone_status check_knob(const hone_wide_knob *knob, int most_values)
{
    HN_TRY(check_name("a knob", knob->name, IDENTIFIER));
    if ((knob->flags & ~HONE_KNOB_HOST) || knob->reserved[0] || knob->reserved[1] ||
        knob->reserved[2])
        return mistake("the knob %s has an unknown flag", knob->name);
    if (knob->count < 1 || knob->count > most_values || !knob->values)
        return mistake("the knob %s must have 1 to %d values", knob->name, most_values);
    bool has_default = false;
    for (int at = 0; at < knob->count; at++) {
        if (at > 0 && knob->values[at] <= knob->values[at - 1])
            return mistake("the values of the knob %s must ascend", knob->name);
        has_default |= knob->values[at] == knob->fallback;
    }
    if (!has_default)
        return mistake("the default of the knob %s is %d, which is not one of its values",
                       knob->name, knob->fallback);
    return HONE_OK;
}

static hone_wide_knob knob_at(const hone_variant *def, int at)
{
    if (!def->knobs)
        return def->wide_knobs ? def->wide_knobs[at] : (hone_wide_knob){0};
    const hone_knob *knob = &def->knobs[at];
    hone_wide_knob wide = {knob->name, knob->flags, knob->fallback, knob->values, knob->count, {0}};
    memcpy(wide.reserved, knob->reserved, sizeof wide.reserved);
    return wide;
}

static hone_status take_knobs(hn_variant *variant)
{
    const hone_variant *def = &variant->def;
    if (def->knobs && def->wide_knobs)
        return mistake("it has both knobs and wide_knobs; list them all in one");
    for (int count = 0;; count++) {
        const hone_wide_knob knob = knob_at(def, count);
        variant->knob_count = count;
        if (!knob.name)
            return HONE_OK;
        if (count == (def->knobs ? HONE_MAX_KNOBS : HONE_MAX_WIDE_KNOBS))
            return mistake("it has over %d knobs; does the list end in HONE_END?", count);
        HN_TRY(check_knob(&knob, def->knobs ? HONE_MAX_KNOB_VALUES : HONE_MAX_WIDE_KNOB_VALUES));
        for (int earlier = 0; earlier < count; earlier++)
            if (strcmp(variant->knobs[earlier].name, knob.name) == 0)
                return mistake("two knobs are named %s", knob.name);
        variant->knobs[count] = knob;
    }
}

static hone_status paste_headers(hn_variant *variant)
{
    hn_fault fault;
    const char *source = variant->def.source;
    if (source && strstr(source, "hone/")) {
        if (!hn_paste_includes(source, NULL, &variant->pasted_source, &fault))
            return mistake("%s", fault.text);
        variant->def.source = variant->pasted_source;
    }
    variant->knows_subgroups = source && strstr(variant->def.source, "HONE_SUBGROUP_SIZE");
    return HONE_OK;
}

static hone_status check_variant(hn_variant *variant)
{
    const uint32_t known_flags = HONE_VARIANT_LIBRARY | HONE_VARIANT_SM90A | HONE_VARIANT_BASELINE |
                                 HONE_VARIANT_MIXED_TYPES;
    const hone_variant *def = &variant->def;
    if (!def->describe)
        return mistake("it has no describe function");
    if (def->flags & ~known_flags)
        return mistake("it has an unknown flag");
    if (def->build_options && strlen(def->build_options) > MAX_OPTIONS_BYTES)
        return mistake("its build options are over %d bytes", MAX_OPTIONS_BYTES);
    HN_TRY(take_knobs(variant));
    return variant->builtin ? HONE_OK : paste_headers(variant);
}

/* scripts/embed.py starts a kernel with a digest of its code, which ignores comments and layout. */
static uint64_t hash_source(const hn_variant *variant)
{
    static const char mark[] = "/* digest ";
    const char *source = variant->def.source;
    if (variant->builtin && source && strncmp(source, mark, strlen(mark)) == 0)
        return hn_hash_bytes(0, source, strcspn(source, "\n"));
    return hn_hash_text(0, source);
}

hone_status hn_define_variant(const char *op, const hone_variant *given, hn_author author,
                              hn_variant *variant)
{
    hone_variant *def = &variant->def;
    if (hone_copy_sized(def, sizeof *def, given, HONE_SIZE_THROUGH(hone_variant, revision),
                        "hone_variant") != HONE_OK ||
        check_own_name("a variant", def->name, author == HN_BY_ANOTHER) != HONE_OK)
        return mistake("%s: %s", op, hone_last_error());
    variant->builtin = variant->knows_subgroups = author == HN_BY_HONE;
    if (check_variant(variant) != HONE_OK)
        return mistake("%s: the variant %s: %s", op, def->name, hone_last_error());

    variant->includes = variant->builtin ? 0 : hn_hash_includes(def->source, def->build_options);
    uint64_t hash = hn_hash_text(hash_source(variant), def->build_options);
    for (int knob = 0; knob < variant->knob_count; knob++)
        hash =
            hn_hash_int(hn_hash_text(hash, variant->knobs[knob].name), variant->knobs[knob].flags);
    variant->hash = hn_hash_int(hn_hash_int(hash, def->flags), def->revision);
    return HONE_OK;
}
