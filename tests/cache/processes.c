/* Stores that share a file with processes that race, hold its lock, and die. */
#include "hazards.h"

#include "os/clock.h"

#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Kills ---- */

/* Goes on from `*saved`, and counts there each key that it has saved. */
static void write_until_killed(const char *path, atomic_int *saved)
{
    static const char code[20000] = {1};
    hn_store *store = open_store_with((hn_store_options){.path = path, .binary_bytes = 100000});
    while (warning_count == 0) {
        const hn_key key = sum_key(*saved + 1, 64);
        const hone_cache_trial trial = passed("split", "GROUP=64", 1);
        if (!hn_store_claim(store, &key, &card, 600))
            break;
        save_winner(store, &key, &card, trial, HONE_EFFORT_QUICK);
        hn_store_save_binary(store, &card, key.id, 1, code, sizeof code);
        hn_store_release(store, &key, &card);
        ++*saved;
    }
    _exit(1);
}

START_TEST(a_writer_killed_at_any_moment_leaves_a_sound_cache_with_all_it_saved)
{
    enum { KILLS_PER_FILE = 20 };
    const int files = test_is_full() ? 500 : 10;
    atomic_int *saved =
        mmap(NULL, sizeof *saved, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t seed = 1;
    int kills_in_a_write = 0;
    for (int file = 0; file < files; file++) {
        unlink("cache.db");
        *saved = 0;
        for (int round = 0; round < KILLS_PER_FILE; round++) {
            const int before = *saved;
            const pid_t writer = start_child();
            if (writer == 0)
                write_until_killed("cache.db", saved);
            /* Odd rounds wait for progress, so that a slow machine does not kill only starts. */
            while (access("cache.db", F_OK) != 0 || (round % 2 && *saved == before)) {
                ck_assert_int_eq(waitpid(writer, NULL, WNOHANG), 0);
                hn_sleep(0.0005);
            }
            hn_sleep(1e-6 * (double)hone_draw(&seed, 0, 1000 << (round % 5)));
            kill_child(writer);

            kills_in_a_write += access("cache.db-journal", F_OK) == 0;
            assert_sound("cache.db");
            if (*saved > 0)
                ck_assert_int_ge(ask_sql("cache.db", "SELECT count(*) FROM searches"), *saved);
        }
    }
    ck_assert_int_gt(kills_in_a_write, 0);
}

/* ---- Races ---- */

enum { MOST_RACERS = 64, THREADS = 8 };

static int racer_count(void)
{
    return test_is_full() ? MOST_RACERS : 8;
}

/* Tunes its own key, and the shared one if it gets the claim and finds it untuned. */
static bool race(hn_store *store, int racer)
{
    const hn_key own = sum_key(racer + 1, 64);
    const hn_key shared = sum_key(100, 64);
    save(store, &own, passed("own", "", 1));

    char name[16];
    snprintf(name, sizeof name, "racer%d", racer);
    if (hn_store_claim(store, &shared, &card, 600)) {
        if (ranking(store, &shared)[0] == '\0')
            save(store, &shared, passed(name, "", 1));
        hn_store_release(store, &shared, &card);
    }
    return strcmp(ranking(store, &own), "own:") == 0;
}

static void race_on_a_missing_file(void)
{
    int gate[2];
    ck_assert_int_eq(pipe(gate), 0);
    pid_t racers[MOST_RACERS];
    for (int racer = 0; racer < racer_count(); racer++) {
        racers[racer] = start_child();
        if (racers[racer] > 0)
            continue;

        char nothing = 0;
        close(gate[1]);
        const bool started = read(gate[0], &nothing, 1) == 0;
        hn_store *store = open_store("new/cache.db");
        const bool served = race(store, racer);
        hn_store_close(store);
        /* In a long queue one may warn that it keeps results in memory, and save them later. */
        _exit(started && served && (warning_count == 0 || test_is_full()) ? 0 : 1);
    }
    close(gate[0]);
    close(gate[1]);
    for (int racer = 0; racer < racer_count(); racer++)
        assert_child_succeeds(racers[racer]);
}

START_TEST(processes_start_together_on_a_missing_file)
{
    for (int round = 0; round < 30; round++) {
        race_on_a_missing_file();
        assert_sound("new/cache.db");
        ck_assert_int_eq(ask_sql("new/cache.db", "SELECT count(*) FROM trials"), racer_count() + 1);
        ck_assert(unlink("new/cache.db") == 0 && rmdir("new") == 0);
    }
}

enum { KEYS_PER_THREAD = 5 };

static void *use_store(void *store)
{
    static atomic_int threads;
    const int thread = ++threads;
    bool all_served = true;
    for (int rows = 1; rows <= KEYS_PER_THREAD; rows++) {
        const hn_key key = sum_key(rows, thread);
        hn_store_add_misses(store, &card, &(hn_stored_miss){&key, "{}", 1}, 1);
        hn_entries_free(hn_store_nearest(store, &key, &card, 2));
        save_winner(store, &key, &card, passed("a", "", 1), HONE_EFFORT_QUICK);
        hn_entry *entry = hn_store_load(store, &key, &card);
        all_served &= entry && entry->usable_count == 1;
        hn_entries_free(entry);
    }
    return all_served ? store : NULL;
}

START_TEST(eight_threads_share_a_store)
{
    hn_store *store = open_store("cache.db");
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++)
        ck_assert_int_eq(pthread_create(&threads[at], NULL, use_store, store), 0);
    for (int at = 0; at < THREADS; at++) {
        void *result = NULL;
        pthread_join(threads[at], &result);
        ck_assert_ptr_eq(result, store);
    }
    hn_store_close(store);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM trials"), THREADS * KEYS_PER_THREAD);
}

/* ---- Locks ---- */

static const char *const locks[] = {"BEGIN EXCLUSIVE", "BEGIN IMMEDIATE",
                                    "BEGIN; SELECT * FROM trials"};

START_TEST(a_held_lock_is_waited_for_once_and_loses_nothing)
{
    fill("cache.db", 1, 1);
    const pid_t holder = hold_lock("cache.db", locks[_i]);

    const double start = hn_seconds();
    hn_store *store = open_store("cache.db");
    const hn_key key = sum_key(8, 64);
    const hn_stored_miss miss = {&key, "{}", 1};
    ck_assert(hn_store_claim(store, &key, &card, 60));
    for (int repeat = 0; repeat < 10; repeat++) {
        hn_store_add_misses(store, &card, &miss, 1);
        save(store, &key, passed("tuned", "", 1));
        ck_assert_str_eq(ranking(store, &key), "tuned:");
    }
    ck_assert_double_lt(hn_seconds() - start, 2);
    assert_one_warning("lock");

    kill_child(holder);
    hn_store_add_misses(store, &card, &miss, 1);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM trials"), 3);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT sum(count) FROM misses"), 11);
    hn_store_close(store);
}

START_TEST(busy_writers_hold_up_an_application_briefly_and_cost_it_no_result)
{
    hn_store *store = open_store("cache.db");
    const pid_t writers = keep_committing("cache.db", 2.6);
    const double start = hn_seconds();
    const hn_key key = sum_key(8, 64);
    for (int repeat = 0; repeat < 10; repeat++) {
        ck_assert_str_eq(ranking(store, &key), repeat ? "tuned:" : "");
        save(store, &key, passed("tuned", "", 1));
    }
    ck_assert_double_lt(hn_seconds() - start, 2);
    assert_one_warning("lock");

    hn_store_close(store);
    assert_child_succeeds(writers);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM trials"), 1);
}

START_TEST(offline_tuning_queues_behind_busy_writers)
{
    hn_store *store = open_store("cache.db");
    hn_store_be_patient(store);
    const pid_t writers = keep_committing("cache.db", 1.4);
    const hn_key key = sum_key(8, 64);
    ck_assert(hn_store_claim(store, &key, &card, 60));
    assert_child_succeeds(writers);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM claims"), 1);
    ck_assert_int_eq(warning_count, 0);
    hn_store_close(store);
}

/* ---- Claims and marks ---- */

/* Returns a child that has died in a trial, and has not been waited for. */
static pid_t die_in_a_trial(const hn_key *key, const hone_cache_trial *trial)
{
    const pid_t child = start_child();
    if (child == 0) {
        hn_store *store = open_store("cache.db");
        if (hn_store_claim(store, key, &card, 600) && hn_store_mark(store, key, &card, trial, 600))
            raise(SIGKILL);
        _exit(1);
    }
    siginfo_t ending;
    ck_assert_int_eq(waitid(P_PID, child, &ending, WEXITED | WNOWAIT), 0);
    return child;
}

START_TEST(nobody_waits_for_a_dead_owner)
{
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial trial = passed("a", "", 1);
    const pid_t zombie = die_in_a_trial(&key, &trial);
    hn_store *store = open_store("cache.db");
    ck_assert(hn_store_claim(store, &key, &card, 600));
    hn_store_close(store);
    kill_child(zombie);
}

START_TEST(a_claim_from_another_machine_holds_until_it_expires)
{
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial trial = passed("a", "", 1);
    kill_child(die_in_a_trial(&key, &trial));
    run_sql("cache.db", "UPDATE claims SET owner = 'elsewhere' || owner");

    hn_store *store = open_store("cache.db");
    ck_assert(!hn_store_claim(store, &key, &card, 600));
    run_sql("cache.db", _i ? "UPDATE claims SET expires_ms = expires_ms - 601000"
                           : "UPDATE claims SET expires_ms = 9e18");
    ck_assert(hn_store_claim(store, &key, &card, 600));
    hn_store_close(store);
}

START_TEST(two_deaths_ban_a_candidate_until_bans_are_lifted)
{
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial deadly = passed("a", "A=1", 1);
    const hone_cache_trial other = passed("a", "A=2", 1);
    kill_child(die_in_a_trial(&key, &deadly));
    kill_child(die_in_a_trial(&key, &deadly));

    hn_store *store = open_store("cache.db");
    ck_assert(hn_store_mark(store, &key, &card, &other, 600));
    ck_assert(!hn_store_mark(store, &key, &card, &deadly, 600));
    hn_entry *entry = hn_store_load(store, &key, &card);
    ck_assert(entry->trial_count == 1 && entry->trials[0].status == HONE_TRIAL_CRASHED);
    hn_entries_free(entry);

    hn_store_lift_bans(store, &key, &card, false);
    ck_assert_ptr_null(hn_store_load(store, &key, &card));
    ck_assert(hn_store_mark(store, &key, &card, &deadly, 600));
    hn_store_close(store);
}

START_TEST(a_pass_between_two_deaths_clears_the_first)
{
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial trial = passed("a", "", 1);
    kill_child(die_in_a_trial(&key, &trial));
    hn_store *store = open_store("cache.db");
    save(store, &key, trial);
    hn_store_close(store);
    kill_child(die_in_a_trial(&key, &trial));

    store = open_store("cache.db");
    ck_assert(hn_store_mark(store, &key, &card, &trial, 600));
    hn_store_close(store);
}

START_TEST(a_trial_that_ends_in_any_way_is_no_death)
{
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial trial = passed("a", "", 1);
    hn_store *store = open_store("cache.db");
    ck_assert(hn_store_mark(store, &key, &card, &trial, 0));
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM marks"), 1);
    if (_i == 0)
        save(store, &key, trial);
    else if (_i == 1)
        hn_store_unmark(store, &key, &card, &trial);
    else
        hn_store_close(store);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM marks"), 0);
    if (_i < 2)
        hn_store_close(store);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache processes");
    TCase *tests = cache_case(suite, "processes");
    tcase_add_test(tests, a_writer_killed_at_any_moment_leaves_a_sound_cache_with_all_it_saved);
    tcase_add_test(tests, processes_start_together_on_a_missing_file);
    tcase_add_test(tests, eight_threads_share_a_store);
    tcase_add_loop_test(tests, a_held_lock_is_waited_for_once_and_loses_nothing, 0,
                        COUNT_OF(locks));
    tcase_add_test(tests, busy_writers_hold_up_an_application_briefly_and_cost_it_no_result);
    tcase_add_test(tests, offline_tuning_queues_behind_busy_writers);
    tcase_add_test(tests, nobody_waits_for_a_dead_owner);
    tcase_add_loop_test(tests, a_claim_from_another_machine_holds_until_it_expires, 0, 2);
    tcase_add_test(tests, two_deaths_ban_a_candidate_until_bans_are_lifted);
    tcase_add_test(tests, a_pass_between_two_deaths_clears_the_first);
    tcase_add_loop_test(tests, a_trial_that_ends_in_any_way_is_no_death, 0, 3);
    return suite;
}
