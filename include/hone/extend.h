/* Your own operators and variants. The built-in ones are defined the same way. A manifest, at the
 * end of this file, defines one with no C.
 *
 * An operator says what is computed. Each of its variants is one algorithm, with knobs: tunable
 * integers. A variant's `describe` turns a problem and knob values into a recipe: launches and
 * scratch, as data. Hone builds, checks, times and runs recipes.
 *
 * Callbacks run on any thread and must be pure: the same arguments give the same result. `check`,
 * `bucket` and `describe` run on every call, so they should not allocate. `user` is the field of
 * that name in the definition. Operands and attributes are named by their position in it.
 */
#ifndef HONE_EXTEND_H
#define HONE_EXTEND_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HONE_MAX_OPERANDS 12
#define HONE_MAX_ATTRS 12
#define HONE_MAX_KNOBS 16
#define HONE_MAX_KNOB_VALUES 16
#define HONE_MAX_WIDE_KNOBS 32
#define HONE_MAX_WIDE_KNOB_VALUES 256

typedef struct hone_problem hone_problem;
typedef struct hone_bucket hone_bucket;
typedef struct hone_recipe hone_recipe;
typedef struct hone_data hone_data;

/* ---- Problems ---- */

/* NULL if absent. Its `buffer` only stands for the real one, in this problem's recipes. */
HONE_API const hone_tensor *hone_operand(const hone_problem *problem, int operand);
/* True if the output is the very view of the input. */
HONE_API bool hone_in_place(const hone_problem *problem, int output, int input);

HONE_API bool hone_has_attr(const hone_problem *problem, int attr);
/* An integer, a flag, or a choice's position; its default if absent. */
HONE_API int64_t hone_attr_int(const hone_problem *problem, int attr);
HONE_API double hone_attr_real(const hone_problem *problem, int attr);
/* Returns the list's length, 0 if absent. */
HONE_API int32_t hone_attr_ints(const hone_problem *problem, int attr, const int64_t **values);

/* For `check`: sets the message, after the operator's name, and returns HONE_ERROR_ARGUMENT. A
 * typed call, which has no problem yet, gives NULL and names the operator itself. */
HONE_API hone_status hone_reject(const hone_problem *problem, const char *format, ...)
    HONE_PRINTF(2, 3);
/* For `check`: rejects an output whose type or shape is not that of `expected`. hone_infer gives
 * `expected` to its caller. Until this call, hone_operand may return NULL for the output. */
HONE_API hone_status hone_expect_output(hone_problem *problem, int operand,
                                        const hone_tensor *expected);

/* For messages: hone_shape_text(x).text is "[64, 128]". */
typedef struct hone_short_text {
    char text[192];
} hone_short_text;
HONE_API hone_short_text hone_shape_text(const hone_tensor *tensor);

/* ---- Helpers for views ---- */

static inline int64_t hone_ceil_div(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Dense, of the tensor's shape, with its axes in the same order in memory. It has no buffer. */
HONE_API hone_tensor hone_dense_like(const hone_tensor *tensor, hone_dtype dtype);
/* Views a tensor at a shape, with stride 0 where it broadcasts. False if it does not. */
HONE_API bool hone_broadcast(const hone_tensor *tensor, int32_t rank, const int64_t *shape,
                             hone_tensor *view);
/* Rewrites views of one shape with as few axes as possible, but at least one: drops extents of 1,
 * orders the axes as the first view has them in memory, and merges those that all views allow. */
HONE_API void hone_collapse(hone_tensor *views, int count);
/* The widest vector, a power of two of at most `limit` elements, that can be used along an axis:
 * its stride is 1, and the width divides its extent, the offset and all other strides. Else 1. */
HONE_API int32_t hone_vector_width(const hone_tensor *tensor, int32_t axis, int32_t limit);

/* ---- Buckets ---- */

/* Problems with equal buckets share a winner. Names and words must be string constants. Hone adds
 * the attributes, as their definitions say, and whether the call is in place. */

/* Rounds up to a power of two, or to one of `steps` (1, 2 or 4) even steps between two of them. */
HONE_API int64_t hone_round_extent(int64_t extent, int32_t steps);
/* A size, which you have rounded. The nearest bucket is the one whose extents are closest. */
HONE_API void hone_bucket_extent(hone_bucket *bucket, const char *name, int64_t rounded);
/* A class, such as an alignment, a type or a layout. */
HONE_API void hone_bucket_int(hone_bucket *bucket, const char *name, int64_t value);
HONE_API void hone_bucket_word(hone_bucket *bucket, const char *name, const char *word);

/* ---- Devices ---- */

typedef enum hone_device_kind {
    HONE_DEVICE_GPU = 1, /* and other accelerators */
    HONE_DEVICE_CPU = 2
} hone_device_kind;

/* The instructions with which a sub-group multiplies small matrices. */
typedef enum hone_matrix_unit {
    HONE_MATRIX_NONE = 0,
    HONE_MATRIX_MMA = 1,     /* NVIDIA's mma.sync on f16 and bf16, with asynchronous copies */
    HONE_MATRIX_WGMMA = 2,   /* those, and Hopper's wgmma and copy engine */
    HONE_MATRIX_TURING = 3,  /* mma.sync on f16 alone, as compute capability 7.5 has it */
    HONE_MATRIX_WMMA_11 = 4, /* AMD's WMMA on gfx11 */
    HONE_MATRIX_WMMA_12 = 5, /* and on gfx120x */
    HONE_MATRIX_MFMA = 6,    /* AMD's MFMA, from gfx90a */
    HONE_MATRIX_DPAS_8 = 7,  /* Intel's DPAS, in sub-groups of 8 */
    HONE_MATRIX_DPAS_16 = 8  /* and of 16 */
} hone_matrix_unit;

typedef struct hone_device_info {
    size_t size;
    const char *vendor;
    const char *architecture; /* such as "sm_90"; the name, where the driver does not tell */
    const char *name;
    const char *driver;
    hone_device_kind kind;
    int32_t compute_units;
    int32_t max_group;            /* work-items in a work-group */
    int32_t max_items[3];         /* the same, along each dimension */
    int32_t float_lanes;          /* in a native vector: 8 with AVX2, 16 with AVX-512 */
    int32_t nvidia_sm;            /* compute capability times ten; 0 on other devices */
    int64_t local_bytes;          /* the reported limit, which binds `local` arguments */
    int64_t declared_local_bytes; /* the limit on `local` arrays declared in a kernel */
    int64_t cache_bytes;
    int64_t memory_bytes;
    int64_t max_buffer_bytes;
    /* Capabilities. Zero means absent. */
    int32_t subgroup_size; /* neighbouring work-items that can exchange registers */
    hone_matrix_unit matrix_unit;
    bool ordered_groups; /* an atomic can pass one work-group's writes on to another */
    bool half_arithmetic;
    bool integer_dot_product;
    bool images;
    bool watchdog; /* the driver says that it ends long kernels */
    bool reserved[3];
    int64_t pointer_alignment; /* in bytes: see hone_arg_pointer */
} hone_device_info;

/* Owned by the runtime. */
HONE_API const hone_device_info *hone_runtime_device(const hone_runtime *runtime);

/* ---- Recipes ---- */

/* Steps run in order. These calls return nothing: a launch beyond the device's limits refuses the
 * problem, and misuse is reported as a mistake in the definition. Names must be string constants.
 */

HONE_API const hone_device_info *hone_recipe_device(const hone_recipe *recipe);
/* Records why, and returns false. */
HONE_API bool hone_refuse(hone_recipe *recipe, const char *reason);

/* Builds the source with -Dname=value. Hone itself defines each knob, HONE_CPU (0 or 1) and
 * HONE_NVIDIA_SM. Each new value costs a build, so take it from the knobs and from what the bucket
 * holds, and pass sizes as arguments. */
HONE_API void hone_define(hone_recipe *recipe, const char *name, int64_t value);

/* A dense, uninitialised temporary, aligned to 256 bytes. You may make views of it. */
HONE_API hone_tensor hone_scratch(hone_recipe *recipe, hone_dtype dtype, int32_t rank,
                                  const int64_t *shape);

/* Starts a launch. Work-item counts are rounded up to whole groups; with none, it is skipped.
 * With a NULL `group` the driver chooses one, and the counts are exact. */
HONE_API void hone_launch(hone_recipe *recipe, const char *kernel, int32_t dimensions,
                          const int64_t *items, const int64_t *group);
HONE_API void hone_launch_1d(hone_recipe *recipe, const char *kernel, int64_t items, int64_t group);
HONE_API void hone_launch_2d(hone_recipe *recipe, const char *kernel, int64_t items_x,
                             int64_t items_y, int64_t group_x, int64_t group_y);
/* For a kernel that does not check its bounds: refuses the problem where hone_launch would round.
 */
HONE_API void hone_launch_exact(hone_recipe *recipe, const char *kernel, int32_t dimensions,
                                const int64_t *items, const int64_t *group);
/* As hone_define, for the latest launch alone. Launches whose defines differ are built apart. */
HONE_API void hone_launch_define(hone_recipe *recipe, const char *name, int64_t value);

/* Adds two arguments, `global T *base, long offset`, for an operand, a temporary or a view of one.
 * The offset is in elements. NULL gives a null pointer. */
HONE_API void hone_arg_tensor(hone_recipe *recipe, const hone_tensor *tensor);
/* Adds one argument: a pointer to the view's first element. OpenCL can make one only at a multiple
 * of the device's `pointer_alignment` into a buffer, so any other offset refuses the problem. */
HONE_API void hone_arg_pointer(hone_recipe *recipe, const hone_tensor *tensor);
/* For an operand with HONE_OPERAND_IMAGE_2D or HONE_OPERAND_IMAGE_3D. */
HONE_API void hone_arg_image(hone_recipe *recipe, const hone_tensor *tensor);
/* The values are those of clCreateSampler. */
HONE_API void hone_arg_sampler(hone_recipe *recipe, bool normalized, cl_addressing_mode addressing,
                               cl_filter_mode filter);
HONE_API void hone_arg_int(hone_recipe *recipe, int32_t value);
HONE_API void hone_arg_long(hone_recipe *recipe, int64_t value);
HONE_API void hone_arg_float(hone_recipe *recipe, float value);
/* A vector or struct by value, copied now. */
HONE_API void hone_arg_raw(hone_recipe *recipe, const void *value, size_t bytes);
HONE_API void hone_arg_local(hone_recipe *recipe, size_t bytes);

/* A step that sets every element of a dense view, of an output or a temporary. */
HONE_API void hone_step_fill(hone_recipe *recipe, const hone_tensor *tensor, double value);

/* A step that runs another operator, tuned under its own key, on views as for hone_arg_tensor. */
HONE_API void hone_step_operator(hone_recipe *recipe, const hone_call *call);

/* Enqueues another library's work on an in-order queue. `buffers` has the real buffer for each of
 * the problem's operands, and `scratch` is the step's temporary with its real buffer. On
 * failure, hone_reject may give the reason. */
typedef hone_status (*hone_library_function)(void *user, const hone_problem *problem,
                                             const int32_t *knobs, const cl_mem *buffers,
                                             const hone_tensor *scratch, cl_command_queue queue);
/* `scratch` may be NULL. The variant must have HONE_VARIANT_LIBRARY. */
HONE_API void hone_step_library(hone_recipe *recipe, hone_library_function function,
                                const hone_tensor *scratch);

/* ---- Test data and references ---- */

/* A seeded stream of integers from `low` to `high`, both included. */
HONE_API int64_t hone_draw(uint64_t *seed, int64_t low, int64_t high);

/* An `index` has a coordinate for each axis. It is ignored where the extent is 1. */
HONE_API double hone_read(const hone_data *data, int operand, const int64_t *index);
/* Reads `count` elements along an axis, from `index` on. Much faster than one at a time. */
HONE_API void hone_read_line(const hone_data *data, int operand, const int64_t *index, int32_t axis,
                             int64_t count, double *values);
/* The operand's first element, for types and layouts that only you can read or make. */
HONE_API void *hone_host_memory(const hone_data *data, int operand);

/* For `generate`. Inputs start uniform: floats in [-1, 1), i8 from -100 to 100, and other
 * integers from 0 to 100. With HONE_OPERAND_ANY_*, integers cover their type, up to 32 bits. */
HONE_API void hone_write(hone_data *data, int operand, const int64_t *index, double value);
HONE_API void hone_fill_uniform(hone_data *data, int operand, double low, double high);

/* For `reference`: gives the next element of an output to compute, until it returns false. These
 * are all of them when that is cheap, and otherwise a sample that includes every edge. */
HONE_API bool hone_next_output(hone_data *data, int operand, int64_t *index);
/* Before hone_next_output: asks for whole lines along an axis, each in order from 0. Use it where
 * a line costs little more than one of its elements. */
HONE_API void hone_want_lines(hone_data *data, int operand, int32_t axis);
/* The element's right value, and the error allowed on top of rounding it to the output's type:
 * usually a multiple of HONE_EPSILON times the sum of the magnitudes of its terms. */
HONE_API void hone_expect(hone_data *data, double value, double allowed_error);

#define HONE_EPSILON 5.9604644775390625e-8 /* 2^-24: the relative error of one f32 rounding */

/* For `example`. */
HONE_API void hone_set_operand(hone_problem *problem, int operand, hone_dtype dtype, int32_t rank,
                               const int64_t *shape);
HONE_API void hone_set_attr(hone_problem *problem, hone_attr attr);

/* ---- Definitions ---- */

/* Operands, attributes and knobs are plain values. List them in arrays that end with HONE_END. */
#ifdef __cplusplus
#define HONE_END                                                                                   \
    {                                                                                              \
    }
#else
#define HONE_END                                                                                   \
    {                                                                                              \
        0                                                                                          \
    }
#endif

#define HONE_OPERAND_IN 1U
#define HONE_OPERAND_OUT 2U /* with HONE_OPERAND_IN: read and then overwritten */
#define HONE_OPERAND_OPTIONAL 4U
#define HONE_OPERAND_OVERWRITABLE 8U /* an input whose very view may also be given as an output */
/* Either asks for the thorough check, on many shapes, and lets it put hard values in this input
 * after `generate`: large ones, and all of one sign. The reference must be right for those too. */
#define HONE_OPERAND_ANY_FINITE 16U
#define HONE_OPERAND_ANY_VALUE 32U /* NaN and infinity too */
/* Its tensor's `buffer` is an image, which the tensor covers whole: row-major, with no offset, as
 * [height, width] or [depth, height, width], and then perhaps an axis of 1, 2 or 4 channels. */
#define HONE_OPERAND_IMAGE_2D 64U
#define HONE_OPERAND_IMAGE_3D 128U
#define HONE_OPERAND_NORMALIZED 256U /* an image of integers that kernels see as fractions */
/* An input that random values cannot stand for, such as a sparse matrix's row starts. Trials use a
 * copy of the caller's, so only hone_run, hone_tune and tune-warm can tune the operator. */
#define HONE_OPERAND_REAL_DATA 512U

#define HONE_TYPE(dtype) (1U << (dtype))
#define HONE_FLOAT_TYPES (HONE_TYPE(HONE_F32) | HONE_TYPE(HONE_F16) | HONE_TYPE(HONE_BF16))

typedef struct hone_operand_def {
    const char *name;
    uint32_t flags; /* of HONE_OPERAND_* */
    uint32_t types; /* of HONE_TYPE(); 0 allows any but HONE_F64 */
    int64_t reserved[2];
} hone_operand_def;

#define HONE_OPERAND(name, flags, types)                                                           \
    {                                                                                              \
        name, flags, types,                                                                        \
        {                                                                                          \
            0, 0                                                                                   \
        }                                                                                          \
    }
#define HONE_INPUT(name, types) HONE_OPERAND(name, HONE_OPERAND_IN, types)
#define HONE_OUTPUT(name, types) HONE_OPERAND(name, HONE_OPERAND_OUT, types)

/* An attribute enters the key exactly, unless a flag says otherwise. */
#define HONE_ATTR_REQUIRED 1U
#define HONE_ATTR_KEY_ROUNDED 2U /* rounded up to a power of two, as an extent */
#define HONE_ATTR_KEY_NONE 4U    /* not at all: a position, a slider, or one that `bucket` covers */

typedef struct hone_attr_def {
    const char *name;
    const char *const *choices; /* ending in NULL; the first is the default */
    hone_attr_type type;
    uint32_t flags;  /* of HONE_ATTR_REQUIRED and HONE_ATTR_KEY_* */
    double fallback; /* the default of a number or flag */
    int64_t reserved[2];
} hone_attr_def;

#define HONE_ATTR(name, type, flags, fallback)                                                     \
    {                                                                                              \
        name, NULL, type, flags, fallback,                                                         \
        {                                                                                          \
            0, 0                                                                                   \
        }                                                                                          \
    }
#define HONE_CHOICE_ATTR(name, choices, flags)                                                     \
    {                                                                                              \
        name, choices, HONE_ATTR_CHOICE, flags, 0,                                                 \
        {                                                                                          \
            0, 0                                                                                   \
        }                                                                                          \
    }

#define HONE_KNOB_HOST 1U /* only `describe` reads it: it is not defined, and costs no build */

typedef struct hone_knob {
    const char *name; /* a C identifier */
    uint32_t flags;
    int32_t fallback; /* the default: one of the values */
    int32_t count;
    int32_t values[HONE_MAX_KNOB_VALUES]; /* ascending */
    int32_t reserved[3];
} hone_knob;

#define HONE_EXPAND_(text) text /* MSVC would pass __VA_ARGS__ on as one argument */
#define HONE_17TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define HONE_KNOB_(name, flags, fallback, ...)                                                     \
    {                                                                                              \
        name, flags, fallback,                                                                     \
            HONE_EXPAND_(HONE_17TH_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3,  \
                                    2, 1, 0)),                                                     \
            {__VA_ARGS__},                                                                         \
        {                                                                                          \
            0, 0, 0                                                                                \
        }                                                                                          \
    }
/* HONE_KNOB("TILE", 16, 8, 16, 32): the name, the default, and then the values. */
#define HONE_KNOB(name, fallback, ...) HONE_KNOB_(name, 0, fallback, __VA_ARGS__)
#define HONE_HOST_KNOB(name, fallback, ...) HONE_KNOB_(name, HONE_KNOB_HOST, fallback, __VA_ARGS__)

/* For a space that passes HONE_MAX_KNOBS or HONE_MAX_KNOB_VALUES. */
typedef struct hone_wide_knob {
    const char *name;
    uint32_t flags;
    int32_t fallback;
    const int32_t *values; /* ascending */
    int32_t count;
    int32_t reserved[3];
} hone_wide_knob;

/* It calls a library that builds in every process. It competes from normal effort up, is warmed
 * when planned, and never serves as the nearest or default candidate. */
#define HONE_VARIANT_LIBRARY 1U
/* Its inline PTX has instructions marked "//SM90A", and is retargeted: see docs/nvidia.md. */
#define HONE_VARIANT_SM90A 2U
/* It is there to compare with, or for problems that others refuse: tuning tries only its default.
 */
#define HONE_VARIANT_BASELINE 4U
/* A variant of `matmul` that also wants problems whose operands differ in type, or that set
 * `precision`. Without the flag it is never offered one. */
#define HONE_VARIANT_MIXED_TYPES 8U

typedef struct hone_variant {
    size_t size;
    const char *name;
    const char *source;     /* OpenCL C; NULL if it launches nothing itself */
    const hone_knob *knobs; /* may be NULL */
    /* Fills the recipe, or returns false to refuse. `knobs` has a value for each, in order. */
    bool (*describe)(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe);
    /* Optional. Changes `knobs`, which holds the defaults, to the best guess for this problem if
     * `rank` is 0, to the next best if it is 1, and so on; false when there are no more. Tuning
     * starts from these. The first that `describe` accepts is the variant's default, and may also
     * replace knobs that a miss borrows from another bucket. */
    bool (*suggest)(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs);
    const char *build_options; /* may be NULL */
    void *user;
    uint32_t flags;    /* of HONE_VARIANT_* */
    uint32_t revision; /* raise it to forget old trials after a change to `describe` alone */
    const hone_wide_knob *wide_knobs; /* in place of `knobs` */
} hone_variant;

#define HONE_VARIANT_INIT HONE_SIZED_(hone_variant)

typedef struct hone_work {
    double operations;
    double bytes; /* the fewest that must move */
} hone_work;

typedef struct hone_operator {
    size_t size;
    const char *name; /* with a prefix, such as "myapp.gelu": applications share caches */
    const hone_operand_def *operands;
    const hone_attr_def *attrs; /* may be NULL */
    /* Ending in NULL. Before tuning, the first that accepts a problem serves it. */
    const hone_variant *const *variants;
    /* Checks shapes and attributes, and calls hone_expect_output for each output. Hone has checked
     * the types and views. If NULL, all operands must have the shape of the first. */
    hone_status (*check)(void *user, hone_problem *problem);
    /* Computes the expected outputs from the inputs, in double precision. False if out of memory.
     */
    bool (*reference)(void *user, const hone_problem *problem, hone_data *data);
    /* Or a plain kernel, which never competes. Its outputs are the expected ones, give or take
     * `reference_tolerance` (1e-5) times the sum of each one's magnitude and their mean magnitude.
     */
    const hone_variant *reference_variant;
    double reference_tolerance;
    /* Optional. By default: each operand's type, rounded shape, layout and alignment. */
    void (*bucket)(void *user, const hone_problem *problem, hone_bucket *bucket);
    /* Optional. `work` holds the default: all operands' bytes, and one operation an output. */
    void (*work)(void *user, const hone_problem *problem, hone_work *work);
    /* Optional. Changes the inputs of trials, to make indices valid or mistakes visible. */
    void (*generate)(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
    /* Optional, for checks. Sets the inputs and attributes of a small, valid, random problem. */
    void (*example)(void *user, hone_problem *problem, uint64_t seed);
    void *user;
    uint32_t flags;    /* none yet */
    uint32_t revision; /* raise it when the results or the bucket change */
} hone_operator;

#define HONE_OPERATOR_INIT HONE_SIZED_(hone_operator)

/* What a definition points to must outlive the runtime. */
HONE_API hone_status hone_register_operator(hone_runtime *runtime, const hone_operator *op);
/* Makes a variant compete inside an operator, built-in or not. Its name needs a prefix too. */
HONE_API hone_status hone_register_variant(hone_runtime *runtime, const char *op,
                                           const hone_variant *variant);

/* ---- Typed calls ---- */

/* The size that a struct had when the field was its last. */
#define HONE_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* For options that may grow: copies a caller's struct that begins with its size into yours, and
 * zeroes the fields that it lacks. NULL lacks them all. A size under `oldest`, or a field that is
 * set and that yours lacks, is HONE_ERROR_ARGUMENT. */
HONE_API hone_status hone_copy_sized(void *yours, size_t your_size, const void *theirs,
                                     size_t oldest, const char *type_name);

/* ---- Manifests ---- */

/* Registers the operator that a manifest describes: see docs/manifests.md. The kernels' files are
 * read now, and not again. A mistake is HONE_ERROR_DEFINITION, and registers nothing. */
HONE_API hone_status hone_load_manifest(hone_runtime *runtime, const char *path);
/* The same from UTF-8 text. Its paths start from `folder`, or from the current one if that is NULL.
 */
HONE_API hone_status hone_load_manifest_text(hone_runtime *runtime, const char *text,
                                             const char *folder);

/* ---- Plugins ---- */

/* A plugin is a shared object that defines this function, and registers its definitions in it. */
#ifdef _WIN32
__declspec(dllexport)
#endif
    HONE_API hone_status hone_plugin_v1(hone_runtime *runtime);
/* Loads a plugin and runs its code. It stays loaded until the runtime is destroyed. */
HONE_API hone_status hone_load_plugin(hone_runtime *runtime, const char *path);

#ifdef __cplusplus
}
#endif

#endif
