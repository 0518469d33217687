/* Checks users' definitions, and copies them into our own layout. */
#ifndef HN_DEFINITION_H
#define HN_DEFINITION_H

#include "registry.h"

/* Fills in all but the variants. */
hone_status hn_define_operator(const hone_operator *given, bool needs_prefix, hn_operator *op);
hone_status hn_define_variant(const char *op, const hone_variant *given, bool needs_prefix,
                              hn_variant *variant);

#endif
