#include "runtime.h"

#include "base/error.h"
#include "exit.h"
#include "os/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double CLOSING_SECONDS = 0.5; /* for binaries */

static hone_status open_cache(hone_runtime *runtime)
{
    hone_options *options = &runtime->options;
    runtime->store =
        hn_store_open(&(hn_store_options){.path = options->cache_path,
                                          .read_only = options->read_only_caches,
                                          .log = &runtime->log,
                                          .binary_bytes = options->binary_cache_bytes});
    if (!runtime->store)
        return hn_out_of_memory();
    HN_TRY(hn_program_cache_create(runtime->device, runtime->store, &runtime->programs));
    if (options->cache_path && strcmp(options->cache_path, HONE_CACHE_IN_MEMORY) == 0)
        hn_program_cache_never_save(runtime->programs);
    options->cache_path = NULL;
    options->read_only_caches = NULL;
    return HONE_OK;
}

static hone_status open_parts(hone_runtime *runtime, cl_context context, cl_device_id device)
{
    HN_TRY(hn_device_open(context, device, &runtime->device));
    HN_TRY(hn_registry_create(hn_builtin_operators, &runtime->registry));
    HN_TRY(open_cache(runtime));
    HN_TRY(hn_tuner_create(runtime->device, runtime->store, runtime->programs, &runtime->log,
                           runtime->options.seed, &runtime->tuner));
    uint64_t cap = runtime->options.scratch_pool_bytes;
    if (cap == 0)
        cap = (uint64_t)runtime->device->info.memory_bytes / 16;
    return hn_scratch_pool_create(runtime->device, cap < INT64_MAX ? (int64_t)cap : INT64_MAX,
                                  &runtime->scratch);
}

hone_status hone_create(cl_context context, cl_device_id device, const hone_options *options,
                        hone_runtime **runtime)
{
    if (runtime)
        *runtime = NULL;
    if (!context || !device || !runtime)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_create: the %s is NULL",
                       !context  ? "context"
                       : !device ? "device"
                                 : "result pointer");
    hone_options resolved;
    HN_TRY(hn_resolve_options(options, &resolved));
    hone_runtime *made = calloc(1, sizeof *made);
    if (!made)
        return hn_out_of_memory();
    made->options = resolved;
    made->process = hn_process_id();
    made->log.function = resolved.log;
    made->log.user = resolved.log_user;
    made->log.level = resolved.log_level;
    hn_recursive_mutex_init(&made->tuning);
    hn_memos_init(&made->memos);
    hn_background_init(&made->background);

    hone_status status = open_parts(made, context, device);
    if (status != HONE_OK) {
        hone_destroy(made);
        return status;
    }
    hn_watch_exit(made);
    *runtime = made;
    return HONE_OK;
}

/* A forked child has neither the threads nor a working driver, and must not use the parent's files.
 */
static bool is_usable(const hone_runtime *runtime)
{
    return runtime && runtime->process == hn_process_id();
}

void hone_reload(hone_runtime *runtime)
{
    if (!is_usable(runtime))
        return;
    hn_store_reopen(runtime->store);
    hn_refresh_memos(runtime);
}

void hone_save(hone_runtime *runtime)
{
    if (!is_usable(runtime))
        return;
    hone_reload(runtime);
    hn_save_misses(runtime, false);
    hn_program_cache_save(runtime->programs, INFINITY);
}

void hone_destroy(hone_runtime *runtime)
{
    if (!is_usable(runtime))
        return;
    hn_unwatch_exit(runtime);
    hn_background_stop(&runtime->background);
    if (runtime->scratch) {
        hn_save_misses(runtime, false);
        hn_program_cache_save(runtime->programs, CLOSING_SECONDS);
    }
    hn_memos_clear(&runtime->memos);
    hn_scratch_pool_destroy(runtime->scratch);
    hn_tuner_destroy(runtime->tuner);
    hn_program_cache_destroy(runtime->programs);
    hn_store_close(runtime->store);
    hn_registry_destroy(runtime->registry);
    hn_device_close(runtime->device);
    hn_unload_plugins(runtime);
    hn_recursive_mutex_destroy(&runtime->tuning);
    free(runtime);
}

uint64_t hone_count(const hone_runtime *runtime, hone_counter counter)
{
    if (!runtime)
        return 0;
    switch (counter) {
    case HONE_COUNT_HITS:
        return runtime->hits;
    case HONE_COUNT_MISSES:
        return runtime->misses;
    case HONE_COUNT_TRIALS:
        return hn_tuner_trials(runtime->tuner);
    case HONE_COUNT_SOURCE_BUILDS:
        return hn_source_builds(runtime->programs);
    case HONE_COUNT_BINARY_LOADS:
        return hn_binary_loads(runtime->programs);
    case HONE_COUNT_SCRATCH_BYTES:
        return (uint64_t)hn_scratch_held_bytes(runtime->scratch);
    case HONE_COUNT_PEAK_SCRATCH_BYTES:
        return (uint64_t)hn_scratch_peak_bytes(runtime->scratch);
    case HONE_COUNT_WARNINGS:
        return runtime->log.warnings;
    default:
        return 0;
    }
}

hone_status hone_register_operator(hone_runtime *runtime, const hone_operator *op)
{
    if (!runtime || !op)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_register_operator: an argument is NULL");
    return hn_registry_add_operator(runtime->registry, op);
}

hone_status hone_register_variant(hone_runtime *runtime, const char *op,
                                  const hone_variant *variant)
{
    if (!runtime || !op || !variant)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_register_variant: an argument is NULL");
    return hn_registry_add_variant(runtime->registry, op, variant);
}

const hone_device_info *hone_runtime_device(const hone_runtime *runtime)
{
    return &runtime->device->info;
}

const hn_registry *hn_runtime_registry(const hone_runtime *runtime)
{
    return runtime->registry;
}

hn_device *hn_runtime_device(const hone_runtime *runtime)
{
    return runtime->device;
}

struct hn_store *hn_runtime_store(const hone_runtime *runtime)
{
    return runtime->store;
}

hn_program_cache *hn_runtime_programs(const hone_runtime *runtime)
{
    return runtime->programs;
}

hn_tuner *hn_runtime_tuner(const hone_runtime *runtime)
{
    return runtime->tuner;
}
