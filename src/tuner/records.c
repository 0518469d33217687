#include "records.h"

#include "base/error.h"
#include "entrants.h"

#include <math.h>
#include <stdlib.h>

enum { KEPT_EXECUTABLES = 96 };

bool hn_is_timed(const hn_record *record)
{
    return record->status == HONE_TRIAL_PASSED || record->status == HONE_TRIAL_DROPPED;
}

void hn_drop_executable(hn_contest *contest, hn_record *record)
{
    if (record->executable)
        contest->backend->release(contest->backend, record->executable);
    free(record->executable);
    record->executable = NULL;
}

/* The fastest are kept for the finals, and so that their free neighbours need no build. */
static void drop_surplus_executable(hn_contest *contest)
{
    hn_record *slowest = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < contest->record_count; i++) {
        hn_record *record = &contest->records[i];
        kept += record->executable != NULL;
        if (record->executable && (!slowest || record->median_us > slowest->median_us))
            slowest = record;
    }
    if (slowest && kept > KEPT_EXECUTABLES)
        hn_drop_executable(contest, slowest);
}

static bool make_room(hn_contest *contest)
{
    if (contest->record_count < contest->record_capacity)
        return true;
    const size_t capacity = 2 * contest->record_capacity + 64;
    hn_record *records = realloc(contest->records, capacity * sizeof *records);
    if (!records)
        return false;
    contest->records = records;
    contest->record_capacity = capacity;
    return true;
}

hone_status hn_add_record(hn_contest *contest, const hn_record *record)
{
    hn_record added = *record;
    const bool has_room = make_room(contest);
    if (!has_room || !hn_is_timed(&added))
        hn_drop_executable(contest, &added);
    if (!has_room)
        return hn_out_of_memory();

    contest->records[contest->record_count++] = added;
    if (added.executable)
        drop_surplus_executable(contest);
    const double time = hn_is_timed(&added) ? added.median_us : INFINITY;
    return hn_observe(contest, &added.candidate, time);
}

const hn_record *hn_leader(const hn_contest *contest, const hn_variant *variant)
{
    const hn_record *leader = NULL;
    for (size_t i = 0; i < contest->record_count; i++) {
        const hn_record *record = &contest->records[i];
        const bool eligible = record->status == HONE_TRIAL_PASSED &&
                              (!variant || record->candidate.variant == variant);
        if (eligible && (!leader || record->median_us < leader->median_us))
            leader = record;
    }
    return leader;
}
