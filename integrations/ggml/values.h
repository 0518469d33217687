/* Hone fuses calls only where the value between them is a temporary. So a tensor that nothing
 * outside a graph can see becomes one, and the place that ggml gave it goes unused. */
#ifndef GH_VALUES_H
#define GH_VALUES_H

#include "device.h"

#include <hone/graph.h>

typedef struct gh_value {
    int32_t uses; /* by these nodes, which may be a part of a larger graph */
    bool is_temporary;
    cl_mem temporary; /* made when first viewed */
} gh_value;

typedef struct gh_values {
    const struct ggml_cgraph *nodes; /* NULL when only checking calls */
    gh_value *slots;                 /* as in the nodes' hash set; the caller frees them */
    hone_graph *graph;
} gh_values;

/* False if out of memory. */
bool gh_find_temporaries(gh_values *self, const struct ggml_cgraph *nodes);
/* A hash of everything that the recording of these nodes depends on. */
uint64_t gh_fingerprint(const gh_values *self);

/* It has ggml's axes in reverse, without the outermost if that is 1. Quantised rows are bytes. A
 * tensor that Hone cannot address gives a view that calls reject. */
hone_tensor gh_view(const gh_values *self, const struct ggml_tensor *tensor);
/* A new dense f32 temporary. */
hone_tensor gh_temporary_like(const gh_values *self, const hone_tensor *view);

#endif
