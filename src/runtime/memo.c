#include "runtime.h"

#include "base/error.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { MISS_BATCH = 256 };

void hn_memos_init(hn_memos *memos)
{
    hn_mutex_init(&memos->writing);
}

static void free_routes(hn_route *route)
{
    for (hn_route *older; route; route = older) {
        older = route->replaced;
        free(route);
    }
}

static void free_memo(hn_memo *memo)
{
    free_routes(memo->exact);
    free_routes(memo->nearest);
    free_routes(memo->stale);
    free(memo->problem_text);
    free(memo);
}

void hn_memos_clear(hn_memos *memos)
{
    for (hn_memo *memo = memos->made, *next; memo; memo = next) {
        next = memo->next_made;
        free_memo(memo);
    }
    hn_mutex_destroy(&memos->writing);
}

static bool is_same(const hn_route *route, const hn_ranking *ranking)
{
    bool same = route && route->effort == ranking->effort && route->count == ranking->count;
    for (int at = 0; same && at < route->count; at++)
        same = hn_same_candidate(&route->entries[at].candidate, &ranking->entries[at].candidate) &&
               route->entries[at].examined_build == ranking->entries[at].examined_build;
    return same;
}

hone_status hn_set_route(hn_memos *memos, hn_route *_Atomic *route, const hn_ranking *ranking)
{
    if (is_same(*route, ranking))
        return HONE_OK;
    size_t bytes = ranking->count * sizeof ranking->entries[0];
    hn_route *made = malloc(sizeof *made + bytes);
    if (!made)
        return hn_out_of_memory();
    made->effort = ranking->effort;
    made->count = ranking->count;
    memcpy(made->entries, ranking->entries, bytes);
    hn_mutex_lock(&memos->writing);
    made->replaced = *route;
    *route = made;
    hn_mutex_unlock(&memos->writing);
    return HONE_OK;
}

bool hn_find_guess(hn_memo *memo, hn_guess *guess)
{
    if (atomic_exchange(&memo->guesses_in_use, true))
        return false;
    bool found = false;
    for (const hn_guess *kept = memo->guesses; !found && kept < memo->guesses + HN_GUESSES;
         kept++) {
        found = kept->route == guess->route && kept->problem_hash == guess->problem_hash;
        if (found)
            *guess = *kept;
    }
    atomic_store_explicit(&memo->guesses_in_use, false, memory_order_release);
    return found;
}

void hn_keep_guess(hn_memo *memo, const hn_guess *guess)
{
    if (atomic_exchange(&memo->guesses_in_use, true))
        return;
    memmove(memo->guesses + 1, memo->guesses, (HN_GUESSES - 1) * sizeof *guess);
    memo->guesses[0] = *guess;
    atomic_store_explicit(&memo->guesses_in_use, false, memory_order_release);
}

/* Two buckets with one hash would share a ranking, which is only ever a hint. */
static hn_memo *find(const hn_memos *memos, uint64_t hash)
{
    hn_memo *memo = memos->chains[hash % HN_MEMO_CHAINS];
    while (memo && memo->hash != hash)
        memo = memo->next_in_chain;
    return memo;
}

/* Gives the memo that is in the table afterwards, which another thread may have made. */
static hn_memo *insert(hn_memos *memos, hn_memo *made)
{
    hn_mutex_lock(&memos->writing);
    hn_memo *memo = find(memos, made->hash);
    if (memo) {
        free_memo(made);
    } else {
        memo = made;
        memo->next_in_chain = memos->chains[memo->hash % HN_MEMO_CHAINS];
        memo->next_made = memos->made;
        memos->chains[memo->hash % HN_MEMO_CHAINS] = memo;
        memos->made = memo;
    }
    hn_mutex_unlock(&memos->writing);
    return memo;
}

static hone_status make_memo(hone_runtime *runtime, const hone_problem *problem, uint64_t hash,
                             hn_memo **memo)
{
    hn_memo *made = calloc(1, sizeof *made);
    if (!made)
        return hn_out_of_memory();
    made->hash = hash;
    made->problem = *problem;
    hn_make_key(problem, &made->key);
    hn_ranking ranking;
    hn_rank_exact(runtime->tuner, problem, &made->key, &ranking);
    made->is_stale = !ranking.effort && hn_is_stale(runtime->tuner, problem, &made->key);
    hone_status status = hn_set_route(&runtime->memos, &made->exact, &ranking);
    if (status == HONE_OK)
        *memo = insert(&runtime->memos, made);
    else
        free_memo(made);
    return status;
}

hone_status hn_get_memo(hone_runtime *runtime, const hone_problem *problem, hn_memo **memo)
{
    uint64_t hash = hn_bucket_hash(problem);
    *memo = find(&runtime->memos, hash);
    return *memo ? HONE_OK : make_memo(runtime, problem, hash, memo);
}

hone_status hn_recall_memo(hone_runtime *runtime, const hone_problem *problem,
                           uint64_t problem_hash, hn_memo **memo)
{
    /* A user's bucket may tell apart offsets that the problem's hash does not. */
    uint64_t hash = problem_hash;
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        if (hone_operand(problem, operand))
            hash = hn_hash_int(hash, (uint64_t)problem->operands[operand].offset);
    hn_shortcut *shortcut = &runtime->memos.shortcuts[hash % HN_SHORTCUTS];
    *memo = shortcut->memo;
    if (*memo && shortcut->check == (hash ^ (uintptr_t)*memo))
        return HONE_OK;
    HN_TRY(hn_get_memo(runtime, problem, memo));
    atomic_store_explicit(&shortcut->memo, *memo, memory_order_release);
    atomic_store_explicit(&shortcut->check, hash ^ (uintptr_t)*memo, memory_order_release);
    return HONE_OK;
}

/* With no memory for a new route, the old one goes on serving. */
static void refresh(hone_runtime *runtime, hn_memo *memo)
{
    hn_ranking ranking;
    hn_rank_exact(runtime->tuner, &memo->problem, &memo->key, &ranking);
    const bool is_stale =
        !ranking.effort && hn_is_stale(runtime->tuner, &memo->problem, &memo->key);
    if (ranking.count > 0) {
        ranking.effort =
            ranking.effort > memo->exact->effort ? ranking.effort : memo->exact->effort;
        (void)hn_set_route(&runtime->memos, &memo->exact, &ranking);
    }
    if (ranking.count > 0 || is_stale)
        memo->is_stale = is_stale;
    if (memo->nearest && memo->exact->count == 0) {
        hn_rank_nearest(runtime->tuner, &memo->problem, &memo->key, &ranking);
        (void)hn_set_route(&runtime->memos, &memo->nearest, &ranking);
    }
}

void hn_refresh_memos(hone_runtime *runtime)
{
    for (hn_memo *memo = runtime->memos.made; memo; memo = memo->next_made)
        refresh(runtime, memo);
}

static bool is_tuned_offline(hone_runtime *runtime, const hn_memo *memo)
{
    hn_ranking ranking;
    hn_rank_exact(runtime->tuner, &memo->problem, &memo->key, &ranking);
    return ranking.effort && !ranking.background;
}

void hn_save_misses(hone_runtime *runtime, bool is_exiting)
{
    hn_stored_miss misses[MISS_BATCH];
    size_t count = 0;
    for (hn_memo *memo = runtime->memos.made; memo; memo = memo->next_made) {
        const uint64_t calls = memo->problem_text ? atomic_exchange(&memo->unsaved_misses, 0) : 0;
        if (calls > 0 && (is_exiting || !is_tuned_offline(runtime, memo)))
            misses[count++] = (hn_stored_miss){&memo->key, memo->problem_text, calls};
        if (count == MISS_BATCH || !memo->next_made) {
            hn_store_add_misses(runtime->store, &runtime->device->info, misses, count);
            count = 0;
        }
    }
}
