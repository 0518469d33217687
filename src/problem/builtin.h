/* What built-in operators may use beyond extend.h. None of it is public, so it may still change. */
#ifndef HN_BUILTIN_H
#define HN_BUILTIN_H

#include "base/expression.h"

#include <hone/extend.h>

/* An input that may hold any value, and one that may not hold NaN or infinity. */
#define HN_VALUES(name, flags, types)                                                              \
    HONE_OPERAND(name, HONE_OPERAND_IN | HONE_OPERAND_ANY_VALUE | (flags), types)
#define HN_FINITE_VALUES(name, flags, types)                                                       \
    HONE_OPERAND(name, HONE_OPERAND_IN | HONE_OPERAND_ANY_FINITE | (flags), types)

/* An attribute that is an expression of `names`, which end in NULL. An operator may have one. Its
 * canonical text enters the key, if it is given. */
#define HN_EXPRESSION_ATTR(name, names, flags)                                                     \
    {                                                                                              \
        name, names, HONE_ATTR_TEXT, flags, 0,                                                     \
        {                                                                                          \
            0, 0                                                                                   \
        }                                                                                          \
    }

/* The `user` of the problem's operator. Through it, an engine's variants serve many operators. */
const void *hn_operator_user(const hone_problem *problem);

/* NULL if absent. */
const hn_expression *hn_attr_expression(const hone_problem *problem, int attr);

/* For `check`: the expression uses a name, and the call does not give its operand or attribute. */
hone_status hn_reject_missing_name(const hone_problem *problem, int attr, int name);

/* Builds the source with the macro EXPRESSION: see cl/lib/expression.cl. */
void hn_define_expression(hone_recipe *recipe, const hn_expression *expression);
/* Gives the latest operator step the problem's own expression, as hn_expression_with prints it.
 * `replacements` are constants. */
void hn_step_expression(hone_recipe *recipe, const char *const *replacements);

enum { HN_MAX_COUNTERS = 16384 };

/* u32 [count], for cl/lib/counters.cl, on a device with `ordered_groups`. They are zero when the
 * launch starts, and it must leave them so. Over HN_MAX_COUNTERS in a recipe, it refuses. */
hone_tensor hn_counters(hone_recipe *recipe, int64_t count);

/* No user's variant has this flag. */
#define HN_VARIANT_BUILTIN 0x80000000U

/* For `check`, on a problem that the first release rejected: a user's variant is offered it only if
 * it has these flags. */
void hn_require_variant_flags(hone_problem *problem, uint32_t flags);

#endif
