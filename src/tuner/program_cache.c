#include "program_cache.h"

#include "base/error.h"
#include "cache/store.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Unused programs stay a while: candidates that differ in host knobs, and other keys, share them.
 */
enum { SERVING_CHAINS = 256, MAX_IDLE = 256 };

typedef struct entry {
    struct entry *next;         /* the latest made first */
    struct entry *next_serving; /* set once, before the entry is published */
    uint64_t build_hash;
    uint64_t source_hash;
    hn_program *program;
    char *failure; /* the compiler's complaint */
    int users;
    bool building;
    bool serving;
    bool unsaved;
} entry;

struct hn_program_cache {
    const hn_device *device;
    hn_store *store;
    bool saves;
    hn_mutex lock;
    hn_condition built;
    entry *entries;
    entry *_Atomic serving[SERVING_CHAINS];
    atomic_uint_least64_t source_builds;
    atomic_uint_least64_t binary_loads;
};

hone_status hn_program_cache_create(const hn_device *device, struct hn_store *store,
                                    hn_program_cache **programs)
{
    *programs = calloc(1, sizeof **programs);
    if (!*programs)
        return hn_out_of_memory();
    (*programs)->device = device;
    (*programs)->store = store;
    (*programs)->saves = store != NULL;
    hn_mutex_init(&(*programs)->lock);
    hn_condition_init(&(*programs)->built);
    return HONE_OK;
}

void hn_program_cache_never_save(hn_program_cache *programs)
{
    programs->saves = false;
}

static void remove_entry(entry **link)
{
    entry *removed = *link;
    *link = removed->next;
    hn_program_destroy(removed->program);
    free(removed->failure);
    free(removed);
}

void hn_program_cache_destroy(hn_program_cache *programs)
{
    if (!programs)
        return;
    while (programs->entries)
        remove_entry(&programs->entries);
    hn_condition_destroy(&programs->built);
    hn_mutex_destroy(&programs->lock);
    free(programs);
}

static entry *find_entry(const hn_program_cache *programs, uint64_t build_hash)
{
    entry *found = programs->entries;
    while (found && found->build_hash != build_hash)
        found = found->next;
    return found;
}

static void drop_oldest_idle(hn_program_cache *programs)
{
    int idle = 0;
    for (entry **link = &programs->entries; *link;) {
        if ((*link)->users == 0 && !(*link)->serving && ++idle > MAX_IDLE)
            remove_entry(link);
        else
            link = &(*link)->next;
    }
}

static hone_status make_program(hn_program_cache *programs, const hone_recipe *recipe,
                                uint64_t build_hash, hn_program **program, bool *from_source)
{
    size_t size;
    void *binary =
        hn_store_load_binary(programs->store, &programs->device->info, build_hash, &size);
    *from_source =
        !binary || hn_program_load(programs->device, recipe, binary, size, program) != HONE_OK;
    free(binary);
    if (!*from_source) {
        programs->binary_loads++;
        return HONE_OK;
    }
    programs->source_builds++;
    return hn_program_build(programs->device, recipe, program);
}

/* Called with the lock held, which it lets go of while it builds or waits. */
static hone_status fill_entry(hn_program_cache *programs, const hone_recipe *recipe, entry *wanted)
{
    while (wanted->building)
        hn_condition_wait(&programs->built, &programs->lock);
    if (wanted->failure)
        return hn_fail(HONE_ERROR_BUILD, "%s", wanted->failure);
    if (wanted->program)
        return HONE_OK;

    wanted->building = true;
    hn_mutex_unlock(&programs->lock);
    hn_program *program = NULL;
    bool from_source;
    hone_status status = make_program(programs, recipe, wanted->build_hash, &program, &from_source);
    hn_mutex_lock(&programs->lock);
    wanted->building = false;
    wanted->program = program;
    wanted->unsaved = from_source;
    if (status == HONE_ERROR_BUILD)
        wanted->failure = strdup(hone_last_error());
    hn_condition_broadcast(&programs->built);
    return status;
}

/* On success the entry has one more user. Called with the lock held. */
static hone_status use_entry(hn_program_cache *programs, const hone_recipe *recipe,
                             uint64_t build_hash, entry **used)
{
    *used = find_entry(programs, build_hash);
    if (!*used) {
        drop_oldest_idle(programs);
        *used = malloc(sizeof **used);
        if (!*used)
            return hn_out_of_memory();
        **used = (entry){.next = programs->entries,
                         .build_hash = build_hash,
                         .source_hash = recipe->candidate->variant->hash};
        programs->entries = *used;
    }
    (*used)->users++;
    hone_status status = fill_entry(programs, recipe, *used);
    if (status != HONE_OK)
        (*used)->users--;
    return status;
}

hone_status hn_resolve_steps(const hone_problem *problem, const hone_recipe *recipe,
                             const hn_resolver *resolver, hn_executable *executable)
{
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        if (step->kind != HN_STEP_OPERATOR)
            continue;
        hone_problem inner;
        HN_TRY(hn_step_problem(problem, recipe, step, &inner));
        if (!hn_problem_has_no_output(&inner))
            HN_TRY(resolver->resolve(resolver->user, &inner, executable));
    }
    return HONE_OK;
}

bool hn_narrow(hn_node *node, const hone_problem *problem, const hone_device_info *device,
               bool may_refit, hone_recipe *recipe)
{
    const int32_t limit = node->program ? hn_program_group_limit(node->program, recipe) : 0;
    if (limit == 0)
        return false;
    node->candidate.group_limit = limit;
    return hn_describe(&node->candidate, problem, device, recipe) ||
           (may_refit && hn_refit(&node->candidate, problem, device, recipe));
}

static hone_status build_root(hn_program_cache *programs, const hone_recipe *recipe,
                              hn_executable *executable)
{
    hn_node *root = executable->nodes;
    root->program = NULL;
    root->build_hash = hn_build_hash(recipe);
    if (hn_recipe_has(recipe, HN_STEP_LAUNCH)) {
        entry *used;
        hn_mutex_lock(&programs->lock);
        hone_status status = use_entry(programs, recipe, root->build_hash, &used);
        hn_mutex_unlock(&programs->lock);
        HN_TRY(status);
        root->program = used->program;
    }
    executable->count = 1;
    return root->program ? hn_program_accepts(root->program, recipe) : HONE_OK;
}

hone_status hn_build(hn_program_cache *programs, const hn_candidate *candidate,
                     const hone_problem *problem, const hn_resolver *resolver,
                     hn_executable *executable)
{
    const hone_device_info *device = &programs->device->info;
    hone_recipe recipe;
    hn_node *root = executable->nodes;
    executable->count = 0;
    root->candidate = *candidate;
    if (!hn_describe(&root->candidate, problem, device, &recipe))
        return hn_fail(recipe.mistaken ? HONE_ERROR_DEFINITION : HONE_ERROR_NO_CANDIDATE,
                       "%s: the variant %s refuses the problem: %s", problem->op->def.name,
                       candidate->variant->def.name, recipe.refusal);
    hone_status status = build_root(programs, &recipe, executable);
    while (status == HONE_ERROR_BUILD && hn_narrow(root, problem, device, false, &recipe)) {
        /* A later process learns the limit from this program too, so it needs its binary. */
        hn_keep(programs, executable, 0);
        hn_release(programs, executable);
        status = build_root(programs, &recipe, executable);
    }
    if (status == HONE_OK)
        status = hn_resolve_steps(problem, &recipe, resolver, executable);
    if (status != HONE_OK)
        hn_release(programs, executable);
    return status;
}

void hn_release(hn_program_cache *programs, hn_executable *executable)
{
    if (executable->count > 0 && executable->nodes[0].program) {
        hn_mutex_lock(&programs->lock);
        find_entry(programs, executable->nodes[0].build_hash)->users--;
        hn_mutex_unlock(&programs->lock);
    }
    executable->count = 0;
}

/* Called with the lock held. */
static void publish(hn_program_cache *programs, entry *kept)
{
    if (kept->serving)
        return;
    entry *_Atomic *chain = &programs->serving[kept->build_hash % SERVING_CHAINS];
    kept->serving = true;
    kept->next_serving = atomic_load(chain);
    atomic_store(chain, kept);
}

/* Called with the lock held, which it lets go of. A serving entry is never removed. */
static void save_binary(hn_program_cache *programs, entry *kept, double deadline)
{
    if (!kept->serving || !kept->unsaved || !programs->saves ||
        hn_seconds() + hn_program_binary_seconds(kept->program) > deadline)
        return;
    kept->unsaved = false;
    hn_mutex_unlock(&programs->lock);
    void *binary;
    size_t size;
    if (hn_program_binary(kept->program, &binary, &size) == HONE_OK) {
        hn_store_save_binary(programs->store, &programs->device->info, kept->build_hash,
                             kept->source_hash, binary, size);
        free(binary);
    }
    hn_mutex_lock(&programs->lock);
}

void hn_keep(hn_program_cache *programs, const hn_executable *executable, double seconds)
{
    const double deadline = hn_seconds() + seconds;
    hn_mutex_lock(&programs->lock);
    for (const hn_node *node = executable->nodes; node < executable->nodes + executable->count;
         node++) {
        if (node->program) {
            entry *kept = find_entry(programs, node->build_hash);
            publish(programs, kept);
            save_binary(programs, kept, deadline);
        }
    }
    hn_mutex_unlock(&programs->lock);
}

void hn_program_cache_save(hn_program_cache *programs, double seconds)
{
    const double deadline = hn_seconds() + seconds;
    hn_mutex_lock(&programs->lock);
    for (entry *kept = programs->entries; kept; kept = kept->next)
        save_binary(programs, kept, deadline);
    hn_mutex_unlock(&programs->lock);
}

hone_status hn_serving_program(hn_program_cache *programs, const hone_recipe *recipe,
                               uint64_t build_hash, hn_program **program)
{
    entry *found = atomic_load(&programs->serving[build_hash % SERVING_CHAINS]);
    while (found && found->build_hash != build_hash)
        found = found->next_serving;
    if (!found) {
        hn_mutex_lock(&programs->lock);
        hone_status status = use_entry(programs, recipe, build_hash, &found);
        if (status == HONE_OK) {
            publish(programs, found);
            found->users--;
        }
        hn_mutex_unlock(&programs->lock);
        HN_TRY(status);
    }
    *program = found->program;
    return HONE_OK;
}

uint64_t hn_source_builds(const hn_program_cache *programs)
{
    return programs->source_builds;
}

uint64_t hn_binary_loads(const hn_program_cache *programs)
{
    return programs->binary_loads;
}

void hn_count_source_build(hn_program_cache *programs)
{
    programs->source_builds++;
}

hone_status hn_bind(hn_program_cache *programs, const hone_problem *problem,
                    const hone_recipe *recipe, const hn_resolver *resolver,
                    hn_executable *executable, hn_node *node)
{
    node->build_hash = hn_build_hash(recipe);
    node->program = NULL;
    if (hn_recipe_has(recipe, HN_STEP_LAUNCH)) {
        HN_TRY(hn_serving_program(programs, recipe, node->build_hash, &node->program));
        HN_TRY(hn_program_accepts(node->program, recipe));
    }
    return hn_resolve_steps(problem, recipe, resolver, executable);
}
