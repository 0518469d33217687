/* The work of a work-item of cpu.cl, in one format. */

/* A step is at least two runs, which fill the widest vector. */
#define STEP_RUNS (BLOCK_RUNS > 1 ? BLOCK_RUNS : 2)
#define VECTOR_SIDES (INT8 ? LANES / 4 : 1)
#define STEP_VECTORS (2 * STEP_RUNS / VECTOR_SIDES)

typedef vector_of(uint, LANES) words;
typedef vector_of(int, LANES) integers;

#if INT8

typedef struct {
    words values;
    lanes scales;
    words owed; /* to the code of zero, as integers, or to the minimum */
} staged_terms;

/* x86 multiplies unsigned bytes by signed ones, and a pair of products must fit 16 bits. So 8-bit
 * codes lose their offset, and give their signs to the terms. */
#define MOVES_SIGNS (HAS_AVX2 && CODE_BITS == 8)
#define OWED_ZERO (MOVES_SIGNS ? 0 : CODE_ZERO)

INLINE void stage_side(local staged_terms *row, uint index, float16 terms)
{
    coded_terms coded = quantise(terms);
    int8 pairs =
        convert_int8(as_char16(coded.values).even) + convert_int8(as_char16(coded.values).odd);
    int4 sums = pairs.even + pairs.odd;
    local staged_terms *to = row + index / VECTOR_SIDES;
    uint side = index % VECTOR_SIDES;
    ((local uint4 *)&to->values)[side] = coded.values;
    ((local float4 *)&to->scales)[side] = coded.scale;
    ((local uint4 *)&to->owed)[side] =
        HAS_MINIMUM ? as_uint4(coded.scale * convert_float4(sums)) : as_uint4(-OWED_ZERO * sums);
}

#if HAS_AVX2 && LANES == 16 && defined(__AVX512BW__)
#define X86_BYTES(name) __builtin_ia32_##name##512
#elif HAS_AVX2 && LANES == 8
#define X86_BYTES(name) __builtin_ia32_##name##256
#endif

/* Each lane's four products. */
INLINE integers dot_bytes(words weights, words terms)
{
#if HAS_AVX2
    typedef char bytes __attribute__((ext_vector_type(4 * LANES)));
    typedef short shorts __attribute__((ext_vector_type(2 * LANES)));
    if (MOVES_SIGNS) {
        bytes values = __builtin_astype(weights ^ 0x80808080u, bytes), signs = values >> 7;
        weights = __builtin_astype((values ^ signs) - signs, words);
        terms = __builtin_astype((__builtin_astype(terms, bytes) ^ signs) - signs, words);
    }
#endif
#ifdef X86_BYTES
    return X86_BYTES(pmaddwd)(
        X86_BYTES(pmaddubsw)(__builtin_astype(weights, bytes), __builtin_astype(terms, bytes)),
        (shorts)1);
#else
    integers sums = 0;
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8)
        sums += PASTE(as_int, LANES)(weights >> shift & 0xFFu) *
                (PASTE(as_int, LANES)(terms << (24 - shift)) >> 24);
    return sums;
#endif
}

#if LANES == 16
#define OF_SIDES(type, sides, field)                                                               \
    (type##16)((type##4)sides[0].field, (type##4)sides[1].field, (type##4)sides[2].field,          \
               (type##4)sides[3].field)
#elif LANES == 8
#define OF_SIDES(type, sides, field) (type##8)((type##4)sides[0].field, (type##4)sides[1].field)
#else
#define OF_SIDES(type, sides, field) ((type##4)sides[0].field)
#endif

INLINE lanes add_vector(lanes sum, const coded_weights *sides, const local staged_terms *terms)
{
    integers dots = dot_bytes(OF_SIDES(uint, sides, values), terms->values);
    if (HAS_MINIMUM)
        sum -= OF_SIDES(float, sides, minimum) * PASTE(as_float, LANES)(terms->owed);
    else
        dots += PASTE(as_int, LANES)(terms->owed);
    return sum + OF_SIDES(float, sides, scale) * terms->scales * PASTE(convert_float, LANES)(dots);
}

#else

typedef union {
    float16 all;
    lanes of[16 / LANES];
} staged_terms;

INLINE void stage_side(local staged_terms *row, uint index, float16 terms)
{
    row[index].all = terms;
}

INLINE lanes add_vector(lanes sum, const coded_weights *side, const local staged_terms *terms)
{
    staged_terms weights = {convert_float16(as_uchar16(side->values))};
    lanes products = 0;
#pragma unroll
    for (int i = 0; i < 16 / LANES; i++)
        products += ((weights.of[i] - CODE_ZERO) * side->scale - side->minimum) * terms->of[i];
    return sum + products;
}

#endif

/* A run past k gets zeros. */
static void stage_row(const product *p, cursor a, uint steps, local staged_terms *row)
{
    for (uint index = 0; index < 2 * STEP_RUNS * steps; index++) {
        uint k = first_weight_of(index / 2, index % 2);
        stage_side(row, index, k < p->k ? load_sixteen(moved(a, 0, k)) : 0.0f);
    }
}

/* Alternate vectors have their own sums, so that one need not wait for the other. */
INLINE void multiply_line(const product *p, raw_block line, uint steps,
                          const local staged_terms *terms, local float *dots, int stride)
{
    lanes sums[ROWS][2] = {{0}};
    for (uint step = 0; step < steps; step++) {
        raw_block blocks = block_at(line, step * STEP_RUNS / BLOCK_RUNS);
        uint last_run = BLOCK_RUNS > 1 ? 7 : 64 * (step + 1) <= p->k;
#pragma unroll
        for (int i = 0; i < STEP_RUNS / BLOCK_RUNS * BLOCK_BYTES; i += 64)
            fetch_soon(blocks.start + i + 1024);
#pragma unroll
        for (uint vector = 0; vector < STEP_VECTORS; vector++) {
            coded_weights sides[VECTOR_SIDES];
#pragma unroll
            for (uint i = 0; i < VECTOR_SIDES; i++) {
                uint index = vector * VECTOR_SIDES + i;
                sides[i] = decode_run(blocks, min(index / 2, last_run), index % 2);
            }
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                sums[row][vector % 2] =
                    add_vector(sums[row][vector % 2], sides,
                               terms + (row * steps + step) * STEP_VECTORS + vector);
        }
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        dots[row * stride] = add_lanes(sums[row][0] + sums[row][1]);
}

INLINE void multiply_strip(const product *p, const matrices *at, tile_task task, int tile_n,
                           local staged_terms *terms, local float *dots)
{
    uint steps = at->out.has_no_b ? 0 : ((uint)p->k / 32 + STEP_RUNS - 1) / STEP_RUNS;
    int rows = min(ROWS, (int)p->m - task.row), width = min(tile_n, (int)p->n - task.column);
    for (int row = 0; row < ROWS; row++)
        stage_row(p, moved(at->a, task.row + min(row, rows - 1), 0), steps,
                  terms + row * steps * STEP_VECTORS);
    for (int line = 0; line < width; line++)
        multiply_line(p, (raw_block){moved(at->b, task.column + line, 0).at, 1}, steps, terms,
                      dots + line, tile_n);
    for (int row = 0; row < rows; row++)
        finish_row(p, at, task.row + row, task.column, width, dots + row * tile_n);
}
