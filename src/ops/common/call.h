/* For typed calls, which all end in the same four parameters. */
#ifndef HN_OPS_CALL_H
#define HN_OPS_CALL_H

#include <hone/ops.h>

#define HN_QUEUE_PARAMETERS                                                                        \
    cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define HN_QUEUE_ARGUMENTS queue, wait_count, wait_list, event

/* `operands` is an array. */
#define HN_RUN(op, operands, attrs, attr_count)                                                    \
    hone_run(runtime,                                                                              \
             (hone_call[]){hone_make_call(op, operands, sizeof(operands) / sizeof((operands)[0]),  \
                                          attrs, attr_count)},                                     \
             HN_QUEUE_ARGUMENTS)

#endif
