/* OpenCL's answers and error codes, as Hone's statuses. */
#ifndef HN_QUERY_H
#define HN_QUERY_H

#include <hone/hone.h>

/* HONE_OK for CL_SUCCESS; otherwise an error that names the call and the code. */
hone_status hn_cl(cl_int code, const char *call);

hone_status hn_query_device(cl_device_id id, cl_device_info what, void *value, size_t size);

#endif
