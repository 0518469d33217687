/* Copies a call's inputs with HONE_OPERAND_REAL_DATA into a trial's. */
#ifndef HN_REAL_DATA_H
#define HN_REAL_DATA_H

#include "data.h"
#include "device/execute.h"

typedef struct hn_real_call {
    const hone_call *call;           /* checked against its buffers, where it has them */
    const hn_submission *submission; /* its queue, and the events that come first */
} hn_real_call;

/* It fits hn_data_source, with an hn_real_call as `user`. An input with no buffer is left unset. */
hone_status hn_copy_real_data(void *user, hone_data *data);

#endif
