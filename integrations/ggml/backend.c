#include "translate.h"

#include <ggml-impl.h>

#include <stdio.h>

enum {
    /* A model that is partly on the CPU comes as many graphs for each token. */
    MAX_KEPT = 256,
    /* The temporaries of graphs that are not running may take this, or such a share of the memory
     * that llama.cpp leaves. Those of a prompt are large. */
    LEAST_IDLE_BYTES = 128 << 20,
    IDLE_SHARE = 16
};

typedef struct kept_graph {
    hone_graph *graph; /* NULL in a free place */
    uint64_t uid;
    uint64_t fingerprint;
    uint64_t last_used;
    int64_t outline[2]; /* its nodes, and the elements of its first */
} kept_graph;

typedef struct backend {
    struct ggml_backend ggml;
    gh_device *device;
    bool profiles;
    unsigned freed_buffers; /* the device's count, when last looked at */
    uint64_t clock;
    kept_graph kept[MAX_KEPT];
} backend;

static void drop(kept_graph *kept)
{
    hone_graph_destroy(kept->graph);
    *kept = (kept_graph){0};
}

static void drop_all(backend *self)
{
    for (int at = 0; at < MAX_KEPT; at++)
        drop(&self->kept[at]);
}

static uint64_t bytes_of(const kept_graph *kept)
{
    return kept->graph ? hone_graph_get_info(kept->graph)->memory_bytes : 0;
}

/* A long prompt comes as a row of graphs that differ only in the length of the cache. Once there is
 * no room for more, each takes over the last one's memory and kernels. */
static kept_graph *make_room(backend *self, const int64_t outline[2])
{
    const gh_device *device = self->device;
    const uint64_t allowed =
        MAX(LEAST_IDLE_BYTES, (device->memory_bytes - device->used_bytes) / IDLE_SHARE);
    for (;;) {
        kept_graph *oldest = self->kept, *largest = self->kept, *alike = NULL;
        uint64_t bytes = 0;
        for (kept_graph *kept = self->kept; kept < self->kept + MAX_KEPT; kept++) {
            bytes += bytes_of(kept);
            oldest = kept->last_used < oldest->last_used ? kept : oldest;
            largest = bytes_of(kept) > bytes_of(largest) ? kept : largest;
            if (kept->graph && memcmp(kept->outline, outline, sizeof kept->outline) == 0 &&
                (!alike || kept->last_used > alike->last_used))
                alike = kept;
        }
        if (bytes <= allowed) {
            drop(oldest);
            return oldest;
        }
        if (alike && bytes - bytes_of(alike) <= allowed)
            return alike;
        drop(largest);
    }
}

static enum ggml_status report(const backend *self, hone_status status)
{
    if (status == HONE_OK)
        return GGML_STATUS_SUCCESS;
    GGML_LOG_ERROR("%s: %s\n", self->device->name, hone_last_error());
    return status == HONE_ERROR_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
}

static bool record(backend *self, gh_values values)
{
    gh_translator translator = {
        .device = self->device, .values = values, .recorder = hone_graph_record(values.graph)};
    const struct ggml_tensor *failed = NULL;
    for (int at = 0; at < values.nodes->n_nodes && !failed; at++) {
        const struct ggml_tensor *node = values.nodes->nodes[at];
        if (node->flags & GGML_TENSOR_FLAG_COMPUTE && !gh_translate(&translator, node))
            failed = node;
    }
    if (failed)
        GGML_LOG_ERROR("%s cannot run %s, a %s. The last error was: %s\n", self->device->name,
                       failed->name, ggml_op_desc(failed), hone_last_error());
    for (int at = 0; at < GH_ROPE_TABLES; at++)
        if (translator.tables[at].buffer)
            clReleaseMemObject(translator.tables[at].buffer);
    return !failed;
}

static enum ggml_status prepare(backend *self, gh_values values, kept_graph *kept)
{
    hone_runtime *runtime = self->device->runtime;
    const uint64_t builds = hone_count(runtime, HONE_COUNT_SOURCE_BUILDS);
    hone_status status = kept->graph ? HONE_OK : hone_graph_create(runtime, &kept->graph);
    values.graph = kept->graph;
    if (status == HONE_OK && !record(self, values))
        return GGML_STATUS_FAILED;
    if (status == HONE_OK)
        status = hone_graph_plan(kept->graph, NULL);
    if (status != HONE_OK)
        return report(self, status);
    /* Now, since a chat usually ends with Ctrl-C. PoCL is slow at it, and has its own cache. */
    if (hone_count(runtime, HONE_COUNT_SOURCE_BUILDS) > builds && !self->device->is_cpu)
        hone_save(runtime);
    return GGML_STATUS_SUCCESS;
}

static enum ggml_status find_graph(backend *self, const struct ggml_cgraph *nodes,
                                   kept_graph **found)
{
    kept_graph *const end = self->kept + MAX_KEPT;
    for (*found = self->kept; nodes->uid && *found < end; ++*found)
        if ((*found)->uid == nodes->uid)
            return GGML_STATUS_SUCCESS;

    gh_values values;
    if (!gh_find_temporaries(&values, nodes))
        return GGML_STATUS_ALLOC_FAILED;
    const uint64_t fingerprint = gh_fingerprint(&values);
    kept_graph *kept = self->kept;
    while (kept < end && (!kept->graph || kept->fingerprint != fingerprint))
        kept++;
    enum ggml_status status = GGML_STATUS_SUCCESS;
    if (kept == end) {
        const int64_t outline[] = {nodes->n_nodes,
                                   nodes->n_nodes ? ggml_nelements(nodes->nodes[0]) : 0};
        kept = make_room(self, outline);
        memcpy(kept->outline, outline, sizeof outline);
        status = prepare(self, values, kept);
    }
    free(values.slots);
    kept->uid = nodes->uid;
    kept->fingerprint = fingerprint;
    if (status != GGML_STATUS_SUCCESS)
        drop(kept);
    *found = kept;
    return status;
}

static void print_text(void *stream, const char *text)
{
    (void)fputs(text, stream);
}

static enum ggml_status compute(ggml_backend_t handle, struct ggml_cgraph *nodes)
{
    backend *self = handle->context;
    cl_command_queue queue = self->device->queue;
    /* The graphs would hold on to that memory. */
    if (self->freed_buffers != self->device->freed_buffers) {
        self->freed_buffers = self->device->freed_buffers;
        drop_all(self);
    }
    kept_graph *kept;
    const enum ggml_status found = find_graph(self, nodes, &kept);
    if (found != GGML_STATUS_SUCCESS)
        return found;
    kept->last_used = ++self->clock;

    hone_status status = self->profiles ? hone_graph_profile(kept->graph, queue)
                                        : hone_graph_enqueue(kept->graph, queue, 0, NULL, NULL);
    if (status == HONE_OK && self->profiles)
        status = hone_graph_print(kept->graph, HONE_GRAPH_TEXT, print_text, stderr);
    clFlush(queue);
    return report(self, status);
}

static const char *get_name(ggml_backend_t handle)
{
    return ((backend *)handle->context)->device->name;
}

static void synchronize(ggml_backend_t handle)
{
    gh_require(clFinish(((backend *)handle->context)->device->queue), "running a graph");
}

static void start_writing(ggml_backend_t handle, struct ggml_tensor *tensor, const void *data,
                          size_t offset, size_t size)
{
    gh_write(tensor, data, offset, size, CL_FALSE);
}

static void start_reading(ggml_backend_t handle, const struct ggml_tensor *tensor, void *data,
                          size_t offset, size_t size)
{
    gh_read(tensor, data, offset, size, CL_FALSE);
}

static void destroy(ggml_backend_t handle)
{
    synchronize(handle);
    drop_all(handle->context);
    free(handle->context);
}

ggml_backend_t gh_create_backend(ggml_backend_dev_t handle, const char *parameters)
{
    static ggml_guid guid = {0x6b, 0x1e, 0xd4, 0x07, 0x92, 0x5c, 0x4f, 0x38,
                             0xa1, 0x7d, 0xe0, 0x43, 0xc9, 0x26, 0x85, 0xbf};
    const char *profile = getenv("GGML_HONE_PROFILE");
    backend *self = gh_open_device(handle->context) ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    self->device = handle->context;
    self->profiles = profile && strcmp(profile, "1") == 0;
    self->ggml = (struct ggml_backend){.guid = &guid,
                                       .iface = {.get_name = get_name,
                                                 .free = destroy,
                                                 .set_tensor_async = start_writing,
                                                 .get_tensor_async = start_reading,
                                                 .synchronize = synchronize,
                                                 .graph_compute = compute},
                                       .device = handle,
                                       .context = self};
    return &self->ggml;
}
