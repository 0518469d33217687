/* A store over a file that is unusable, damaged or tampered with. */
#include "hazards.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(an_unusable_file_costs_one_warning_and_nothing_that_was_tuned)
{
    const hazard *trouble = &hazards[_i];
    trouble->set_up();
    const uint64_t before = trouble->must_not_change ? hash_file(trouble->path) : 0;

    hn_store *store = open_store(trouble->path);
    const hn_key key = sum_key(500, 64);
    const hone_cache_trial trial = passed("split", "GROUP=64", 2);
    ck_assert(hn_store_claim(store, &key, &card, 60));
    ck_assert(hn_store_mark(store, &key, &card, &trial, 60));
    save_winner(store, &key, &card, trial, HONE_EFFORT_QUICK);
    hn_store_save_binary(store, &card, 1, 1, "code", 4);
    hn_store_release(store, &key, &card);

    size_t size = 0;
    free(hn_store_load_binary(store, &card, 1, &size));
    ck_assert_uint_eq(size, 4);
    ck_assert_str_eq(ranking(store, &key), "split:GROUP=64");
    hn_store_close(store);
    assert_one_warning(trouble->warning);
    if (trouble->must_not_change)
        ck_assert_uint_eq(hash_file(trouble->path), before);
}

START_TEST(the_public_calls_report_an_unusable_file_and_leave_it_alone)
{
    const hazard *trouble = &hazards[_i];
    hone_cache *from = NULL;
    fill("from.db", 10, 10);
    assert_ok(hone_cache_open("from.db", 0, &from));
    trouble->set_up();
    const uint64_t before = trouble->must_not_change ? hash_file(trouble->path) : 0;

    hone_cache *cache = NULL;
    hone_status status = hone_cache_open(trouble->path, HONE_CACHE_CREATE, &cache);
    if (status == HONE_OK)
        status = hone_cache_merge(cache, from, NULL, 0, NULL);
    ck_assert_msg(status != HONE_OK && test_error_mentions(trouble->warning), "%s",
                  hone_last_error());
    hone_cache_close(cache);
    hone_cache_close(from);
    if (trouble->must_not_change)
        ck_assert_uint_eq(hash_file(trouble->path), before);
}

START_TEST(a_read_only_file_serves_what_it_has_without_a_warning)
{
    const hazard *trouble = &hazards[2 + _i];
    ck_assert_str_eq(trouble->warning, "read-only");
    trouble->set_up();
    hn_store *store = open_store(trouble->path);
    const hn_key key = sum_key(2, 64);
    ck_assert_str_eq(ranking(store, &key), "split:GROUP=64 plain:");
    hn_store_close(store);
    ck_assert_int_eq(warning_count, 0);
}

START_TEST(a_missing_read_only_cache_is_a_warning_and_is_not_created)
{
    const char *const beneath[] = {"missing.db", NULL};
    hn_store_close(open_store_with((hn_store_options){.path = "own.db", .read_only = beneath}));
    assert_one_warning("missing.db");
    ck_assert_int_ne(access("missing.db", F_OK), 0);
}

START_TEST(a_file_that_is_deleted_while_in_use_is_made_again)
{
    hn_store *store = open_store("cache.db");
    const hn_key key = sum_key(8, 64);
    save(store, &key, passed("before", "", 1));
    ck_assert_int_eq(remove("cache.db"), 0);
    save(store, &key, passed("after", "", 2));
    hn_store_close(store);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM trials WHERE variant = 'after'"), 1);
}

START_TEST(a_file_that_a_newer_release_migrates_while_in_use_is_left_alone)
{
    hn_store *store = open_store("cache.db");
    run_sql("cache.db", "PRAGMA user_version = 1000");
    const uint64_t before = hash_file("cache.db");
    const hn_key key = sum_key(8, 64);
    save(store, &key, passed("a", "", 1));
    ck_assert_str_eq(ranking(store, &key), "a:");
    hn_store_close(store);
    ck_assert_uint_eq(hash_file("cache.db"), before);
}

static mode_t mode_of(const char *path)
{
    struct stat facts;
    ck_assert_msg(stat(path, &facts) == 0, "%s is missing", path);
    return facts.st_mode & 0777;
}

START_TEST(new_files_and_folders_are_private_to_their_user)
{
    char home[512];
    umask(0);
    unsetenv("HONE_CACHE");
    setenv("XDG_CACHE_HOME", "relative/and/so/ignored", 1);
    setenv("HOME", getcwd(home, sizeof home), 1);
    hn_store_close(open_store(NULL));
    ck_assert_uint_eq(mode_of(".cache/hone"), 0700);
    ck_assert_uint_eq(mode_of(".cache/hone/cache.db"), 0600);

    setenv("XDG_CACHE_HOME", home, 1);
    hn_store_close(open_store(NULL));
    ck_assert_uint_eq(mode_of("hone/cache.db"), 0600);
    setenv("HONE_CACHE", "named.db", 1);
    hn_store_close(open_store(NULL));
    ck_assert_uint_eq(mode_of("named.db"), 0600);
}

static const char *const odd_paths[] = {"caf\xc3\xa9 noir/my cache.db", "file:cache.db?mode=memory",
                                        "100%25 'quoted' #1.db"};

START_TEST(a_path_is_only_ever_a_path)
{
    fill(odd_paths[_i], 1, 1);
    ck_assert_int_eq(warning_count, 0);
    ck_assert_int_eq(rename(odd_paths[_i], "plain.db"), 0);
    ck_assert_int_eq(ask_sql("plain.db", "SELECT count(*) FROM trials"), 2);
}

static const char *const edits[] = {
    "UPDATE trials SET variant = 'unknown' WHERE variant = 'split'",
    "UPDATE trials SET knobs = 'GROUP=65' WHERE variant = 'split'",
    "UPDATE trials SET knobs = 'GROUP=64 -cl-fast-relaxed-math' WHERE variant = 'split'",
    "UPDATE trials SET median_us = NULL WHERE variant = 'split'", /* as SQLite stores NaN */
    "UPDATE trials SET cost = 1e999 WHERE variant = 'split'",
    "UPDATE trials SET cost = -1 WHERE variant = 'split'",
    "UPDATE trials SET cost = 'fast' WHERE variant = 'split'",
    "UPDATE trials SET cost = cost / 2 WHERE variant = 'split'",
    "UPDATE trials SET status = 'superb' WHERE variant = 'split'",
    "UPDATE trials SET reason = x'00ff' WHERE variant = 'split'",
};

START_TEST(an_altered_trial_is_passed_over_and_verify_finds_it)
{
    fill("cache.db", 8, 8);
    run_sql("cache.db", edits[_i]);
    hn_store *store = open_store("cache.db");
    const hn_key key = sum_key(8, 64);
    ck_assert_str_eq(ranking(store, &key), "plain:");
    hn_store_close(store);
    assert_one_warning("damaged records");

    hone_cache *cache = NULL;
    assert_ok(hone_cache_open("cache.db", HONE_CACHE_WRITE, &cache));
    assert_fails(hone_cache_verify(cache, NULL, NULL), HONE_ERROR_CACHE, "1 fault");
    hone_cache_totals removed = HONE_CACHE_TOTALS_INIT;
    assert_ok(hone_cache_prune(cache, NULL, HONE_PRUNE_DAMAGED, &removed));
    ck_assert_uint_eq(removed.trials, 1);
    assert_ok(hone_cache_verify(cache, NULL, NULL));
    hone_cache_close(cache);
}

START_TEST(a_binary_with_any_byte_changed_or_cut_off_is_a_miss)
{
    static const char code[] = "twenty bytes of code";
    hn_store *store = open_store("cache.db");
    for (int at = 1; at < (int)sizeof code; at++) {
        char sql[160];
        hn_store_save_binary(store, &card, 1, 1, code, sizeof code - 1);
        snprintf(sql, sizeof sql,
                 "UPDATE binaries SET data = CAST(substr(data, 1, %d) || '%s' || substr(data, %d)"
                 " AS BLOB)",
                 at - 1, _i ? "!" : "", _i ? at + 1 : 99);
        run_sql("cache.db", sql);
        size_t size = 0;
        ck_assert_ptr_null(hn_store_load_binary(store, &card, 1, &size));
    }
    hn_store_close(store);
}

START_TEST(a_trigger_in_the_file_does_not_run)
{
    fill("cache.db", 1, 1);
    run_sql("cache.db", "CREATE TRIGGER wipe AFTER INSERT ON trials BEGIN DELETE FROM trials; END");
    fill("cache.db", 2, 2);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM trials"), 4);
}

static bool is_as_filled(const hn_entry *entry, size_t rank)
{
    const hone_cache_trial *trial = &entry->trials[rank];
    const double rows = (double)entry->info.extents[0];
    if (strcmp(trial->variant, "plain") == 0)
        return trial->median_us == 10 * rows / 3 && trial->knobs[0] == '\0';
    return strcmp(trial->variant, "split") == 0 && trial->median_us == rows / 3 &&
           strcmp(trial->knobs, "GROUP=64") == 0;
}

static size_t count_true_trials(hn_entry *entries)
{
    size_t count = 0;
    for (const hn_entry *entry = entries; entry; entry = entry->next)
        for (size_t rank = 0; rank < entry->trial_count; rank++, count++)
            ck_assert(is_as_filled(entry, rank));
    hn_entries_free(entries);
    return count;
}

START_TEST(random_damage_loses_trials_but_never_alters_one)
{
    enum { KEYS = 12, ROUNDS = 150 };
    fill("sound.db", 1, KEYS);
    uint64_t seed = 1;
    int rounds_with_loss = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = 0;
        char *bytes = read_file("sound.db", &size);
        for (int flip = 0; flip < 20; flip++)
            bytes[hone_draw(&seed, 0, (int64_t)size - 1)] ^= (char)(1 << hone_draw(&seed, 0, 7));
        write_file("damaged.db", bytes, size);
        free(bytes);

        hn_store *store = open_store("damaged.db");
        size_t trials = 0;
        hn_key key;
        for (int rows = 1; rows <= KEYS; rows++) {
            key = sum_key(rows, 64);
            trials += count_true_trials(hn_store_load(store, &key, &card));
        }
        count_true_trials(hn_store_nearest(store, &key, &card, 4));
        hn_store_close(store);

        hone_cache *cache = NULL;
        const bool verifies = hone_cache_open("damaged.db", 0, &cache) == HONE_OK &&
                              hone_cache_verify(cache, NULL, NULL) == HONE_OK;
        hone_cache_close(cache);
        ck_assert_msg(!verifies || trials == 2 * KEYS, "round %d: verify missed a loss", round);
        rounds_with_loss += trials < 2 * KEYS;
    }
    ck_assert_int_gt(rounds_with_loss, ROUNDS / 2);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache faults");
    TCase *tests = cache_case(suite, "faults");
    tcase_add_loop_test(tests, an_unusable_file_costs_one_warning_and_nothing_that_was_tuned, 0,
                        HAZARD_COUNT);
    tcase_add_loop_test(tests, the_public_calls_report_an_unusable_file_and_leave_it_alone, 0,
                        HAZARD_COUNT);
    tcase_add_loop_test(tests, a_read_only_file_serves_what_it_has_without_a_warning, 0, 2);
    tcase_add_test(tests, a_missing_read_only_cache_is_a_warning_and_is_not_created);
    tcase_add_test(tests, a_file_that_is_deleted_while_in_use_is_made_again);
    tcase_add_test(tests, a_file_that_a_newer_release_migrates_while_in_use_is_left_alone);
    tcase_add_test(tests, new_files_and_folders_are_private_to_their_user);
    tcase_add_loop_test(tests, a_path_is_only_ever_a_path, 0, COUNT_OF(odd_paths));
    tcase_add_loop_test(tests, an_altered_trial_is_passed_over_and_verify_finds_it, 0,
                        COUNT_OF(edits));
    tcase_add_loop_test(tests, a_binary_with_any_byte_changed_or_cut_off_is_a_miss, 0, 2);
    tcase_add_test(tests, a_trigger_in_the_file_does_not_run);
    tcase_add_test(tests, random_damage_loses_trials_but_never_alters_one);
    return suite;
}
