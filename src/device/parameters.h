/* What a kernel's parameters take. Given a number for a pointer, or the like, drivers crash. */
#ifndef HN_PARAMETERS_H
#define HN_PARAMETERS_H

#include "program_layout.h"

/* It leaves `takes` NULL unless the variant has `checks_arguments`. */
hone_status hn_find_parameters(const hone_recipe *recipe, hn_kernel *kernel);
/* For a launch with the right number of arguments. HONE_ERROR_BUILD if one is of the wrong kind. */
hone_status hn_check_arguments(const hn_kernel *kernel, const hone_recipe *recipe,
                               const hn_step *step);

#endif
