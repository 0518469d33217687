#include "attrs.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LIST_BYTES = 512 };

hone_attr hone_int(const char *name, int64_t value)
{
    return (hone_attr){.name = name, .type = HONE_ATTR_INT, .count = 1, .ints = {value}};
}

hone_attr hone_real(const char *name, double value)
{
    return (hone_attr){.name = name, .type = HONE_ATTR_REAL, .real = value};
}

hone_attr hone_bool(const char *name, bool value)
{
    return (hone_attr){.name = name, .type = HONE_ATTR_BOOL, .count = 1, .ints = {value}};
}

hone_attr hone_ints(const char *name, int32_t count, const int64_t *values)
{
    hone_attr attr = {.name = name, .type = HONE_ATTR_INTS, .count = count};
    if (count > 0 && !values)
        attr.count = -1;
    for (int at = 0; at < attr.count && at < HONE_MAX_RANK; at++)
        attr.ints[at] = values[at];
    return attr;
}

hone_attr hone_choice(const char *name, const char *choice)
{
    return (hone_attr){.name = name, .type = HONE_ATTR_CHOICE, .choice = choice};
}

hone_attr hone_text(const char *name, const char *text)
{
    return (hone_attr){.name = name, .type = HONE_ATTR_TEXT, .choice = text};
}

/* NULL if it is neither a choice nor a text. */
static const char *text_of(const hone_attr *attr)
{
    return attr->type == HONE_ATTR_CHOICE || attr->type == HONE_ATTR_TEXT ? attr->choice : NULL;
}

static hone_status reject_name(const hone_problem *problem, const char *name)
{
    char names[LIST_BYTES] = "";
    for (int attr = 0; attr < problem->op->attr_count; attr++)
        hn_append_name(names, sizeof names, problem->op->def.attrs[attr].name);
    return hone_reject(problem, "there is no attribute \"%s\"; it has %s", name ? name : "",
                       names[0] ? names : "none");
}

static hone_status convert_choice(const hone_problem *problem, const hone_attr_def *def,
                                  const hone_attr *given, hn_attr_value *value)
{
    const char *choice = text_of(given) ? text_of(given) : "";
    for (int at = 0; def->choices[at]; at++) {
        if (strcmp(def->choices[at], choice) == 0) {
            value->ints[0] = at;
            return HONE_OK;
        }
    }
    char choices[LIST_BYTES] = "";
    for (int at = 0; def->choices[at]; at++)
        hn_append_name(choices, sizeof choices, def->choices[at]);
    return hone_reject(problem, "%s is \"%s\"; it must be one of %s", def->name, choice, choices);
}

static hone_status convert_expression(hone_problem *problem, const hone_attr_def *def,
                                      const hone_attr *given)
{
    if (!text_of(given))
        return hone_reject(problem, "%s must be a text", def->name);
    if (hn_parse_expression(text_of(given), def->choices, &problem->expression) != HONE_OK)
        return hone_reject(problem, "%s %s", def->name, hone_last_error());
    return HONE_OK;
}

static hone_status convert(hone_problem *problem, const hone_attr_def *def, const hone_attr *given,
                           hn_attr_value *value)
{
    bool is_int = given->type == HONE_ATTR_INT;
    value->count = 1;
    value->ints[0] = given->ints[0];
    value->real = given->type == HONE_ATTR_REAL ? given->real : (double)given->ints[0];
    switch (def->type) {
    case HONE_ATTR_INT:
        return is_int ? HONE_OK : hone_reject(problem, "%s must be an integer", def->name);
    case HONE_ATTR_REAL:
        if ((!is_int && given->type != HONE_ATTR_REAL) || !isfinite(value->real))
            return hone_reject(problem, "%s must be a finite number", def->name);
        return HONE_OK;
    case HONE_ATTR_BOOL:
        if ((!is_int && given->type != HONE_ATTR_BOOL) || (uint64_t)given->ints[0] > 1)
            return hone_reject(problem, "%s must be true or false", def->name);
        return HONE_OK;
    case HONE_ATTR_INTS:
        if (is_int)
            return HONE_OK;
        if (given->type != HONE_ATTR_INTS || given->count < 0 || given->count > HONE_MAX_RANK)
            return hone_reject(problem, "%s must be a list of at most %d integers", def->name,
                               HONE_MAX_RANK);
        value->count = given->count;
        memcpy(value->ints, given->ints, sizeof value->ints);
        return HONE_OK;
    case HONE_ATTR_TEXT:
        return convert_expression(problem, def, given);
    default:
        return convert_choice(problem, def, given, value);
    }
}

static int find_attr(const hn_operator *op, const char *name)
{
    for (int attr = 0; name && attr < op->attr_count; attr++)
        if (op->def.attrs[attr].name[0] == name[0] && strcmp(op->def.attrs[attr].name, name) == 0)
            return attr;
    return -1;
}

static hone_status set_attr(hone_problem *problem, const hone_attr *given, bool may_replace)
{
    int attr = find_attr(problem->op, given->name);
    if (attr < 0)
        return reject_name(problem, given->name);
    if (hone_has_attr(problem, attr) && !may_replace)
        return hone_reject(problem, "%s is given twice", given->name);
    HN_TRY(convert(problem, &problem->op->def.attrs[attr], given, &problem->attrs[attr]));
    problem->given_attrs |= 1U << attr;
    return HONE_OK;
}

hone_status hn_set_attrs(hone_problem *problem, const hone_attr *attrs, size_t count)
{
    problem->given_attrs = 0;
    for (size_t at = 0; at < count; at++)
        HN_TRY(set_attr(problem, &attrs[at], false));
    for (int attr = 0; attr < problem->op->attr_count; attr++) {
        const hone_attr_def *def = &problem->op->def.attrs[attr];
        if ((def->flags & HONE_ATTR_REQUIRED) && !hone_has_attr(problem, attr))
            return hone_reject(problem, "the attribute %s is required", def->name);
    }
    return HONE_OK;
}

void hone_set_attr(hone_problem *problem, hone_attr attr)
{
    set_attr(problem, &attr, true);
}

bool hone_has_attr(const hone_problem *problem, int attr)
{
    return (unsigned)attr < HONE_MAX_ATTRS && (problem->given_attrs >> attr & 1);
}

static double fallback(const hone_problem *problem, int attr)
{
    return attr >= 0 && attr < problem->op->attr_count ? problem->op->def.attrs[attr].fallback : 0;
}

int64_t hone_attr_int(const hone_problem *problem, int attr)
{
    return hone_has_attr(problem, attr) ? problem->attrs[attr].ints[0]
                                        : (int64_t)fallback(problem, attr);
}

double hone_attr_real(const hone_problem *problem, int attr)
{
    return hone_has_attr(problem, attr) ? problem->attrs[attr].real : fallback(problem, attr);
}

int32_t hone_attr_ints(const hone_problem *problem, int attr, const int64_t **values)
{
    *values = NULL;
    if (!hone_has_attr(problem, attr))
        return 0;
    *values = problem->attrs[attr].ints;
    return problem->attrs[attr].count;
}

const hn_expression *hn_attr_expression(const hone_problem *problem, int attr)
{
    return hone_has_attr(problem, attr) ? &problem->expression : NULL;
}

hone_status hn_reject_missing_name(const hone_problem *problem, int attr, int name)
{
    const hn_expression *expression = &problem->expression;
    return hone_reject(problem, "%s, at column %zu: it uses \"%s\", which the call does not give",
                       problem->op->def.attrs[attr].name, expression->columns[name],
                       expression->names[name]);
}

hone_attr hn_given_attr(const hone_problem *problem, int attr, char text[HN_EXPRESSION_TEXT_BYTES])
{
    const hone_attr_def *def = &problem->op->def.attrs[attr];
    const hn_attr_value *value = &problem->attrs[attr];
    switch (def->type) {
    case HONE_ATTR_INT:
        return hone_int(def->name, value->ints[0]);
    case HONE_ATTR_REAL:
        return hone_real(def->name, value->real);
    case HONE_ATTR_BOOL:
        return hone_bool(def->name, value->ints[0]);
    case HONE_ATTR_INTS:
        return hone_ints(def->name, value->count, value->ints);
    case HONE_ATTR_TEXT:
        hn_expression_text(&problem->expression, text);
        return hone_text(def->name, text);
    default:
        return hone_choice(def->name, def->choices[value->ints[0]]);
    }
}
