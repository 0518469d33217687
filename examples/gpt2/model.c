#include "model.h"

#include "checkpoint.h"

#include <hone/graph.h>
#include <hone/ops.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct affine {
    hone_tensor weight;
    hone_tensor bias;
} affine;

typedef struct layer {
    affine attention_norm, qkv, attention_output, mlp_norm, expand, contract;
    hone_tensor cache; /* [positions, 2 width]: each token's keys, and then its values */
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
    hone_tensor tokens; /* the prompt; each choice replaces the last */
    hone_tensor counts; /* from 0 to the prompt's length; the last two grow with each step */
    hone_tensor logits;
    cl_mem *buffers;
    int buffer_count;

    hone_graph *graphs[2]; /* for the prompt, and for every later token */
    int current;           /* the one that is being recorded or planned */
    cl_command_queue recorder;
    void (*show)(double fraction);
};

/* ---- Loading ---- */

enum { BUFFERS_PER_LAYER = 13, OTHER_BUFFERS = 7, LARGEST_SETTING = 4096 };

static hone_tensor owned(model *gpt2, hone_tensor tensor)
{
    gpt2->buffers[gpt2->buffer_count++] = tensor.buffer;
    return tensor;
}

/* `values` may be NULL. */
static hone_tensor new_tensor(model *gpt2, hone_dtype dtype, int32_t rank, const int64_t *shape,
                              const void *values)
{
    hone_tensor tensor = hone_dense(NULL, dtype, rank, shape);
    cl_int code;
    tensor.buffer = clCreateBuffer(gpt2->context, values ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE,
                                   hone_buffer_bytes(&tensor), (void *)values, &code);
    check_cl(code);
    return owned(gpt2, tensor);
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

static void make_state(model *gpt2, const int64_t *prompt)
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
        gpt2->layers[at].cache =
            new_tensor(gpt2, gpt2->words.dtype, 2, (int64_t[]){positions, 2 * gpt2->width}, NULL);
    gpt2->logits = new_tensor(gpt2, HONE_F32, 2, (int64_t[]){1, vocabulary_size(gpt2)}, NULL);
    gpt2->tokens = new_tensor(gpt2, HONE_I64, 1, &rows, prompt);
    int32_t *counts = allocate(rows + 1, sizeof *counts);
    for (int32_t at = 0; at <= rows; at++)
        counts[at] = at;
    gpt2->counts = new_tensor(gpt2, HONE_I32, 1, (int64_t[]){rows + 1}, counts);
    free(counts);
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
    make_state(gpt2, prompt);
    return gpt2;
}

void free_model(model *gpt2)
{
    hone_graph_destroy(gpt2->graphs[0]);
    hone_graph_destroy(gpt2->graphs[1]);
    for (int at = 0; at < gpt2->buffer_count; at++)
        clReleaseMemObject(gpt2->buffers[at]);
    free(gpt2->buffers);
    free(gpt2->layers);
    free(gpt2);
}

int64_t vocabulary_size(const model *gpt2)
{
    return gpt2->words.shape[0];
}

/* ---- The forward pass. The graph fuses the norms, biases, activations and sums into the products.
 * ---- */

#define RECORDED gpt2->recorder, 0, NULL, NULL

static hone_tensor temporary(const model *gpt2, int64_t rows, int64_t columns)
{
    return hone_dense(hone_graph_temporary(gpt2->graphs[gpt2->current]), gpt2->words.dtype, 2,
                      (int64_t[]){rows, columns});
}

static hone_tensor look_up(const model *gpt2, const hone_tensor *table, const hone_tensor *rows)
{
    hone_tensor y = temporary(gpt2, rows->shape[0], gpt2->width);
    check(hone_gather(gpt2->runtime, table, rows, &y, RECORDED));
    return y;
}

static hone_tensor add(const model *gpt2, hone_tensor a, hone_tensor b)
{
    check(hone_add(gpt2->runtime, &a, &b, &a, RECORDED));
    return a;
}

static hone_tensor normalise(const model *gpt2, hone_tensor x, const affine *norm)
{
    hone_tensor y = temporary(gpt2, x.shape[0], gpt2->width);
    check(hone_layer_norm(gpt2->runtime, &x, &norm->weight, &norm->bias, gpt2->epsilon, &y,
                          RECORDED));
    return y;
}

static hone_tensor project(const model *gpt2, hone_tensor x, const affine *by)
{
    hone_tensor y = temporary(gpt2, x.shape[0], by->weight.shape[1]);
    check(hone_matmul(gpt2->runtime, &x, &by->weight, &y, RECORDED));
    return add(gpt2, y, by->bias);
}

/* [rows, ...] as [1, heads, rows, head size], for the `part`-th run of `width` columns. */
static hone_tensor by_heads(const model *gpt2, const hone_tensor *rows, int64_t part)
{
    int64_t size = gpt2->width / gpt2->heads;
    return hone_strided(rows->buffer, rows->dtype, 4,
                        (int64_t[]){1, gpt2->heads, rows->shape[0], size},
                        (int64_t[]){0, size, rows->strides[0], 1}, part * gpt2->width);
}

static hone_tensor attend(const model *gpt2, hone_tensor qkv, const hone_tensor *cache,
                          const hone_tensor *positions)
{
    hone_tensor fresh = hone_slice(&qkv, 1, gpt2->width, 2 * gpt2->width);
    check(hone_scatter(gpt2->runtime, &fresh, positions, cache, RECORDED));

    hone_tensor attended = temporary(gpt2, qkv.shape[0], gpt2->width);
    hone_tensor q = by_heads(gpt2, &qkv, 0), y = by_heads(gpt2, &attended, 0);
    hone_tensor k = by_heads(gpt2, cache, 0), v = by_heads(gpt2, cache, 1);
    hone_tensor length = hone_slice(&gpt2->counts, 0, gpt2->prompt_length, 1);
    hone_attention_options options = HONE_ATTENTION_OPTIONS_INIT;
    options.causal = HONE_CAUSAL_BOTTOM_RIGHT;
    options.kv_lengths = &length;
    check(hone_attention(gpt2->runtime, &q, &k, &v, &options, &y, RECORDED));
    return attended;
}

/* Of the last `count` tokens. Their positions are on the device, so the recording never changes. */
static void record_step(const model *gpt2, int64_t count)
{
    hone_tensor tokens = hone_slice(&gpt2->tokens, 0, gpt2->prompt_length - count, count);
    hone_tensor positions = hone_slice(&gpt2->counts, 0, gpt2->prompt_length - count, count);
    hone_tensor x = look_up(gpt2, &gpt2->words, &tokens);
    x = add(gpt2, x, look_up(gpt2, &gpt2->places, &positions));
    for (const layer *own = gpt2->layers; own < gpt2->layers + gpt2->layer_count; own++) {
        hone_tensor qkv = project(gpt2, normalise(gpt2, x, &own->attention_norm), &own->qkv);
        x = add(gpt2, x,
                project(gpt2, attend(gpt2, qkv, &own->cache, &positions), &own->attention_output));
        hone_tensor hidden = project(gpt2, normalise(gpt2, x, &own->mlp_norm), &own->expand);
        check(hone_map(gpt2->runtime, "gelu_tanh(a)", (const hone_tensor *[]){&hidden}, 1, NULL,
                       &hidden, RECORDED));
        x = add(gpt2, x, project(gpt2, hidden, &own->contract));
    }

    hone_tensor last = normalise(gpt2, hone_slice(&x, 0, count - 1, 1), &gpt2->final_norm);
    hone_tensor words = hone_transpose(&gpt2->words, 0, 1);
    hone_tensor chosen = hone_strided(tokens.buffer, HONE_I64, 2, (int64_t[]){1, 1},
                                      (int64_t[]){1, 1}, gpt2->prompt_length - 1);
    hone_tensor growing = hone_slice(&gpt2->counts, 0, gpt2->prompt_length - 1, 2);
    check(hone_matmul(gpt2->runtime, &last, &words, &gpt2->logits, RECORDED));
    check(hone_argmax(gpt2->runtime, &gpt2->logits, HONE_AXIS(1), &chosen, RECORDED));
    check(hone_map(gpt2->runtime, "a + 1", (const hone_tensor *[]){&growing}, 1, NULL, &growing,
                   RECORDED));
}

static bool show_progress(void *user, const hone_progress *progress)
{
    const model *gpt2 = user;
    gpt2->show(0.99 * (gpt2->current + progress->fraction) / 2);
    return true;
}

void plan_model(model *gpt2, void (*show)(double fraction))
{
    hone_graph_options options = HONE_GRAPH_OPTIONS_INIT;
    options.progress = show_progress;
    options.progress_user = gpt2;
    gpt2->show = show;
    for (gpt2->current = 0; gpt2->current < 2; gpt2->current++) {
        hone_graph **graph = &gpt2->graphs[gpt2->current];
        check(hone_graph_create(gpt2->runtime, graph));
        gpt2->recorder = hone_graph_record(*graph);
        record_step(gpt2, gpt2->current == 0 ? gpt2->prompt_length : 1);
        check(hone_graph_plan(*graph, &options));
    }
}

int64_t next_token(model *gpt2, int64_t step)
{
    int64_t token;
    check(hone_graph_enqueue(gpt2->graphs[step > 0], gpt2->queue, 0, NULL, NULL));
    check_cl(clEnqueueReadBuffer(gpt2->queue, gpt2->tokens.buffer, CL_TRUE,
                                 (gpt2->prompt_length - 1) * sizeof token, sizeof token, &token, 0,
                                 NULL, NULL));
    return token;
}

uint64_t launches_per_token(const model *gpt2)
{
    return hone_graph_get_info(gpt2->graphs[1])->launches;
}

void read_logits(const model *gpt2, float *logits)
{
    check_cl(clEnqueueReadBuffer(gpt2->queue, gpt2->logits.buffer, CL_TRUE, 0,
                                 hone_buffer_bytes(&gpt2->logits), logits, 0, NULL, NULL));
}
