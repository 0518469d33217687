/* Checks users' definitions, and copies them into our own layout. */
#ifndef HN_DEFINITION_H
#define HN_DEFINITION_H

#include "registry.h"

/* Whose a variant is. One that a user adds to an operator needs a prefix. */
typedef enum hn_author { HN_BY_HONE, HN_BY_OPERATORS_AUTHOR, HN_BY_ANOTHER } hn_author;

/* Fills in all but the variants. */
hone_status hn_define_operator(const hone_operator *given, bool builtin, hn_operator *op);
hone_status hn_define_variant(const char *op, const hone_variant *given, hn_author author,
                              hn_variant *variant);

#endif
