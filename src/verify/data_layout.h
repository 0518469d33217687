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
    bool whole; /* every element has an expectation */
    bool expects_nan;
    bool computes_nan; /* from ordinary inputs, anywhere in the output */
    int line_axis;     /* -1 for none */
    int64_t counts[HONE_MAX_RANK];
    int64_t *coordinates[HONE_MAX_RANK]; /* NULL: all of them */
    int64_t cursor[HONE_MAX_RANK];
    int64_t total;
    int64_t given;
    int64_t answered;
    int64_t thinning;    /* very long lines keep one expectation in so many */
    hn_expectation last; /* of the element last given */
    int64_t expected_count;
    hn_expectation *expected;
} hn_sample;

/* Hears what the reference expects of one output, in place of the sample. */
typedef struct hn_listener {
    void (*hear)(void *user, const hn_expectation *expected);
    void *user;
    int operand;
    const int64_t *index; /* the element that it wants, or NULL for all */
} hn_listener;

struct hone_data {
    hone_problem problem;
    uint64_t seed;
    double effort;
    bool check_whole;
    bool is_hard; /* any output may rightly be NaN */
    const hn_listener *listener;
    bool out_of_memory;
    uint32_t given_inputs; /* a bit for each that has the user's own data */
    /* By leader. Whole buffers, with their guard bands. */
    size_t bytes[HONE_MAX_OPERANDS];
    unsigned char *inputs[HONE_MAX_OPERANDS];
    unsigned char *outputs[HONE_MAX_OPERANDS];
    hn_sample samples[HONE_MAX_OPERANDS];
    hn_sample *latest; /* of the element that hone_expect speaks of */
};

/* Every byte of poison is this: NaN for floats, and an unlikely number for integers. */
unsigned char hn_poison_byte(hone_dtype dtype);
/* Each distinct element once, with the longest run in memory as the last axis. */
hone_tensor hn_distinct_elements(const hone_tensor *tensor);
/* The size of a private buffer for the operand. */
size_t hn_guarded_bytes(const hone_tensor *tensor);

/* Runs the operator's reference. With a reference variant, takes its results from the outputs. */
hone_status hn_compute_expected(hone_data *data);
void hn_forget_expected(hone_data *data);
/* Runs the host's reference again, and leaves the samples as they are. */
hone_status hn_consult_reference(const hone_data *data, const hn_listener *listener);
/* The mean magnitude of an output's finite expectations. */
double hn_typical_magnitude(const hn_sample *sample);
/* What a reference variant's result allows. */
double hn_variant_tolerance(const hone_data *data, int operand, double value, double typical);

/* Judges an output that has been read back. Gives the reason on failure. */
bool hn_output_is_right(const hone_data *data, int operand, char *reason, size_t size);
/* Judges one element. Gives the reason on failure. */
bool hn_element_is_right(const hone_data *data, int operand, const hn_expectation *expected,
                         double got, char *reason, size_t size);
bool hn_is_all(const unsigned char *bytes, size_t size, unsigned char value);

#endif
