/* A device and a clock that exist only as numbers, with an operator to tune on them. */
#ifndef HONE_TESTS_FAKE_H
#define HONE_TESTS_FAKE_H

#include "cache/store.h"
#include "support/main.h"
#include "tuner/trial_backend.h"

#include <pthread.h>

enum { FAKE_MAX_EVENTS = 8192 };

/* The variants of fake.op, in this order. All but `tiny` accept any length. */
typedef enum fake_variant {
    FAKE_SMALL = 1,    /* "small": A from 1 to 4, by default 1 */
    FAKE_WIDE = 2,     /* "wide": A, B, C and the host knob D, each from 1 to 8 */
    FAKE_TINY = 4,     /* "tiny": no knobs; refuses lengths over 1000 */
    FAKE_BASELINE = 8, /* "baseline": as `small` */
    FAKE_LIBRARY = 16, /* "library": no knobs */
    /* "fitted": A as in `small`, for which it suggests 1 up to length 512 and else 2; and a host
     * knob D from 1 to 8, which it defines all the same */
    FAKE_FITTED = 32
} fake_variant;

/* What a candidate does. */
typedef struct fake_behaviour {
    double microseconds;
    hone_status build_status;
    hone_status run_status;
    bool is_wrong;
    bool is_subtly_wrong; /* only an examination shows it */
    bool loses_device;
    bool kills_process;
} fake_behaviour;

typedef struct fake_world {
    hn_trial_backend backend;

    /* `run` counts the candidate's earlier timed runs. */
    fake_behaviour (*behave)(const hn_candidate *candidate, int run);
    double build_seconds;
    double late_compile_seconds; /* at a first run, and again for the winner's binary */
    double prepare_seconds;
    double check_seconds;
    double turn_wait_seconds;
    bool too_large;
    int builds_to_gather; /* a build waits until so many have begun */

    hn_device device;
    hn_registry *registry;
    hn_store *store;
    hn_tuner *tuner;
    hone_problem problem;
    hn_key key;
    hn_tune_request request;
    hn_ranking ranking;

    pthread_mutex_t lock;
    pthread_cond_t build_began;
    double now;
    double opened_at;
    double waited;
    bool is_lost;
    bool ran_wrong;
    int held;     /* executables that were built and not released */
    int builds;   /* begun */
    int building; /* now */
    int most_building;
    int runs_during_builds;
    int checks;
    hn_candidate kept;
    int run_count;
    hn_candidate runs[FAKE_MAX_EVENTS];
} fake_world;

/* A GPU with driver "1", asked to tune length 512 at quick effort. `variants` is a set of
 * fake_variant, and a NULL path keeps the cache in memory. */
fake_world *fake_open(unsigned variants, const char *cache_path,
                      fake_behaviour (*behave)(const hn_candidate *candidate, int run));
/* Asserts that every executable was released. */
void fake_close(fake_world *world);

void fake_set_length(fake_world *world, int64_t length);
void fake_add_variant(fake_world *world, const char *name);

/* Forgets earlier runs, and tunes world->request into world->ranking. */
hone_status fake_tune(fake_world *world);

bool fake_is(const hn_candidate *candidate, const char *variant);
/* Such as "small A=2". */
hone_short_text fake_name(const hn_candidate *candidate);
int fake_runs_of(const fake_world *world, const char *name);
/* The stored status of a candidate, or 0. */
hone_trial_status fake_stored_status(const fake_world *world, const char *name);

#define assert_winner(world, name)                                                                 \
    do {                                                                                           \
        ck_assert_int_gt((world)->ranking.count, 0);                                               \
        const hone_short_text winner_ = fake_name(&(world)->ranking.entries[0].candidate);         \
        ck_assert_str_eq(winner_.text, name);                                                      \
    } while (0)

/* The cases of the test program. */
void add_trial_tests(Suite *suite);
void add_budget_tests(Suite *suite);
void add_resuming_tests(Suite *suite);
void add_allocation_tests(Suite *suite);
void add_schedule_tests(Suite *suite);
void add_gate_tests(Suite *suite);

#endif
