/* Inside a store: its files, and the two ways to reach them. */
#ifndef HN_CACHE_LAYERS_H
#define HN_CACHE_LAYERS_H

#include "cache/db/db.h"
#include "cache/db/owner.h"
#include "cache/store.h"
#include "os/thread.h"

/* From the top. Any layer may be NULL. */
enum { HN_LAYER_UNSAVED, HN_LAYER_MAIN, HN_LAYER_READ_ONLY };

struct hn_store {
    hn_mutex lock;
    hn_log *log;
    bool has_warned;
    bool has_held;   /* a claim or a mark, at some time */
    bool is_leaving; /* the process is exiting, and takes no more of those */
    hn_owner owner;
    uint64_t binary_bytes;
    size_t layer_count;
    hn_db *layers[];
};

/* Runs inside a transaction. */
typedef void (*hn_layer_function)(hn_db *db, void *context);

/* Calls `read` on each layer that can be read, from the top. */
void hn_store_read(hn_store *store, hn_layer_function read, void *context);
/* Calls `write` on the main layer, and if that fails again on the one in memory. */
void hn_store_write(hn_store *store, hn_layer_function write, void *context);

#endif
