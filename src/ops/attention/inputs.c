/* Inputs that make mistakes visible, and random problems for tests.
 *
 * Uniform inputs give flat scores, under which one lost key hardly shows. So some queries are made
 * sharp, some are aimed at one key on an edge, and some have all their scores shifted far from 0.
 */
#include "attention.h"
#include "base/element.h"
#include "ops/common/sizes.h"
#include "problem/tensor.h"

#include <math.h>

enum {
    SPECIAL_ROWS = 1 << 14,   /* at most about this many queries are rewritten */
    SMALL_ELEMENTS = 1 << 22, /* in larger tensors only the ends of the padding are poisoned */
};

typedef enum row_kind {
    SHARP,
    AIM_LAST,
    SUNK,
    AIM_ANY,
    FLAT,
    AIM_PAST,
    RAISED,
    AIM_HARD,
    ROW_KINDS
} row_kind;

typedef struct generator {
    hn_attention attention;
    hone_data *data;
    uint64_t seed;
} generator;

static bool one_in(uint64_t *seed, int64_t count)
{
    return hone_draw(seed, 1, count) == 1;
}

/* ---- Blocks ---- */

/* Distinct and ascending, as a top-k gives them, for as long as there are blocks to choose. */
static void write_block_list(generator *state, int64_t *index)
{
    const hn_attention_shape *shape = &state->attention.shape;
    const int64_t blocks = shape->keys / shape->block;
    int64_t block = 0;
    for (index[3] = 0; index[3] < shape->topk; index[3]++) {
        const int64_t wanted = shape->topk - index[3];
        while (block < blocks && hone_draw(&state->seed, 1, blocks - block) > wanted)
            block++;
        const int64_t chosen = block < blocks ? block++ : hone_draw(&state->seed, 0, blocks);
        hone_write(state->data, HN_ATTENTION_BLOCKS, index, (double)chosen);
    }
}

/* Replaces one entry with a repeat of the first, or with an index out of range. */
static void spoil_block_list(generator *state, int64_t *index)
{
    const hn_attention_shape *shape = &state->attention.shape;
    const int64_t blocks = shape->keys / shape->block;
    index[3] = 0;
    const double repeat = hone_read(state->data, HN_ATTENTION_BLOCKS, index);
    const double entries[] = {repeat, repeat, -1, (double)blocks, INT32_MAX, INT32_MIN};
    index[3] = hone_draw(&state->seed, 0, shape->topk - 1);
    hone_write(state->data, HN_ATTENTION_BLOCKS, index, entries[hone_draw(&state->seed, 0, 5)]);
}

static void write_block_lists(generator *state)
{
    const int64_t *shape = state->attention.blocks->shape;
    const int64_t lists = shape[0] * shape[1] * shape[2];
    for (int64_t list = 0; list < lists && shape[3] > 0; list++) {
        int64_t index[] = {list / shape[2] / shape[1], list / shape[2] % shape[1], list % shape[2],
                           0};
        write_block_list(state, index);
        /* Rarely in a large problem, so that its time is that of all its blocks. */
        if (one_in(&state->seed, 2 + lists / 16))
            spoil_block_list(state, index);
    }
}

static void write_sizes(generator *state)
{
    const int64_t full = state->attention.shape.block;
    for (int64_t block = 0; block < state->attention.sizes->shape[0]; block++) {
        const int64_t partial = hone_draw(&state->seed, 1, full);
        const int64_t sizes[] = {full, full, partial, partial,  full - 1,
                                 1,    0,    -3,      full + 5, partial};
        const int64_t size = sizes[hone_draw(&state->seed, 0, 9)];
        hone_write(state->data, HN_ATTENTION_SIZES, &block, (double)size);
    }
}

/* In the batches from `first` to `end`. */
static void poison_key(generator *state, int operand, const hone_tensor *tensor, int64_t key,
                       int64_t first, int64_t end)
{
    int64_t index[] = {0, 0, key, 0};
    for (index[0] = first; index[0] < end; index[0]++)
        for (index[1] = 0; index[1] < tensor->shape[1]; index[1]++)
            for (index[3] = 0; index[3] < tensor->shape[3]; index[3]++)
                hone_write(state->data, operand, index, NAN);
}

static void poison_padding(generator *state, int operand, const hone_tensor *tensor)
{
    const int64_t full = state->attention.shape.block;
    const bool small = hone_element_count(tensor) <= SMALL_ELEMENTS;
    if (tensor->strides[HN_AXIS_ROW] == 0)
        return;
    for (int64_t block = 0; block < state->attention.sizes->shape[0]; block++) {
        const int64_t size = hn_attention_block_size(&state->attention, state->data, block);
        for (int64_t row = size; row < full; row++)
            if (small || row == size || row == full - 1)
                poison_key(state, operand, tensor, block * full + row, 0, tensor->shape[0]);
    }
}

/* ---- Lengths ---- */

/* The first batch is nearly full, so that a trial's time is that of a full cache. */
static void write_lengths(generator *state)
{
    const int64_t full = state->attention.shape.keys;
    for (int64_t batch = state->attention.shape.batches - 1; batch >= 0; batch--) {
        const int64_t most = hone_draw(&state->seed, full - full / 8, full),
                      some = hone_draw(&state->seed, 1, full);
        const int64_t lengths[] = {most, most, some, some, full + 5, 1, 0, -3};
        hone_write(state->data, HN_ATTENTION_LENGTHS, &batch,
                   (double)lengths[batch ? hone_draw(&state->seed, 0, 7) : 0]);
    }
}

static void poison_stale_keys(generator *state, int operand, const hone_tensor *tensor)
{
    const bool small = hone_element_count(tensor) <= SMALL_ELEMENTS;
    if (tensor->strides[HN_AXIS_ROW] == 0 ||
        (tensor->shape[0] > 1 && tensor->strides[HN_AXIS_BATCH] == 0))
        return;
    for (int64_t batch = 0; batch < tensor->shape[0]; batch++) {
        const int64_t length =
            (int64_t)fmax(hone_read(state->data, HN_ATTENTION_LENGTHS, &batch), 0);
        for (int64_t key = length; key < tensor->shape[HN_AXIS_ROW] && (small || key == length);
             key++)
            poison_key(state, operand, tensor, key, batch, batch + 1);
    }
}

/* ---- Queries ---- */

/* With a 1 in every key's first column, a query's first column shifts all its scores alike. */
static void write_shift_column(generator *state)
{
    const int64_t *shape = state->attention.k->shape;
    int64_t index[] = {0, 0, 0, 0};
    for (index[0] = 0; index[0] < shape[0]; index[0]++)
        for (index[1] = 0; index[1] < shape[1]; index[1]++)
            for (index[2] = 0; index[2] < shape[2]; index[2]++)
                hone_write(state->data, HN_ATTENTION_K, index, 1);
}

/* The factor that turns a score into a product of q and k, kept small enough for f16. */
static double inverse_scale(const hn_attention_shape *shape)
{
    return copysign(1 / fmax(fabs((double)shape->scale), 1.0 / 64), shape->scale);
}

static int64_t pick_target(generator *state, const int64_t *row, row_kind kind)
{
    const int64_t last = hn_attention_range_count(&state->attention) - 1;
    const int64_t entry = kind == AIM_LAST ? last : hone_draw(&state->seed, 0, last);
    const hn_key_range range = hn_attention_range(&state->attention, state->data, row, entry);
    const int64_t end = range.first + range.count;
    if (state->attention.shape.window && range.first > 0 && range.count > 0 && kind != AIM_ANY &&
        one_in(&state->seed, 2))
        return range.first - (kind == AIM_PAST);
    if (kind == AIM_PAST || range.count == 0)
        return end < state->attention.shape.keys ? end : 0;
    return kind == AIM_LAST ? end - 1 : hone_draw(&state->seed, range.first, end - 1);
}

/* Makes the query a multiple of a key, which then takes about half of the weight, or nearly all. */
static void aim_query(generator *state, const int64_t *row, row_kind kind, double *query)
{
    const hn_attention_shape *shape = &state->attention.shape;
    const int64_t key[] = {row[0], row[1] / shape->group, pick_target(state, row, kind), 0};
    hone_read_line(state->data, HN_ATTENTION_K, key, HN_AXIS_COLUMN, shape->depth, query);
    const double score = kind == AIM_HARD ? 30 : log(shape->keys + 1.0);
    const double gain = 3 * score / shape->depth * inverse_scale(shape);
    for (int32_t column = 0; column < shape->depth; column++)
        query[column] *= gain;
}

static void rewrite_query(generator *state, int64_t *row, row_kind kind)
{
    const hn_attention_shape *shape = &state->attention.shape;
    double query[HN_ATTENTION_MAX_DEPTH];
    row[3] = 0;
    for (int32_t column = 0; column < shape->depth; column++)
        query[column] = (double)hone_draw(&state->seed, -4096, 4096) / (kind == SHARP ? 293 : 4099);

    if (kind == AIM_LAST || kind == AIM_ANY || kind == AIM_PAST || kind == AIM_HARD)
        aim_query(state, row, kind, query);
    else if (kind == SUNK || kind == RAISED)
        query[0] = (kind == SUNK ? -110 : 95) * inverse_scale(shape);

    for (; row[3] < shape->depth; row[3]++)
        hone_write(state->data, HN_ATTENTION_Q, row, query[row[3]]);
}

static void rewrite_queries(generator *state)
{
    const int64_t *shape = state->attention.q->shape;
    const int64_t rows = shape[0] * shape[1] * shape[2];
    const int64_t step = (rows / SPECIAL_ROWS) | 1;
    for (int64_t flat = rows - 1; flat >= 0; flat -= step) {
        int64_t row[] = {flat / shape[2] / shape[1], flat / shape[2] % shape[1], flat % shape[2],
                         0};
        rewrite_query(state, row, (row_kind)(hone_draw(&state->seed, 0, ROW_KINDS - 1)));
    }
}

/* ---- Masks ---- */

static void fill_mask(generator *state, int64_t *index, int64_t first, int64_t end, double bias)
{
    const hone_tensor *mask = state->attention.mask;
    const size_t size = hone_dtype_size(mask->dtype);
    const int64_t stride = mask->strides[mask->rank - 1];
    unsigned char element[sizeof(float)];
    hn_store_element(element, mask->dtype, 0, mask->dtype == HONE_U8 ? exp(bias) : bias);
    index[mask->rank - 1] = 0;
    unsigned char *row = hone_host_memory(state->data, HN_ATTENTION_MASK);
    row += (hn_position(mask, index) - mask->offset) * (int64_t)size;
    for (int64_t key = first; key < end; key++)
        for (size_t byte = 0; byte < size; byte++)
            row[(size_t)(key * stride) * size + byte] = element[byte];
}

/* A mask that heads share is usually causal, and a trial's time should be that of such a one. Only
 * the last rows keep some random biases, and get hidden runs. */
enum { ODD_ROWS = 40 };
static void write_causal_mask(generator *state)
{
    const hone_tensor *mask = state->attention.mask;
    const int64_t keys = mask->shape[mask->rank - 1], queries = state->attention.shape.queries;
    int64_t index[HONE_MAX_RANK] = {0};
    do {
        const int64_t end = hn_min(index[mask->rank - 2] + 1 + hn_max(keys - queries, 0), keys);
        fill_mask(state, index, 0, end - hn_max(index[mask->rank - 2] + ODD_ROWS - queries, 0), 0);
        fill_mask(state, index, end, keys, -INFINITY);
    } while (hn_next_index(mask, mask->rank - 1, index));
}

/* Hides runs of keys from some rows: the first few, the last few, or all. */
static void hide_keys(generator *state)
{
    const hone_tensor *mask = state->attention.mask;
    if (mask->rank == 0 || mask->strides[mask->rank - 1] == 0)
        return;
    const int32_t last = mask->rank - 1;
    const int64_t keys = mask->shape[last];
    const int64_t rows = hone_element_count(mask) / keys;
    const bool is_causal = hn_attention_wants_summary(&state->attention);
    if (is_causal)
        write_causal_mask(state);
    for (int64_t run = 0; run <= rows / 3 && run < (is_causal ? 3 : 256); run++) {
        int64_t index[4];
        for (int32_t axis = 0; axis < last; axis++)
            index[axis] = hone_draw(&state->seed, 0, mask->shape[axis] - 1);
        if (is_causal)
            index[last - 1] = mask->shape[last - 1] - hone_draw(&state->seed, 1, ODD_ROWS);
        const int64_t cut = run % 3 == 2 ? keys : hone_draw(&state->seed, 0, keys - 1);
        fill_mask(state, index, run % 3 == 1 ? keys - cut : 0, run % 3 == 1 ? keys : cut,
                  -INFINITY);
    }
}

void hn_attention_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    generator state = {hn_attention_of(problem), data, seed};
    const hn_attention *attention = &state.attention;
    if (attention->shape.keys == 0 || hone_element_count(attention->y) == 0)
        return;

    if (attention->blocks)
        write_block_lists(&state);
    if (attention->sizes)
        write_sizes(&state);
    if (attention->lengths)
        write_lengths(&state);
    if (attention->sinks)
        hone_fill_uniform(data, HN_ATTENTION_SINKS, -2, 8);
    if (attention->mask)
        hide_keys(&state);
    if (attention->shape.depth > 1 && hn_attention_range_count(attention) > 0) {
        write_shift_column(&state);
        rewrite_queries(&state);
    }
    if (attention->sizes) {
        poison_padding(&state, HN_ATTENTION_K, attention->k);
        poison_padding(&state, HN_ATTENTION_V, attention->v);
    }
    if (attention->lengths) {
        poison_stale_keys(&state, HN_ATTENTION_K, attention->k);
        poison_stale_keys(&state, HN_ATTENTION_V, attention->v);
    }
}

/* ---- Examples ---- */

static int64_t draw_depth(uint64_t *seed)
{
    const int64_t depths[] = {64, 64, 128, 32, 8 * hone_draw(seed, 1, 12), hone_draw(seed, 1, 40)};
    return depths[hone_draw(seed, 0, 5)];
}

/* Sets q, k and v, and gives the shape of the scores. */
static hone_dtype set_example_inputs(hone_problem *problem, uint64_t *seed, bool tiny,
                                     int64_t *scores)
{
    const hone_dtype dtype = (hone_dtype)hone_draw(seed, HONE_F32, HONE_BF16);
    const int64_t most = tiny ? 1 : 2;
    const int64_t key_heads = hone_draw(seed, 1, most);
    const int64_t depth = tiny ? 8 : draw_depth(seed);
    const int64_t value_depth = !tiny && one_in(seed, 4) ? draw_depth(seed) : depth;
    scores[0] = hone_draw(seed, 1, most);
    scores[1] = key_heads * hone_draw(seed, 1, 2 * most - 1);

    hone_set_operand(problem, HN_ATTENTION_Q, dtype, 4,
                     (int64_t[]){scores[0], scores[1], scores[2], depth});
    hone_set_operand(problem, HN_ATTENTION_K, dtype, 4,
                     (int64_t[]){scores[0], key_heads, scores[3], depth});
    hone_set_operand(problem, HN_ATTENTION_V, dtype, 4,
                     (int64_t[]){scores[0], key_heads, scores[3], value_depth});
    if (one_in(seed, 3))
        hone_set_attr(problem, hone_real("scale", (double)hone_draw(seed, -1, 6) / 16));
    return dtype;
}

/* What serving adds. */
static void set_example_extras(hone_problem *problem, uint64_t *seed, bool is_causal,
                               const int64_t *scores)
{
    const hone_tensor q = *hone_operand(problem, HN_ATTENTION_Q);
    if (one_in(seed, 2)) {
        hone_set_operand(problem, HN_ATTENTION_Q, HONE_F32, 4, q.shape);
        hone_set_attr(problem, hone_choice("precision", one_in(seed, 4) ? "exact" : "half"));
    }
    if (one_in(seed, 2))
        hone_set_operand(problem, HN_ATTENTION_LENGTHS, HONE_I32, 1, &scores[HN_AXIS_BATCH]);
    if (one_in(seed, 2))
        hone_set_operand(problem, HN_ATTENTION_SINKS, HONE_F32, 1, &scores[HN_AXIS_HEAD]);
    if (is_causal && one_in(seed, 2))
        hone_set_attr(problem, hone_int("window", hone_draw(seed, 1, 100)));
    if (one_in(seed, 3))
        hone_set_attr(problem, hone_real("softcap", (double)hone_draw(seed, 1, 50)));
}

void hn_attention_dense_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const char *const anchors[] = {"none", "top_left", "bottom_right"};
    int64_t scores[4];
    const bool tiny = one_in(&seed, 4);
    scores[2] = hone_draw(&seed, 1, tiny || one_in(&seed, 4) ? 3 : 140);
    scores[3] = hone_draw(&seed, 1, 200);
    const hone_dtype dtype = set_example_inputs(problem, &seed, tiny, scores);
    const int64_t anchor = hone_draw(&seed, 0, 2);
    hone_set_attr(problem, hone_choice("causal", anchors[anchor]));
    if (one_in(&seed, 2))
        set_example_extras(problem, &seed, anchor != HONE_CAUSAL_NONE, scores);
    if (!one_in(&seed, 3))
        return;

    for (int axis = 0; axis < HN_AXIS_COLUMN; axis++)
        if (one_in(&seed, 2))
            scores[axis] = 1;
    const int32_t rank = (int32_t)hone_draw(&seed, 1, 4);
    const hone_dtype mask_dtypes[] = {dtype, dtype, HONE_F32, HONE_F16, HONE_U8};
    const hone_dtype mask_dtype = mask_dtypes[hone_draw(&seed, 0, 4)];
    hone_set_operand(problem, HN_ATTENTION_MASK, mask_dtype, rank, scores + 4 - rank);
}

void hn_attention_sparse_example(void *user, hone_problem *problem, uint64_t seed)
{
    const int64_t choices[] = {64, 64, 128, hone_draw(&seed, 1, 40)};
    const bool tiny = one_in(&seed, 4);
    const int64_t block = tiny ? 16 : choices[hone_draw(&seed, 0, 3)];
    const int64_t query_blocks = tiny ? 1 : hone_draw(&seed, 1, 2);
    const int64_t key_blocks = hone_draw(&seed, 1, 5);
    int64_t scores[] = {0, 0, query_blocks * block, key_blocks * block};
    set_example_inputs(problem, &seed, tiny, scores);

    const int64_t lists[] = {scores[0], scores[1], query_blocks, hone_draw(&seed, 1, 3)};
    hone_set_operand(problem, HN_ATTENTION_BLOCKS, HONE_I32, 4, lists);
    if (!one_in(&seed, 3))
        hone_set_operand(problem, HN_ATTENTION_SIZES, HONE_I32, 1, &key_blocks);
    hone_set_attr(problem, hone_int("block", block));
}
