/* The import reader: what it accepts, what it refuses and how it says so. */
#include "records.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *clean;
static hone_cache *cache;

static void make_clean_export(void)
{
    const hn_key missed = sum_key(5, 64);
    fill("source.db", 3, 3);
    hn_store *store = open_store("source.db");
    hn_store_save_binary(store, &card, 1, 1, "code", 4);
    hn_store_add_misses(store, &card, &(hn_stored_miss){&missed, "{}", 7}, 1);
    hn_store_close(store);

    assert_ok(hone_cache_open("source.db", 0, &cache));
    assert_ok(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &clean, NULL));
    hone_cache_close(cache);
    assert_ok(hone_cache_open("cache.db", HONE_CACHE_CREATE, &cache));
}

static void free_clean_export(void)
{
    hone_cache_free_text(clean);
    hone_cache_close(cache);
}

typedef struct edit {
    const char *before; /* its first place in the clean export; NULL for the end */
    const char *after;
    const char *message;
} edit;

static hone_status import_edited(const edit *change)
{
    const char *place = change->before ? strstr(clean, change->before) : strchr(clean, '\0');
    ck_assert_ptr_nonnull(place);
    char text[8192];
    const int length =
        snprintf(text, sizeof text, "%.*s%s%s", (int)(place - clean), clean, change->after,
                 change->before ? place + strlen(change->before) : "");
    return hone_cache_import(cache, text, length, HONE_CACHE_WITH_BINARIES, NULL);
}

static const edit harmless[] = {
    {"{", "\xEF\xBB\xBF{", NULL},
    {",\n", " ,\r\n\t", NULL},
    {"\"samples\": 5", "\"samples\": 5.0", NULL},
    {"\"version\": 1", "\"version\": 1.0", NULL},
    {"\"plain\"", "\"\\u0070lain\"", NULL},
    {"\"format\": \"hone-cache\",\n  \"version\": 1", "\"version\":1,\"format\":\"hone-cache\"",
     NULL},
    {NULL, "\r\n\r\n", NULL},
};

START_TEST(another_spelling_gives_the_same_cache)
{
    char *text = NULL;
    assert_ok(import_edited(&harmless[_i]));
    assert_ok(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &text, NULL));
    ck_assert_str_eq(text, clean);
    hone_cache_free_text(text);
}

static const edit faulty[] = {
    {"{", "[", "line 1, column 1: expected the {"},
    {NULL, "{}", "more text after"},
    {"\n}\n", "", "the text ends"},
    {"hone-cache", "other", "line 2, column 13: \"format\" must be"},
    {"\"version\": 1", "\"version\": 2", "upgrade Hone"},
    {"\"version\": 1", "\"version\": \"1\"", "\"version\" must be 1"},
    {"\"version\": 1,", "", "\"version\" is missing"},
    {"\"version\": 1", "\"version\": 1, \"version\": 1", "\"version\" is repeated"},
    {"\"trials\"", "\"Trials\"", "\"Trials\" is unknown"},
    {"\"misses\": [", "\"misses\": [1, ", "must be an object"},
    {"\"samples\"", "\"sample\"", "line 15, column 5: in trials, the key \"sample\" is unknown"},
    {"\"samples\": 5", "\"samples\": 5, \"samples\": 5", "\"samples\" is repeated"},
    {"\"samples\": 5,", "", "\"samples\" is missing"},
    {"\"samples\": 5", "\"samples\": 5.5", "\"samples\" must be a whole number"},
    {"\"samples\": 5", "\"samples\": -5", "\"samples\" must be a whole number"},
    {"\"samples\": 5", "\"samples\": 1e300", "\"samples\" must be a whole number"},
    {"\"median_us\": 10", "\"median_us\": NaN", "not valid JSON"},
    {"\"median_us\": 10", "\"median_us\": null", "\"median_us\" must be a finite number"},
    {"\"median_us\": 10", "\"median_us\": 1e999", "\"median_us\" must be a finite number"},
    {"\"median_us\": 10", "\"median_us\": 10,5", "not valid JSON"},
    {"\"passed\"", "\"fine\"", "must be one of passed, dropped,"},
    {"GROUP=64", "GROUP=64 -cl-fast-relaxed-math", "\"knobs\" must be"},
    {"\"plain\"", "\"plain\\u0000x\"", "not all zero"},
    {"\"plain\"", "\"plain\\uZZZZx\"", "four hexadecimal digits"},
    {"\"source\": \"0", "\"source\": \"", "\"source\" must be a string of 16"},
    {"\"3,64\"", "\"3,,64\"", "\"extents\" must be"},
    {"\"plain\", \"source\": \"0000000000000001\", \"knobs\": \"\"",
     "\"split\", \"source\": \"0000000000000001\", \"knobs\": \"GROUP=64\"", "repeats an earlier"},
    {"\"data\": \"63", "\"data\": \"64", "their right hash"},
    {"{\"id\": \"", "{\"id\": \"0000000000000000\", \"x\": \"", "\"x\" is unknown"},
};

START_TEST(a_fault_is_named_with_its_place_and_nothing_is_added)
{
    const uint64_t before = hash_file("cache.db");
    assert_fails(import_edited(&faulty[_i]), HONE_ERROR_ARGUMENT, faulty[_i].message);
    ck_assert_uint_eq(hash_file("cache.db"), before);
}

START_TEST(a_record_whose_key_is_missing_is_refused)
{
    char *keys = strstr(clean, "\"keys\"");
    memset(keys, ' ', strstr(clean, "\"problems\"") - keys);
    assert_fails(hone_cache_import(cache, clean, strlen(clean), 0, NULL), HONE_ERROR_ARGUMENT,
                 "is not there");
}

START_TEST(deep_nesting_is_refused)
{
    static char text[100000] = "{\"keys\": ";
    memset(text + strlen(text), '[', sizeof text - strlen(text));
    assert_fails(hone_cache_import(cache, text, sizeof text, 0, NULL), HONE_ERROR_ARGUMENT,
                 "nested too deeply");
}

/* From a buffer of the exact size, so that a sanitizer sees any read past it. */
static void fuzz_with(const char *text, size_t size)
{
    uint8_t *exact = malloc(size ? size : 1);
    memcpy(exact, text, size);
    ck_assert_int_eq(LLVMFuzzerTestOneInput(exact, size), 0);
    free(exact);
}

START_TEST(an_export_that_is_cut_short_is_refused)
{
    const size_t whole = strrchr(clean, '}') + 1 - clean;
    for (size_t size = 0; size < whole; size += test_is_full() || size < 300 ? 1 : 7)
        ck_assert_int_eq(hone_cache_import(cache, clean, size, 0, NULL), HONE_ERROR_ARGUMENT);
}

START_TEST(mutated_exports_are_refused_or_are_sound)
{
    const char tokens[] = "{}[],:\"\\u0-.e9 \n\xff";
    uint64_t seed = 1;
    for (int round = 0; round < (test_is_full() ? 20000 : 500); round++) {
        char text[16384];
        size_t size = strlen(clean);
        ck_assert_uint_lt(4 * size, sizeof text);
        memcpy(text, clean, size + 1);
        for (int64_t left = hone_draw(&seed, 1, 2); left > 0; left--) {
            const size_t at = hone_draw(&seed, 0, (int64_t)size - 1);
            const size_t from = hone_draw(&seed, 0, (int64_t)size - 1);
            if (hone_draw(&seed, 0, 3) > 0) {
                text[at] = tokens[hone_draw(&seed, 0, sizeof tokens - 1)];
            } else {
                memmove(text + at, text + from, size - from);
                size = at + size - from;
            }
        }
        fuzz_with(text, size);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache import");
    TCase *tests = cache_case(suite, "import");
    tcase_add_checked_fixture(tests, make_clean_export, free_clean_export);
    tcase_add_loop_test(tests, another_spelling_gives_the_same_cache, 0, COUNT_OF(harmless));
    tcase_add_loop_test(tests, a_fault_is_named_with_its_place_and_nothing_is_added, 0,
                        COUNT_OF(faulty));
    tcase_add_test(tests, a_record_whose_key_is_missing_is_refused);
    tcase_add_test(tests, deep_nesting_is_refused);
    tcase_add_test(tests, an_export_that_is_cut_short_is_refused);
    tcase_add_test(tests, mutated_exports_are_refused_or_are_sound);
    return suite;
}
