/* Mistakes that people really make, as variants of built-in operators and in operators of their
 * own. */
#include "runtime/internal.h"
#include "support/axpy.h"
#include "support/files.h"

#include <hone/tune.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A work-item owns a row. */
static const char source[] =
    "#define ROW(name) kernel void name(global const float *x, long x_at, global float *y, \\\n"
    "    long y_at, long n) { long row = get_global_id(0); x += x_at + row * n; y += y_at;\n"
    "#define EACH(count) for (long i = 0; i < (count); i++)\n"
    "#define MAX(a, b) (isnan(a) || (a) > (b) ? (a) : (b))\n"
    "#define SUM(count) float sum = 0; EACH(count) sum += x[i]\n"
    "ROW(right_max) float m = x[0]; EACH(n) m = MAX(m, x[i]); y[row] = m; }\n"
    "ROW(from_zero) float m = 0; EACH(n) m = MAX(m, x[i]); y[row] = m; }\n"
    "ROW(from_lowest) float m = -FLT_MAX; EACH(n) m = MAX(m, isinf(x[i]) ? m : x[i]); y[row] = m; "
    "}\n"
    "ROW(drops_nan) float m = x[0]; EACH(n) m = fmax(m, x[i]); y[row] = m; }\n"
    "ROW(reads_on) float m = x[0]; EACH(n) m = MAX(m, x[i]);\n"
    "    y[row] = row + 1 == get_global_size(0) && x[n] > m ? x[n] : m; }\n"
    "ROW(unshifted) float sum = 0; EACH(n) sum += exp(x[i]); EACH(n) y[row * n + i] = exp(x[i]) / "
    "sum; }\n"
    "ROW(right_sum) SUM(n); y[row] = sum; }\n"
    "ROW(drops_tail) SUM(n / 32 * 32); y[row] = sum; }\n"
    "ROW(drops_tile) SUM(n % 128 ? n : n - 1); y[row] = sum; }\n"
    "ROW(needs_32) SUM(n < 32 ? 0 : n); y[row] = sum; }\n"
    "ROW(one_wrong) SUM(n); y[row] = sum + (row == 300007); }\n"
    "ROW(needs_offset) SUM(n); y[row] = x_at ? sum : 0; }\n"
    "ROW(ignores_offset) SUM(n); y[row - y_at] = sum; }\n";

static bool describe(void *kernel, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, 0);
    hone_launch(recipe, kernel, 1, x->shape, NULL);
    hone_arg_tensor(recipe, x);
    hone_arg_tensor(recipe, hone_operand(problem, 1));
    hone_arg_long(recipe, x->shape[1]);
    return true;
}

typedef struct mistake {
    const char *op;
    const char *kernel;
    int64_t rows;
    int64_t length;
    const char *complaint; /* NULL if it is right */
} mistake;

static const mistake mistakes[] = {
    {"max", "right_max", 64, 100, NULL},
    {"max", "from_zero", 64, 100, "negative values"},
    {"max", "from_lowest", 64, 100, "infinities"},
    {"max", "drops_nan", 64, 100, "with NaN"},
    {"max", "reads_on", 64, 100, "should be"},
    {"softmax", "unshifted", 64, 100, "large values"},
    {"sum", "right_sum", 64, 128, NULL},
    {"sum", "drops_tail", 64, 128, "should be"},
    {"sum", "drops_tile", 64, 120, "x is [64, 128]"},
    {"sum", "one_wrong", 524288, 8, "y[300007, 0]"},
    {"sum", "needs_offset", 64, 128, "should be"},
    {"sum", "ignores_offset", 64, 128, "before the start"},
};

typedef struct scene {
    hone_runtime *runtime;
    hone_variant variant;
    hone_tensor x, y;
    const hone_tensor *operands[2];
    hone_attr axis;
    hone_call call;
} scene;

static void set_shape(scene *made, const char *op, int64_t rows, int64_t length)
{
    made->x = hone_dense(NULL, HONE_F32, SHAPE(rows, length));
    made->y = hone_dense(NULL, HONE_F32, SHAPE(rows, strcmp(op, "softmax") ? 1 : length));
    made->operands[0] = &made->x;
    made->operands[1] = &made->y;
    made->axis = hone_int("axis", 1);
    made->call = hone_make_call(op, made->operands, 2, &made->axis, 1);
}

static void open_scene(scene *made, const mistake *wanted, hone_mode mode, const char *cache)
{
    made->runtime = test_runtime(mode, cache);
    made->variant = (hone_variant){sizeof(hone_variant), "test.mine", source, .describe = describe,
                                   .user = (void *)wanted->kernel};
    assert_ok(hone_register_variant(made->runtime, wanted->op, &made->variant));
    set_shape(made, wanted->op, wanted->rows, wanted->length);
}

static hone_status tune_only_mine(scene *made)
{
    hone_problem problem;
    hn_key key;
    hn_ranking ranking;
    const hn_operator *op = hn_registry_find(hn_runtime_registry(made->runtime), made->call.op);
    assert_ok(hn_problem_init(&problem, op, &made->call, NULL));
    hn_make_key(&problem, &key);
    const hn_tune_request request = {&problem, &key,
                                     .only_variant = hn_find_variant(op, "test.mine")};
    return hn_tune(hn_runtime_tuner(made->runtime), &request, &ranking);
}

START_TEST(a_mistaken_variant_cannot_win)
{
    scene made;
    open_scene(&made, &mistakes[_i], HONE_MODE_TUNE, NULL);
    if (mistakes[_i].complaint)
        assert_fails(tune_only_mine(&made), HONE_ERROR_NO_CANDIDATE, mistakes[_i].complaint);
    else
        assert_ok(tune_only_mine(&made));
    hone_destroy(made.runtime);
}
END_TEST

static bool note_status(void *status, const hone_cache_trial *trial)
{
    if (strcmp(trial->variant, "test.mine") == 0)
        *(hone_trial_status *)status = trial->status;
    return true;
}

START_TEST(a_second_candidate_shows_one_wrong_output_in_many)
{
    scene made;
    open_scene(&made, &(mistake){"sum", "one_wrong", 524288, 8, NULL}, HONE_MODE_TUNE, NULL);
    hone_tune_options options = HONE_TUNE_OPTIONS_INIT;
    options.budget_seconds = 30;
    assert_ok(hone_tune(made.runtime, &made.call, &options));
    hone_trial_status status = 0;
    assert_ok(hone_visit_trials(made.runtime, &made.call, note_status, &status));
    ck_assert_int_eq(status, HONE_TRIAL_WRONG);
    hone_destroy(made.runtime);
}
END_TEST

static void assert_served_by(scene *made, int64_t length, bool mine)
{
    hone_plan *plan;
    set_shape(made, "sum", 64, length);
    assert_ok(hone_plan_create(made->runtime, &made->call, NULL, &plan));
    ck_assert_int_eq(strcmp(hone_plan_get_info(plan)->variant, "test.mine") == 0, mine);
    hone_plan_destroy(plan);
}

START_TEST(a_winner_is_checked_in_each_bucket_that_borrows_it)
{
    static const mistake short_rows = {"sum", "needs_32", 64, 64, NULL};
    scene made;
    open_scene(&made, &short_rows, HONE_MODE_CACHED, NULL);
    assert_ok(tune_only_mine(&made));
    assert_served_by(&made, 128, true);
    assert_served_by(&made, 31, false);
    ck_assert_uint_eq(hone_count(made.runtime, HONE_COUNT_WARNINGS), 1);
    hone_destroy(made.runtime);
}
END_TEST

/* ---- Operators of the user's own ---- */

static const char copy_source[] =
    "kernel void copy(global const TYPE *x, long x_at, global float *y, long y_at, long n) {\n"
    "    long i = get_global_id(0);\n"
    "    if (i < n || !GUARDED) y[y_at + i] = GAIN * x[x_at + i];\n"
    "}\n";

typedef enum slip { NO_SLIP, TWO_VALUES, RAW_BUFFER } slip;

static bool describe_copy(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const slip made = user ? *(const slip *)user : NO_SLIP;
    const hone_tensor *x = hone_operand(problem, 0);
    for (int launch = 0; launch <= (made == TWO_VALUES); launch++) {
        hone_define(recipe, "LAUNCH", launch);
        hone_launch_1d(recipe, "copy", x->shape[0], 64);
        if (made == RAW_BUFFER) {
            hone_arg_raw(recipe, &x->buffer, sizeof(cl_mem));
            hone_arg_long(recipe, x->offset);
        } else {
            hone_arg_tensor(recipe, x);
        }
        hone_arg_tensor(recipe, hone_operand(problem, 1));
        hone_arg_long(recipe, x->shape[0]);
    }
    return true;
}

static bool copy_reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, 1, index))
        hone_expect(data, *(const double *)user * hone_read(data, 0, index), 0);
    return true;
}

typedef struct copier {
    const char *options;
    hone_dtype type;
    hone_mode mode;
    uint32_t flags;
    slip mistake;
    double gain;
    const char *source;
    const char *cache;
} copier;

/* Gives the first output, where every input is 1. */
static hone_status copy(copier how, double *first)
{
    const hone_operand_def operands[] = {HONE_OPERAND("x", HONE_OPERAND_IN | how.flags, 0),
                                         HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END};
    const hone_variant variant = {sizeof variant,
                                  "only",
                                  how.source ? how.source : copy_source,
                                  .describe = describe_copy,
                                  .build_options = how.options,
                                  .user = &how.mistake};
    const hone_operator op = {sizeof op,
                              "test.copy",
                              operands,
                              .variants = (const hone_variant *[]){&variant, NULL},
                              .reference = copy_reference,
                              .user = &how.gain};
    hone_runtime *runtime = test_runtime(how.mode, how.cache);
    assert_ok(hone_register_operator(runtime, &op));
    double values[128];
    for (int at = 0; at < COUNT_OF(values); at++)
        values[at] = 1;
    const hone_tensor x = test_upload(hone_dense(NULL, how.type, SHAPE(128)), values);
    const hone_tensor y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(128)), NULL);
    const hone_call call = hone_make_call(op.name, (const hone_tensor *[]){&x, &y}, 2, NULL, 0);
    const hone_status status = hone_run(runtime, &call, test_opencl()->queue, 0, NULL, NULL);
    char message[512];
    snprintf(message, sizeof message, "%s", hone_last_error());
    test_download(&y, values);
    *first = values[0];
    hone_save(runtime);
    hone_destroy(runtime);
    test_release(&x);
    test_release(&y);
    (void)hone_reject(NULL, "%s", message);
    return status;
}

START_TEST(signed_bytes_read_as_unsigned_are_rejected_in_every_mode)
{
    double first;
    const hone_mode mode = _i ? HONE_MODE_CACHED : HONE_MODE_TUNE;
    assert_ok(copy((copier){"-DTYPE=char -DGUARDED=1 -DGAIN=1", HONE_I8, mode, .gain = 1}, &first));
    assert_fails(
        copy((copier){"-DTYPE=uchar -DGUARDED=1 -DGAIN=1", HONE_I8, mode, .gain = 1}, &first),
        HONE_ERROR_NO_CANDIDATE, "should be -");
}
END_TEST

START_TEST(a_default_that_fits_only_its_own_shape_serves_unless_the_operator_opts_in)
{
    double first;
    copier how = {"-DTYPE=float -DGUARDED=0 -DGAIN=1", HONE_F32, HONE_MODE_TUNE, .gain = 1};
    assert_ok(copy(how, &first));
    how.flags = HONE_OPERAND_ANY_VALUE;
    assert_fails(copy(how, &first), HONE_ERROR_NO_CANDIDATE, "past the end of y");
}
END_TEST

START_TEST(slips_in_a_recipe_are_errors)
{
    double first;
    copier how = {"-DTYPE=float -DGUARDED=1 -DGAIN=1", HONE_F32, HONE_MODE_CACHED,
                  .mistake = TWO_VALUES, .gain = 1};
    assert_fails(copy(how, &first), HONE_ERROR_DEFINITION, "two values");
    how.mistake = RAW_BUFFER;
    assert_fails(copy(how, &first), HONE_ERROR_DEFINITION, "hone_arg_tensor");
}
END_TEST

static void write_file(const char *name, const char *format, int number)
{
    FILE *file = fopen(test_path(name), "w");
    ck_assert_ptr_nonnull(file);
    fprintf(file, format, number);
    fclose(file);
}

START_TEST(a_changed_header_makes_a_new_program)
{
    char text[sizeof copy_source + 32], options[4200], cache[4200];
    snprintf(text, sizeof text, "#include \"outer.h\"\n%s", copy_source);
    snprintf(options, sizeof options, "-DTYPE=float -I %s", test_path(""));
    snprintf(cache, sizeof cache, "%s", test_path("headers.db"));
    write_file("outer.h", "#define GUARDED %d\n#include \"inner.h\"\n", 1);
    for (int gain = 2; gain <= 8; gain *= 4) {
        double first;
        write_file("inner.h", "#define GAIN %d\n", gain);
        assert_ok(
            copy((copier){options, HONE_F32, HONE_MODE_TUNE, .gain = gain, text, cache}, &first));
        ck_assert_double_eq(first, gain);
    }
}
END_TEST

/* ---- Races ---- */

/* Wrong on one run alone, as a race may be. */
static hone_status copy_mostly(void *runs, const hone_problem *problem, const int32_t *knobs,
                               const cl_mem *buffers, const hone_tensor *scratch,
                               cl_command_queue queue)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X), *y = hone_operand(problem, AXPY_Y);
    const size_t lost = ++*(int *)runs == 10 ? sizeof(float) : 0;
    clEnqueueCopyBuffer(queue, buffers[AXPY_X], buffers[AXPY_Y], x->offset * sizeof(float),
                        y->offset * sizeof(float), x->shape[0] * sizeof(float) - lost, 0, NULL,
                        NULL);
    return HONE_OK;
}

static bool describe_library(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    hone_step_library(recipe, copy_mostly, NULL);
    return true;
}

START_TEST(a_fault_on_a_later_run_is_caught)
{
    /* At most five timed runs and a check come before the examination, which checks once more. */
    int runs = 1;
    scene made = {.runtime = axpy_runtime(HONE_MODE_TUNE, NULL)};
    made.variant = (hone_variant){sizeof(hone_variant), "test.mine", .describe = describe_library,
                                  .user = &runs, .flags = HONE_VARIANT_LIBRARY};
    assert_ok(hone_register_variant(made.runtime, "test.axpy", &made.variant));
    made.x = made.y = hone_dense(NULL, HONE_F32, SHAPE(1000));
    made.call = hone_make_call("test.axpy", (const hone_tensor *[]){&made.x, &made.y}, 2, NULL, 0);
    assert_fails(tune_only_mine(&made), HONE_ERROR_NO_CANDIDATE, "y[999]");
    hone_destroy(made.runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("mistakes");
    TCase *tests = test_case(suite, "mistakes");
    tcase_add_loop_test(tests, a_mistaken_variant_cannot_win, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, a_second_candidate_shows_one_wrong_output_in_many);
    tcase_add_test(tests, a_winner_is_checked_in_each_bucket_that_borrows_it);
    tcase_add_loop_test(tests, signed_bytes_read_as_unsigned_are_rejected_in_every_mode, 0, 2);
    tcase_add_test(tests,
                   a_default_that_fits_only_its_own_shape_serves_unless_the_operator_opts_in);
    tcase_add_test(tests, slips_in_a_recipe_are_errors);
    tcase_add_test(tests, a_changed_header_makes_a_new_program);
    tcase_add_test(tests, a_fault_on_a_later_run_is_caught);
    return suite;
}
