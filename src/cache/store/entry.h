/* Reading all that is known of a key into entries, one for each driver. */
#ifndef HN_CACHE_ENTRY_H
#define HN_CACHE_ENTRY_H

#include "base/arena.h"
#include "cache/db/row.h"
#include "cache/store.h"

typedef struct hn_entry_reader {
    uint64_t id;
    const char *driver; /* NULL for all */
    hn_entry *entries;
    bool out_of_memory;
} hn_entry_reader;

/* Adds what one file has to the hn_entry_reader. Call it in a transaction, for each layer. */
void hn_read_entries(hn_db *db, void *reader);
/* Ranks the entries and hands them over, the latest driver first. NULL if memory ran out. */
hn_entry *hn_finish_entries(hn_entry_reader *reader);

/* Fills `info`, with strings in the arena. False if the key or its device has no sound row. */
bool hn_read_key(hn_db *db, uint64_t id, hn_arena *arena, hone_cache_entry *info,
                 hone_cache_device *device);

#endif
