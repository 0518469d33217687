/* The inside of hone_data, shared by the files that fill it, sample it and judge outputs by it. */
#ifndef HN_DATA_LAYOUT_H
#define HN_DATA_LAYOUT_H

#include "data.h"
#include "os/memory.h"

typedef struct hn_expectation {
    int64_t ordinal; /* of the element, in row-major order */
    int64_t position;
    double value;
    double allowed_error;
} hn_expectation;

/* The elements of one output that are checked: the product of a list of coordinates for each axis.
 */
typedef struct hn_sample {
    bool chosen;
    bool whole;
    bool expects_nan;
    bool computes_nan; /* from ordinary inputs, anywhere in the output */
    int line_axis;     /* -1 for none */
    int64_t counts[HONE_MAX_RANK];
    int64_t *coordinates[HONE_MAX_RANK]; /* NULL: all of them */
    int64_t cursor[HONE_MAX_RANK];
    int64_t total;
    int64_t given;
    int64_t expected_count;
    hn_expectation *expected;
} hn_sample;

struct hone_data {
    hone_problem problem;
    uint64_t seed;
    bool check_whole;
    bool out_of_memory;
    /* By leader. Whole buffers, with their guard bands. */
    size_t bytes[HONE_MAX_OPERANDS];
    unsigned char *inputs[HONE_MAX_OPERANDS];
    unsigned char *outputs[HONE_MAX_OPERANDS];
    hn_sample samples[HONE_MAX_OPERANDS];
    hn_sample *latest; /* of the element that hone_expect speaks of */
};

/* Every byte of poison is this: NaN for floats, and an unlikely number for integers. */
unsigned char hn_poison_byte(hone_dtype dtype);
/* The size of a private buffer for the operand. */
size_t hn_guarded_bytes(const hone_tensor *tensor);

/* Runs the operator's reference. With a reference variant, takes its results from the outputs. */
hone_status hn_compute_expected(hone_data *data);
void hn_forget_expected(hone_data *data);

/* Judges an output that has been read back. Gives the reason on failure. */
bool hn_output_is_right(const hone_data *data, int operand, char *reason, size_t size);
bool hn_is_all(const unsigned char *bytes, size_t size, unsigned char value);

#endif
