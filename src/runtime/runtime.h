/* The runtime's parts, for the files of this layer. */
#ifndef HN_RUNTIME_H
#define HN_RUNTIME_H

#include "background.h"
#include "cache/store.h"
#include "device/scratch.h"
#include "internal.h"
#include "manifest/manifest.h"
#include "memo.h"
#include "os/library.h"

/* What definitions point into: a shared object, or a manifest. */
typedef struct hn_plugin {
    struct hn_plugin *next;
    hn_library *library;
    hn_manifest *manifest;
} hn_plugin;

struct hone_runtime {
    hone_options options; /* with its defaults filled in, and its paths cleared */
    hn_log log;
    long process; /* that made it */
    struct hone_runtime *next_open;
    hn_device *device;
    hn_registry *registry;
    hn_store *store;
    hn_program_cache *programs;
    hn_tuner *tuner;
    hn_scratch_pool *scratch;
    hn_memos memos;
    hn_background background;
    /* One thread tunes at a time, or each would spoil the other's timings. Recursive, since an
     * operator step is tuned in the middle of its parent. */
    hn_recursive_mutex tuning;
    hn_plugin *_Atomic plugins;
    atomic_uint_least64_t hits;
    atomic_uint_least64_t misses;
};

/* Checks the options, and fills in defaults from the environment. */
hone_status hn_resolve_options(const hone_options *given, hone_options *options);
hone_status hn_check_effort(const char *type_name, hone_mode mode, hone_effort effort,
                            double budget_seconds);

void hn_unload_plugins(hone_runtime *runtime);

#endif
