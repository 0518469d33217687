/* Opening a store, and falling back on memory. */
#include "cache/db/location.h"
#include "cache/db/merge.h"
#include "cache/db/query.h"
#include "layers.h"

#include "base/error.h"
#include "os/process.h"

#include <stdlib.h>
#include <string.h>

/* Two files can be locked, and a call still answers within two seconds. */
#define LOCK_PATIENCE_SECONDS 0.75
#define QUEUE_PATIENCE_SECONDS 1.0
#define LONG_PATIENCE_SECONDS 6.0
#define DEFAULT_BINARY_BYTES (UINT64_C(256) << 20)

static void warn(hn_store *store, const char *path, const char *trouble, const char *outcome)
{
    if (!store->has_warned)
        hn_log_message(store->log, HONE_LOG_WARNING, "cache %s: %s; %s", path, trouble, outcome);
    store->has_warned = true;
}

static bool transact(hn_store *store, hn_db *db, bool writing, hn_layer_function run, void *context)
{
    if (!db)
        return false;

    hn_db_begin(db, writing);
    if (run && hn_db_ok(db))
        run(db, context);
    const bool succeeded = hn_db_end(db);

    if (!succeeded)
        warn(store, db->path, db->message,
             db->access == HN_ACCESS_READ ? "going on without it" : "keeping results in memory");
    else if (db->saw_damage)
        warn(store, db->path, "damaged records are ignored",
             "tune-cache prune --damaged removes them");
    return succeeded;
}

void hn_store_read(hn_store *store, hn_layer_function read, void *context)
{
    if (!store)
        return;

    hn_mutex_lock(&store->lock);
    for (size_t layer = 0; layer < store->layer_count; layer++)
        transact(store, store->layers[layer], false, read, context);
    hn_mutex_unlock(&store->lock);
}

static void copy_unsaved(hn_db *db, void *context)
{
    hn_db *unsaved = context;
    hn_db_begin(unsaved, false);
    hn_merge(db, unsaved, HN_SELECT_ALL, true, NULL);
    if (!hn_db_end(unsaved))
        hn_db_fail(db, unsaved->error, "%s", unsaved->message);
}

static void save_unsaved(hn_store *store)
{
    hn_db *unsaved = store->layers[HN_LAYER_UNSAVED];
    if (unsaved && transact(store, store->layers[HN_LAYER_MAIN], true, copy_unsaved, unsaved)) {
        hn_db_free(unsaved);
        store->layers[HN_LAYER_UNSAVED] = NULL;
    }
}

void hn_store_write(hn_store *store, hn_layer_function write, void *context)
{
    if (!store)
        return;

    hn_mutex_lock(&store->lock);
    hn_db **unsaved = &store->layers[HN_LAYER_UNSAVED];
    if (transact(store, store->layers[HN_LAYER_MAIN], true, write, context)) {
        save_unsaved(store);
    } else {
        if (!*unsaved)
            *unsaved = hn_db_new(HONE_CACHE_IN_MEMORY, HN_ACCESS_WRITE, 0);
        transact(store, *unsaved, true, write, context);
    }
    hn_mutex_unlock(&store->lock);
}

/* ---- Opening ---- */

static bool add_layer(hn_store *store, const char *path, hn_db_access access)
{
    hn_db *db = hn_db_new(path, access, LOCK_PATIENCE_SECONDS);
    if (db)
        db->queue_patience = QUEUE_PATIENCE_SECONDS;
    store->layers[store->layer_count++] = db;
    return db != NULL;
}

static bool add_main_layer(hn_store *store, const char *given)
{
    char space[HN_PATH_BYTES];
    const char *path = hn_cache_location(given, space);
    if (!path)
        warn(store, "not found", HN_NO_LOCATION, "keeping results in memory");
    return add_layer(store, path ? path : HONE_CACHE_IN_MEMORY, HN_ACCESS_CREATE);
}

static bool add_listed_layers(hn_store *store, const char *list)
{
    char *paths = strdup(list);
    char *rest = NULL;
    bool added = paths != NULL;
    for (char *path = added ? strtok_r(paths, HN_PATH_LIST_SEPARATOR, &rest) : NULL; path && added;
         path = strtok_r(NULL, HN_PATH_LIST_SEPARATOR, &rest))
        added = add_layer(store, path, HN_ACCESS_READ);
    free(paths);
    return added;
}

static size_t most_layers(const char *const *paths, const char *list)
{
    size_t count = HN_LAYER_READ_ONLY + 1;
    for (; paths && *paths; paths++)
        count++;
    for (; list && *list; list++)
        count += *list == HN_PATH_LIST_SEPARATOR[0];
    return count;
}

static void free_store(hn_store *store)
{
    for (size_t layer = 0; layer < store->layer_count; layer++)
        hn_db_free(store->layers[layer]);
    hn_mutex_destroy(&store->lock);
    free(store);
}

hn_store *hn_store_open(const hn_store_options *options)
{
    const char *const *paths = options->read_only;
    const char *list = paths ? NULL : hn_variable("HONE_READ_ONLY_CACHES");
    hn_store *store = calloc(1, sizeof *store + most_layers(paths, list) * sizeof(hn_db *));
    if (!store)
        return NULL;

    hn_mutex_init(&store->lock);
    store->log = options->log;
    store->owner = hn_new_owner();
    store->binary_bytes = options->binary_bytes ? options->binary_bytes : DEFAULT_BINARY_BYTES;
    store->layer_count = HN_LAYER_MAIN;

    bool added = add_main_layer(store, options->path);
    for (; added && paths && *paths; paths++)
        added = add_layer(store, *paths, HN_ACCESS_READ);
    if (!added || (list && !add_listed_layers(store, list))) {
        free_store(store);
        return NULL;
    }

    /* Connects now, so that trouble shows at start-up. */
    hn_store_read(store, NULL, NULL);
    return store;
}

void hn_store_be_patient(hn_store *store)
{
    if (!store)
        return;

    hn_mutex_lock(&store->lock);
    store->layers[HN_LAYER_MAIN]->queue_patience = LONG_PATIENCE_SECONDS;
    hn_mutex_unlock(&store->lock);
}

hone_status hn_store_flush(hn_store *store)
{
    if (!store)
        return HONE_OK;

    hn_mutex_lock(&store->lock);
    hn_db *file = store->layers[HN_LAYER_MAIN];
    file->writes_locked = false;
    file->patience = LONG_PATIENCE_SECONDS;
    save_unsaved(store);
    file->patience = LOCK_PATIENCE_SECONDS;
    const hone_status status =
        store->layers[HN_LAYER_UNSAVED]
            ? hn_fail(HONE_ERROR_CACHE, "cache %s: %s", file->path, file->message)
            : HONE_OK;
    hn_mutex_unlock(&store->lock);
    return status;
}

static void give_up_holdings(hn_db *db, void *context)
{
    const hn_store *store = context;
    const hn_cell *owner = HN_ARGS(hn_text(store->owner.text));
    hn_query_change(db, NULL, "DELETE FROM claims WHERE owner = ?", owner);
    hn_query_change(db, NULL, "DELETE FROM marks WHERE owner = ?", owner);
}

void hn_store_leave(hn_store *store)
{
    hn_mutex_lock(&store->lock);
    store->is_leaving = true;
    save_unsaved(store);
    if (store->has_held)
        transact(store, store->layers[HN_LAYER_MAIN], true, give_up_holdings, store);
    hn_mutex_unlock(&store->lock);
}

void hn_store_reopen(hn_store *store)
{
    hn_mutex_lock(&store->lock);
    for (size_t layer = 0; layer < store->layer_count; layer++)
        hn_db_reopen(store->layers[layer]);
    hn_mutex_unlock(&store->lock);
}

void hn_store_close(hn_store *store)
{
    if (!store)
        return;

    /* The last chance to keep what is in memory is worth one more wait, and a long one. */
    store->layers[HN_LAYER_MAIN]->writes_locked = false;
    if (store->layers[HN_LAYER_UNSAVED])
        hn_store_be_patient(store);
    hn_store_leave(store);
    free_store(store);
}
