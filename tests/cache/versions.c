/* Files from other releases. The fixtures were written by the first, and never change. */
#include "records.h"

#include "cache/db/query.h"

#include <stdio.h>
#include <stdlib.h>

static char *read_fixture(const char *name, size_t *size)
{
    const char *root = getenv("HONE_SOURCE_DIR");
    char path[1024];
    ck_assert_msg(root, "HONE_SOURCE_DIR must name the source folder");
    snprintf(path, sizeof path, "%s/tests/cache/fixtures/%s", root, name);
    return read_file(path, size);
}

static void copy_version_1_cache(void)
{
    size_t size = 0;
    char *bytes = read_fixture("version1.db", &size);
    write_file("cache.db", bytes, size);
    free(bytes);
}

static void import_version_1_export(void)
{
    size_t size = 0;
    char *text = read_fixture("version1.json", &size);
    hone_cache *cache = NULL;
    assert_ok(hone_cache_open("cache.db", HONE_CACHE_CREATE, &cache));
    assert_ok(hone_cache_import(cache, text, size, HONE_CACHE_WITH_BINARIES, NULL));
    hone_cache_close(cache);
    free(text);
}

static void assert_all_is_there(void)
{
    const hone_cache_totals totals = assert_sound("cache.db");
    ck_assert(totals.devices == 2 && totals.keys == 4 && totals.trials == 12);
    ck_assert(totals.searches == 4 && totals.misses == 1 && totals.binary_bytes == 13);
}

static void assert_winner(hn_entry *entries, const char *knobs, double median_us)
{
    ck_assert(entries && entries->usable_count > 0);
    ck_assert_str_eq(entries->trials[0].knobs, knobs);
    ck_assert_double_eq(entries->trials[0].median_us, median_us);
    hn_entries_free(entries);
}

START_TEST(version_1_opens_whole_and_serves_under_the_same_ids)
{
    (_i ? import_version_1_export : copy_version_1_cache)();
    assert_all_is_there();

    hn_store *store = open_store("cache.db");
    const hn_key key = sum_key(8, 64);
    ck_assert_str_eq(ranking(store, &key), "split:GROUP=64 split:GROUP=128 plain:");
    assert_winner(hn_store_other_drivers(store, &key, &card), "GROUP=32", 4.5);
    assert_winner(hn_store_same_architecture(store, &key, &card), "GROUP=16", 5.5);
    assert_winner(hn_store_nearest(store, &key, &card, 1), "GROUP=64", 7.25);
    size_t size = 0;
    free(hn_store_load_binary(store, &card, 1, &size));
    ck_assert_uint_eq(size, 13);
    hn_store_close(store);
    ck_assert_int_eq(warning_count, 0);
}

START_TEST(the_version_1_cache_and_export_hold_the_same)
{
    char *texts[2] = {NULL, NULL};
    for (int at = 0; at < 2; at++) {
        hone_cache *cache = NULL;
        remove("cache.db");
        (at ? import_version_1_export : copy_version_1_cache)();
        assert_ok(hone_cache_open("cache.db", 0, &cache));
        assert_ok(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &texts[at], NULL));
        hone_cache_close(cache);
    }
    ck_assert_str_eq(texts[0], texts[1]);
    hone_cache_free_text(texts[0]);
    hone_cache_free_text(texts[1]);
}

START_TEST(version_1_comes_to_have_the_schema_of_a_new_file)
{
    copy_version_1_cache();
    hn_store_close(open_store("cache.db"));
    hn_store_close(open_store("new.db"));
    const char *differences =
        "ATTACH 'new.db' AS new; SELECT count(*) FROM (SELECT 1 FROM"
        " (SELECT name, sql FROM main.sqlite_master UNION ALL"
        " SELECT name, sql FROM new.sqlite_master) GROUP BY name, sql HAVING count(*) <> 2)";
    ck_assert_int_eq(ask_sql("cache.db", differences), 0);
    ck_assert_int_eq(ask_sql("cache.db", "SELECT count(*) FROM claims, marks"), 1);
}

static bool refuse_all(void *user, const hone_problem *problem, const int32_t *knobs,
                       hone_recipe *recipe)
{
    return false;
}

static const hone_knob blur_knobs[] = {HONE_KNOB("TILE", 8, 8, 16), HONE_HOST_KNOB("GROUP", 1, 1),
                                       HONE_END};
static const hone_variant tiled_blur = {.size = sizeof tiled_blur,
                                        .name = "tiled",
                                        .source = "kernel void blur(void) {}",
                                        .knobs = blur_knobs,
                                        .describe = refuse_all,
                                        .build_options = "-cl-mad-enable",
                                        .flags = HONE_VARIANT_BASELINE,
                                        .revision = 3};
static const hone_operator blur = {
    .size = sizeof blur,
    .name = "myapp.blur",
    .operands = (const hone_operand_def[]){HONE_OPERAND(
                                               "x", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, 0),
                                           HONE_OUTPUT("y", 0), HONE_END},
    .attrs =
        (const hone_attr_def[]){HONE_ATTR("radius", HONE_ATTR_INT, HONE_ATTR_KEY_ROUNDED, 5),
                                HONE_ATTR("gamma", HONE_ATTR_REAL, 0, 0.75),
                                HONE_ATTR("slider", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
                                HONE_CHOICE_ATTR("edge", ((const char *const[]){"clamp", NULL}), 0),
                                HONE_END},
    .variants = (const hone_variant *const[]){&tiled_blur, NULL},
    .reference_variant = &tiled_blur,
    .revision = 2};

/* Were any of these to change, an unchanged application would find none of its results. */
START_TEST(an_applications_operator_keeps_its_key_and_its_source_hash)
{
    hn_registry *registry = NULL;
    assert_ok(hn_registry_create((const hone_operator *const[]){&blur, NULL}, &registry));
    const hn_operator *op = hn_registry_find(registry, "myapp.blur");
    const hone_tensor x =
        hone_strided(NULL, HONE_F16, 2, (int64_t[]){12, 100}, (int64_t[]){1, 16}, 0);
    const hone_call call =
        hone_make_call("myapp.blur", (const hone_tensor *[]){&x, &x}, 2, NULL, 0);
    hone_problem problem;
    assert_ok(hn_problem_init(&problem, op, &call, NULL));
    hn_key key;
    hn_make_key(&problem, &key);

    ck_assert_str_eq(key.bucket, "x.type=f16 x.0=16 x.1=128 x.layout=10+ x.vector=4 y.type=f16 "
                                 "y.layout=10+ y.vector=4 radius=8 gamma=0x3p-2 edge=clamp y=x");
    ck_assert_uint_eq(hn_stored_key_id(&key, &card), 0x6e6a9b44762d1ee1);
    ck_assert_uint_eq(op->variants[0]->hash, 0xd7d67aea2b64c79b);
    hn_registry_destroy(registry);
}

/* Opens the cache as a release with one more step would. Returns what that step put in its new
 * table, or -1 if the cache did not open. */
static int64_t open_as_next_release(const char *step, hn_db_access access)
{
    const char *steps[16];
    const int version = hn_current_schema.version;
    ck_assert_int_lt(version, COUNT_OF(steps));
    memcpy(steps, hn_current_schema.steps, version * sizeof steps[0]);
    steps[version] = step;
    const hn_schema next = {steps, version + 1};

    hn_db *db = hn_db_new("cache.db", access, 1);
    db->schema = &next;
    hn_db_begin(db, false);
    const int64_t rows = hn_query_number(db, NULL, "SELECT count(*) FROM added", NULL);
    const bool opened = hn_db_end(db);
    hn_db_free(db);
    return opened ? rows : -1;
}

#define NEXT_STEP "CREATE TABLE added AS SELECT key FROM trials;"

START_TEST(a_writer_migrates_an_older_file_once)
{
    copy_version_1_cache();
    ck_assert_int_eq(open_as_next_release(NEXT_STEP, HN_ACCESS_WRITE), 12);
    ck_assert_int_eq(open_as_next_release(NEXT_STEP, HN_ACCESS_WRITE), 12);
    ck_assert_int_eq(ask_sql("cache.db", "PRAGMA user_version"), hn_current_schema.version + 1);
}

START_TEST(a_reader_migrates_a_copy)
{
    copy_version_1_cache();
    const uint64_t before = hash_file("cache.db");
    ck_assert_int_eq(open_as_next_release(NEXT_STEP, HN_ACCESS_READ), 12);
    ck_assert_uint_eq(hash_file("cache.db"), before);
}

START_TEST(a_migration_that_fails_changes_nothing)
{
    copy_version_1_cache();
    const uint64_t before = hash_file("cache.db");
    ck_assert_int_eq(open_as_next_release(NEXT_STEP "DROP TABLE absent", HN_ACCESS_WRITE), -1);
    ck_assert_uint_eq(hash_file("cache.db"), before);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache versions");
    TCase *tests = cache_case(suite, "versions");
    tcase_add_loop_test(tests, version_1_opens_whole_and_serves_under_the_same_ids, 0, 2);
    tcase_add_test(tests, the_version_1_cache_and_export_hold_the_same);
    tcase_add_test(tests, version_1_comes_to_have_the_schema_of_a_new_file);
    tcase_add_test(tests, an_applications_operator_keeps_its_key_and_its_source_hash);
    tcase_add_test(tests, a_writer_migrates_an_older_file_once);
    tcase_add_test(tests, a_reader_migrates_a_copy);
    tcase_add_test(tests, a_migration_that_fails_changes_nothing);
    return suite;
}
