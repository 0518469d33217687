/* What a store keeps, and the order in which it gives it back. */
#include "os/file.h"
#include "records.h"

#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

static hn_store *store;
static hn_key key;

static void open_empty_store(void)
{
    store = open_store("cache.db");
    key = sum_key(8, 64);
}

static void close_quiet_store(void)
{
    hn_store_close(store);
    ck_assert_msg(warning_count == 0, "%s", last_warning);
}

START_TEST(a_trial_comes_back_whole_in_another_store)
{
    hone_cache_trial trial = passed("split", "GROUP=64,SHIFT=-2", 12.25);
    trial.source = UINT64_MAX;
    trial.flags = HONE_TRIAL_DEFAULT;
    save_winner(store, &key, &card, trial, HONE_EFFORT_NORMAL);

    hn_store *other = open_store("cache.db");
    hn_entry *entry = hn_store_load(other, &key, &card);
    ck_assert(entry && entry->trial_count == 1 && entry->usable_count == 1 && !entry->next);
    const hone_cache_trial *read = entry->trials;
    ck_assert_str_eq(read->variant, "split");
    ck_assert_str_eq(read->knobs, trial.knobs);
    ck_assert_str_eq(read->problem, trial.problem);
    ck_assert(read->source == UINT64_MAX && read->median_us == 12.25 && read->cost == trial.cost);
    ck_assert(read->operations == 512 && read->bytes == 2080 && read->samples == 5);
    ck_assert_uint_eq(read->flags, HONE_TRIAL_DEFAULT | HONE_TRIAL_CHOSEN);
    ck_assert_int_eq(read->effort, HONE_EFFORT_NORMAL);
    ck_assert_str_eq(entry->info.bucket, key.bucket);
    ck_assert_uint_eq(entry->info.id, hn_stored_key_id(&key, &card));
    ck_assert_int_eq(hn_entry_effort(entry, UINT64_MAX, false), HONE_EFFORT_NORMAL);
    ck_assert_int_eq(hn_entry_effort(entry, 7, true), 0);
    hn_entries_free(entry);
    hn_store_close(other);
}

START_TEST(timing_a_candidate_again_replaces_its_trial)
{
    save(store, &key, passed("a", "", 1));
    save(store, &key, passed("b", "", 2));
    save(store, &key, passed("a", "", 3));
    ck_assert_str_eq(ranking(store, &key), "b: a:");
}

START_TEST(trials_rank_by_origin_then_effort_then_cost)
{
    hone_cache_trial background = passed("background", "", 1);
    background.flags = HONE_TRIAL_BACKGROUND;
    hone_cache_trial quick = passed("quick", "", 5);
    quick.problem = "{\"another\":1}";
    hone_cache_trial unfinished = passed("unfinished", "", 2);
    unfinished.source = 2;

    save_winner(store, &key, &card, background, HONE_EFFORT_EXHAUSTIVE);
    save_winner(store, &key, &card, quick, HONE_EFFORT_QUICK);
    save(store, &key, unfinished);
    save(store, &key, passed("normal", "A=3", 11));
    save(store, &key, passed("normal", "A=2", 10));
    save_winner(store, &key, &card, passed("normal", "A=1", 9), HONE_EFFORT_NORMAL);
    ck_assert_str_eq(ranking(store, &key),
                     "normal:A=1 normal:A=2 normal:A=3 quick: unfinished: background:");
}

START_TEST(the_winner_of_a_near_tie_stays_first)
{
    save(store, &key, passed("challenger", "", 9.9));
    save_winner(store, &key, &card, passed("incumbent", "", 10), HONE_EFFORT_QUICK);
    ck_assert_str_eq(ranking(store, &key), "incumbent: challenger:");
}

START_TEST(a_later_search_of_no_less_effort_overrules_a_winner)
{
    save_winner(store, &key, &card, passed("first", "", 5), HONE_EFFORT_QUICK);
    save_winner(store, &key, &card, passed("second", "", 6), HONE_EFFORT_QUICK);
    ck_assert_str_eq(ranking(store, &key), "second: first:");
    save_winner(store, &key, &card, passed("third", "", 7), HONE_EFFORT_NORMAL);
    ck_assert_str_eq(ranking(store, &key), "third: first: second:");
}

START_TEST(a_new_variant_that_wins_a_quick_search_outranks_the_old_winner)
{
    save_winner(store, &key, &card, passed("old", "", 10), HONE_EFFORT_EXHAUSTIVE);
    hone_cache_trial added = passed("new", "", 5);
    added.source = 2;
    save_winner(store, &key, &card, added, HONE_EFFORT_QUICK);
    ck_assert_str_eq(ranking(store, &key), "new: old:");
}

START_TEST(only_a_trial_that_passed_is_usable)
{
    hone_cache_trial loser = passed("loser", "", 1);
    loser.status = (hone_trial_status)_i;
    loser.reason = "because";
    save(store, &key, loser);
    save(store, &key, passed("slow", "", 100));

    hn_entry *entry = hn_store_load(store, &key, &card);
    ck_assert(entry->trial_count == 2 && entry->usable_count == 1);
    ck_assert_int_eq(entry->trials[1].status, _i);
    ck_assert_str_eq(entry->trials[1].reason, "because");
    hn_entries_free(entry);
}

START_TEST(a_candidate_that_was_wrong_elsewhere_in_its_bucket_is_barred)
{
    save_winner(store, &key, &card, passed("fast", "A=1", 1), HONE_EFFORT_QUICK);
    save(store, &key, passed("fast", "A=2", 2));
    hone_cache_trial wrong = passed("fast", "A=1", 1);
    wrong.problem = "{\"another\":1}";
    wrong.status = HONE_TRIAL_WRONG;
    save(store, &key, wrong);
    ck_assert_str_eq(ranking(store, &key), "fast:A=2");
}

START_TEST(a_pass_with_no_real_time_is_not_kept)
{
    save(store, &key, passed("nan", "", NAN));
    save(store, &key, passed("endless", "", INFINITY));
    save(store, &key, passed("negative", "", -1));
    save(store, &key, passed("real", "", 9));
    ck_assert_str_eq(ranking(store, &key), "real:");
}

START_TEST(other_drivers_are_kept_apart_with_the_latest_first)
{
    const hone_device_info oldest = card_with_driver("1.9");
    const hone_device_info older = card_with_driver("1.10");
    save_winner(store, &key, &oldest, passed("oldest", "", 1), HONE_EFFORT_QUICK);
    hn_sleep(0.003);
    save_winner(store, &key, &older, passed("older", "", 2), HONE_EFFORT_QUICK);
    ck_assert_ptr_null(hn_store_load(store, &key, &card));

    save(store, &key, passed("current", "", 3));
    hn_entry *entries = hn_store_other_drivers(store, &key, &card);
    ck_assert_str_eq(entries->trials[0].variant, "older");
    ck_assert_str_eq(entries->next->trials[0].variant, "oldest");
    ck_assert_ptr_null(entries->next->next);
    hn_entries_free(entries);
}

START_TEST(devices_of_one_architecture_lend_their_winners)
{
    hone_device_info sibling = card;
    sibling.name = "Acme 90";
    sibling.compute_units = 90;
    hone_device_info stranger = sibling;
    stranger.architecture = "a2";
    const hn_key transposed = sum_key(64, 8);
    save_winner(store, &key, &sibling, passed("sibling", "", 1), HONE_EFFORT_QUICK);
    save_winner(store, &transposed, &sibling, passed("transposed", "", 1), HONE_EFFORT_QUICK);
    save_winner(store, &key, &stranger, passed("stranger", "", 1), HONE_EFFORT_QUICK);
    save(store, &key, passed("own", "", 1));

    hn_entry *entries = hn_store_same_architecture(store, &key, &card);
    ck_assert(entries && !entries->next);
    ck_assert_str_eq(entries->trials[0].variant, "sibling");
    hn_entries_free(entries);
}

START_TEST(other_devices_lend_their_nearest_keys_and_their_own_kind_first)
{
    hone_device_info stranger = card;
    stranger.vendor = "Other";
    hone_device_info processor = stranger;
    processor.name = "Processor";
    processor.kind = HONE_DEVICE_CPU;
    save(store, &key, passed("own", "", 1));
    save_winner(store, &key, &processor, passed("processor", "", 1), HONE_EFFORT_QUICK);
    hn_entry *entries = hn_store_other_devices(store, &key, &card, 2);
    ck_assert(entries && !entries->next);
    ck_assert_str_eq(entries->trials[0].variant, "processor");
    hn_entries_free(entries);

    const hn_key keys[] = {sum_key(64, 64), sum_key(16, 64), key, make_key("sum", "f16", 8, 64)};
    for (int at = 0; at < COUNT_OF(keys); at++)
        save_winner(store, &keys[at], &stranger, passed("stranger", "", 1), HONE_EFFORT_QUICK);
    entries = hn_store_other_devices(store, &key, &card, 2);
    ck_assert(entries && entries->next && !entries->next->next);
    ck_assert_str_eq(entries->trials[0].variant, "stranger");
    ck_assert_str_eq(entries->info.bucket, key.bucket);
    ck_assert_str_eq(entries->next->info.bucket, keys[1].bucket);
    hn_entries_free(entries);
}

START_TEST(the_nearest_buckets_are_tuned_ones_with_the_family_first)
{
    const hn_key keys[] = {sum_key(16, 64), sum_key(64, 8), make_key("sum", "f16", 8, 64),
                           make_key("max", "f32", 8, 64), key};
    for (int at = 0; at < COUNT_OF(keys); at++)
        save(store, &keys[at], passed("a", "", 1));
    const hn_key missed = sum_key(8, 80);
    hn_store_add_misses(store, &card, &(hn_stored_miss){&missed, "{}", 1}, 1);

    hn_entry *entries = hn_store_nearest(store, &key, &card, 8);
    const double distances[] = {1, 6, 0};
    const hn_entry *entry = entries;
    for (int at = 0; at < COUNT_OF(distances); at++, entry = entry->next) {
        ck_assert_str_eq(entry->info.bucket, keys[at].bucket);
        ck_assert_double_eq(entry->distance, distances[at]);
    }
    ck_assert_ptr_null(entry);
    hn_entries_free(entries);
}

START_TEST(the_nearest_bucket_is_the_one_that_a_full_scan_finds)
{
    uint64_t seed = 1;
    hn_store *memory = open_store(HONE_CACHE_IN_MEMORY);
    int64_t tuned[200][2];
    for (int at = 0; at < COUNT_OF(tuned); at++) {
        tuned[at][0] = hone_draw(&seed, 1, 1 << hone_draw(&seed, 1, 20));
        tuned[at][1] = 2 * hone_draw(&seed, 1, 1 << hone_draw(&seed, 1, 20));
        const hn_key stored = sum_key(tuned[at][0], tuned[at][1]);
        save(memory, &stored, passed("a", "", 1));
    }
    for (int round = 0; round < 100; round++) {
        const hn_key asked = sum_key(hone_draw(&seed, 1, 1 << hone_draw(&seed, 1, 24)),
                                     2 * hone_draw(&seed, 0, 1 << hone_draw(&seed, 1, 24)) + 1);
        double best = INFINITY;
        for (int at = 0; at < COUNT_OF(tuned); at++)
            best = fmin(best, fabs(log2((double)tuned[at][0] / (double)asked.extents[0])) +
                                  fabs(log2((double)tuned[at][1] / (double)asked.extents[1])));
        hn_entry *nearest = hn_store_nearest(memory, &asked, &card, 1);
        ck_assert_ptr_null(nearest->next);
        ck_assert_double_eq_tol(nearest->distance, best, 0.01);
        hn_entries_free(nearest);
    }
    hn_store_close(memory);
}

START_TEST(read_only_caches_serve_beneath_and_are_never_changed)
{
    fill("shipped.db", 8, 9);
    fill("site.db", 8, 8);
    const uint64_t before = hash_file("shipped.db");
    const char *const beneath[] = {"site.db", "shipped.db", NULL};
    setenv("HONE_READ_ONLY_CACHES", "site.db" HN_PATH_LIST_SEPARATOR "shipped.db", 1);
    hn_store *layered =
        open_store_with((hn_store_options){.path = "own.db", .read_only = _i ? beneath : NULL});

    ck_assert_str_eq(ranking(layered, &key), "split:GROUP=64 plain:");
    hn_entry *nearest = hn_store_nearest(layered, &key, &card, 4);
    ck_assert(nearest && !nearest->next && nearest->info.extents[0] == 9);
    hn_entries_free(nearest);
    save_winner(layered, &key, &card, passed("own", "", 1), HONE_EFFORT_NORMAL);
    ck_assert_str_eq(ranking(layered, &key), "own: split:GROUP=64 plain:");
    hn_store_close(layered);
    ck_assert_uint_eq(hash_file("shipped.db"), before);
}

static bool has_binary(hn_store *holder, const hone_device_info *device, uint64_t program)
{
    size_t size = 0;
    char *data = hn_store_load_binary(holder, device, program, &size);
    const bool found = data != NULL;
    ck_assert(!found || (size == 10 && memcmp(data, "012\00045678\xff", size) == 0));
    free(data);
    return found;
}

START_TEST(binaries_belong_to_a_driver_and_the_oldest_go_over_the_cap)
{
    hn_store *small = open_store_with((hn_store_options){.path = "small.db", .binary_bytes = 25});
    for (uint64_t program = 1; program <= 3; program++)
        hn_store_save_binary(small, &card, program, 1, "012\00045678\xff", 10);
    hn_store_save_binary(small, &card, 4, 1, "larger than the whole of the cap", 32);

    const hone_device_info upgraded = card_with_driver("3.0");
    ck_assert(has_binary(small, &card, 2) && has_binary(small, &card, 3));
    ck_assert(!has_binary(small, &card, 1) && !has_binary(small, &card, 4));
    ck_assert(!has_binary(small, &upgraded, 3));
    hn_store_close(small);
}

START_TEST(a_claim_keeps_others_out_until_it_is_released_or_expires)
{
    hn_store *rival = open_store("cache.db");
    ck_assert(hn_store_claim(store, &key, &card, 600));
    ck_assert(!hn_store_claim(rival, &key, &card, 600));
    hn_store_release(rival, &key, &card);
    ck_assert(!hn_store_claim(rival, &key, &card, 600));

    ck_assert(hn_store_claim(store, &key, &card, 0));
    ck_assert(hn_store_claim(rival, &key, &card, 600));
    hn_store_release(rival, &key, &card);
    ck_assert(hn_store_claim(store, &key, &card, 0));
    ck_assert(hn_store_claim(rival, &key, &card, 600));
    hn_store_close(rival);
    ck_assert(hn_store_claim(store, &key, &card, 600));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("store");
    TCase *tests = cache_case(suite, "store");
    tcase_add_checked_fixture(tests, open_empty_store, close_quiet_store);
    tcase_add_test(tests, a_trial_comes_back_whole_in_another_store);
    tcase_add_test(tests, timing_a_candidate_again_replaces_its_trial);
    tcase_add_test(tests, trials_rank_by_origin_then_effort_then_cost);
    tcase_add_test(tests, the_winner_of_a_near_tie_stays_first);
    tcase_add_test(tests, a_later_search_of_no_less_effort_overrules_a_winner);
    tcase_add_test(tests, a_new_variant_that_wins_a_quick_search_outranks_the_old_winner);
    tcase_add_loop_test(tests, only_a_trial_that_passed_is_usable, HONE_TRIAL_DROPPED,
                        HONE_TRIAL_HUNG + 1);
    tcase_add_test(tests, a_candidate_that_was_wrong_elsewhere_in_its_bucket_is_barred);
    tcase_add_test(tests, a_pass_with_no_real_time_is_not_kept);
    tcase_add_test(tests, other_drivers_are_kept_apart_with_the_latest_first);
    tcase_add_test(tests, devices_of_one_architecture_lend_their_winners);
    tcase_add_test(tests, other_devices_lend_their_nearest_keys_and_their_own_kind_first);
    tcase_add_test(tests, the_nearest_buckets_are_tuned_ones_with_the_family_first);
    tcase_add_test(tests, the_nearest_bucket_is_the_one_that_a_full_scan_finds);
    tcase_add_loop_test(tests, read_only_caches_serve_beneath_and_are_never_changed, 0, 2);
    tcase_add_test(tests, binaries_belong_to_a_driver_and_the_oldest_go_over_the_cap);
    tcase_add_test(tests, a_claim_keeps_others_out_until_it_is_released_or_expires);
    return suite;
}
