/* A libFuzzer target for the workload and .npy readers. docs/commands.md says how to run it. */
#include <stdlib.h>

#include "common/npy.h"
#include "common/session.h"
#include "common/workload.h"

enum { MOST_BYTES = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_npy(const uint8_t *bytes, size_t size)
{
    hn_fault fault;
    hn_npy npy;
    if (!hn_npy_parse(bytes, size, &npy, &fault))
        return;
    for (hone_dtype dtype = HONE_F32; dtype <= HONE_F64; dtype++) {
        const hone_tensor tensor = hone_dense(NULL, dtype, npy.rank, npy.shape);
        const size_t needed = hone_buffer_bytes(&tensor);
        void *buffer = needed > 0 && needed < MOST_BYTES ? malloc(needed) : NULL;
        hn_npy_convert(&npy, &tensor, buffer, &fault);
        free(buffer);
    }
}

static void read_workload(const uint8_t *bytes, size_t size)
{
    static hn_session session;
    const hn_arguments arguments = {.cache = HONE_CACHE_IN_MEMORY};
    if (!session.runtime && hn_session_open(&session, &arguments, NULL, NULL) != HN_CLI_CONTINUE)
        abort();
    hn_fault fault;
    hn_workload workload = {0};
    hn_workload_parse(&workload, session.runtime, "w.json", (const char *)bytes, size, NULL,
                      &fault);
    hn_workload_free(&workload);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_npy(bytes, size);
    read_workload(bytes, size);
    return 0;
}
