/* "test.axpy", y = factor * x: a small operator for tests of the runtime. */
#ifndef HONE_TESTS_AXPY_H
#define HONE_TESTS_AXPY_H

#include "opencl.h"

enum { AXPY_X, AXPY_Y };

/* Its variants: "direct" accepts even lengths only, and "staged" goes through scratch. */
extern const hone_operator test_axpy;
extern const hone_variant test_axpy_direct;
extern const hone_variant test_axpy_staged;

hone_runtime *axpy_runtime(hone_mode mode, const char *cache_path);

/* Do not copy it. */
typedef struct axpy_call {
    hone_call call;
    hone_tensor x;
    hone_tensor y;
    const hone_tensor *operands[2];
    hone_attr factor;
} axpy_call;

/* x holds 0, 1, 2 and so on, and y zeros. */
void axpy_open(axpy_call *call, int64_t length, double factor);
void axpy_close(const axpy_call *call);
/* These two use no assertion, so threads may call them. The second waits for the test's queue. */
hone_status axpy_run(hone_runtime *runtime, const axpy_call *call);
bool axpy_holds(const axpy_call *call, double factor);

#endif
