/* The user's own data for a case. */
#ifndef HN_COMMON_CASE_DATA_H
#define HN_COMMON_CASE_DATA_H

#include "workload.h"

bool hn_case_has_files(const hn_case *item);
/* Sets the inputs that `user`, an hn_case, has files for. It fits hn_data_source. */
hone_status hn_load_case_files(void *user, hone_data *data);

#endif
