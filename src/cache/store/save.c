/* Writing trials, searches and misses, and the claims and marks that surround a trial. */
#include "identity.h"
#include "layers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { REASON_BYTES = 1024, DEATHS_TO_BAN = 2 };

#define DEATH_BAN "banned: two processes died while trying it; tune-warm --force lifts the ban"

/* The arguments of a call, on their way into a transaction. */
typedef struct request {
    hn_store *store;
    const hn_key *key;
    const hone_device_info *device;
    const hone_cache_trial *trial;
    const hn_stored_search *search;
    const hn_stored_miss *misses;
    size_t miss_count;
    double seconds;
    bool refused;
    bool only_deaths;
    bool was_banned;
} request;

static hn_cell key_cell(const request *call)
{
    return hn_id(hn_stored_key_id(call->key, call->device));
}

static hn_cell driver_cell(const request *call)
{
    return hn_text_or_empty(call->device->driver);
}

static hn_cell amount_or_zero(double amount)
{
    return hn_amount(isfinite(amount) && amount > 0 ? amount : 0);
}

/* Later than the row that it replaces, even if the clock has stood still or gone back. */
static hn_cell next_date(hn_db *db, const hn_db_table *table, const hn_row *row)
{
    hn_row stored = *row;
    const int64_t now = hn_date_ms();
    if (!hn_row_find(db, table, &stored))
        return hn_number(now);

    const int64_t before = (int64_t)stored.cells[table->date_column].number;
    return hn_number(before >= now && before < HN_MAX_COUNT ? before + 1 : now);
}

/* ---- Trials ---- */

#define CANDIDATE_MATCHES "key = ?1 AND driver = ?2 AND variant = ?3 AND source = ?4 AND knobs = ?5"

static sqlite3_stmt *query_marks(hn_db *db, const request *call, const char *sql)
{
    const hone_cache_trial *trial = call->trial;
    return hn_query(db, NULL, sql,
                    HN_ARGS(key_cell(call), driver_cell(call), hn_text_or_empty(trial->variant),
                            hn_id(trial->source), hn_text_or_empty(trial->knobs),
                            hn_text(call->store->owner.text), hn_number(hn_expiry(call->seconds))));
}

static void remove_mark(hn_db *db, void *context)
{
    const char *sql = "DELETE FROM marks WHERE " CANDIDATE_MATCHES " AND owner = ?6";
    hn_query_next(db, query_marks(db, context, sql));
}

/* A build log can be long, and hold any bytes. */
static void copy_reason(const char *given, char reason[REASON_BYTES])
{
    (void)snprintf(reason, REASON_BYTES, "%s", given ? given : "");
    for (char *at = reason; *at; at++)
        if ((unsigned char)*at > '~')
            *at = '?';
}

static hn_row start_run_row(const request *call, const hone_cache_trial *trial, bool background)
{
    return (hn_row){{
        [RUN_KEY] = key_cell(call),
        [RUN_DRIVER] = driver_cell(call),
        [RUN_PROBLEM] = hn_id(hn_problem_id(trial->problem)),
        [RUN_ORIGIN] = hn_number(background),
        [RUN_VARIANT] = hn_text_or_empty(trial->variant),
        [RUN_SOURCE] = hn_id(trial->source),
        [RUN_KNOBS] = hn_text_or_empty(trial->knobs),
    }};
}

static void put_problem(hn_db *db, const request *call, const hone_cache_trial *trial)
{
    const hn_row row = {{
        [PROBLEM_KEY] = key_cell(call),
        [PROBLEM_ID] = hn_id(hn_problem_id(trial->problem)),
        [PROBLEM_TEXT] = hn_text_or_empty(trial->problem),
        [PROBLEM_OPERATIONS] = amount_or_zero(trial->operations),
        [PROBLEM_BYTES] = amount_or_zero(trial->bytes),
    }};
    hn_row stored = row;
    const bool knows_work = trial->operations > 0 || trial->bytes > 0;
    if (knows_work || !hn_row_find(db, &hn_problems, &stored))
        hn_row_put(db, &hn_problems, &row);
}

/* A trial that claims to have passed with no real time breaks its row's rules, and is not kept. */
static void put_trial(hn_db *db, const request *call, const hone_cache_trial *trial)
{
    char reason[REASON_BYTES];
    copy_reason(trial->reason, reason);
    const bool passed = trial->status == HONE_TRIAL_PASSED;

    hn_row row = start_run_row(call, trial, trial->flags & HONE_TRIAL_BACKGROUND);
    row.cells[TRIAL_STATUS] = hn_number((int64_t)trial->status - HONE_TRIAL_PASSED);
    row.cells[TRIAL_MEDIAN] =
        passed ? hn_amount(trial->median_us) : amount_or_zero(trial->median_us);
    row.cells[TRIAL_COST] = passed ? hn_amount(trial->cost) : amount_or_zero(trial->cost);
    row.cells[TRIAL_SAMPLES] = hn_number(trial->samples);
    row.cells[TRIAL_ROLE] = hn_number((trial->flags & HONE_TRIAL_DEFAULT) != 0);
    row.cells[TRIAL_REASON] = hn_text(reason);
    row.cells[TRIAL_DATE] = next_date(db, &hn_trials, &row);

    hn_put_key(db, call->key, call->device);
    put_problem(db, call, trial);
    hn_row_put(db, &hn_trials, &row);
}

static void write_trial(hn_db *db, void *context)
{
    const request *call = context;
    put_trial(db, call, call->trial);
    remove_mark(db, context);

    /* A candidate that has run to its end was not the cause of an earlier death. */
    if (call->trial->status <= HONE_TRIAL_DROPPED)
        hn_query_next(db, query_marks(db, call, "DELETE FROM marks WHERE " CANDIDATE_MATCHES));
}

void hn_store_save_trial(hn_store *store, const hn_key *key, const hone_device_info *device,
                         const hone_cache_trial *trial)
{
    hn_store_write(store, write_trial, &(request){store, key, device, .trial = trial});
}

/* ---- Searches ---- */

static int compare_ids(const void *one, const void *other)
{
    return strcmp(((const hn_id_text *)one)->text, ((const hn_id_text *)other)->text);
}

/* Sorts the ids, and turns each one's ending zero into the comma before the next. */
static hn_cell list_sources(const hn_stored_search *search, hn_id_text ids[HN_MAX_VARIANTS + 1])
{
    size_t count = search->source_count < HN_MAX_VARIANTS ? search->source_count : HN_MAX_VARIANTS;
    for (size_t at = 0; at < count; at++)
        ids[at] = hn_format_id(search->sources[at]);
    if (search->is_cut_short)
        ids[count++] = hn_format_id(HN_CUT_SHORT_MARK);
    qsort(ids, count, sizeof ids[0], compare_ids);
    for (size_t at = 1; at < count; at++)
        ids[at - 1].text[HN_ID_DIGITS] = ',';
    return hn_text(count ? (const char *)ids : "");
}

static void write_search(hn_db *db, void *context)
{
    const request *call = context;
    const hn_stored_search *search = call->search;
    const hone_cache_trial nobody = {0};
    const hone_effort effort = search->effort ? search->effort : HONE_EFFORT_QUICK;
    hn_id_text sources[HN_MAX_VARIANTS + 1];

    hn_row row = start_run_row(call, search->winner ? search->winner : &nobody, search->background);
    row.cells[SEARCH_EFFORT] = hn_number((int64_t)effort - HONE_EFFORT_QUICK);
    row.cells[SEARCH_COVERED] = list_sources(search, sources);
    row.cells[SEARCH_SECONDS] = amount_or_zero(search->seconds);
    /* A miss stays open until a later search, whatever the clock of the machine that missed. */
    const int64_t missed = hn_query_number(
        db, NULL, "SELECT max(date_ms) FROM misses WHERE key = ?", HN_ARGS(key_cell(call)));
    const int64_t now = hn_date_ms();
    row.cells[SEARCH_DATE] = hn_number(missed >= now && missed < HN_MAX_COUNT ? missed + 1 : now);

    /* Tuning again at the same effort overrules the earlier choice, as a whole search does any that
     * was cut short. */
    hn_query_change(db, NULL,
                    "DELETE FROM searches WHERE key = ?1 AND driver = ?2 AND origin = ?4 AND ("
                    " (problem = ?3 AND effort = ?5 AND ?6 IN (covered, covered || ',' || ?7))"
                    " OR (instr(covered, ?7) AND NOT instr(?6, ?7)))",
                    HN_ARGS(key_cell(call), driver_cell(call), row.cells[RUN_PROBLEM],
                            hn_cell_as_stored(&hn_searches, &row, RUN_ORIGIN),
                            hn_cell_as_stored(&hn_searches, &row, SEARCH_EFFORT),
                            row.cells[SEARCH_COVERED], hn_id(HN_CUT_SHORT_MARK)));
    hn_put_key(db, call->key, call->device);
    hn_row_put(db, &hn_searches, &row);
}

void hn_store_save_search(hn_store *store, const hn_key *key, const hone_device_info *device,
                          const hn_stored_search *search)
{
    hn_store_write(store, write_search, &(request){store, key, device, .search = search});
}

/* ---- Misses ---- */

static void add_miss(hn_db *db, const hone_device_info *device, const hn_stored_miss *miss)
{
    hn_row row = {{
        [MISS_KEY] = hn_id(hn_stored_key_id(miss->key, device)),
        [MISS_SITE] = hn_id(db->site),
        [MISS_PROBLEM] = hn_text_or_empty(miss->problem),
    }};
    hn_put_key(db, miss->key, device);
    row.cells[MISS_DATE] = next_date(db, &hn_misses, &row);

    hn_row stored = row;
    uint64_t count = miss->count < HN_MAX_COUNT ? miss->count : HN_MAX_COUNT;
    char *first_problem = NULL;
    if (hn_row_find(db, &hn_misses, &stored)) {
        count += stored.cells[MISS_COUNT].number;
        first_problem = strdup(stored.cells[MISS_PROBLEM].text);
    }
    if (first_problem)
        row.cells[MISS_PROBLEM] = hn_text(first_problem);
    row.cells[MISS_COUNT] = hn_number(count < HN_MAX_COUNT ? (int64_t)count : HN_MAX_COUNT);
    hn_row_put(db, &hn_misses, &row);
    free(first_problem);
}

static void write_misses(hn_db *db, void *context)
{
    const request *call = context;
    for (size_t at = 0; at < call->miss_count; at++)
        add_miss(db, call->device, &call->misses[at]);
}

void hn_store_add_misses(hn_store *store, const hone_device_info *device,
                         const hn_stored_miss *misses, size_t count)
{
    if (count > 0)
        hn_store_write(store, write_misses,
                       &(request){store, .device = device, .misses = misses, .miss_count = count});
}

/* ---- Claims and marks ---- */

/* Of a row of owner and expiry. */
static bool has_lapsed(hn_db *db, const request *call, sqlite3_stmt *holding)
{
    return hn_has_lapsed(&call->store->owner, hn_query_text(db, holding, 0),
                         sqlite3_column_int64(holding, 1));
}

static sqlite3_stmt *query_claims(hn_db *db, const request *call, const char *sql)
{
    return hn_query(db, NULL, sql,
                    HN_ARGS(key_cell(call), driver_cell(call), hn_text(call->store->owner.text),
                            hn_number(hn_expiry(call->seconds))));
}

static void write_claim(hn_db *db, void *context)
{
    request *call = context;
    sqlite3_stmt *rival = query_claims(
        db, call,
        "SELECT owner, expires_ms FROM claims WHERE key = ? AND driver = ? AND owner <> ?");
    call->refused = hn_query_next(db, rival) && !has_lapsed(db, call, rival);
    if (call->refused || call->store->is_leaving)
        return;

    call->store->has_held = true;
    hn_query_next(db, query_claims(db, call, "REPLACE INTO claims VALUES (?, ?, ?, ?)"));
}

bool hn_store_claim(hn_store *store, const hn_key *key, const hone_device_info *device,
                    double seconds)
{
    request call = {store, key, device, .seconds = seconds};
    hn_store_write(store, write_claim, &call);
    return !call.refused;
}

static void remove_claim(hn_db *db, void *context)
{
    const char *sql = "DELETE FROM claims WHERE key = ? AND driver = ? AND owner = ?";
    hn_query_next(db, query_claims(db, context, sql));
}

void hn_store_release(hn_store *store, const hn_key *key, const hone_device_info *device)
{
    hn_store_write(store, remove_claim, &(request){store, key, device, .refused = false});
}

static int count_deaths(hn_db *db, const request *call)
{
    sqlite3_stmt *marks = query_marks(db, call,
                                      "SELECT owner, expires_ms FROM marks WHERE " CANDIDATE_MATCHES
                                      " AND owner <> ?6");
    int deaths = 0;
    while (hn_query_next(db, marks))
        deaths += has_lapsed(db, call, marks);
    return deaths;
}

static void write_mark(hn_db *db, void *context)
{
    request *call = context;
    if (call->store->is_leaving)
        return;
    call->refused = count_deaths(db, call) >= DEATHS_TO_BAN;
    if (!call->refused) {
        call->store->has_held = true;
        hn_query_next(db, query_marks(db, call, "REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)"));
        return;
    }

    hone_cache_trial banned = *call->trial;
    banned.status = HONE_TRIAL_CRASHED;
    banned.median_us = 0;
    banned.cost = 0;
    banned.samples = 0;
    banned.reason = DEATH_BAN;
    put_trial(db, call, &banned);
}

bool hn_store_mark(hn_store *store, const hn_key *key, const hone_device_info *device,
                   const hone_cache_trial *trial, double seconds)
{
    request call = {store, key, device, .trial = trial, .seconds = seconds};
    hn_store_write(store, write_mark, &call);
    return !call.refused;
}

void hn_store_unmark(hn_store *store, const hn_key *key, const hone_device_info *device,
                     const hone_cache_trial *trial)
{
    hn_store_write(store, remove_mark, &(request){store, key, device, .trial = trial});
}

static void remove_bans(hn_db *db, void *context)
{
    request *call = context;
    const hn_cell *args =
        HN_ARGS(key_cell(call), driver_cell(call), hn_text(call->only_deaths ? DEATH_BAN : NULL));
    hn_query_change(db, NULL, "DELETE FROM marks WHERE key = ? AND driver = ?", args);
    call->was_banned =
        hn_query_change(db, NULL,
                        "DELETE FROM trials WHERE key = ?1 AND driver = ?2 AND status IN"
                        " ('crashed', 'hung') AND reason = ifnull(?3, reason)",
                        args) > 0;
}

bool hn_store_lift_bans(hn_store *store, const hn_key *key, const hone_device_info *device,
                        bool only_deaths)
{
    request call = {store, key, device, .only_deaths = only_deaths};
    hn_store_write(store, remove_bans, &call);
    return call.was_banned;
}
