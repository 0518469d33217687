/* Program binaries, under a size cap. */
#include "identity.h"
#include "layers.h"

#include <stdlib.h>

typedef struct binary {
    const hone_device_info *device;
    hn_row row;
    uint64_t cap;
    void *copy;
    size_t size;
} binary;

static binary name_binary(const hone_device_info *device, uint64_t program)
{
    return (binary){
        .device = device,
        .row = {{
            [BINARY_DEVICE] = hn_id(hn_device_id(device)),
            [BINARY_DRIVER] = hn_text_or_empty(device->driver),
            [BINARY_PROGRAM] = hn_id(program),
        }},
    };
}

static void write_binary(hn_db *db, void *context)
{
    const binary *saved = context;
    hn_put_device(db, saved->device);
    hn_row_put(db, &hn_binaries, &saved->row);

    /* A row that is put gets the highest rowid, so that is the order of their age here. */
    sqlite3_stmt *newest_first =
        hn_query(db, NULL, "SELECT rowid, length(data) FROM binaries ORDER BY rowid DESC", NULL);
    uint64_t total = 0;
    while (hn_query_next(db, newest_first)) {
        total += (uint64_t)sqlite3_column_int64(newest_first, 1);
        if (total > saved->cap) {
            const hn_cell newest_over = hn_number(sqlite3_column_int64(newest_first, 0));
            hn_query_change(db, NULL, "DELETE FROM binaries WHERE rowid <= ?",
                            HN_ARGS(newest_over));
            return;
        }
    }
}

void hn_store_save_binary(hn_store *store, const hone_device_info *device, uint64_t program,
                          uint64_t source, const void *data, size_t size)
{
    if (!store || size == 0 || size > store->binary_bytes)
        return;

    binary saved = name_binary(device, program);
    saved.cap = store->binary_bytes;
    saved.row.cells[BINARY_SOURCE] = hn_id(source);
    saved.row.cells[BINARY_DATE] = hn_number(hn_date_ms());
    saved.row.cells[BINARY_DATA] = hn_bytes(data, size);
    hn_store_write(store, write_binary, &saved);
}

static void read_binary(hn_db *db, void *context)
{
    binary *wanted = context;
    hn_row row = wanted->row;
    if (wanted->copy || !hn_row_find(db, &hn_binaries, &row))
        return;

    const hn_cell *data = &row.cells[BINARY_DATA];
    wanted->copy = malloc(data->length);
    if (wanted->copy) {
        memcpy(wanted->copy, data->text, data->length);
        wanted->size = data->length;
    }
}

void *hn_store_load_binary(hn_store *store, const hone_device_info *device, uint64_t program,
                           size_t *size)
{
    binary wanted = name_binary(device, program);
    hn_store_read(store, read_binary, &wanted);
    *size = wanted.size;
    return wanted.copy;
}
