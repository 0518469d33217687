#include "calls.h"

enum {
    ROPE_DIMS = 1,
    ROPE_MODE,
    ROPE_TRAINED_CONTEXT = 4,
    ROPE_BASE,
    ROPE_SLOWING,
    ROPE_EXTRAPOLATION,
    ROPE_GAIN,
    ROPE_FAST_TURNS,
    ROPE_SLOW_TURNS,
    ROPE_FIRST_COLUMN = 15
};

/* A stretched context slows the frequencies. YaRN spares the fast ones, and blends between. */
static cl_mem make_frequencies(const gh_device *device, node *op)
{
    const int dims = op->op_params[ROPE_DIMS];
    const double base = real_of(op, ROPE_BASE), slowing = real_of(op, ROPE_SLOWING);
    float blend[2], *frequencies = malloc(dims / 2 * sizeof(float));
    if (!frequencies)
        return NULL;
    ggml_rope_yarn_corr_dims(dims, op->op_params[ROPE_TRAINED_CONTEXT], (float)base,
                             real_of(op, ROPE_FAST_TURNS), real_of(op, ROPE_SLOW_TURNS),
                             ggml_rope_get_truncate(op), blend);
    for (int pair = 0; pair < dims / 2; pair++) {
        const double place = ((double)pair - blend[0]) / fmax(blend[1] - blend[0], 0.001);
        const double spared = real_of(op, ROPE_EXTRAPOLATION) * (1 - fmin(fmax(place, 0), 1));
        frequencies[pair] =
            (float)(pow(base, -2.0 * pair / dims) * (slowing + spared * (1 - slowing)));
    }
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   dims / 2 * sizeof(float), frequencies, NULL);
    free(frequencies);
    return buffer;
}

/* NULL if they cannot be made. */
static const hone_tensor *find_frequencies(gh_translator *self, node *op)
{
    for (const gh_rope_table *table = self->tables; table < self->tables + GH_ROPE_TABLES; table++)
        if (table->node && table->node->src[2] == op->src[2] &&
            memcmp(table->node->op_params, op->op_params, sizeof op->op_params) == 0)
            return &table->frequencies;

    const int64_t pairs = op->op_params[ROPE_DIMS] / 2;
    gh_rope_table *table = &self->tables[self->tables_made++ % GH_ROPE_TABLES];
    if (table->buffer)
        clReleaseMemObject(table->buffer);
    table->node = op;
    table->buffer = self->recorder ? make_frequencies(self->device, op) : NULL;
    const hone_tensor whole = table->frequencies = hone_dense(table->buffer, HONE_F32, 1, &pairs);
    if (!op->src[2])
        return &table->frequencies;
    hone_tensor divisors = gh_view_at_rank(self, op->src[2], 1);
    divisors = hone_slice(&divisors, 0, 0, pairs);
    table->frequencies = gh_temporary_like(&self->values, &whole);
    return gh_map(self, "a / b", &whole, &divisors, 0, 0, &table->frequencies) ? &table->frequencies
                                                                               : NULL;
}

bool gh_rope(gh_translator *self, node *op)
{
    const int mode = op->op_params[ROPE_MODE], dims = op->op_params[ROPE_DIMS];
    if ((mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) ||
        op->op_params[ROPE_FIRST_COLUMN] != 0)
        return false;
    double gain = real_of(op, ROPE_GAIN);
    if (real_of(op, ROPE_EXTRAPOLATION) != 0)
        gain *= 1 - 0.1 * logf(real_of(op, ROPE_SLOWING));
    const hone_tensor x = gh_view_by_heads(self, op->src[0]), y = gh_view_by_heads(self, op),
                      positions = gh_view_at_rank(self, op->src[1], 1);
    /* llama.cpp asks about such a rope, to choose where its weights go. */
    if (dims == 0)
        return gh_map(self, "a", &x, NULL, 0, 0, &y);
    const hone_tensor *frequencies = find_frequencies(self, op);
    return frequencies &&
           gh_call(self, "rope", &y, OPERANDS(&x, &positions, frequencies, &y),
                   ATTRS(hone_choice("style", mode == GGML_ROPE_TYPE_NEOX ? "halves" : "pairs"),
                         hone_int("dims", dims), hone_real("scale", gain)));
}
