#include "model.h"

#include "checkpoint.h"

#include <stdio.h>
#include <stdlib.h>

/* The places in the forward pass that make a call. All layers share a place's plan. */
typedef enum site {
    EMBED,
    NORMALISE,
    PROJECT_QKV,
    ATTEND,
    PROJECT_ATTENDED,
    ADD_RESIDUAL,
    EXPAND,
    ACTIVATE,
    CONTRACT,
    NORMALISE_LAST,
    SCORE_WORDS,
    CHOOSE_WORD,
    SITE_COUNT
} site;

typedef struct affine {
    hone_tensor weight;
    hone_tensor bias;
} affine;

typedef struct layer {
    affine attention_norm, qkv, attention_output, mlp_norm, expand, contract;
    hone_tensor cache; /* [positions, 3 width]: the projection writes q, k and v straight into it */
} layer;

struct model {
    hone_runtime *runtime;
    cl_context context;
    cl_command_queue queue;
    int64_t prompt_length, steps, layer_count, heads, width;
    double epsilon;
    hone_tensor words, places;
    affine final_norm;
    layer *layers;
    hone_tensor tokens, residual, normal, attended, update, hidden, logits;
    cl_mem *buffers;
    int buffer_count;

    hone_plan *(*plans)[SITE_COUNT]; /* by step */
    int64_t step;
    void (*show)(double fraction); /* while planning */
    int planned;
};

/* ---- Loading ---- */

enum { BUFFERS_PER_LAYER = 13, OTHER_BUFFERS = 11, LARGEST_SETTING = 4096 };

static hone_tensor owned(model *gpt2, hone_tensor tensor)
{
    gpt2->buffers[gpt2->buffer_count++] = tensor.buffer;
    return tensor;
}

static hone_tensor new_tensor(model *gpt2, hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    hone_tensor tensor = hone_dense(NULL, dtype, rank, shape);
    cl_int code;
    tensor.buffer =
        clCreateBuffer(gpt2->context, CL_MEM_READ_WRITE, hone_buffer_bytes(&tensor), NULL, &code);
    check_cl(code);
    return owned(gpt2, tensor);
}

static hone_tensor new_matrix(model *gpt2, int64_t rows, int64_t columns)
{
    return new_tensor(gpt2, HONE_F32, 2, (int64_t[]){rows, columns});
}

/* With no outputs, it is a norm's: two vectors. */
static affine load_affine(model *gpt2, const checkpoint *weights, const char *prefix,
                          const char *part, int64_t inputs, int64_t outputs)
{
    char name[96];
    affine loaded;
    snprintf(name, sizeof name, "%s%s.weight", prefix, part);
    loaded.weight = owned(gpt2, load_tensor(weights, gpt2->context, name, inputs, outputs));
    snprintf(name, sizeof name, "%s%s.bias", prefix, part);
    loaded.bias =
        owned(gpt2, load_tensor(weights, gpt2->context, name, outputs ? outputs : inputs, 0));
    return loaded;
}

static void load_weights(model *gpt2, const char *folder)
{
    checkpoint weights = open_checkpoint(folder);
    int64_t width = gpt2->width;
    gpt2->words = owned(gpt2, load_tensor(&weights, gpt2->context, "wte.weight", -1, width));
    gpt2->places = owned(gpt2, load_tensor(&weights, gpt2->context, "wpe.weight", -1, width));
    gpt2->final_norm = load_affine(gpt2, &weights, "", "ln_f", width, 0);
    for (int at = 0; at < gpt2->layer_count; at++) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "h.%d.", at);
        layer *loaded = &gpt2->layers[at];
        loaded->attention_norm = load_affine(gpt2, &weights, prefix, "ln_1", width, 0);
        loaded->qkv = load_affine(gpt2, &weights, prefix, "attn.c_attn", width, 3 * width);
        loaded->attention_output = load_affine(gpt2, &weights, prefix, "attn.c_proj", width, width);
        loaded->mlp_norm = load_affine(gpt2, &weights, prefix, "ln_2", width, 0);
        loaded->expand = load_affine(gpt2, &weights, prefix, "mlp.c_fc", width, 4 * width);
        loaded->contract = load_affine(gpt2, &weights, prefix, "mlp.c_proj", 4 * width, width);
    }
    close_checkpoint(&weights);
}

static double setting(const cJSON *config, const char *name, double least)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(config, name);
    if (!cJSON_IsNumber(value) ||
        !(value->valuedouble >= least && value->valuedouble <= LARGEST_SETTING))
        fail("config.json: %s must be a number from %g to %d", name, least, LARGEST_SETTING);
    return value->valuedouble;
}

static void read_config(model *gpt2, const char *folder)
{
    cJSON *config = read_json(folder, "config.json");
    gpt2->layer_count = (int64_t)setting(config, "n_layer", 1);
    gpt2->heads = (int64_t)setting(config, "n_head", 1);
    gpt2->width = (int64_t)setting(config, "n_embd", 1);
    gpt2->epsilon = setting(config, "layer_norm_epsilon", 0);
    cJSON_Delete(config);
    if (gpt2->width % gpt2->heads)
        fail("config.json: n_head must divide n_embd");
}

static void make_activations(model *gpt2, const int64_t *prompt)
{
    int64_t rows = gpt2->prompt_length;
    int64_t positions = rows + gpt2->steps;
    if (positions - 1 > gpt2->places.shape[0])
        fail("the model has room for %lld tokens", (long long)gpt2->places.shape[0] + 1);
    for (int64_t at = 0; at < rows; at++)
        if (prompt[at] >= vocabulary_size(gpt2))
            fail("there is no token %lld; the model has %lld", (long long)prompt[at],
                 (long long)vocabulary_size(gpt2));

    for (int at = 0; at < gpt2->layer_count; at++)
        gpt2->layers[at].cache = new_matrix(gpt2, positions, 3 * gpt2->width);
    gpt2->residual = new_matrix(gpt2, rows, gpt2->width);
    gpt2->normal = new_matrix(gpt2, rows, gpt2->width);
    gpt2->attended = new_matrix(gpt2, rows, gpt2->width);
    gpt2->update = new_matrix(gpt2, rows, gpt2->width);
    gpt2->hidden = new_matrix(gpt2, rows, 4 * gpt2->width);
    gpt2->logits = new_matrix(gpt2, 1, vocabulary_size(gpt2));
    gpt2->tokens = new_tensor(gpt2, HONE_I64, 1, &positions);
    check_cl(clEnqueueWriteBuffer(gpt2->queue, gpt2->tokens.buffer, CL_TRUE, 0,
                                  rows * sizeof *prompt, prompt, 0, NULL, NULL));
}

model *load_model(hone_runtime *runtime, cl_context context, cl_command_queue queue,
                  const char *folder, const int64_t *prompt, int64_t prompt_length,
                  int64_t new_tokens)
{
    model *gpt2 = allocate(1, sizeof *gpt2);
    *gpt2 = (model){.runtime = runtime,
                    .context = context,
                    .queue = queue,
                    .prompt_length = prompt_length,
                    .steps = new_tokens};
    read_config(gpt2, folder);
    gpt2->layers = allocate(gpt2->layer_count, sizeof *gpt2->layers);
    gpt2->buffers = allocate(gpt2->layer_count * BUFFERS_PER_LAYER + OTHER_BUFFERS, sizeof(cl_mem));
    load_weights(gpt2, folder);
    make_activations(gpt2, prompt);
    gpt2->plans = allocate(new_tokens, sizeof *gpt2->plans);
    return gpt2;
}

void free_model(model *gpt2)
{
    for (int64_t step = 0; step < gpt2->steps; step++)
        for (int where = 0; where < SITE_COUNT; where++)
            hone_plan_destroy(gpt2->plans[step][where]);
    for (int at = 0; at < gpt2->buffer_count; at++)
        clReleaseMemObject(gpt2->buffers[at]);
    free(gpt2->plans);
    free(gpt2->buffers);
    free(gpt2->layers);
    free(gpt2);
}

int64_t vocabulary_size(const model *gpt2)
{
    return gpt2->words.shape[0];
}

/* ---- Calls: the same code plans them at start-up, and enqueues them afterwards ---- */

static bool show_progress(void *user, const hone_progress *progress)
{
    const model *gpt2 = user;
    /* The plans of the first two steps are nearly all of the work. */
    double fraction = (gpt2->planned + progress->fraction) / (2 * SITE_COUNT + 1);
    gpt2->show(fraction < 0.99 ? fraction : 0.99);
    return true;
}

static void call(model *gpt2, site where, const char *op, const hone_tensor *const *operands,
                 size_t count, const hone_attr *attr)
{
    /* After the prompt only attention changes shape, so only it needs a plan for each step. */
    hone_plan **plan = &gpt2->plans[where == ATTEND || gpt2->step == 0 ? gpt2->step : 1][where];
    hone_call made = hone_make_call(op, operands, count, attr, attr ? 1 : 0);
    if (!gpt2->show) {
        check(hone_plan_enqueue(*plan, &made, gpt2->queue, 0, NULL, NULL));
    } else if (!*plan) {
        hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
        options.progress = show_progress;
        options.progress_user = gpt2;
        check(hone_plan_create(gpt2->runtime, &made, &options, plan));
        gpt2->planned++;
    }
}

#define OPERANDS(...)                                                                              \
    (const hone_tensor *[]){__VA_ARGS__},                                                          \
        sizeof((const hone_tensor *[]){__VA_ARGS__}) / sizeof(void *)

static void normalise(model *gpt2, site where, const hone_tensor *x, const affine *norm,
                      const hone_tensor *y)
{
    hone_attr epsilon = hone_real("epsilon", gpt2->epsilon);
    call(gpt2, where, "gpt2.layer_norm", OPERANDS(x, &norm->weight, &norm->bias, y), &epsilon);
}

static void project(model *gpt2, site where, const hone_tensor *x, const affine *by,
                    const hone_tensor *y)
{
    call(gpt2, where, "matmul", OPERANDS(x, &by->weight, &by->bias, y), NULL);
}

/* [rows, ...] as [1, heads, rows, head size], for the `part`-th run of `width` columns. */
static hone_tensor by_heads(const model *gpt2, const hone_tensor *rows, int64_t part)
{
    int64_t size = gpt2->width / gpt2->heads;
    return hone_strided(
        rows->buffer, HONE_F32, 4, (int64_t[]){1, gpt2->heads, rows->shape[0], size},
        (int64_t[]){0, size, rows->strides[0], 1}, rows->offset + part * gpt2->width);
}

static void run_layer(model *gpt2, const layer *weights, int64_t first, int64_t count)
{
    hone_tensor residual = hone_slice(&gpt2->residual, 0, 0, count);
    hone_tensor normal = hone_slice(&gpt2->normal, 0, 0, count);
    hone_tensor attended = hone_slice(&gpt2->attended, 0, 0, count);
    hone_tensor update = hone_slice(&gpt2->update, 0, 0, count);
    hone_tensor hidden = hone_slice(&gpt2->hidden, 0, 0, count);
    hone_tensor fresh = hone_slice(&weights->cache, 0, first, count);
    hone_tensor so_far = hone_slice(&weights->cache, 0, 0, first + count);
    hone_tensor q = by_heads(gpt2, &fresh, 0);
    hone_tensor k = by_heads(gpt2, &so_far, 1);
    hone_tensor v = by_heads(gpt2, &so_far, 2);
    hone_tensor y = by_heads(gpt2, &attended, 0);
    hone_attr causal = hone_choice("causal", "bottom_right");

    normalise(gpt2, NORMALISE, &residual, &weights->attention_norm, &normal);
    project(gpt2, PROJECT_QKV, &normal, &weights->qkv, &fresh);
    call(gpt2, ATTEND, "attention", OPERANDS(&q, &k, &v, NULL, &y), &causal);
    project(gpt2, PROJECT_ATTENDED, &attended, &weights->attention_output, &update);
    call(gpt2, ADD_RESIDUAL, "add", OPERANDS(&residual, &update, &residual), NULL);

    normalise(gpt2, NORMALISE, &residual, &weights->mlp_norm, &normal);
    project(gpt2, EXPAND, &normal, &weights->expand, &hidden);
    call(gpt2, ACTIVATE, "gpt2.gelu", OPERANDS(&hidden, &hidden), NULL);
    project(gpt2, CONTRACT, &hidden, &weights->contract, &update);
    call(gpt2, ADD_RESIDUAL, "add", OPERANDS(&residual, &update, &residual), NULL);
}

static void run_step(model *gpt2, int64_t step)
{
    int64_t end = gpt2->prompt_length + step;
    int64_t first = step == 0 ? 0 : end - 1;
    int64_t count = end - first;
    gpt2->step = step;

    hone_tensor tokens = hone_slice(&gpt2->tokens, 0, first, count);
    hone_tensor places = hone_slice(&gpt2->places, 0, first, count);
    hone_tensor residual = hone_slice(&gpt2->residual, 0, 0, count);
    call(gpt2, EMBED, "gpt2.embed", OPERANDS(&tokens, &gpt2->words, &places, &residual), NULL);
    for (int at = 0; at < gpt2->layer_count; at++)
        run_layer(gpt2, &gpt2->layers[at], first, count);

    hone_tensor last = hone_slice(&residual, 0, count - 1, 1);
    hone_tensor normal = hone_slice(&gpt2->normal, 0, 0, 1);
    hone_tensor words = hone_transpose(&gpt2->words, 0, 1);
    hone_tensor chosen =
        hone_strided(gpt2->tokens.buffer, HONE_I64, 2, (int64_t[]){1, 1}, (int64_t[]){1, 1}, end);
    normalise(gpt2, NORMALISE_LAST, &last, &gpt2->final_norm, &normal);
    call(gpt2, SCORE_WORDS, "matmul", OPERANDS(&normal, &words, NULL, &gpt2->logits), NULL);
    call(gpt2, CHOOSE_WORD, "argmax", OPERANDS(&gpt2->logits, &chosen), NULL);
}

void plan_model(model *gpt2, void (*show)(double fraction))
{
    gpt2->show = show;
    for (int64_t step = 0; step < gpt2->steps; step++)
        run_step(gpt2, step);
    gpt2->show = NULL;
}

int64_t next_token(model *gpt2, int64_t step)
{
    int64_t token;
    run_step(gpt2, step);
    check_cl(clEnqueueReadBuffer(gpt2->queue, gpt2->tokens.buffer, CL_TRUE,
                                 (gpt2->prompt_length + step) * sizeof token, sizeof token, &token,
                                 0, NULL, NULL));
    return token;
}

void read_logits(const model *gpt2, float *logits)
{
    check_cl(clEnqueueReadBuffer(gpt2->queue, gpt2->logits.buffer, CL_TRUE, 0,
                                 hone_buffer_bytes(&gpt2->logits), logits, 0, NULL, NULL));
}
