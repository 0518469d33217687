/* The one executor: the tuner, the tests, the benchmark and production all run recipes here. */
#ifndef HN_EXECUTE_H
#define HN_EXECUTE_H

#include "launches.h"

enum { HN_MAX_NODES = 32 };

typedef struct hn_node {
    hn_candidate candidate;
    hn_program *program; /* NULL if it launches nothing itself */
    uint64_t build_hash;
} hn_node;

/* A candidate with its program, followed by those of its operator steps, depth first. It is a plain
 * value that owns nothing. */
typedef struct hn_executable {
    int count;
    hn_node nodes[HN_MAX_NODES];
} hn_executable;

bool hn_calls_a_library(const hn_executable *executable);

/* Describes the problem for every node. HONE_ERROR_REPLAN if one refuses or needs another program.
 * Gives the first node's recipe, and the scratch that all need together. */
hone_status hn_prepare(const hn_device *device, const hn_executable *executable,
                       const hone_problem *problem, hone_recipe *recipe, int64_t *scratch_bytes);

typedef struct hn_submission {
    cl_command_queue queue;
    bool out_of_order;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *first;   /* for timing: receives the first command's event. May be NULL */
    cl_event *last;    /* receives an event that covers all the work. May be NULL */
    int *count;        /* grows by one for each launch. May be NULL */
    hn_launches *kept; /* if not NULL, the launches go here, and nothing else is given */
} hn_submission;

/* Enqueues a prepared recipe. With a NULL recipe there is no work, but the events still hold. */
hone_status hn_execute(const hn_device *device, const hn_executable *executable,
                       const hone_problem *problem, const hone_recipe *recipe,
                       const hn_memory slots[HN_SLOT_COUNT], const hn_submission *submission);

/* Gives the event to the receiver, or releases it if that is NULL. */
void hn_hand_over(cl_event event, cl_event *receiver);

#endif
