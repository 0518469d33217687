/* The inside of a harness, for the files of this folder. */
#ifndef HN_HARNESS_LAYOUT_H
#define HN_HARNESS_LAYOUT_H

#include "data_layout.h"
#include "harness.h"

/* A larger input is watched at its two ends only. */
enum { HN_WATCHED_BYTES = 1 << 18 };

struct hn_harness {
    const hn_device *device;
    hn_stopwatch *stopwatch;
    cl_command_queue queue;
    hone_data *data;
    const hone_problem *problem;
    hn_owned_call call;
    /* By leader. */
    cl_mem buffers[HONE_MAX_OPERANDS];
    cl_mem pristine[HONE_MAX_OPERANDS]; /* copies of the inputs that a run overwrites */
    cl_mem images[HONE_MAX_OPERANDS];
    cl_mem arguments[HONE_MAX_OPERANDS]; /* the image if there is one, or else the buffer */
    cl_mem scratch;
    cl_mem counters;
    int64_t scratch_capacity;
    bool ran_unchecked; /* since the inputs were last known to be whole */
    /* The prepared candidate. */
    const hn_executable *executable;
    hone_recipe recipe;
    int64_t scratch_bytes;
    int launches; /* of its last run */
    unsigned char watched[2 * HN_WATCHED_BYTES];
};

hone_status hn_harness_read(const hn_harness *harness, cl_mem buffer, size_t start, size_t size,
                            void *to);
/* Into the data's `outputs`. */
hone_status hn_harness_read_outputs(const hn_harness *harness);
/* The prepared candidate. */
hone_status hn_harness_execute(const hn_harness *self, const hn_submission *submission);

#endif
