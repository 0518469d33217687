#include "entry.h"

#include "identity.h"
#include "rank.h"

#include <stdlib.h>

/* An entry with the memory behind it. */
typedef struct owned_entry {
    hn_entry entry;
    hn_arena arena;
    hone_cache_device device;
    int64_t latest_ms;
    uint64_t problem_id; /* of the last trial read, which the next most likely shares */
    hone_cache_trial problem;
} owned_entry;

static owned_entry *owner_of(hn_entry *entry)
{
    return (owned_entry *)entry;
}

void hn_entries_free(hn_entry *entries)
{
    while (entries) {
        owned_entry *owned = owner_of(entries);
        entries = entries->next;
        hn_arena_free(&owned->arena);
        free(owned);
    }
}

/* ---- Keys ---- */

static bool read_device(hn_db *db, uint64_t id, hn_arena *arena, hone_cache_device *device)
{
    hn_row row = {{[DEVICE_ID] = hn_id(id)}};
    if (!hn_row_find(db, &hn_devices, &row))
        return false;

    const uint64_t units = row.cells[DEVICE_UNITS].number;
    *device = (hone_cache_device){
        .size = sizeof *device,
        .vendor = hn_arena_text(arena, row.cells[DEVICE_VENDOR].text),
        .architecture = hn_arena_text(arena, row.cells[DEVICE_ARCHITECTURE].text),
        .name = hn_arena_text(arena, row.cells[DEVICE_NAME].text),
        .driver = "",
        .id = id,
        .kind = row.cells[DEVICE_KIND].number ? HONE_DEVICE_CPU : HONE_DEVICE_GPU,
        .compute_units = units < INT32_MAX ? (int32_t)units : INT32_MAX,
    };
    return true;
}

bool hn_read_key(hn_db *db, uint64_t id, hn_arena *arena, hone_cache_entry *info,
                 hone_cache_device *device)
{
    hn_row row = {{[KEY_ID] = hn_id(id)}};
    hn_extents *extents = hn_arena_take(arena, sizeof *extents);
    if (!extents || !hn_row_find(db, &hn_keys, &row))
        return false;

    hn_parse_extents(row.cells[KEY_EXTENTS].text, extents);
    *info = (hone_cache_entry){
        .size = sizeof *info,
        .op = hn_arena_text(arena, row.cells[KEY_OP].text),
        .bucket = hn_arena_text(arena, row.cells[KEY_BUCKET].text),
        .extents = extents->values,
        .extent_count = extents->count,
        .device = device,
        .id = id,
        .family = hn_arena_text(arena, row.cells[KEY_FAMILY].text),
    };
    return read_device(db, row.cells[KEY_DEVICE].number, arena, device);
}

static owned_entry *add_entry(hn_db *db, hn_entry_reader *reader, const char *driver)
{
    owned_entry *owned = calloc(1, sizeof *owned);
    if (!owned) {
        reader->out_of_memory = true;
        return NULL;
    }
    if (!hn_read_key(db, reader->id, &owned->arena, &owned->entry.info, &owned->device)) {
        reader->out_of_memory |= owned->arena.failed;
        hn_entries_free(&owned->entry);
        return NULL;
    }
    owned->device.driver = hn_arena_text(&owned->arena, driver);
    owned->entry.next = reader->entries;
    reader->entries = &owned->entry;
    return owned;
}

/* The entry that a trial's or search's row belongs to; NULL if it is not wanted. */
static owned_entry *entry_for(hn_db *db, hn_entry_reader *reader, const hn_row *row)
{
    const char *driver = row->cells[RUN_DRIVER].text;
    if (reader->driver && strcmp(driver, reader->driver) != 0)
        return NULL;

    for (hn_entry *entry = reader->entries; entry; entry = entry->next)
        if (strcmp(entry->info.device->driver, driver) == 0)
            return owner_of(entry);
    return add_entry(db, reader, driver);
}

/* ---- Trials and searches ---- */

static bool read_problem(hn_db *db, owned_entry *owned, const hn_row *run)
{
    const uint64_t id = run->cells[RUN_PROBLEM].number;
    if (owned->problem.problem && owned->problem_id == id)
        return true;

    hn_row row = {{[PROBLEM_KEY] = run->cells[RUN_KEY], [PROBLEM_ID] = hn_id(id)}};
    if (!hn_row_find(db, &hn_problems, &row))
        return false;

    owned->problem_id = id;
    owned->problem = (hone_cache_trial){
        .size = sizeof owned->problem,
        .problem = hn_arena_text(&owned->arena, row.cells[PROBLEM_TEXT].text),
        .reason = "",
        .operations = row.cells[PROBLEM_OPERATIONS].amount,
        .bytes = row.cells[PROBLEM_BYTES].amount,
    };
    return true;
}

/* Reads the columns that trials and searches share. */
static bool read_run(hn_db *db, owned_entry *owned, const hn_row *row, hone_cache_trial *trial)
{
    if (!read_problem(db, owned, row))
        return false;

    *trial = owned->problem;
    trial->variant = hn_arena_text(&owned->arena, row->cells[RUN_VARIANT].text);
    trial->knobs = hn_arena_text(&owned->arena, row->cells[RUN_KNOBS].text);
    trial->source = row->cells[RUN_SOURCE].number;
    trial->flags = row->cells[RUN_ORIGIN].number ? HONE_TRIAL_BACKGROUND : 0;
    return true;
}

static void add_trial(hn_db *db, owned_entry *owned, const hn_row *row)
{
    hone_cache_trial trial;
    if (!read_run(db, owned, row, &trial))
        return;

    const uint64_t samples = row->cells[TRIAL_SAMPLES].number;
    trial.status = (hone_trial_status)(HONE_TRIAL_PASSED + row->cells[TRIAL_STATUS].number);
    trial.median_us = row->cells[TRIAL_MEDIAN].amount;
    trial.cost = row->cells[TRIAL_COST].amount;
    trial.samples = samples < INT32_MAX ? (int32_t)samples : INT32_MAX;
    trial.flags |= row->cells[TRIAL_ROLE].number ? HONE_TRIAL_DEFAULT : 0;
    trial.date_ms = (int64_t)row->cells[TRIAL_DATE].number;
    if (row->cells[TRIAL_REASON].length > 0)
        trial.reason = hn_arena_text(&owned->arena, row->cells[TRIAL_REASON].text);

    hn_entry *entry = &owned->entry;
    hone_cache_trial *trials =
        hn_arena_grow(&owned->arena, entry->trials, entry->trial_count, sizeof trial);
    if (!trials)
        return;
    entry->trials = trials;
    trials[entry->trial_count++] = trial;
    if (trial.date_ms > owned->latest_ms)
        owned->latest_ms = trial.date_ms;
}

static void add_search(hn_db *db, owned_entry *owned, const hn_row *row)
{
    hn_entry *entry = &owned->entry;
    const hn_cell *covered = &row->cells[SEARCH_COVERED];
    const size_t source_count = (covered->length + 1) / sizeof(hn_id_text);
    uint64_t *sources = hn_arena_take(&owned->arena, source_count * sizeof *sources);
    hone_cache_trial *winner = hn_arena_take(&owned->arena, sizeof *winner);
    hn_stored_search *searches =
        hn_arena_grow(&owned->arena, entry->searches, entry->search_count, sizeof *searches);
    if (!sources || !winner || !searches)
        return;

    for (size_t at = 0; at < source_count; at++)
        hn_parse_id(covered->text + at * sizeof(hn_id_text), &sources[at]);
    const bool has_winner = row->cells[RUN_VARIANT].length > 0 && read_run(db, owned, row, winner);
    entry->searches = searches;
    searches[entry->search_count++] = (hn_stored_search){
        .effort = (hone_effort)(HONE_EFFORT_QUICK + row->cells[SEARCH_EFFORT].number),
        .background = row->cells[RUN_ORIGIN].number != 0,
        .seconds = row->cells[SEARCH_SECONDS].amount,
        .sources = sources,
        .source_count = source_count,
        .winner = has_winner ? winner : NULL,
        .is_cut_short = source_count > 0 && sources[source_count - 1] == HN_CUT_SHORT_MARK,
    };
    entry->info.seconds += row->cells[SEARCH_SECONDS].amount;
}

static void read_table(hn_db *db, hn_entry_reader *reader, const hn_db_table *table,
                       void (*add)(hn_db *, owned_entry *, const hn_row *))
{
    sqlite3_stmt *rows = hn_query(db, table, "SELECT {columns} FROM {table} WHERE key = ?",
                                  HN_ARGS(hn_id(reader->id)));
    hn_row row;
    while (hn_row_next(db, table, rows, &row)) {
        owned_entry *owned = entry_for(db, reader, &row);
        if (owned)
            add(db, owned, &row);
    }
}

void hn_read_entries(hn_db *db, void *reader)
{
    read_table(db, reader, &hn_trials, add_trial);
    read_table(db, reader, &hn_searches, add_search);
    ((hn_entry_reader *)reader)->out_of_memory |= db->error == SQLITE_NOMEM;
}

/* ---- Finishing ---- */

static bool comes_before(hn_entry *entry, hn_entry *other)
{
    if (owner_of(entry)->latest_ms != owner_of(other)->latest_ms)
        return owner_of(entry)->latest_ms > owner_of(other)->latest_ms;
    return strcmp(entry->info.device->driver, other->info.device->driver) > 0;
}

hn_entry *hn_finish_entries(hn_entry_reader *reader)
{
    hn_entry *sorted = NULL;
    while (reader->entries) {
        hn_entry *entry = reader->entries;
        reader->entries = entry->next;
        hn_rank(entry, &owner_of(entry)->arena);
        reader->out_of_memory |= owner_of(entry)->arena.failed;

        hn_entry **place = &sorted;
        while (*place && comes_before(*place, entry))
            place = &(*place)->next;
        entry->next = *place;
        *place = entry;
    }
    if (!reader->out_of_memory)
        return sorted;

    /* Part of a ranking could lack the very trial that bars its winner. */
    hn_entries_free(sorted);
    return NULL;
}
