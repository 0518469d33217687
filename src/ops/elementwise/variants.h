/* The variants that elementwise operators share. Each initialiser takes an hn_term_source. */
#ifndef HN_ELEMENTWISE_VARIANTS_H
#define HN_ELEMENTWISE_VARIANTS_H

#include "terms.h"

typedef bool hn_describe_terms(void *source, const hone_problem *problem, const int32_t *knobs,
                               hone_recipe *recipe);
typedef bool hn_suggest_terms(void *source, const hone_problem *problem,
                              const hone_device_info *device, int32_t rank, int32_t *knobs);

extern const char hn_cl_elementwise_squares[];
extern const hone_knob hn_elementwise_squares_knobs[];
hn_describe_terms hn_elementwise_describe_squares;
hn_suggest_terms hn_elementwise_suggest_squares;
#define HN_ELEMENTWISE_SQUARES(terms)                                                              \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = "squares", .source = hn_cl_elementwise_squares,      \
        .knobs = hn_elementwise_squares_knobs, .describe = hn_elementwise_describe_squares,        \
        .suggest = hn_elementwise_suggest_squares, .user = (void *)(terms)                         \
    }

extern const char hn_cl_elementwise_shared[];
extern const hone_knob hn_elementwise_shared_knobs[];
hn_describe_terms hn_elementwise_describe_shared;
#define HN_ELEMENTWISE_SHARED(terms)                                                               \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = "shared", .source = hn_cl_elementwise_shared,        \
        .knobs = hn_elementwise_shared_knobs, .describe = hn_elementwise_describe_shared,          \
        .user = (void *)(terms)                                                                    \
    }

extern const char hn_cl_elementwise_rows[];
extern const hone_knob hn_elementwise_rows_knobs[];
hn_describe_terms hn_elementwise_describe_rows;
#define HN_ELEMENTWISE_ROWS(terms)                                                                 \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = "rows", .source = hn_cl_elementwise_rows,            \
        .knobs = hn_elementwise_rows_knobs, .describe = hn_elementwise_describe_rows,              \
        .user = (void *)(terms)                                                                    \
    }

/* It accepts every problem. */
extern const char hn_cl_elementwise_vector[];
extern const hone_knob hn_elementwise_vector_knobs[];
hn_describe_terms hn_elementwise_describe_vector;
hn_suggest_terms hn_elementwise_suggest_vector;
#define HN_ELEMENTWISE_VECTOR(terms)                                                               \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = "vector", .source = hn_cl_elementwise_vector,        \
        .knobs = hn_elementwise_vector_knobs, .describe = hn_elementwise_describe_vector,          \
        .suggest = hn_elementwise_suggest_vector, .user = (void *)(terms)                          \
    }

#endif
