#include "rank.h"

#include <stdlib.h>
#include <string.h>

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static bool has_flag(const hone_cache_trial *trial, uint32_t flag)
{
    return (trial->flags & flag) != 0;
}

static bool is_usable(const hone_cache_trial *trial)
{
    return trial->status == HONE_TRIAL_PASSED && !has_flag(trial, HONE_TRIAL_BARRED);
}

/* ---- Identity ---- */

static int compare_variants(const hone_cache_trial *one, const hone_cache_trial *other)
{
    return strcmp(one->variant, other->variant);
}

static int compare_candidates(const hone_cache_trial *one, const hone_cache_trial *other)
{
    int order = compare_variants(one, other);
    order = order ? order : COMPARE(one->source, other->source);
    return order ? order : strcmp(one->knobs, other->knobs);
}

/* Times compare directly only under the same conditions: the origin and the problem. */
static int compare_conditions(const hone_cache_trial *one, const hone_cache_trial *other)
{
    const int order =
        COMPARE(has_flag(one, HONE_TRIAL_BACKGROUND), has_flag(other, HONE_TRIAL_BACKGROUND));
    return order ? order : strcmp(one->problem, other->problem);
}

static int compare_identities(const hone_cache_trial *one, const hone_cache_trial *other)
{
    const int order = compare_candidates(one, other);
    return order ? order : compare_conditions(one, other);
}

static int by_identity_then_latest(const void *first, const void *second)
{
    const hone_cache_trial *one = first;
    const hone_cache_trial *other = second;
    int order = compare_identities(one, other);
    order = order ? order : COMPARE(other->date_ms, one->date_ms);
    return order ? order : COMPARE(other->status, one->status);
}

static void drop_repeats(hn_entry *entry)
{
    qsort(entry->trials, entry->trial_count, sizeof(hone_cache_trial), by_identity_then_latest);
    size_t kept = 1;
    for (size_t at = 1; at < entry->trial_count; at++)
        if (compare_identities(&entry->trials[at], &entry->trials[kept - 1]) != 0)
            entry->trials[kept++] = entry->trials[at];
    entry->trial_count = kept;
}

/* ---- Flags ---- */

static void bar_if_ever_faulty(hone_cache_trial *trials, size_t count)
{
    bool faulty = false;
    for (size_t at = 0; at < count; at++)
        faulty |= trials[at].status == HONE_TRIAL_WRONG || trials[at].status >= HONE_TRIAL_CRASHED;
    for (size_t at = 0; faulty && at < count; at++)
        if (trials[at].status == HONE_TRIAL_PASSED)
            trials[at].flags |= HONE_TRIAL_BARRED;
}

static void flag_old_kernels(hone_cache_trial *trials, size_t count)
{
    const hone_cache_trial *latest = trials;
    for (size_t at = 1; at < count; at++)
        if (trials[at].date_ms > latest->date_ms)
            latest = &trials[at];
    for (size_t at = 0; at < count; at++)
        if (trials[at].source != latest->source)
            trials[at].flags |= HONE_TRIAL_OLD_KERNEL;
}

/* The trials are in order of identity, so those that compare equal are neighbours. */
static void for_each_group(hn_entry *entry,
                           int (*compare)(const hone_cache_trial *, const hone_cache_trial *),
                           void (*visit)(hone_cache_trial *trials, size_t count))
{
    size_t start = 0;
    for (size_t end = 1; end <= entry->trial_count; end++) {
        if (end == entry->trial_count || compare(&entry->trials[start], &entry->trials[end]) != 0) {
            visit(&entry->trials[start], end - start);
            start = end;
        }
    }
}

/* ---- Efforts ---- */

static bool covers(const hn_stored_search *search, uint64_t source)
{
    for (size_t at = 0; at < search->source_count; at++)
        if (search->sources[at] == source)
            return true;
    return false;
}

static hone_effort greater(hone_effort one, hone_effort other)
{
    return one > other ? one : other;
}

hone_effort hn_entry_effort(const hn_entry *entry, uint64_t source, bool or_background)
{
    hone_effort effort = HONE_EFFORT_DEFAULT;
    for (size_t at = 0; entry && at < entry->search_count; at++) {
        const hn_stored_search *search = &entry->searches[at];
        if ((or_background || !search->background) && covers(search, source))
            effort = greater(effort, search->effort);
    }
    return effort;
}

/* Efforts in order, with one that was cut short just below the whole of it. */
static int level_of(const hn_stored_search *search)
{
    return 2 * (int)search->effort - search->is_cut_short;
}

/* Completed searches under the same conditions share their greatest effort: a new variant that won
 * a quick search has beaten the winner of the longer one before it. A win counts until a search of
 * more effort covers the same source. */
static void apply_searches(const hn_entry *entry, hone_cache_trial *trial)
{
    int shared = 0, covered = 0, won = 0;
    for (size_t at = 0; at < entry->search_count; at++) {
        const hn_stored_search *search = &entry->searches[at];
        if (!search->winner || compare_conditions(search->winner, trial) != 0)
            continue;

        const int level = level_of(search);
        shared = level > shared ? level : shared;
        if (covers(search, trial->source) && level > covered)
            covered = level;
        if (compare_candidates(search->winner, trial) == 0 && level > won)
            won = level;
    }
    trial->effort = covered || won ? (hone_effort)((shared + 1) / 2) : HONE_EFFORT_DEFAULT;
    if (trial->effort && shared % 2)
        trial->flags |= HONE_TRIAL_CUT_SHORT;
    if (won && won >= covered)
        trial->flags |= HONE_TRIAL_CHOSEN;
}

/* ---- Order ---- */

static int compare_usable(const hone_cache_trial *one, const hone_cache_trial *other)
{
    int order =
        COMPARE(has_flag(one, HONE_TRIAL_BACKGROUND), has_flag(other, HONE_TRIAL_BACKGROUND));
    order = order ? order : COMPARE(other->effort, one->effort);
    return order ? order
                 : COMPARE(has_flag(other, HONE_TRIAL_CHOSEN), has_flag(one, HONE_TRIAL_CHOSEN));
}

static int standing(const hone_cache_trial *trial)
{
    return has_flag(trial, HONE_TRIAL_BARRED) ? HONE_TRIAL_WRONG : (int)trial->status;
}

static int by_rank(const void *first, const void *second)
{
    const hone_cache_trial *one = first;
    const hone_cache_trial *other = second;
    int order = COMPARE(standing(one), standing(other));
    if (order == 0 && is_usable(one))
        order = compare_usable(one, other);
    order = order ? order : COMPARE(one->cost, other->cost);
    return order ? order : compare_identities(one, other);
}

static const hone_cache_trial *find_baseline(const hone_cache_entry *info)
{
    for (size_t at = 0; info->winner && at < info->trial_count; at++) {
        const hone_cache_trial *trial = info->trials[at];
        if (has_flag(trial, HONE_TRIAL_DEFAULT) && trial->status <= HONE_TRIAL_DROPPED &&
            trial->median_us > 0 && strcmp(trial->problem, info->winner->problem) == 0)
            return trial;
    }
    return NULL;
}

/* An inspector has no variants to recognise trials by, so it takes each one's latest source. */
static void complete_info(hn_entry *entry, hn_arena *arena)
{
    hone_cache_entry *info = &entry->info;
    const hone_cache_trial **listed =
        hn_arena_take(arena, entry->trial_count * sizeof(hone_cache_trial *));
    if (!listed)
        return;

    for (int old = 0; old <= 1; old++)
        for (size_t at = 0; at < entry->trial_count; at++)
            if (has_flag(&entry->trials[at], HONE_TRIAL_OLD_KERNEL) == old)
                listed[info->trial_count++] = &entry->trials[at];
    info->trials = listed;
    for (size_t at = 0; !info->winner && at < info->trial_count; at++)
        if (is_usable(listed[at]))
            info->winner = listed[at];
    info->baseline = find_baseline(info);
}

void hn_rank(hn_entry *entry, hn_arena *arena)
{
    if (entry->trial_count == 0)
        return;

    drop_repeats(entry);
    for_each_group(entry, compare_candidates, bar_if_ever_faulty);
    for_each_group(entry, compare_variants, flag_old_kernels);
    for (size_t at = 0; at < entry->trial_count; at++) {
        apply_searches(entry, &entry->trials[at]);
        entry->usable_count += is_usable(&entry->trials[at]);
    }
    qsort(entry->trials, entry->trial_count, sizeof(hone_cache_trial), by_rank);
    complete_info(entry, arena);
}
