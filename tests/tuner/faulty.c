/* A plugin with faulty.double, y = 2 x, whose variants go wrong in chosen ways, and faulty.outer,
 * which has one key for all sizes and calls it as a step.
 * $FAULTY_VARIANTS lists the variants to register, in order, with commas between them. */
#include <hone/extend.h>

#include <stdlib.h>
#include <string.h>

enum { X, Y };

static const char SOURCE[] =
    "#define VARIANT(name) \\\n"
    "    kernel void name(global float *x, long x_at, global float *y, long y_at, long count)\n"
    "#define I get_global_id(0)\n"
    "#define RIGHT y[y_at + I] = 2 * x[x_at + I]\n"
    "VARIANT(right) { RIGHT; }\n"
    "VARIANT(nothing) {}\n"
    "VARIANT(half_only) { if (I < count / 2) RIGHT; }\n"
    "VARIANT(one_nan) { RIGHT; if (I == count / 3) y[y_at + I] = NAN; }\n"
    "VARIANT(past_the_end) { RIGHT; if (I == 0) y[y_at + count] = 0; }\n"
    "VARIANT(spoils_input) { RIGHT; x[x_at + I] = 0; }\n"
    "VARIANT(clips) { y[y_at + I] = 2 * min(x[x_at + I], 500.0f); }\n"
    "VARIANT(crash) { *(global volatile float *)(size_t)count = 0; }\n"
    "VARIANT(hang) { while (((global volatile float *)x)[x_at] < 2) {} }\n";

static bool describe(void *kernel, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const int64_t count = hone_element_count(hone_operand(problem, X));
    hone_launch_1d(recipe, kernel, count, 1);
    hone_arg_tensor(recipe, hone_operand(problem, X));
    hone_arg_tensor(recipe, hone_operand(problem, Y));
    hone_arg_long(recipe, count);
    return true;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index))
        hone_expect(data, 2 * hone_read(data, X, index), 0);
    return true;
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    hone_set_operand(problem, X, HONE_F32, 1, (int64_t[]){hone_draw(&seed, 50, 100)});
}

/* It has no effect, and so gives a search several candidates for one build. */
static const hone_knob KNOBS[] = {HONE_HOST_KNOB("IDLE", 1, 1, 2, 3, 4), HONE_END};

#define VARIANT(kernel, knobs)                                                                     \
    {                                                                                              \
        sizeof(hone_variant), kernel, SOURCE, knobs, describe, .user = (kernel)                    \
    }

static const hone_variant VARIANTS[] = {
    VARIANT("right", KNOBS),  VARIANT("nothing", NULL),      VARIANT("half_only", NULL),
    VARIANT("one_nan", NULL), VARIANT("past_the_end", NULL), VARIANT("spoils_input", NULL),
    VARIANT("crash", NULL),   VARIANT("hang", NULL),         VARIANT("clips", NULL),
};

enum { VARIANT_COUNT = sizeof VARIANTS / sizeof *VARIANTS };

static const hone_variant *find_variant(const char *name, size_t length)
{
    for (int i = 0; i < VARIANT_COUNT; i++) {
        if (strlen(VARIANTS[i].name) == length && strncmp(VARIANTS[i].name, name, length) == 0)
            return &VARIANTS[i];
    }
    return NULL;
}

static bool describe_step(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const hone_tensor *operands[] = {hone_operand(problem, X), hone_operand(problem, Y)};
    const hone_call call = hone_make_call("faulty.double", operands, 2, NULL, 0);
    hone_step_operator(recipe, &call);
    return true;
}

static void one_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hone_bucket_word(bucket, "size", "any");
}

static hone_status register_outer(hone_runtime *runtime, const hone_operand_def *operands)
{
    static const hone_variant step = {sizeof step, "step", .describe = describe_step};
    static const hone_variant *const variants[] = {&step, NULL};
    const hone_operator op = {
        sizeof op,           "faulty.outer", operands, .variants = variants, .reference = reference,
        .bucket = one_bucket};
    return hone_register_operator(runtime, &op);
}

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    static const hone_operand_def operands[] = {HONE_INPUT("x", HONE_TYPE(HONE_F32)),
                                                HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END};
    static const hone_variant *chosen[VARIANT_COUNT + 1];
    static const hone_operator op = {
        sizeof op,          "faulty.double",        operands,
        .variants = chosen, .reference = reference, .example = example};
    const char *names = getenv("FAULTY_VARIANTS");
    for (int count = 0; names && *names && count < VARIANT_COUNT; count++) {
        const size_t length = strcspn(names, ",");
        chosen[count] = find_variant(names, length);
        names += length + (names[length] == ',');
    }
    /* As some OpenCL loaders do to their list of drivers. */
    char *own_text = getenv("FAULTY_VARIANTS");
    if (own_text && getenv("FAULTY_CUTS_ITS_LIST"))
        own_text[strcspn(own_text, ",")] = '\0';
    const hone_status status = hone_register_operator(runtime, &op);
    return status == HONE_OK ? register_outer(runtime, operands) : status;
}
