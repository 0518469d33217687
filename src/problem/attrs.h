/* A problem's attributes. extend.h declares the functions that read them. */
#ifndef HN_ATTRS_H
#define HN_ATTRS_H

#include "problem.h"

hone_status hn_set_attrs(hone_problem *problem, const hone_attr *attrs, size_t count);
/* An attribute that was given, as a caller would give it. */
hone_attr hn_given_attr(const hone_problem *problem, int attr);

/* Appends to a list of names such as "a, b, c", cutting it short when it is full. */
void hn_append_name(char *list, size_t size, const char *name);

#endif
