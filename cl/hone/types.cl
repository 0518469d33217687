/* What users' kernels get as "hone/types.cl". The names in docs/extending.md may never change. */
#ifndef HONE_BASICS_CL
#define HONE_BASICS_CL
#include "lib/basics.cl"
#endif

#ifndef HONE_TYPES_CL
#define HONE_TYPES_CL
#include "lib/types.cl"
#endif
