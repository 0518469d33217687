/* Hone: runs OpenCL operators with the fastest correct kernel for the device and shape at hand.
 *
 * This header has the runtime, tensors, calls by name and plans. ops.h has the typed calls,
 * extend.h lets you add operators and variants, and cache.h inspects a cache.
 *
 * Throughout:
 * - A function that can fail returns a hone_status, and hone_last_error() then explains it.
 * - Runtimes and plans may be used from many threads at once, until they are destroyed.
 * - A struct whose first field is `size` may grow in later releases. Zero it and set `size`, as
 *   its HONE_*_INIT does. Zero is every field's default.
 * - Arguments are read during the call and not kept, unless a comment says otherwise.
 */
#ifndef HONE_HONE_H
#define HONE_HONE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__MINGW32__)
#define HONE_API
#define HONE_PRINTF(format_at, values_at) __attribute__((format(gnu_printf, format_at, values_at)))
#elif defined(__GNUC__)
#define HONE_API __attribute__((visibility("default")))
#define HONE_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#else
#define HONE_API
#define HONE_PRINTF(format_at, values_at)
#endif

#define HONE_MAX_RANK 8

/* The library's version, such as "0.1.0". */
HONE_API const char *hone_version(void);

/* ---- Errors ---- */

/* Later releases may add values: treat any other than HONE_OK as a failure. */
typedef enum hone_status {
    HONE_OK = 0,
    HONE_ERROR_ARGUMENT = 1,     /* a bad operand, attribute or option; nothing was enqueued */
    HONE_ERROR_MEMORY = 2,       /* out of host or device memory */
    HONE_ERROR_OPENCL = 3,       /* an OpenCL call failed */
    HONE_ERROR_BUILD = 4,        /* a kernel did not build; the message has the compiler's log */
    HONE_ERROR_NOT_TUNED = 5,    /* strict mode, and the cache has no winner for the key */
    HONE_ERROR_NO_CANDIDATE = 6, /* no candidate accepts the problem and passes the check */
    HONE_ERROR_REPLAN = 7,       /* the plan's winner cannot run this problem: plan again */
    HONE_ERROR_CANCELLED = 8,    /* a progress callback said stop */
    HONE_ERROR_DEFINITION = 9,   /* a mistake in an operator, variant or plugin */
    HONE_ERROR_CACHE = 10,       /* cache.h only: a cache that fails never fails an operator */
    HONE_ERROR_NO_DEVICE = 11,
    HONE_ERROR_TIMEOUT = 12
} hone_status;

/* Explains this thread's latest failure. Valid until this thread next calls Hone. Never NULL. */
HONE_API const char *hone_last_error(void);
HONE_API const char *hone_status_name(hone_status status);

/* ---- Tensors ---- */

typedef enum hone_dtype {
    HONE_F32 = 1,
    HONE_F16 = 2,
    HONE_BF16 = 3,
    HONE_I32 = 4,
    HONE_I64 = 5,
    HONE_I8 = 6,
    HONE_U8 = 7,
    HONE_I16 = 8,
    HONE_U16 = 9,
    HONE_U32 = 10,
    HONE_BYTES = 11, /* one byte an element, whose meaning only the operator knows */
    HONE_F64 = 12    /* for your own operators: no built-in one takes it */
} hone_dtype;

/* In bytes; 0 for an unknown type. */
HONE_API size_t hone_dtype_size(hone_dtype dtype);
/* Such as "f32"; "unknown" for an unknown type. */
HONE_API const char *hone_dtype_name(hone_dtype dtype);

/* A view of a buffer. Element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...,
 * counted in elements. No stride is negative, and an input's may be 0. The tensor does not own or
 * retain the buffer, which may be NULL when planning or when the tensor is empty. */
typedef struct hone_tensor {
    cl_mem buffer;
    hone_dtype dtype;
    int32_t rank;
    int64_t offset;
    int64_t shape[HONE_MAX_RANK];
    int64_t strides[HONE_MAX_RANK];
    int64_t reserved[4]; /* must be zero */
} hone_tensor;

/* The makers of views cannot fail. From bad arguments they make a tensor that calls reject. */

/* Row-major, from the start of the buffer. */
HONE_API hone_tensor hone_dense(cl_mem buffer, hone_dtype dtype, int32_t rank,
                                const int64_t *shape);
HONE_API hone_tensor hone_strided(cl_mem buffer, hone_dtype dtype, int32_t rank,
                                  const int64_t *shape, const int64_t *strides, int64_t offset);
/* Swaps two axes. Here and everywhere, negative axes count from the end. */
HONE_API hone_tensor hone_transpose(const hone_tensor *tensor, int32_t axis, int32_t other_axis);
/* Keeps `count` positions along an axis, from `start`. */
HONE_API hone_tensor hone_slice(const hone_tensor *tensor, int32_t axis, int64_t start,
                                int64_t count);

HONE_API int64_t hone_element_count(const hone_tensor *tensor);
/* The size of the smallest buffer that holds the view; 0 if it is empty or invalid. */
HONE_API size_t hone_buffer_bytes(const hone_tensor *tensor);

/* ---- The runtime ---- */

/* What a call does when the cache has no winner for its key. */
typedef enum hone_mode {
    HONE_MODE_DEFAULT = 0,    /* a plan: the runtime's. A runtime: $HONE_MODE, or else tune */
    HONE_MODE_TUNE = 1,       /* tune now, store, run */
    HONE_MODE_BACKGROUND = 2, /* run the nearest or default candidate; tune on another thread */
    HONE_MODE_CACHED = 3,     /* run the nearest or default candidate; note the miss */
    HONE_MODE_STRICT = 4      /* note the miss, and fail with HONE_ERROR_NOT_TUNED */
} hone_mode;

typedef enum hone_effort {
    HONE_EFFORT_DEFAULT = 0, /* a plan: the runtime's. A runtime: quick */
    HONE_EFFORT_QUICK = 1,
    HONE_EFFORT_NORMAL = 2,
    HONE_EFFORT_EXHAUSTIVE = 3
} hone_effort;

typedef enum hone_log_level {
    HONE_LOG_DEFAULT = 0, /* $HONE_LOG, or else warning */
    HONE_LOG_OFF = 1,
    HONE_LOG_WARNING = 2,
    HONE_LOG_INFO = 3,
    HONE_LOG_DEBUG = 4
} hone_log_level;

/* Called on any thread, perhaps on several at once. It must not call the runtime. */
typedef void (*hone_log_function)(void *user, hone_log_level level, const char *message);

typedef struct hone_progress {
    size_t size;
    const char *key;     /* the operator and bucket being tuned */
    const char *variant; /* the best so far, or NULL */
    uint64_t trials;
    double fraction; /* of this key's tuning, from 0 to 1 */
    double seconds;
    double best_us;
} hone_progress;

/* Called between trials, on the thread that asked for them. Return false to cancel: finished trials
 * are kept. It must not call the runtime. */
typedef bool (*hone_progress_function)(void *user, const hone_progress *progress);

/* As a cache path: keep results in memory, and touch no file. */
#define HONE_CACHE_IN_MEMORY ":memory:"

typedef struct hone_options {
    size_t size;
    const char *cache_path; /* $HONE_CACHE, or else hone/cache.db in the user's cache folder */
    const char *const *read_only_caches; /* paths ending in NULL, layered beneath the cache */
    hone_log_function log;               /* NULL: standard error, if $HONE_LOG is set */
    void *log_user;
    hone_mode mode;
    hone_effort effort;
    hone_log_level log_level;
    uint32_t seed;               /* of the search and of the trials' inputs */
    double budget_seconds;       /* for tuning one key; by default, the effort's */
    uint64_t scratch_pool_bytes; /* scratch kept between calls; 1/16 of the device's memory */
    uint64_t binary_cache_bytes; /* program binaries kept in the cache; 256 MiB */
    hone_progress_function
        progress; /* for calls that tune, and plans that have none of their own */
    void *progress_user;
} hone_options;

#ifdef __cplusplus
#define HONE_SIZED_(type)                                                                          \
    ([] {                                                                                          \
        type sized_{};                                                                             \
        sized_.size = sizeof(type);                                                                \
        return sized_;                                                                             \
    }())
#else
#define HONE_SIZED_(type)                                                                          \
    {                                                                                              \
        .size = sizeof(type)                                                                       \
    }
#endif
#define HONE_OPTIONS_INIT HONE_SIZED_(hone_options)

typedef struct hone_runtime hone_runtime;

/* Finds a device by index, "cpu", "gpu", or part of its name. NULL means $HONE_DEVICE, or else
 * the first GPU, or else any device. For programs that have not already chosen one. */
HONE_API hone_status hone_find_device(const char *wanted, cl_device_id *device);

/* Retains the context. `options` may be NULL. */
HONE_API hone_status hone_create(cl_context context, cl_device_id device,
                                 const hone_options *options, hone_runtime **runtime);
/* Stops the runtime's thread, and saves the misses and any binaries that the driver gives quickly.
 * Destroy its plans first. Work that is already enqueued still completes. NULL is ignored, and so
 * is a runtime that a forked child inherited. */
HONE_API void hone_destroy(hone_runtime *runtime);

/* Saves the misses and all program binaries, which can take PoCL seconds each. It reloads too. */
HONE_API void hone_save(hone_runtime *runtime);
/* Takes up what other processes have tuned, and cache files that have been replaced. Plans keep
 * their kernels. */
HONE_API void hone_reload(hone_runtime *runtime);

/* Pausing returns once the background thread has left the device. Pauses nest. */
HONE_API void hone_background_pause(hone_runtime *runtime);
HONE_API void hone_background_resume(hone_runtime *runtime);
/* Waits until no key is left to tune, or HONE_ERROR_TIMEOUT. A negative time has no limit. */
HONE_API hone_status hone_background_wait(hone_runtime *runtime, double seconds);

typedef enum hone_counter {
    HONE_COUNT_HITS = 0,   /* lookups that a key's own winner served */
    HONE_COUNT_MISSES = 1, /* all other lookups */
    HONE_COUNT_TRIALS = 2,
    HONE_COUNT_SOURCE_BUILDS = 3,
    HONE_COUNT_BINARY_LOADS = 4,
    HONE_COUNT_SCRATCH_BYTES = 5, /* held by the pool now */
    HONE_COUNT_PEAK_SCRATCH_BYTES = 6,
    HONE_COUNT_WARNINGS = 7
} hone_counter;

/* 0 for a counter that this release does not have. */
HONE_API uint64_t hone_count(const hone_runtime *runtime, hone_counter counter);

/* ---- Calls by name ---- */

typedef enum hone_attr_type {
    HONE_ATTR_INT = 1,
    HONE_ATTR_REAL = 2,
    HONE_ATTR_BOOL = 3,
    HONE_ATTR_INTS = 4,   /* up to HONE_MAX_RANK integers */
    HONE_ATTR_CHOICE = 5, /* one of the operator's words */
    HONE_ATTR_TEXT = 6    /* an expression, in `choice` */
} hone_attr_type;

/* A named value: make one with the functions below. They keep their strings as pointers. An
 * integer also serves as a real, a flag (0 or 1) or a list of one. A choice and a text serve as
 * each other. */
typedef struct hone_attr {
    const char *name;
    const char *choice;
    hone_attr_type type;
    int32_t count; /* of `ints` */
    double real;
    int64_t ints[HONE_MAX_RANK];
} hone_attr;

HONE_API hone_attr hone_int(const char *name, int64_t value);
HONE_API hone_attr hone_real(const char *name, double value);
HONE_API hone_attr hone_bool(const char *name, bool value);
HONE_API hone_attr hone_ints(const char *name, int32_t count, const int64_t *values);
HONE_API hone_attr hone_choice(const char *name, const char *choice);
HONE_API hone_attr hone_text(const char *name, const char *text);

/* An operator with its operands, in the operator's order, and its attributes. An absent optional
 * operand is NULL. To run in place, give the same view as input and output; when planning without
 * buffers, give the same pointer. */
typedef struct hone_call {
    size_t size;
    const char *op;
    const hone_tensor *const *operands;
    size_t operand_count;
    const hone_attr *attrs;
    size_t attr_count;
} hone_call;

/* The call keeps the three pointers. Inline, so that its size is the one you compiled with. */
static inline hone_call hone_make_call(const char *op, const hone_tensor *const *operands,
                                       size_t operand_count, const hone_attr *attrs,
                                       size_t attr_count)
{
    hone_call call = {sizeof call, op, operands, operand_count, attrs, attr_count};
    return call;
}

/* Enqueues the call on a queue of the runtime's context and device, after the events in the wait
 * list. `event`, if not NULL, receives an event that covers all of the work; the caller releases
 * it. A miss may tune or build first, as the mode says. */
HONE_API hone_status hone_run(hone_runtime *runtime, const hone_call *call, cl_command_queue queue,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event);

/* Gives the type, shape and usual strides of the output at position `operand`, with no buffer.
 * The call's outputs may be NULL. */
HONE_API hone_status hone_infer(hone_runtime *runtime, const hone_call *call, size_t operand,
                                hone_tensor *output);

/* ---- Plans ---- */

typedef struct hone_plan_options {
    size_t size;
    hone_mode mode;
    hone_effort effort; /* in tune mode, a key that had less effort is tuned further */
    double budget_seconds;
    hone_progress_function progress;
    void *progress_user;
    const char *variant; /* use this variant's best known candidate, or else its default */
    const char *knobs;   /* with `variant`: values that replace the default's, as "A=1,B=2" */
    uint64_t flags;      /* of HONE_PLAN_* */
} hone_plan_options;

#define HONE_PLAN_OPTIONS_INIT HONE_SIZED_(hone_plan_options)
#define HONE_PLAN_UNTUNED 1U /* ignore the cache's results, and use the default candidate */

typedef enum hone_origin {
    HONE_ORIGIN_EXACT = 1,   /* the key's stored winner */
    HONE_ORIGIN_TUNED = 2,   /* tuned just now */
    HONE_ORIGIN_NEAREST = 3, /* borrowed from another bucket's or device's winner */
    HONE_ORIGIN_DEFAULT = 4,
    HONE_ORIGIN_FORCED = 5, /* named by the plan's options */
    HONE_ORIGIN_STALE = 6   /* tuned by an earlier release, whose kernels have changed since */
} hone_origin;

HONE_API const char *hone_origin_name(hone_origin origin);

/* Owned by the plan. */
typedef struct hone_plan_info {
    size_t size;
    const char *key; /* the operator and bucket */
    const char *variant;
    const char *knobs; /* as "A=1,B=2" */
    hone_origin origin;
    uint32_t reserved;
    double median_us;       /* as measured when tuned; 0 if this key was not */
    uint64_t scratch_bytes; /* for the planned problem */
} hone_plan_info;

typedef struct hone_plan hone_plan;

/* Does the lookup, tuning and building for a call now. Its tensors need no buffers, and are never
 * read or written. The plan keeps its winner for life. `options` may be NULL. */
HONE_API hone_status hone_plan_create(hone_runtime *runtime, const hone_call *call,
                                      const hone_plan_options *options, hone_plan **plan);
/* NULL is ignored. */
HONE_API void hone_plan_destroy(hone_plan *plan);
HONE_API const hone_plan_info *hone_plan_get_info(const hone_plan *plan);

/* As hone_run, but never builds, tunes, waits or touches the cache. The call may differ from the
 * planned one in anything but its operator; where the winner cannot run it, nothing is enqueued
 * and the status is HONE_ERROR_REPLAN. */
HONE_API hone_status hone_plan_enqueue(const hone_plan *plan, const hone_call *call,
                                       cl_command_queue queue, cl_uint wait_count,
                                       const cl_event *wait_list, cl_event *event);

#ifdef __cplusplus
}
#endif

#endif
