/* A problem's attributes. extend.h declares the functions that read them. */
#ifndef HN_ATTRS_H
#define HN_ATTRS_H

#include "base/text.h"
#include "problem.h"

hone_status hn_set_attrs(hone_problem *problem, const hone_attr *attrs, size_t count);
/* An attribute that was given, as a caller would give it. An expression is printed in `text`. */
hone_attr hn_given_attr(const hone_problem *problem, int attr, char text[HN_EXPRESSION_TEXT_BYTES]);

#endif
