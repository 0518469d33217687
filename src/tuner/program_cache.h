/* Gets programs: from memory, else from the cache's binaries, else from source. Thread-safe, and
 * different programs build at the same time. */
#ifndef HN_PROGRAM_CACHE_H
#define HN_PROGRAM_CACHE_H

#include "device/execute.h"

typedef struct hn_program_cache hn_program_cache;
struct hn_store;

/* `store` may be NULL. */
hone_status hn_program_cache_create(const hn_device *device, struct hn_store *store,
                                    hn_program_cache **programs);
void hn_program_cache_destroy(hn_program_cache *programs);
/* For a cache that will not outlive the process: fetching a binary can cost as much as a build. */
void hn_program_cache_never_save(hn_program_cache *programs);

/* Appends the nodes that serve an operator step's problem. Their programs stay alive without it. */
typedef struct hn_resolver {
    hone_status (*resolve)(void *user, const hone_problem *problem, hn_executable *executable);
    void *user;
} hn_resolver;

hone_status hn_resolve_steps(const hone_problem *problem, const hone_recipe *recipe,
                             const hn_resolver *resolver, hn_executable *executable);

/* After HONE_ERROR_BUILD: if the node's kernels allow smaller groups than its recipe launches,
 * gives its candidate that limit and describes it again. With `may_refit`, the knobs may change
 * too. True if there is a new recipe to try. */
bool hn_narrow(hn_node *node, const hone_problem *problem, const hone_device_info *device,
               bool may_refit, hone_recipe *recipe);

/* Builds a candidate for a problem. A refusal is HONE_ERROR_NO_CANDIDATE. Even on failure, the
 * first node tells of a `group_limit`. The resolver may tune, so build a recipe that has operator
 * steps on the tuning thread. Release it afterwards. */
hone_status hn_build(hn_program_cache *programs, const hn_candidate *candidate,
                     const hone_problem *problem, const hn_resolver *resolver,
                     hn_executable *executable);
void hn_release(hn_program_cache *programs, hn_executable *executable);

/* Keeps the program in memory for good, and stores its binary if that fits in the time. Call it
 * after a launch. */
void hn_keep(hn_program_cache *programs, const hn_executable *executable, double seconds);

/* The program that serves a recipe, kept for good. Once it has been got, this takes no lock. Its
 * binary is stored by the next hn_program_cache_save. A failed build is remembered, and not tried
 * again.
 */
hone_status hn_serving_program(hn_program_cache *programs, const hone_recipe *recipe,
                               uint64_t build_hash, hn_program **program);
/* Gives a node of the executable the program that serves its recipe, and appends the nodes of the
 * recipe's operator steps. */
hone_status hn_bind(hn_program_cache *programs, const hone_problem *problem,
                    const hone_recipe *recipe, const hn_resolver *resolver,
                    hn_executable *executable, hn_node *node);
/* Stores the binaries that fit in the time, which may be infinite. */
void hn_program_cache_save(hn_program_cache *programs, double seconds);

uint64_t hn_source_builds(const hn_program_cache *programs);
uint64_t hn_binary_loads(const hn_program_cache *programs);
/* For a library that builds its own kernels. */
void hn_count_source_build(hn_program_cache *programs);

#endif
