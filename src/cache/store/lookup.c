/* Finding a key's own entry, and the entries that can stand in for it. */
#include "entry.h"
#include "identity.h"
#include "layers.h"

#include <stdlib.h>

enum { MAX_NEIGHBOURS = 32 };

static const char *driver_of(const hone_device_info *device)
{
    return device->driver ? device->driver : "";
}

static hn_entry *load(hn_store *store, uint64_t id, const char *driver)
{
    hn_entry_reader reader = {.id = id, .driver = driver};
    hn_store_read(store, hn_read_entries, &reader);
    return hn_finish_entries(&reader);
}

hn_entry *hn_store_load(hn_store *store, const hn_key *key, const hone_device_info *device)
{
    return load(store, hn_stored_key_id(key, device), driver_of(device));
}

static hn_entry *unlink_entry(hn_entry **link)
{
    hn_entry *entry = *link;
    *link = entry->next;
    entry->next = NULL;
    return entry;
}

/* Under every driver but `unwanted`, which may be NULL. */
static hn_entry *load_usable(hn_store *store, uint64_t id, const char *unwanted)
{
    hn_entry *entries = load(store, id, NULL);
    for (hn_entry **link = &entries; *link;) {
        const bool is_unwanted = unwanted && strcmp((*link)->info.device->driver, unwanted) == 0;
        if (is_unwanted || (*link)->usable_count == 0)
            hn_entries_free(unlink_entry(link));
        else
            link = &(*link)->next;
    }
    return entries;
}

typedef struct earlier_names {
    const hone_device_info *device;
    size_t count;
    uint64_t ids[MAX_NEIGHBOURS];
} earlier_names;

static void survey_names(hn_db *db, void *context)
{
    earlier_names *found = context;
    sqlite3_stmt *rows = hn_query(
        db, &hn_devices, "SELECT {columns} FROM {table} WHERE compute_units = ? AND id <> ?",
        HN_ARGS(hn_number(found->device->compute_units), hn_id(hn_device_id(found->device))));
    hn_row row;
    while (found->count < MAX_NEIGHBOURS && hn_row_next(db, &hn_devices, rows, &row)) {
        const hone_cache_device stored = {.vendor = row.cells[DEVICE_VENDOR].text,
                                          .architecture = row.cells[DEVICE_ARCHITECTURE].text,
                                          .name = row.cells[DEVICE_NAME].text,
                                          .id = row.cells[DEVICE_ID].number,
                                          .compute_units = found->device->compute_units};
        if (hn_is_same_device(&stored, found->device))
            found->ids[found->count++] = stored.id;
    }
}

hn_entry *hn_store_other_drivers(hn_store *store, const hn_key *key, const hone_device_info *device)
{
    hn_entry *entries = load_usable(store, hn_stored_key_id(key, device), driver_of(device));
    earlier_names found = {.device = device};
    if (!entries)
        hn_store_read(store, survey_names, &found);
    for (size_t at = 0; !entries && at < found.count; at++)
        entries = load_usable(store, hn_key_id_on(key, found.ids[at]), NULL);
    return entries;
}

/* Under this driver, or else the latest. */
static hn_entry *load_one_usable(hn_store *store, uint64_t id, const char *driver)
{
    hn_entry *entries = load_usable(store, id, NULL);
    if (!entries)
        return NULL;

    hn_entry **best = &entries;
    for (hn_entry **link = &entries; *link; link = &(*link)->next)
        if (strcmp((*link)->info.device->driver, driver) == 0)
            best = link;
    hn_entry *entry = unlink_entry(best);
    hn_entries_free(entries);
    return entry;
}

/* ---- The keys of other revisions ---- */

typedef struct revision_search {
    const hn_key *key;
    const hone_device_info *device;
    bool (*is_wanted)(void *user, const char *problem);
    void *user;
    bool found;
    uint64_t id;
} revision_search;

static void survey_revisions(hn_db *db, void *context)
{
    revision_search *search = context;
    sqlite3_stmt *problems =
        hn_query(db, NULL,
                 "SELECT keys.id, text FROM keys INDEXED BY keys_of_op CROSS JOIN problems"
                 " WHERE device = ? AND op = ? AND revision < ? AND key = keys.id"
                 " AND EXISTS (SELECT 1 FROM trials WHERE key = keys.id AND status = 'passed')"
                 " ORDER BY revision DESC",
                 HN_ARGS(hn_id(hn_device_id(search->device)), hn_text(search->key->op),
                         hn_number(search->key->revision)));
    while (!search->found && hn_query_next(db, problems))
        search->found = search->is_wanted(search->user, hn_query_text(db, problems, 1)) &&
                        hn_parse_id(hn_query_text(db, problems, 0), &search->id);
}

hn_entry *hn_store_other_revision(hn_store *store, const hn_key *key,
                                  const hone_device_info *device,
                                  bool (*is_wanted)(void *user, const char *problem), void *user)
{
    revision_search search = {key, device, is_wanted, user, false, 0};
    hn_store_read(store, survey_revisions, &search);
    return search.found ? load_one_usable(store, search.id, driver_of(device)) : NULL;
}

/* ---- A short list of the closest keys ---- */

typedef struct neighbour {
    uint64_t id;
    int64_t distance;
} neighbour;

typedef struct survey {
    const hn_key *key;
    const hone_device_info *device;
    int64_t logs[HN_MAX_EXTENTS];
    bool same_family;
    bool any_kind; /* of device */
    size_t limit;
    size_t count;
    neighbour found[MAX_NEIGHBOURS]; /* the closest first */
} survey;

static bool is_closer(neighbour one, neighbour other)
{
    return one.distance != other.distance ? one.distance < other.distance : one.id < other.id;
}

static int64_t farthest_wanted(const survey *search)
{
    return search->count < search->limit ? INT64_MAX : search->found[search->count - 1].distance;
}

static bool has_passed_trial(hn_db *db, uint64_t id)
{
    return hn_query_number(db, NULL, "SELECT 1 FROM trials WHERE key = ? AND status = 'passed'",
                           HN_ARGS(hn_id(id)));
}

static void consider(hn_db *db, survey *search, const char *id, int64_t distance)
{
    neighbour candidate = {.distance = distance};
    if (!hn_parse_id(id, &candidate.id))
        return;

    size_t place = search->count;
    while (place > 0 && is_closer(candidate, search->found[place - 1]))
        place--;
    const bool is_known = place > 0 && search->found[place - 1].id == candidate.id;
    if (place == search->limit || is_known ||
        candidate.id == hn_stored_key_id(search->key, search->device) ||
        !has_passed_trial(db, candidate.id))
        return;

    search->count += search->count < search->limit;
    memmove(&search->found[place + 1], &search->found[place],
            (search->count - 1 - place) * sizeof candidate);
    search->found[place] = candidate;
}

/* Appends the entries of the keys found, and returns the list's new end. */
static hn_entry **load_found(hn_store *store, const survey *search, hn_entry **end)
{
    for (size_t at = 0; at < search->count; at++) {
        *end = load_one_usable(store, search->found[at].id, driver_of(search->device));
        if (*end) {
            (*end)->distance = (double)search->found[at].distance / HN_LOG_STEPS;
            end = &(*end)->next;
        }
    }
    return end;
}

/* ---- The same bucket on similar devices ---- */

static void survey_architecture(hn_db *db, void *context)
{
    survey *search = context;
    const hone_device_info *device = search->device;
    sqlite3_stmt *keys =
        hn_query(db, NULL,
                 "SELECT keys.id, abs(compute_units - ?) FROM devices CROSS JOIN keys"
                 " WHERE vendor = ? AND architecture = ? AND device = devices.id"
                 " AND family_id = ? AND magnitude = ? AND bucket = ?",
                 HN_ARGS(hn_number(device->compute_units), hn_text_or_empty(device->vendor),
                         hn_text_or_empty(device->architecture), hn_id(hn_family_id(search->key)),
                         hn_number(hn_magnitude(search->key)), hn_text(search->key->bucket)));
    while (hn_query_next(db, keys))
        consider(db, search, hn_query_text(db, keys, 0), sqlite3_column_int64(keys, 1));
}

hn_entry *hn_store_same_architecture(hn_store *store, const hn_key *key,
                                     const hone_device_info *device)
{
    survey search = {.key = key, .device = device, .limit = MAX_NEIGHBOURS};
    hn_store_read(store, survey_architecture, &search);

    /* They were ordered by compute units, but their buckets are the key's own. */
    hn_entry *entries = NULL;
    load_found(store, &search, &entries);
    for (hn_entry *entry = entries; entry; entry = entry->next)
        entry->distance = 0;
    return entries;
}

/* ---- Other buckets on the same device ---- */

#define KEYS_OF_FAMILY                                                                             \
    "SELECT magnitude, extents, id FROM keys INDEXED BY keys_of_family"                            \
    " WHERE device = ?1 AND family_id = ?2"
#define KEYS_OF_OTHER_FAMILIES                                                                     \
    "SELECT magnitude, extents, id FROM keys INDEXED BY keys_of_op"                                \
    " WHERE device = ?1 AND op = ?4 AND revision = ?5 AND family_id <> ?2"
#define UPWARD " AND magnitude >= ?3 ORDER BY magnitude"
#define DOWNWARD " AND magnitude < ?3 ORDER BY magnitude DESC"

/* An extent that one of the two lacks counts as 1. */
static int64_t distance_to(const survey *search, const char *text)
{
    hn_extents extents;
    hn_parse_extents(text, &extents);
    int64_t distance = 0;
    for (size_t at = 0; at < extents.count; at++)
        distance += llabs(search->logs[at] - hn_log_steps(extents.values[at]));
    for (size_t at = extents.count; at < (size_t)search->key->extent_count; at++)
        distance += search->logs[at];
    return distance;
}

/* Walks away from the key's magnitude, until the gap in magnitude alone is too far. */
static void walk(hn_db *db, survey *search, const char *sql)
{
    const hn_key *key = search->key;
    const int64_t magnitude = hn_magnitude(key);
    sqlite3_stmt *keys =
        hn_query(db, NULL, sql,
                 HN_ARGS(hn_id(hn_device_id(search->device)), hn_id(hn_family_id(key)),
                         hn_number(magnitude), hn_text(key->op), hn_number(key->revision)));
    while (hn_query_next(db, keys)) {
        if (llabs(sqlite3_column_int(keys, 0) - magnitude) > farthest_wanted(search))
            return;

        const int64_t distance = distance_to(search, hn_query_text(db, keys, 1));
        if (distance <= farthest_wanted(search))
            consider(db, search, hn_query_text(db, keys, 2), distance);
    }
}

static void survey_buckets(hn_db *db, void *context)
{
    survey *search = context;
    walk(db, search, search->same_family ? KEYS_OF_FAMILY UPWARD : KEYS_OF_OTHER_FAMILIES UPWARD);
    walk(db, search,
         search->same_family ? KEYS_OF_FAMILY DOWNWARD : KEYS_OF_OTHER_FAMILIES DOWNWARD);
}

static survey survey_near(const hn_key *key, const hone_device_info *device, size_t limit)
{
    survey search = {
        .key = key, .device = device, .limit = limit < MAX_NEIGHBOURS ? limit : MAX_NEIGHBOURS};
    for (int at = 0; at < key->extent_count; at++)
        search.logs[at] = hn_log_steps(key->extents[at]);
    return search;
}

hn_entry *hn_store_nearest(hn_store *store, const hn_key *key, const hone_device_info *device,
                           size_t limit)
{
    survey search = survey_near(key, device, limit);
    hn_entry *entries = NULL;
    hn_entry **end = &entries;
    for (int pass = 0; pass < 2 && search.limit > 0; pass++) {
        search.same_family = pass == 0;
        search.count = 0;
        hn_store_read(store, survey_buckets, &search);
        end = load_found(store, &search, end);
        search.limit -= search.count;
    }
    return entries;
}

/* ---- Similar buckets on any other device ---- */

static void survey_devices(hn_db *db, void *context)
{
    survey *search = context;
    const char *kind = search->device->kind == HONE_DEVICE_CPU ? "cpu" : "gpu";
    sqlite3_stmt *keys = hn_query(
        db, NULL,
        "SELECT keys.id, extents FROM devices CROSS JOIN keys INDEXED BY keys_of_family"
        " WHERE devices.id <> ? AND (kind = ? OR ?) AND device = devices.id AND family_id = ?",
        HN_ARGS(hn_id(hn_device_id(search->device)), hn_text(kind), hn_number(search->any_kind),
                hn_id(hn_family_id(search->key))));
    while (hn_query_next(db, keys)) {
        const int64_t distance = distance_to(search, hn_query_text(db, keys, 1));
        if (distance <= farthest_wanted(search))
            consider(db, search, hn_query_text(db, keys, 0), distance);
    }
}

hn_entry *hn_store_other_devices(hn_store *store, const hn_key *key, const hone_device_info *device,
                                 size_t limit)
{
    survey search = survey_near(key, device, limit);
    for (int pass = 0; pass < 2 && search.count == 0 && limit > 0; pass++) {
        search.any_kind = pass == 1;
        hn_store_read(store, survey_devices, &search);
    }
    hn_entry *entries = NULL;
    load_found(store, &search, &entries);
    return entries;
}
