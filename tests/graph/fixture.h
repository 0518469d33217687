/* A graph that is being recorded, on a runtime that also has test.axpy. */
#ifndef HONE_TESTS_GRAPH_FIXTURE_H
#define HONE_TESTS_GRAPH_FIXTURE_H

#include "support/axpy.h"

#include <hone/graph.h>

extern hone_runtime *runtime;
extern hone_graph *graph;
extern cl_command_queue recorder;

/* The last arguments of a recorded call. */
#define RECORDED recorder, 0, NULL, NULL

void open_graph(hone_mode mode, const char *cache_path);
/* Also releases the buffers that these two made. */
void close_graph(void);
hone_tensor kept(hone_tensor uploaded);
/* Uniform in [-1, 1). */
hone_tensor random_tensor(hone_dtype dtype, int32_t rank, const int64_t *shape);
/* [rows, the bytes of `weights` weights]. */
hone_tensor random_weights(hone_format format, int64_t rows, int64_t weights);

hone_tensor temporary(int32_t rank, const int64_t *shape);

/* `b` may be NULL. */
hone_status record_map(const char *expression, const hone_tensor *a, const hone_tensor *b,
                       const hone_tensor *y);
hone_status record_axpy(const hone_tensor *x, double factor, const hone_tensor *y);

/* Plans the recording, and gives its launches. */
int plan_graph(uint64_t flags);
void replay(void);
/* It lasts until the next call. */
const char *printed(hone_graph_format format);

#endif
