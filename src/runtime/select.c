#include "select.h"

#include "base/error.h"
#include "problem/attrs.h"
#include "runtime.h"

#include <stdio.h>
#include <string.h>

enum { MAX_DEPTH = 6 };

typedef struct lookup {
    const hn_policy *policy;
    const hone_problem *problem;
    hn_executable *executable;
    hn_selection *selection;
    hn_memo *memo; /* NULL where the cache plays no part */
    uint64_t problem_hash;
} lookup;

static hone_status resolve(void *policy, const hone_problem *problem, hn_executable *executable)
{
    hn_policy inner = *(const hn_policy *)policy;
    if (++inner.depth > MAX_DEPTH)
        return hn_fail(HONE_ERROR_DEFINITION, "%s: operator steps nest over %d deep",
                       problem->op->def.name, MAX_DEPTH);
    inner.source = (hn_data_source){0};
    hn_selection selection;
    return hn_select(&inner, problem, executable, &selection);
}

hn_policy hn_runtime_policy(hone_runtime *runtime)
{
    return (hn_policy){.runtime = runtime,
                       .resolve = resolve,
                       .mode = runtime->options.mode,
                       .effort = runtime->options.effort,
                       .budget_seconds = runtime->options.budget_seconds,
                       .progress = runtime->options.progress,
                       .progress_user = runtime->options.progress_user};
}

hn_resolver hn_policy_resolver(hn_policy *policy)
{
    return (hn_resolver){resolve, policy};
}

static hone_status next_node(const lookup *self, hn_node **node)
{
    if (self->executable->count == HN_MAX_NODES)
        return hn_fail(HONE_ERROR_DEFINITION,
                       "%s: a call may have at most %d operator steps in all",
                       self->problem->op->def.name, HN_MAX_NODES - 1);
    *node = &self->executable->nodes[self->executable->count];
    return HONE_OK;
}

/* Takes the next node, whose candidate has been described. `entry` is NULL for a default. */
static hone_status take_node(const lookup *self, hone_origin origin, const hn_ranked *entry)
{
    const int position = self->executable->count;
    hn_node *node = &self->executable->nodes[position];
    hone_runtime *runtime = self->policy->runtime;
    hone_recipe *recipe = &self->selection->recipe;
    const hn_resolver resolver = {resolve, (void *)self->policy};
    hone_status status;
    do {
        self->executable->count = position + 1;
        status =
            hn_bind(runtime->programs, self->problem, recipe, &resolver, self->executable, node);
    } while (status == HONE_ERROR_BUILD && hn_narrow(node, self->problem, &runtime->device->info,
                                                     !entry || entry->is_refitted, recipe));

    if (status == HONE_OK && !(entry && entry->examined_build == node->build_hash))
        status = hn_admit(runtime->tuner, self->problem, self->executable, position, &resolver);
    if (status == HONE_OK && hn_recipe_has(recipe, HN_STEP_LIBRARY) &&
        !(self->memo && atomic_exchange(&self->memo->library_built, true)))
        hn_count_source_build(runtime->programs);
    if (status != HONE_OK)
        self->executable->count = position;
    self->selection->origin = origin;
    self->selection->median_us = entry ? entry->median_us : 0;
    return status;
}

/* True if the candidate did not build or was wrong, so that the next one should serve. */
static bool pass_over(const lookup *self, hone_status status)
{
    if (status != HONE_ERROR_BUILD && status != HONE_ERROR_NO_CANDIDATE)
        return false;
    if (self->memo && !atomic_exchange(&self->memo->warned, true))
        hn_log_message(&self->policy->runtime->log, HONE_LOG_WARNING, "%s: %s",
                       self->problem->op->def.name, hone_last_error());
    return true;
}

static bool describe_entry(const lookup *self, const hn_ranked *entry, hn_candidate *candidate)
{
    const hone_device_info *device = &self->policy->runtime->device->info;
    hone_recipe *recipe = &self->selection->recipe;
    *candidate = entry->candidate;
    return entry->is_refitted
               ? hn_variant_default(candidate->variant, self->problem, device, candidate, recipe)
               : hn_describe(candidate, self->problem, device, recipe);
}

/* HONE_ERROR_NO_CANDIDATE, with no message, if none of the route can serve. */
static hone_status take_first_of(const lookup *self, const hn_route *route, const hn_variant *only,
                                 hone_origin origin)
{
    hn_node *node;
    HN_TRY(next_node(self, &node));
    for (const hn_ranked *entry = route->entries; entry < route->entries + route->count; entry++) {
        if ((only && entry->candidate.variant != only) ||
            !describe_entry(self, entry, &node->candidate))
            continue;
        hone_status status = take_node(self, origin, entry);
        if (!pass_over(self, status))
            return status;
    }
    return HONE_ERROR_NO_CANDIDATE;
}

static hone_status refusal(const lookup *self, const hn_variant *variant)
{
    const hone_recipe *recipe = &self->selection->recipe;
    return hn_fail(recipe->mistaken ? HONE_ERROR_DEFINITION : HONE_ERROR_NO_CANDIDATE,
                   "%s: the variant %s refuses the problem: %s", self->problem->op->def.name,
                   variant->def.name, recipe->refusal);
}

static hone_status explain_refusals(const lookup *self)
{
    const hn_operator *op = self->problem->op;
    hone_recipe *recipe = &self->selection->recipe;
    char reasons[HN_MESSAGE_BYTES / 2] = "";
    for (int at = 0; at < op->variant_count; at++) {
        hn_candidate candidate;
        bool accepts = hn_variant_default(op->variants[at], self->problem,
                                          &self->policy->runtime->device->info, &candidate, recipe);
        size_t length = strlen(reasons);
        snprintf(reasons + length, sizeof reasons - length, "\n  %s: %s",
                 op->variants[at]->def.name,
                 accepts ? "a library serves only once it has been tuned" : recipe->refusal);
    }
    return hn_fail(HONE_ERROR_NO_CANDIDATE, "%s: no variant accepts the problem:%s", op->def.name,
                   reasons);
}

static hone_status take_default(const lookup *self, hone_origin origin)
{
    const hn_operator *op = self->problem->op;
    hone_recipe *recipe = &self->selection->recipe;
    hn_node *node;
    HN_TRY(next_node(self, &node));
    hone_status failure = HONE_OK;
    for (int at = 0; at < op->variant_count; at++) {
        const hn_variant *variant = op->variants[at];
        if (variant->def.flags & HONE_VARIANT_LIBRARY)
            continue;
        if (!hn_variant_default(variant, self->problem, &self->policy->runtime->device->info,
                                &node->candidate, recipe)) {
            if (recipe->mistaken)
                return refusal(self, variant);
            continue;
        }
        failure = take_node(self, origin, NULL);
        if (!pass_over(self, failure))
            return failure;
    }
    return failure ? hn_fail(failure, "%s: %s", op->def.name, hone_last_error())
                   : explain_refusals(self);
}

/* HONE_ERROR_NO_CANDIDATE if there is none, or it cannot serve. */
static hone_status take_guess(const lookup *self, hn_guess *guess)
{
    hn_node *node;
    HN_TRY(next_node(self, &node));
    if (!hn_find_guess(self->memo, guess) || !describe_entry(self, &guess->entry, &node->candidate))
        return HONE_ERROR_NO_CANDIDATE;
    hone_status status = take_node(self, guess->origin, &guess->entry);
    return pass_over(self, status) ? HONE_ERROR_NO_CANDIDATE : status;
}

typedef void (*ranker)(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                       hn_ranking *ranking);

/* From a route that is ranked when it is first needed, or else the default. */
static hone_status take_stand_in(const lookup *self, hn_route *_Atomic *route, ranker rank,
                                 hone_origin origin)
{
    hone_runtime *runtime = self->policy->runtime;
    if (!*route) {
        hn_ranking ranking;
        rank(runtime->tuner, self->problem, &self->memo->key, &ranking);
        HN_TRY(hn_set_route(&runtime->memos, route, &ranking));
    }
    hn_guess guess = {.route = *route, .problem_hash = self->problem_hash};
    hone_status status = take_guess(self, &guess);
    if (status != HONE_ERROR_NO_CANDIDATE)
        return status;

    const int position = self->executable->count;
    status = take_first_of(self, guess.route, NULL, origin);
    if (status == HONE_ERROR_NO_CANDIDATE)
        status = take_default(self, origin == HONE_ORIGIN_STALE ? origin : HONE_ORIGIN_DEFAULT);
    HN_TRY(status);
    guess.origin = self->selection->origin;
    const hn_node *taken = &self->executable->nodes[position];
    guess.entry = (hn_ranked){.candidate = taken->candidate,
                              .examined_build = taken->build_hash,
                              .median_us = self->selection->median_us};
    hn_keep_guess(self->memo, &guess);
    return HONE_OK;
}

/* Another process may have tuned the key since this one first met it. */
static hone_status read_again(const lookup *self)
{
    hone_runtime *runtime = self->policy->runtime;
    hn_ranking ranking;
    hn_rank_exact(runtime->tuner, self->problem, &self->memo->key, &ranking);
    return ranking.count ? hn_set_route(&runtime->memos, &self->memo->exact, &ranking) : HONE_OK;
}

/* Does what the mode says for a key that has had too little effort. */
static hone_status settle(const lookup *self, hone_origin *origin)
{
    const hn_policy *policy = self->policy;
    hn_memo *memo = self->memo;
    if (policy->mode == HONE_MODE_TUNE) {
        if (memo->too_large)
            return HONE_OK;
        uint64_t trials = hn_tuner_trials(policy->runtime->tuner);
        HN_TRY(hn_tune_first(policy, memo, self->problem));
        if (hn_tuner_trials(policy->runtime->tuner) > trials)
            *origin = HONE_ORIGIN_TUNED;
        return HONE_OK;
    }
    if (memo->exact->count == 0 && !memo->is_stale &&
        (policy->planning || policy->mode == HONE_MODE_STRICT))
        HN_TRY(read_again(self));
    if (memo->exact->count == 0 && !memo->is_stale)
        hn_note_miss(policy->runtime, memo);
    if (policy->mode == HONE_MODE_BACKGROUND)
        hn_queue_key(policy, memo);
    return HONE_OK;
}

static hone_status take_by_key(const lookup *self)
{
    const hn_policy *policy = self->policy;
    hn_memo *memo = self->memo;
    hone_origin origin = HONE_ORIGIN_EXACT;
    if (memo->exact->effort < policy->effort || memo->exact->count == 0 || policy->force ||
        policy->resumes)
        HN_TRY(settle(self, &origin));

    if (memo->is_stale)
        return take_stand_in(self, &memo->stale, hn_rank_stale, HONE_ORIGIN_STALE);
    const hn_route *exact = memo->exact;
    if (exact->count > 0) {
        hone_status status = take_first_of(self, exact, NULL, origin);
        return status == HONE_ERROR_NO_CANDIDATE ? take_default(self, HONE_ORIGIN_DEFAULT) : status;
    }
    if (policy->mode == HONE_MODE_STRICT)
        return hn_fail(HONE_ERROR_NOT_TUNED,
                       "%s: the cache has no winner for \"%s\" on %s, and the mode is strict%s",
                       memo->key.op, memo->key.bucket, policy->runtime->device->name,
                       hn_explain_miss(policy->runtime->tuner, self->problem, &memo->key).text);
    return policy->mode == HONE_MODE_TUNE || self->problem->op->real_inputs
               ? take_default(self, HONE_ORIGIN_DEFAULT)
               : take_stand_in(self, &memo->nearest, hn_rank_nearest, HONE_ORIGIN_NEAREST);
}

hone_status hn_select(const hn_policy *policy, const hone_problem *problem,
                      hn_executable *executable, hn_selection *selection)
{
    lookup self = {policy, problem, executable, selection, NULL, 0};
    if (policy->untuned || hn_problem_has_empty_operand(problem))
        return take_default(&self, HONE_ORIGIN_DEFAULT);
    self.problem_hash = hn_problem_hash(problem);
    HN_TRY(hn_recall_memo(policy->runtime, problem, self.problem_hash, &self.memo));
    hone_status status = take_by_key(&self);
    if (policy->depth == 0) {
        bool hit = status == HONE_OK && (selection->origin == HONE_ORIGIN_EXACT ||
                                         selection->origin == HONE_ORIGIN_STALE);
        atomic_fetch_add_explicit(hit ? &policy->runtime->hits : &policy->runtime->misses, 1,
                                  memory_order_relaxed);
    }
    return status;
}

static hone_status find_named_variant(const hn_operator *op, const char *name,
                                      const hn_variant **variant)
{
    *variant = hn_find_variant(op, name);
    if (*variant)
        return HONE_OK;
    char names[HN_MAX_VARIANTS * HN_NAME_BYTES] = "";
    for (int at = 0; at < op->variant_count; at++)
        hn_append_name(names, sizeof names, op->variants[at]->def.name);
    return hn_fail(HONE_ERROR_ARGUMENT, "%s: there is no variant \"%.80s\"; it has %s",
                   op->def.name, name, names);
}

hone_status hn_select_variant(const hn_policy *policy, const hone_problem *problem,
                              const char *name, const char *knobs, hn_executable *executable,
                              hn_selection *selection)
{
    lookup self = {policy, problem, executable, selection, NULL, 0};
    const hone_device_info *device = &policy->runtime->device->info;
    const hn_variant *variant;
    HN_TRY(find_named_variant(problem->op, name, &variant));
    if (!knobs && !policy->untuned && !hn_problem_has_empty_operand(problem)) {
        HN_TRY(hn_get_memo(policy->runtime, problem, &self.memo));
        hone_status status = take_first_of(&self, self.memo->exact, variant, HONE_ORIGIN_FORCED);
        if (status != HONE_ERROR_NO_CANDIDATE)
            return status;
    }

    hn_node *node;
    HN_TRY(next_node(&self, &node));
    bool accepted =
        hn_variant_default(variant, problem, device, &node->candidate, &selection->recipe);
    if (knobs) {
        HN_TRY(hn_parse_knobs(knobs, false, &node->candidate));
        accepted = hn_describe(&node->candidate, problem, device, &selection->recipe);
    }
    /* Knobs that the caller named may not be changed. */
    return accepted ? take_node(&self, HONE_ORIGIN_FORCED, &(hn_ranked){.is_refitted = !knobs})
                    : refusal(&self, variant);
}
