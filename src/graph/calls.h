/* A graph's calls, and the memory that they touch. */
#ifndef HN_GRAPH_CALLS_H
#define HN_GRAPH_CALLS_H

#include "device/storage.h"

enum { HN_TEMPORARY_BITS = 20, HN_MAX_TEMPORARIES = 1 << HN_TEMPORARY_BITS };

/* A checked call. It is a plain value. */
typedef struct hn_graph_call {
    hone_problem problem;
    hone_tensor tensors[HONE_MAX_OPERANDS]; /* as given, where the problem has the operand */
    hn_storage storage[HONE_MAX_OPERANDS];
} hn_graph_call;

/* `storage` must be filled in already. */
hone_status hn_check_graph_call(hn_graph_call *checked, const hn_operator *op,
                                const hone_call *call);

/* A temporary's buffer is a stand-in that holds its recording and its index there. */
cl_mem hn_temporary_handle(uintptr_t recording, size_t index);
size_t hn_temporary_index(cl_mem handle);

/* False if the operand is absent or empty, too. */
bool hn_is_temporary(const hn_graph_call *call, int operand);
/* These two are false if either operand is absent. */
bool hn_operands_overlap(const hn_graph_call *one, int operand, const hn_graph_call *other,
                         int other_operand);
bool hn_operands_match(const hn_graph_call *one, int operand, const hn_graph_call *other,
                       int other_operand);

/* Puts the call's place before the last error. */
hone_status hn_blame_call(hone_status status, size_t position);

#endif
