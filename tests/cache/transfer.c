/* Export, import, merge, prune and the other calls of hone/cache.h. */
#include "records.h"

#include "base/random.h"
#include "os/clock.h"
#include "problem/registry.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static hone_cache *open_cache(const char *path, uint32_t flags)
{
    hone_cache *cache = NULL;
    assert_ok(hone_cache_open(path, flags, &cache));
    return cache;
}

static char *export_of(hone_cache *cache)
{
    char *text = NULL;
    assert_ok(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &text, NULL));
    return text;
}

static hone_cache_totals merge_file(hone_cache *into, const char *path, uint32_t flags)
{
    hone_cache_totals added = HONE_CACHE_TOTALS_INIT;
    hone_cache *from = open_cache(path, 0);
    assert_ok(hone_cache_merge(into, from, NULL, flags, &added));
    hone_cache_close(from);
    return added;
}

/* With few enough keys and candidates that files of different seeds disagree on many. */
static void fill_at_random(const char *path, uint64_t seed)
{
    const char *const names[] = {"a", "quote\" slash\\u0000 line\n\x01", "caf\xc3\xa9 '; DROP --"};
    hn_store *store = open_store(path);
    for (int count = 0; count < 40; count++) {
        const hn_key key = sum_key(hone_draw(&seed, 1, 3), 64);
        const hone_device_info device = card_with_driver(names[hone_draw(&seed, 0, 1)]);
        const double time = ldexp(hn_random_unit(&seed), (int)hone_draw(&seed, -60, 60));
        hone_cache_trial trial = passed(names[hone_draw(&seed, 0, 2)], "A=-1", time);
        trial.status = (hone_trial_status)hone_draw(&seed, HONE_TRIAL_PASSED, HONE_TRIAL_HUNG);
        trial.flags = (uint32_t)hone_draw(&seed, 0, 3);
        trial.reason = names[hone_draw(&seed, 0, 2)];
        save_winner(store, &key, &device, trial, (hone_effort)hone_draw(&seed, 1, 3));
        hn_store_save_binary(store, &device, hone_draw(&seed, 1, 3), 1, &seed, sizeof seed);
        hn_store_add_misses(store, &device, &(hn_stored_miss){&key, "{}", 2}, 1);
    }
    hn_store_close(store);
}

START_TEST(an_imported_export_gives_the_same_export_and_the_same_bits)
{
    fill_at_random("cache.db", _i);
    hone_cache *cache = open_cache("cache.db", 0);
    hone_cache *copy = open_cache("copy.db", HONE_CACHE_CREATE);
    char *text = export_of(cache);
    assert_ok(hone_cache_import(copy, text, strlen(text), HONE_CACHE_WITH_BINARIES, NULL));
    char *again = export_of(copy);
    ck_assert_str_eq(again, text);
    ck_assert_int_eq(ask_sql("cache.db",
                             "ATTACH 'copy.db' AS copy; SELECT count(*) FROM"
                             " (SELECT * FROM trials EXCEPT SELECT * FROM copy.trials)"),
                     0);
    hone_cache_free_text(text);
    hone_cache_free_text(again);
    hone_cache_close(cache);
    hone_cache_close(copy);
}

START_TEST(a_decimal_comma_locale_changes_neither_export_nor_import)
{
    if (!test_is_on_linux("it makes a locale for glibc"))
        return;
    fill_at_random("cache.db", 1);
    hone_cache *cache = open_cache("cache.db", 0);
    char *text = export_of(cache);
    hone_cache_close(cache);

    char folder[512];
    ck_assert_int_eq(system("localedef -i de_DE -f ISO-8859-1 ./de_DE"), 0);
    setenv("LOCPATH", getcwd(folder, sizeof folder), 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "de_DE"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");

    cache = open_cache("copy.db", HONE_CACHE_CREATE);
    assert_ok(hone_cache_import(cache, text, strlen(text), HONE_CACHE_WITH_BINARIES, NULL));
    char *again = export_of(cache);
    setlocale(LC_NUMERIC, "C");
    ck_assert_str_eq(again, text);
    hone_cache_free_text(text);
    hone_cache_free_text(again);
    hone_cache_close(cache);
}

START_TEST(merging_is_a_union_in_any_order_and_any_number_of_times)
{
    const char *const paths[] = {"0.db", "1.db", "2.db"};
    for (int at = 0; at < 3; at++)
        fill_at_random(paths[at], at);

    const char *const orders[] = {"012", "021", "102", "120", "201", "210", "0120210"};
    char *first = NULL;
    for (int order = 0; order < COUNT_OF(orders); order++) {
        unlink("merged.db");
        hone_cache *merged = open_cache("merged.db", HONE_CACHE_CREATE);
        for (const char *next = orders[order]; *next; next++)
            merge_file(merged, paths[*next - '0'], HONE_CACHE_WITH_BINARIES);
        ck_assert_uint_eq(merge_file(merged, "merged.db", 0).trials, 0);
        char *text = export_of(merged);
        first = first ? first : strdup(text);
        ck_assert_str_eq(text, first);
        hone_cache_free_text(text);
        hone_cache_close(merged);
    }
    free(first);

#define IDENTITIES(file) "SELECT key, driver, origin, variant FROM " file ".trials"
    ck_assert_int_eq(ask_sql("merged.db", "SELECT count(*) FROM trials"),
                     ask_sql("0.db", "ATTACH '1.db' AS b; ATTACH '2.db' AS c; SELECT count(*) FROM"
                                     " (" IDENTITIES("main") " UNION " IDENTITIES(
                                         "b") " UNION " IDENTITIES("c") ")"));
}

START_TEST(the_later_of_two_trials_stays_even_if_it_is_slower)
{
    const hn_key key = sum_key(8, 64);
    const char *const paths[] = {"earlier.db", "later.db"};
    for (int at = 0; at < 2; at++) {
        hn_store *store = open_store(paths[at]);
        save(store, &key, passed("a", "", 1 + at));
        hn_store_close(store);
        hn_sleep(0.003);
    }
    hone_cache *cache = open_cache(paths[_i], HONE_CACHE_WRITE);
    merge_file(cache, paths[1 - _i], 0);
    hone_cache_close(cache);
    ck_assert_int_eq(ask_sql(paths[_i], "SELECT median_us FROM trials"), 2);
}

START_TEST(binaries_move_only_on_request)
{
    fill_at_random("cache.db", 1);
    hone_cache *cache = open_cache("cache.db", 0);
    hone_cache *copy = open_cache(HONE_CACHE_IN_MEMORY, 0);
    char *with = export_of(cache);
    char *without = NULL;
    assert_ok(hone_cache_export(cache, NULL, 0, &without, NULL));
    ck_assert(strstr(with, "\"binaries\"") && !strstr(without, "\"binaries\""));

    hone_cache_totals added = HONE_CACHE_TOTALS_INIT;
    assert_ok(hone_cache_import(copy, with, strlen(with), 0, &added));
    ck_assert(added.trials > 0 && added.binaries == 0);
    ck_assert_uint_eq(merge_file(copy, "cache.db", 0).binaries, 0);
    ck_assert_uint_eq(merge_file(copy, "cache.db", HONE_CACHE_WITH_BINARIES).binaries, 6);
    hone_cache_free_text(with);
    hone_cache_free_text(without);
    hone_cache_close(cache);
    hone_cache_close(copy);
}

START_TEST(a_damaged_source_is_neither_merged_nor_exported)
{
    fill("damaged.db", 1, 3);
    run_sql("damaged.db", "UPDATE searches SET seconds = 9");
    hone_cache *damaged = open_cache("damaged.db", 0);
    hone_cache *cache = open_cache("cache.db", HONE_CACHE_CREATE);
    char *text = NULL;
    assert_fails(hone_cache_merge(cache, damaged, NULL, 0, NULL), HONE_ERROR_CACHE, "damaged.db");
    assert_fails(hone_cache_export(damaged, NULL, 0, &text, NULL), HONE_ERROR_CACHE, "searches");
    ck_assert(!text && ask_sql("cache.db", "SELECT count(*) FROM keys") == 0);
    hone_cache_close(damaged);
    hone_cache_close(cache);
}

/* ---- Misses ---- */

static bool describe_miss(void *text, const hone_cache_miss *miss)
{
    char *end = (char *)text + strlen(text);
    snprintf(end, 64, "%s*%d ", miss->problem, (int)miss->count);
    return true;
}

static void assert_misses(hone_cache *cache, const char *expected)
{
    char text[256] = "";
    assert_ok(hone_cache_visit_misses(cache, NULL, describe_miss, text));
    ck_assert_str_eq(text, expected);
}

START_TEST(misses_add_up_over_files_until_their_key_is_tuned_offline)
{
    const hn_key keys[] = {sum_key(1, 64), sum_key(2, 64)};
    hn_store *store = open_store("here.db");
    hn_store *remote = open_store("there.db");
    hn_store_add_misses(store, &card, (hn_stored_miss[]){{keys, "a", 3}, {keys + 1, "b", 5}}, 2);
    hn_store_add_misses(store, &card, &(hn_stored_miss){keys, "later", 1}, 1);
    hn_store_add_misses(remote, &card, &(hn_stored_miss){keys, "a", 2}, 1);

    hone_cache *cache = open_cache("here.db", HONE_CACHE_WRITE);
    assert_misses(cache, "b*5 a*4 ");
    merge_file(cache, "there.db", 0);
    merge_file(cache, "there.db", 0);
    assert_misses(cache, "a*6 b*5 ");

    hone_cache_trial trial = passed("a", "", 1);
    hn_sleep(0.01);
    save_winner(remote, &keys[1], &card, trial, HONE_EFFORT_QUICK);
    trial.flags = HONE_TRIAL_BACKGROUND;
    save_winner(store, &keys[0], &card, trial, HONE_EFFORT_QUICK);
    merge_file(cache, "there.db", 0);
    assert_misses(cache, "a*6 ");
    hone_cache_close(cache);
    hn_store_close(store);
    hn_store_close(remote);
}

/* ---- Pruning ---- */

static hone_cache_totals prune(const hone_cache_filter *filter, uint32_t flags)
{
    hone_cache_totals foretold = HONE_CACHE_TOTALS_INIT;
    hone_cache_totals removed = HONE_CACHE_TOTALS_INIT;
    hone_cache *cache = open_cache("cache.db", HONE_CACHE_WRITE);
    const uint64_t before = hash_file("cache.db");
    assert_ok(hone_cache_prune(cache, filter, flags | HONE_PRUNE_DRY_RUN, &foretold));
    ck_assert_uint_eq(hash_file("cache.db"), before);
    assert_ok(hone_cache_prune(cache, filter, flags, &removed));
    ck_assert_mem_eq(&foretold, &removed, sizeof removed);
    assert_ok(hone_cache_verify(cache, NULL, NULL));
    hone_cache_close(cache);
    return removed;
}

START_TEST(pruning_drivers_keeps_the_one_last_tuned_under_and_newer_binaries)
{
    const hone_device_info old = card_with_driver("old");
    const hone_device_info untuned = card_with_driver("untuned");
    const hn_key keys[] = {sum_key(1, 64), make_key("max", "f32", 1, 64)};
    hn_store *store = open_store("cache.db");
    for (int at = 0; at < 2; at++)
        save_winner(store, &keys[at], &old, passed("old", "", 1), HONE_EFFORT_QUICK);
    hn_store_save_binary(store, &old, 1, 1, "old", 3);
    hn_sleep(0.003);
    save_winner(store, &keys[0], &card, passed("new", "", 1), HONE_EFFORT_QUICK);
    hn_sleep(0.003);
    hn_store_save_binary(store, &untuned, 1, 1, "newest", 6);

    hone_cache_filter only_max = HONE_CACHE_FILTER_INIT;
    only_max.op = "m*";
    hone_cache_totals removed = prune(&only_max, HONE_PRUNE_DRIVERS);
    ck_assert(removed.keys == 1 && removed.trials == 1 && removed.binary_bytes == 3);
    removed = prune(NULL, HONE_PRUNE_DRIVERS);
    ck_assert(removed.keys == 0 && removed.trials == 1 && removed.searches == 1);
    ck_assert_str_eq(ranking(store, &keys[0]), "new:");
    ck_assert_uint_eq(prune(NULL, HONE_PRUNE_BINARIES).binary_bytes, 6);
    hn_store_close(store);
}

static hone_cache_trial from_source(const char *variant, const char *knobs, uint64_t source)
{
    hone_cache_trial trial = passed(variant, knobs, 1);
    trial.source = source;
    return trial;
}

START_TEST(pruning_kernels_keeps_current_sources_and_the_latest_of_an_application)
{
    hn_registry *builtins = NULL;
    assert_ok(hn_registry_create(hn_builtin_operators, &builtins));
    const hn_operator *sum = hn_registry_find(builtins, "sum");
    const uint64_t current = hn_find_variant(sum, "plain")->hash;
    hn_key builtin = sum_key(8, 64);
    builtin.revision = sum->def.revision;
    hn_key revised = sum_key(9, 64);
    revised.revision = sum->def.revision + 1;
    const hn_key foreign = make_key("app.gelu", "f32", 8, 64);
    hn_registry_destroy(builtins);

    hn_store *store = open_store("cache.db");
    save(store, &builtin, from_source("plain", "KEPT=1", current));
    save(store, &revised, from_source("plain", "", current));
    save(store, &builtin, from_source("app.mine", "", 10));
    save(store, &foreign, from_source("wide", "", 20));
    hn_store_save_binary(store, &card, 1, 20, "old", 3);
    hn_sleep(0.003);
    save(store, &builtin, from_source("plain", "", current + 1));
    save(store, &builtin, from_source("retired", "", 5));
    save(store, &builtin, from_source("app.mine", "KEPT=1", 11));
    save(store, &foreign, from_source("wide", "KEPT=1", 21));

    const hone_cache_totals removed = prune(NULL, HONE_PRUNE_KERNELS);
    ck_assert(removed.trials == 5 && removed.keys == 1 && removed.binaries == 1);
    ck_assert_str_eq(ranking(store, &builtin), "app.mine:KEPT=1 plain:KEPT=1");
    ck_assert_str_eq(ranking(store, &foreign), "wide:KEPT=1");
    hn_store_close(store);
}

/* ---- Calls ---- */

static bool write_while_visiting(void *visits, const hone_cache_entry *entry)
{
    run_sql("cache.db", "BEGIN EXCLUSIVE; COMMIT");
    return ++*(int *)visits < 2;
}

START_TEST(a_visitor_holds_no_lock_and_may_stop)
{
    fill("cache.db", 1, 3);
    hone_cache *cache = open_cache("cache.db", 0);
    int visits = 0;
    assert_ok(hone_cache_visit_entries(cache, NULL, write_while_visiting, &visits));
    ck_assert_int_eq(visits, 2);
    hone_cache_close(cache);
}

START_TEST(bad_arguments_are_refused_by_name)
{
    hone_cache *cache = NULL;
    assert_fails(hone_cache_open("missing.db", HONE_CACHE_WRITE, &cache), HONE_ERROR_ARGUMENT,
                 "missing.db");
    assert_fails(hone_cache_open("missing.db", 64, &cache), HONE_ERROR_ARGUMENT, "0x40");
    assert_fails(hone_cache_verify(NULL, NULL, NULL), HONE_ERROR_ARGUMENT, "NULL");
    ck_assert_int_ne(access("missing.db", F_OK), 0);

    fill("cache.db", 1, 1);
    cache = open_cache("cache.db", 0);
    assert_fails(hone_cache_prune(cache, NULL, 0, NULL), HONE_ERROR_ARGUMENT, "HONE_CACHE_WRITE");
    assert_fails(hone_cache_count(cache, &(hone_cache_filter){0}, NULL), HONE_ERROR_ARGUMENT,
                 "hone_cache_filter: size");
    assert_fails(hone_cache_count(cache, NULL, &(hone_cache_totals){0}), HONE_ERROR_ARGUMENT,
                 "hone_cache_totals: size");
    assert_fails(hone_cache_visit_misses(cache, NULL, NULL, NULL), HONE_ERROR_ARGUMENT, "NULL");
    hone_cache_close(cache);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache transfer");
    TCase *tests = cache_case(suite, "transfer");
    tcase_add_loop_test(tests, an_imported_export_gives_the_same_export_and_the_same_bits, 0, 3);
    tcase_add_test(tests, a_decimal_comma_locale_changes_neither_export_nor_import);
    tcase_add_test(tests, merging_is_a_union_in_any_order_and_any_number_of_times);
    tcase_add_loop_test(tests, the_later_of_two_trials_stays_even_if_it_is_slower, 0, 2);
    tcase_add_test(tests, binaries_move_only_on_request);
    tcase_add_test(tests, a_damaged_source_is_neither_merged_nor_exported);
    tcase_add_test(tests, misses_add_up_over_files_until_their_key_is_tuned_offline);
    tcase_add_test(tests, pruning_drivers_keeps_the_one_last_tuned_under_and_newer_binaries);
    tcase_add_test(tests, pruning_kernels_keeps_current_sources_and_the_latest_of_an_application);
    tcase_add_test(tests, a_visitor_holds_no_lock_and_may_stop);
    tcase_add_test(tests, bad_arguments_are_refused_by_name);
    return suite;
}
