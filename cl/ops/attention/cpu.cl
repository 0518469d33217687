/* Attention as problem.cl defines it, for CPUs.
 *
 * A work-item owns several strips of queries, and converts each tile of KEYS keys and values to
 * float once for all of them. The lanes of a vector are queries, so the softmax never crosses
 * lanes, and both products multiply vectors by single elements of k or v.
 *
 *   STRIP   vectors of queries in a strip
 *   STEP    keys, or columns of the values, whose sums are in registers at once
 *   STRIPS  strips for each work-item, up to the MOST_STRIPS that fit on the stack */
#include "lib/decay.cl"
#include "ops/attention/order.cl"

#define STRIP_ROWS (STRIP * VECTOR)

/* A number for each query of a strip. */
typedef union {
    floats vectors[STRIP];
    float of[STRIP_ROWS];
} strip_values;

typedef struct {
    strip_values queries[DEPTH];
    strip_values sums[VALUE_DEPTH];
    strip_values highest;
    strip_values total;
} strip;

/* Copies `count` rows of `columns` elements, and pads them with zeros to `width` floats. */
#define DEFINE_PACK_ROWS(name, TYPE)                                                               \
    static void name(float *to, int width, const global element_of(TYPE) * from,                   \
                     hn_attention_strides strides, int count, int columns)                         \
    {                                                                                              \
        for (int row = 0; row < count; row++, to += width, from += strides.row) {                  \
            int column = 0;                                                                        \
            for (; strides.column == 1 && column + 8 <= columns; column += 8)                      \
                *(float8 *)(to + column) = load_any_as(TYPE, 8, from + column);                    \
            for (; column < width; column++)                                                       \
                to[column] =                                                                       \
                    column < columns ? load_as(TYPE, 1, from + column * strides.column) : 0;       \
        }                                                                                          \
    }
DEFINE_PACK_ROWS(pack_rows, DTYPE)
DEFINE_PACK_ROWS(pack_queries, Q_TYPE)

/* Rows beyond the last query repeat it, and are never stored. */
INLINE int query_at(const attention *p, query_tile tile, int row)
{
    return min(tile.first_row + row, p->shape.queries - 1);
}

static void start_strip(const attention *p, query_tile tile, strip *rows)
{
    for (int row = 0; row < STRIP_ROWS; row++) {
        float8 line[DEPTH / 8];
        pack_queries((float *)line, DEPTH,
                     query_row(p, tile.batch, tile.head, query_at(p, tile, row)), p->shape.q, 1,
                     p->shape.depth);
        for (int column = 0; column < DEPTH; column++)
            rows->queries[column].of[row] = ((float *)line)[column];
        rows->highest.of[row] = LOWEST_SCORE;
        rows->total.of[row] = 0;
    }
    for (int column = 0; column < VALUE_DEPTH; column++)
        rows->sums[column] = rows->total;
}

/* For STEP values of i: out[i] = out[i] kept + the sum over j of in[j] numbers[i across + j along].
 * With no `kept`, out is not read. */
INLINE void multiply(strip_values *out, const strip_values *kept, const strip_values *in, int count,
                     const float *numbers, int across, int along)
{
    floats sums[STEP][STRIP] = {0};
#pragma unroll 2
    for (int term = 0; term < count; term++) {
#pragma unroll
        for (int at = 0; at < STEP * STRIP; at++) {
            float number = numbers[at / STRIP * across + term * along];
            sums[at / STRIP][at % STRIP] += in[term].vectors[at % STRIP] * number;
        }
    }
#pragma unroll
    for (int at = 0; at < STEP * STRIP; at++) {
        floats *result = &out[at / STRIP].vectors[at % STRIP];
        floats sum = sums[at / STRIP][at % STRIP];
        *result = kept ? *result * kept->vectors[at % STRIP] + sum : sum;
    }
}

/* Adds the mask, and hides the keys that only other queries see. */
static void mask_scores(const attention *p, query_tile tile, key_tile keys, strip_values *scores)
{
    for (int row = 0; row < STRIP_ROWS; row++) {
        int query = query_at(p, tile, row);
        int visible = max(visible_keys(p, keys, query), 0);
#if MASK_DTYPE
        const global mask_element *mask = mask_row(p, tile.batch, tile.head, query);
        for (int key = 0; key < visible && !keys.is_unmasked; key++)
            scores[key].of[row] =
                masked(scores[key].of[row], mask, (keys.first + key) * p->shape.mask.column);
#endif
        for (int key = visible; key < keys.count; key++)
            scores[key].of[row] = -INFINITY;
        for (int key = 0; key < min(expired_keys(p, keys, query), visible); key++)
            scores[key].of[row] = -INFINITY;
    }
}

/* Turns scores into weights, and gives the factor that the earlier sums shrink by. */
static void weigh_scores(strip *rows, strip_values *scores, int count, strip_values *kept)
{
    for (int vector = 0; vector < STRIP; vector++) {
        floats highest = rows->highest.vectors[vector];
        for (int key = 0; key < count; key++)
            highest = scores[key].vectors[vector] > highest ? scores[key].vectors[vector] : highest;
        floats total = 0;
        for (int key = 0; key < count; key++) {
            scores[key].vectors[vector] = decay_lanes(scores[key].vectors[vector] - highest);
            total += scores[key].vectors[vector];
        }
        kept->vectors[vector] = decay_lanes(rows->highest.vectors[vector] - highest);
        rows->highest.vectors[vector] = highest;
        rows->total.vectors[vector] = rows->total.vectors[vector] * kept->vectors[vector] + total;
    }
}

static void attend(const attention *p, query_tile tile, strip *rows, key_tile keys,
                   const float *key_rows, const float *value_rows)
{
    keys.count = visible_keys(p, keys, query_at(p, tile, STRIP_ROWS - 1));
    if (keys.count <= 0)
        return;

    strip_values scores[KEYS];
    for (int key = 0; key < keys.count; key += STEP)
        multiply(scores + key, 0, rows->queries, DEPTH, key_rows + key * DEPTH, DEPTH, 1);
    for (int key = 0; key < keys.count; key++) {
        for (int vector = 0; vector < STRIP; vector++)
            scores[key].vectors[vector] = score_of(p, scores[key].vectors[vector]);
    }
    if ((MASK_DTYPE && !keys.is_unmasked) || visible_keys(p, keys, tile.first_row) < keys.count ||
        expired_keys(p, keys, query_at(p, tile, STRIP_ROWS - 1)) > 0)
        mask_scores(p, tile, keys, scores);

    strip_values kept;
    weigh_scores(rows, scores, keys.count, &kept);
    for (int column = 0; column < VALUE_DEPTH; column += STEP)
        multiply(rows->sums + column, &kept, scores, keys.count, value_rows + column, 1,
                 VALUE_DEPTH);
}

/* `end` is the query after the work-item's last. */
static void finish_strip(const attention *p, query_tile tile, const strip *rows, int end)
{
    for (int row = 0; row < min(STRIP_ROWS, end - tile.first_row); row++) {
        global y_element *to = output_row(p, tile.batch, tile.head, tile.first_row + row);
        float scale = normaliser(p, tile.head, tile.first_row + row, rows->highest.of[row],
                                 rows->total.of[row]);
        for (int column = 0; column < p->shape.value_depth; column++)
            store_as(Y_TYPE, 1, to + column * p->shape.y.column,
                     rows->sums[column].of[row] * scale);
    }
}

INLINE query_tile strip_tile(query_tile tile, int number)
{
    tile.first_row += number * STRIP_ROWS;
    return tile;
}

kernel void attention_cpu(ATTENTION_PARAMETERS, hn_attention_order order, int rows)
{
    attention problem = ATTENTION_FROM_PARAMETERS;
    const attention *p = &problem;
    query_tile tile = query_tile_of(p, order, get_global_id(0), rows);
    int end = min(tile.first_row + rows, shape.queries);
    int strip_count = (end - tile.first_row + STRIP_ROWS - 1) / STRIP_ROWS;
    strip strips[MOST_STRIPS];
    for (int number = 0; number < strip_count; number++)
        start_strip(p, strip_tile(tile, number), &strips[number]);

    /* A last step may reach past a tile's keys, into rows whose scores nothing reads. */
    float8 key_rows[KEYS * DEPTH / 8] = {0};
    float8 value_rows[KEYS * VALUE_DEPTH / 8];
    enter_batch(&problem, tile.batch);
    key_walk walk = walk_keys_of(p, tile, rows, KEYS);
    for (key_tile keys; (keys = next_key_tile(p, &walk, KEYS)).count > 0;) {
        pack_rows((float *)key_rows, DEPTH,
                  keys_of(p, tile.batch, tile.head) + keys.first * shape.k.row, shape.k, keys.count,
                  shape.depth);
        pack_rows((float *)value_rows, VALUE_DEPTH,
                  values_of(p, tile.batch, tile.head) + keys.first * shape.v.row, shape.v,
                  keys.count, shape.value_depth);
        for (int number = 0; number < strip_count; number++)
            attend(p, strip_tile(tile, number), &strips[number], keys, (float *)key_rows,
                   (float *)value_rows);
    }
    for (int number = 0; number < strip_count; number++)
        finish_strip(p, strip_tile(tile, number), &strips[number], end);
}
