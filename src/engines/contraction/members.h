/* The host's side of cl/engines/contraction/members.cl. */
#ifndef HN_CONTRACTION_MEMBERS_H
#define HN_CONTRACTION_MEMBERS_H

#include "contraction.h"

/* Makes the first member's product stand for them all. */
void hn_join_members(hn_product *product);
void hn_bucket_members(hone_bucket *bucket, const hn_members *members);
/* Adds the defines, and the arguments that MEMBER_PARAMETERS declares. */
void hn_describe_members(hone_recipe *recipe, const hn_members *members);

#endif
