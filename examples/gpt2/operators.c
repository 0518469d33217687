/* The three operators that GPT-2 needs beyond the built-in ones, on dense f32 rows. This file is
 * linked into gpt2-generate, and is also a plugin for tune-warm. */
#include <hone/extend.h>

#include <math.h>

#define F32 HONE_TYPE(HONE_F32)

static hone_status check_dense(const hone_problem *problem, int operand, const char *name,
                               int32_t rank)
{
    const hone_tensor *tensor = hone_operand(problem, operand);
    bool dense = !tensor || (tensor->rank == rank && tensor->strides[rank - 1] == 1 &&
                             (rank == 1 || tensor->strides[0] == tensor->shape[1]));
    return dense ? HONE_OK : hone_reject(problem, "%s must be dense, and of rank %d", name, rank);
}

static const hone_knob group_knob[] = {HONE_HOST_KNOB("GROUP", 64, 32, 64, 128, 256), HONE_END};

/* ---- gpt2.gelu: y = x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 ---- */

enum { GELU_X, GELU_Y };

static const char gelu_source[] =
    "kernel void gelu(global const float *x, long x_at, global float *y, long y_at, long count)\n"
    "{\n"
    "    long at = get_global_id(0);\n"
    "    if (at < count) {\n"
    "        float v = x[x_at + at];\n"
    "        y[y_at + at] = v / (1 + exp(-1.5957691216f * (v + 0.044715f * v * v * v)));\n"
    "    }\n"
    "}\n";

static bool describe_gelu(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, GELU_X);
    if (check_dense(problem, GELU_X, "x", 2) != HONE_OK ||
        check_dense(problem, GELU_Y, "y", 2) != HONE_OK)
        return hone_refuse(recipe, "x and y must be dense matrices");
    hone_launch_1d(recipe, "gelu", hone_element_count(x), knobs[0]);
    hone_arg_tensor(recipe, x);
    hone_arg_tensor(recipe, hone_operand(problem, GELU_Y));
    hone_arg_long(recipe, hone_element_count(x));
    return true;
}

static bool reference_gelu(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, GELU_Y, index)) {
        double x = hone_read(data, GELU_X, index);
        double y = x * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x))) / 2;
        hone_expect(data, y, 16 * HONE_EPSILON * fabs(x));
    }
    return true;
}

static const hone_variant gelu_plain = {.size = sizeof(hone_variant),
                                        .name = "plain",
                                        .source = gelu_source,
                                        .knobs = group_knob,
                                        .describe = describe_gelu};

static const hone_operator gelu = {
    .size = sizeof(hone_operator),
    .name = "gpt2.gelu",
    .operands =
        (const hone_operand_def[]){
            HONE_OPERAND("x", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, F32),
            HONE_OUTPUT("y", F32), HONE_END},
    .variants = (const hone_variant *const[]){&gelu_plain, NULL},
    .reference = reference_gelu};

/* ---- gpt2.embed: y[t] = words[tokens[t]] + places[t] ---- */

enum { EMBED_TOKENS, EMBED_WORDS, EMBED_PLACES, EMBED_Y };

static const char embed_source[] =
    "kernel void embed(global const long *tokens, long tokens_at, global const float *words,\n"
    "                  long words_at, global const float *places, long places_at,\n"
    "                  global float *y, long y_at, long vocabulary, long width)\n"
    "{\n"
    "    long column = get_global_id(0);\n"
    "    long at = get_global_id(1) * width + column;\n"
    "    long token = clamp(tokens[tokens_at + get_global_id(1)], 0L, vocabulary - 1);\n"
    "    if (column < width)\n"
    "        y[y_at + at] = words[words_at + token * width + column] + places[places_at + at];\n"
    "}\n";

static hone_status check_embed(void *user, hone_problem *problem)
{
    if (check_dense(problem, EMBED_TOKENS, "tokens", 1) != HONE_OK ||
        check_dense(problem, EMBED_WORDS, "words", 2) != HONE_OK ||
        check_dense(problem, EMBED_PLACES, "places", 2) != HONE_OK ||
        check_dense(problem, EMBED_Y, "y", 2) != HONE_OK)
        return HONE_ERROR_ARGUMENT;
    const hone_tensor *words = hone_operand(problem, EMBED_WORDS);
    const hone_tensor *places = hone_operand(problem, EMBED_PLACES);
    if (places->shape[0] != hone_operand(problem, EMBED_TOKENS)->shape[0] ||
        places->shape[1] != words->shape[1] || words->shape[0] == 0)
        return hone_reject(problem,
                           "places is %s; it must have a row for each token, as wide as a word",
                           hone_shape_text(places).text);
    hone_tensor y = hone_dense_like(places, HONE_F32);
    return hone_expect_output(problem, EMBED_Y, &y);
}

static bool describe_embed(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hone_tensor *y = hone_operand(problem, EMBED_Y);
    hone_launch_2d(recipe, "embed", y->shape[1], y->shape[0], knobs[0], 1);
    for (int operand = EMBED_TOKENS; operand <= EMBED_Y; operand++)
        hone_arg_tensor(recipe, hone_operand(problem, operand));
    hone_arg_long(recipe, hone_operand(problem, EMBED_WORDS)->shape[0]);
    hone_arg_long(recipe, y->shape[1]);
    return true;
}

static void generate_embed(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    hone_fill_uniform(data, EMBED_TOKENS, 0, (double)hone_operand(problem, EMBED_WORDS)->shape[0]);
}

static bool reference_embed(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[2];
    while (hone_next_output(data, EMBED_Y, index)) {
        int64_t word[] = {(int64_t)hone_read(data, EMBED_TOKENS, index), index[1]};
        hone_expect(data, hone_read(data, EMBED_WORDS, word) + hone_read(data, EMBED_PLACES, index),
                    0);
    }
    return true;
}

static const hone_variant embed_plain = {.size = sizeof(hone_variant),
                                         .name = "plain",
                                         .source = embed_source,
                                         .knobs = group_knob,
                                         .describe = describe_embed};

static const hone_operator embed = {
    .size = sizeof(hone_operator),
    .name = "gpt2.embed",
    .operands = (const hone_operand_def[]){HONE_INPUT("tokens", HONE_TYPE(HONE_I64)),
                                           HONE_INPUT("words", F32), HONE_INPUT("places", F32),
                                           HONE_OUTPUT("y", F32), HONE_END},
    .variants = (const hone_variant *const[]){&embed_plain, NULL},
    .check = check_embed,
    .reference = reference_embed,
    .generate = generate_embed};

/* ---- gpt2.layer_norm: each row of y = (x - mean) / sqrt(variance + epsilon) * weight + bias ----
 */

enum { NORM_X, NORM_WEIGHT, NORM_BIAS, NORM_Y };

/* A group of TEAM work-items owns a row. */
static const char norm_source[] =
    "float team_sum(float value, local float *sums)\n"
    "{\n"
    "    sums[get_local_id(0)] = value;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    float total = 0;\n"
    "    for (int item = 0; item < TEAM; item++)\n"
    "        total += sums[item];\n"
    "    return total;\n"
    "}\n"
    "\n"
    "kernel void layer_norm(global const float *x, long x_at, global const float *weight,\n"
    "                       long weight_at, global const float *bias, long bias_at,\n"
    "                       global float *y, long y_at, long width, float epsilon)\n"
    "{\n"
    "    local float sums[2][TEAM];\n"
    "    x += x_at + get_group_id(0) * width;\n"
    "    y += y_at + get_group_id(0) * width;\n"
    "    float sum = 0;\n"
    "    for (long at = get_local_id(0); at < width; at += TEAM)\n"
    "        sum += x[at];\n"
    "    float mean = team_sum(sum, sums[0]) / width;\n"
    "    float squares = 0;\n"
    "    for (long at = get_local_id(0); at < width; at += TEAM)\n"
    "        squares += (x[at] - mean) * (x[at] - mean);\n"
    "    float scale = rsqrt(team_sum(squares, sums[1]) / width + epsilon);\n"
    "    for (long at = get_local_id(0); at < width; at += TEAM)\n"
    "        y[at] = (x[at] - mean) * scale * weight[weight_at + at] + bias[bias_at + at];\n"
    "}\n";

static hone_status check_norm(void *user, hone_problem *problem)
{
    if (check_dense(problem, NORM_X, "x", 2) != HONE_OK ||
        check_dense(problem, NORM_WEIGHT, "weight", 1) != HONE_OK ||
        check_dense(problem, NORM_BIAS, "bias", 1) != HONE_OK ||
        check_dense(problem, NORM_Y, "y", 2) != HONE_OK)
        return HONE_ERROR_ARGUMENT;
    const hone_tensor *x = hone_operand(problem, NORM_X);
    if (hone_operand(problem, NORM_WEIGHT)->shape[0] != x->shape[1] ||
        hone_operand(problem, NORM_BIAS)->shape[0] != x->shape[1])
        return hone_reject(problem, "x is %s; weight and bias must be as long as its rows",
                           hone_shape_text(x).text);
    hone_tensor y = hone_dense_like(x, HONE_F32);
    return hone_expect_output(problem, NORM_Y, &y);
}

static bool describe_norm(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, NORM_X);
    hone_launch_1d(recipe, "layer_norm", x->shape[0] * knobs[0], knobs[0]);
    for (int operand = NORM_X; operand <= NORM_Y; operand++)
        hone_arg_tensor(recipe, hone_operand(problem, operand));
    hone_arg_long(recipe, x->shape[1]);
    hone_arg_float(recipe, (float)hone_attr_real(problem, 0));
    return true;
}

static void row_moments(const hone_data *data, int64_t row, int64_t width, double *mean,
                        double *variance)
{
    double sum = 0;
    double squares = 0;
    for (int64_t column = 0; column < width; column++) {
        double x = hone_read(data, NORM_X, (int64_t[]){row, column});
        sum += x;
        squares += x * x;
    }
    *mean = sum / (double)width;
    *variance = squares / (double)width - *mean * *mean;
}

static bool reference_norm(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[2];
    double mean = 0;
    double variance = 0;
    hone_want_lines(data, NORM_Y, 1);
    while (hone_next_output(data, NORM_Y, index)) {
        if (index[1] == 0)
            row_moments(data, index[0], hone_operand(problem, NORM_X)->shape[1], &mean, &variance);
        double normal =
            (hone_read(data, NORM_X, index) - mean) / sqrt(variance + hone_attr_real(problem, 0));
        double y = normal * hone_read(data, NORM_WEIGHT, &index[1]) +
                   hone_read(data, NORM_BIAS, &index[1]);
        hone_expect(data, y, 64 * HONE_EPSILON * (fabs(normal) + 1));
    }
    return true;
}

static const hone_variant norm_team = {
    .size = sizeof(hone_variant),
    .name = "team",
    .source = norm_source,
    .knobs = (const hone_knob[]){HONE_KNOB("TEAM", 32, 1, 32, 64, 128, 256), HONE_END},
    .describe = describe_norm};

static const hone_operator layer_norm = {
    .size = sizeof(hone_operator),
    .name = "gpt2.layer_norm",
    .operands =
        (const hone_operand_def[]){HONE_INPUT("x", F32), HONE_INPUT("weight", F32),
                                   HONE_INPUT("bias", F32), HONE_OUTPUT("y", F32), HONE_END},
    .attrs = (const hone_attr_def[]){HONE_ATTR("epsilon", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1e-5),
                                     HONE_END},
    .variants = (const hone_variant *const[]){&norm_team, NULL},
    .check = check_norm,
    .reference = reference_norm};

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    hone_status status = hone_register_operator(runtime, &embed);
    if (status == HONE_OK)
        status = hone_register_operator(runtime, &layer_norm);
    return status == HONE_OK ? hone_register_operator(runtime, &gelu) : status;
}
