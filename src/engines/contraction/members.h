/* How the first of several members comes to stand for them all. */
#ifndef HN_CONTRACTION_MEMBERS_H
#define HN_CONTRACTION_MEMBERS_H

#include "contraction.h"

void hn_join_member(hn_product *product, const hn_product *member);
/* Coarsens the layout of a to one in which a norm can read it. */
void hn_classify_shared_rows(hn_product *product);
void hn_bucket_members(hone_bucket *bucket, const hn_members *members);

#endif
