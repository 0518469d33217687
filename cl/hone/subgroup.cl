/* What users' kernels get as "hone/subgroup.cl". The names in docs/extending.md may never change.
 */
#ifndef HONE_BASICS_CL
#define HONE_BASICS_CL
#include "lib/basics.cl"
#endif

#ifndef HONE_SUBGROUP_CL
#define HONE_SUBGROUP_CL
#include "lib/subgroup.cl"
#endif
