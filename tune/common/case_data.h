/* The user's own data for a case. */
#ifndef HN_COMMON_CASE_DATA_H
#define HN_COMMON_CASE_DATA_H

#include "workload.h"

bool hn_case_has_files(const hn_case *item);
/* Sets the inputs that the hn_case has files for. It fits hn_data_source. */
hone_status hn_load_case_files(void *item, hone_data *data);

#endif
