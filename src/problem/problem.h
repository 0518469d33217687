/* A checked call. It is a plain value that holds no buffer, so it may be copied and kept. */
#ifndef HN_PROBLEM_H
#define HN_PROBLEM_H

#include "builtin.h"
#include "registry.h"

/* In a problem and its recipes, a tensor's buffer is a stand-in for an operand's, the scratch or
 * the counters. */
enum { HN_SCRATCH_SLOT = HONE_MAX_OPERANDS, HN_COUNTER_SLOT, HN_SLOT_COUNT };
cl_mem hn_slot_handle(int slot);
/* -1 for anything but a stand-in. */
int hn_slot_of(cl_mem handle);

typedef struct hn_attr_value {
    int32_t count;
    double real;
    int64_t ints[HONE_MAX_RANK];
} hn_attr_value;

struct hone_problem {
    const hn_operator *op;
    uint32_t given_operands; /* a bit for each */
    uint32_t given_attrs;
    uint32_t required_flags; /* of the users' variants that are offered it */
    bool inferring;
    /* The first operand with the same view, where an output overwrites it; otherwise itself. */
    uint8_t leaders[HONE_MAX_OPERANDS];
    hone_tensor operands[HONE_MAX_OPERANDS];
    hn_attr_value attrs[HONE_MAX_ATTRS];
    hn_expression expression; /* of the operator's text attribute, if that is given */
};

typedef struct hn_image {
    cl_mem_object_type type; /* 0 for a buffer */
    cl_channel_type channel_type;
    uint32_t channels;
    uint32_t region[3]; /* width, height and depth */
} hn_image;

/* Where an operand's buffer lies: a sub-buffer is a range of its root. */
typedef struct hn_storage {
    const void *root;
    int64_t origin;
    int64_t bytes;
    /* How far past an aligned address it starts, if it wraps host memory. The problem's offsets
     * count from that address, so that they tell the true alignment. */
    int64_t skew;
    hn_image image;
} hn_storage;

/* Checks the call's own fields, and finds its operator. */
hone_status hn_call_operator(const hn_registry *registry, const hone_call *call,
                             const hn_operator **op);
/* Checks everything else. `storage` has an entry for each operand, or is NULL when planning. */
hone_status hn_problem_init(hone_problem *problem, const hn_operator *op, const hone_call *call,
                            const hn_storage *storage);
/* As hn_problem_init when planning, but outputs may be absent, and are inferred. */
hone_status hn_problem_infer(hone_problem *problem, const hn_operator *op, const hone_call *call);

bool hn_is_input(const hone_problem *problem, int operand);
bool hn_is_output(const hone_problem *problem, int operand);
/* An empty operand: such a problem is run by the default candidate, and never tuned. */
bool hn_problem_has_empty_operand(const hone_problem *problem);
bool hn_problem_has_no_output(const hone_problem *problem);
/* Of all that it holds, but of each offset only the alignment. Not to be stored. */
uint64_t hn_problem_hash(const hone_problem *problem);
hone_work hn_problem_work(const hone_problem *problem);

/* A call with the things it points to. Do not copy it. */
typedef struct hn_owned_call {
    hone_call call;
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_tensor tensors[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS];
    char expression[HN_EXPRESSION_TEXT_BYTES];
} hn_owned_call;

/* `buffers` has an entry for each operand, or is NULL. */
void hn_problem_to_call(const hone_problem *problem, const cl_mem *buffers, hn_owned_call *owned);

/* A case of a workload file, without a name. The caller frees it. NULL if out of memory. */
char *hn_problem_to_json(const hone_problem *problem);
/* The reverse, for that very form. False if the text is no valid problem of the operator. */
bool hn_problem_from_json(const hn_operator *op, const char *text, hone_problem *problem);

#endif
