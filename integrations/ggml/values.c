#include "values.h"

#include <ggml-impl.h>

#include <stdlib.h>

static const struct ggml_tensor *root_of(const struct ggml_tensor *tensor)
{
    return tensor->view_src ? tensor->view_src : tensor;
}

/* NULL for a tensor that the graph does not count, such as a copy from another back end. */
static gh_value *value_of(const gh_values *self, const struct ggml_tensor *tensor)
{
    if (!self->slots || !tensor ||
        !ggml_hash_contains(&self->nodes->visited_hash_set, (void *)tensor))
        return NULL;
    return &self->slots[ggml_hash_find(&self->nodes->visited_hash_set, tensor)];
}

static bool is_temporary(const gh_values *self, const struct ggml_tensor *tensor)
{
    const gh_value *value = value_of(self, root_of(tensor));
    return value && value->is_temporary;
}

static void keep(const gh_values *self, const struct ggml_tensor *tensor)
{
    gh_value *value = tensor ? value_of(self, root_of(tensor)) : NULL;
    if (value)
        value->is_temporary = false;
}

/* ggml reuses the memory of such a tensor, so nobody can count on reading it afterwards. */
static bool is_passing(const struct ggml_tensor *node)
{
    return !node->view_src && node->op != GGML_OP_NONE && node->flags & GGML_TENSOR_FLAG_COMPUTE &&
           node->buffer && node->buffer->usage == GGML_BACKEND_BUFFER_USAGE_COMPUTE;
}

bool gh_find_temporaries(gh_values *self, const struct ggml_cgraph *nodes)
{
    *self = (gh_values){.nodes = nodes};
    if (nodes->visited_hash_set.size == 0 || nodes->n_nodes == 0)
        return true;
    self->slots = calloc(nodes->visited_hash_set.size, sizeof *self->slots);
    if (!self->slots)
        return false;
    for (int at = 0; at < nodes->n_nodes; at++) {
        const struct ggml_tensor *node = nodes->nodes[at];
        gh_value *value = value_of(self, node);
        if (value)
            value->is_temporary = is_passing(node);
        for (int input = 0; input < GGML_MAX_SRC; input++)
            if ((value = value_of(self, node->src[input])))
                value->uses++;
    }
    for (int at = 0; at < nodes->n_nodes; at++) {
        const struct ggml_tensor *node = nodes->nodes[at];
        const gh_value *value = value_of(self, node);
        if (!value || value->uses == 0 || value->uses != ggml_node_get_use_count(nodes, at) ||
            node->flags & (GGML_TENSOR_FLAG_INPUT | GGML_TENSOR_FLAG_OUTPUT))
            keep(self, node);
    }
    /* A callback stops a graph at a node, and may read its inputs, as llama-imatrix does. */
    for (int input = 0; input < GGML_MAX_SRC && nodes->uid == 0; input++)
        keep(self, nodes->nodes[nodes->n_nodes - 1]->src[input]);
    return true;
}

/* ---- Fingerprints ---- */

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

/* A kept graph retains its buffers, so no other can come to have their handles. */
static uint64_t mix_tensor(const gh_values *self, uint64_t hash, const struct ggml_tensor *tensor)
{
    if (!tensor)
        return mix(hash, 0);
    hash = mix(mix(hash, (uintptr_t)tensor), (uintptr_t)root_of(tensor));
    hash = mix(mix(hash, tensor->type), is_temporary(self, tensor));
    hash = mix(hash, tensor->buffer ? (uintptr_t)tensor->buffer->context : 0);
    hash = mix(hash, (uintptr_t)tensor->data);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++)
        hash = mix(mix(hash, (uint64_t)tensor->ne[axis]), tensor->nb[axis]);
    return hash;
}

uint64_t gh_fingerprint(const gh_values *self)
{
    uint64_t hash = 1;
    for (int at = 0; at < self->nodes->n_nodes; at++) {
        const struct ggml_tensor *node = self->nodes->nodes[at];
        hash = mix(mix(mix_tensor(self, hash, node), node->op), (uint64_t)node->flags);
        for (size_t word = 0; word < GGML_MAX_OP_PARAMS / sizeof(int32_t); word++)
            hash = mix(hash, (uint64_t)node->op_params[word]);
        for (int input = 0; input < GGML_MAX_SRC; input++)
            hash = mix_tensor(self, hash, node->src[input]);
    }
    return hash;
}

/* ---- Views ---- */

static hone_dtype dtype_of(enum ggml_type type)
{
    static const hone_dtype plain[GGML_TYPE_COUNT] = {
        [GGML_TYPE_F32] = HONE_F32, [GGML_TYPE_F16] = HONE_F16, [GGML_TYPE_BF16] = HONE_BF16,
        [GGML_TYPE_I8] = HONE_I8,   [GGML_TYPE_I16] = HONE_I16, [GGML_TYPE_I32] = HONE_I32,
        [GGML_TYPE_I64] = HONE_I64};
    return ggml_is_quantized(type) ? HONE_U8 : plain[type];
}

/* Gives the offset in bytes. A check needs only to tell which views share memory. */
static size_t locate(const gh_values *self, const struct ggml_tensor *tensor, cl_mem *buffer)
{
    if (!self->nodes) {
        *buffer = (cl_mem)root_of(tensor);
        return tensor->view_offs;
    }
    if (!is_temporary(self, tensor)) {
        *buffer = tensor->buffer ? tensor->buffer->context : NULL;
        return tensor->buffer ? gh_offset_of(tensor) : 0;
    }
    gh_value *value = value_of(self, root_of(tensor));
    if (!value->temporary)
        value->temporary = hone_graph_temporary(self->graph);
    *buffer = value->temporary;
    return tensor->view_offs;
}

hone_tensor gh_view(const gh_values *self, const struct ggml_tensor *tensor)
{
    hone_tensor view = {.dtype = dtype_of(tensor->type), .rank = tensor->ne[3] == 1 ? 3 : 4};
    const size_t size = hone_dtype_size(view.dtype), offset = locate(self, tensor, &view.buffer);
    if (size == 0 || offset % size != 0)
        return (hone_tensor){0};
    view.offset = (int64_t)(offset / size);
    for (int axis = 0; axis < view.rank; axis++) {
        if (tensor->nb[axis] % size != 0)
            return (hone_tensor){0};
        view.shape[view.rank - 1 - axis] = tensor->ne[axis];
        view.strides[view.rank - 1 - axis] = (int64_t)(tensor->nb[axis] / size);
    }
    if (!ggml_is_quantized(tensor->type))
        return view;
    if (tensor->nb[0] != ggml_type_size(tensor->type) ||
        tensor->ne[0] % ggml_blck_size(tensor->type) != 0)
        return (hone_tensor){0};
    view.shape[view.rank - 1] = (int64_t)ggml_row_size(tensor->type, tensor->ne[0]);
    view.strides[view.rank - 1] = 1;
    return view;
}

hone_tensor gh_temporary_like(const gh_values *self, const hone_tensor *view)
{
    return hone_dense(hone_graph_temporary(self->graph), HONE_F32, view->rank, view->shape);
}
