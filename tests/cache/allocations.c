/* Fails each allocation in turn: the library's, SQLite's and cJSON's. */
#include "records.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    bool counting;
    bool stays_failed;
    long until_failure;
    long failures;
    long live;
} heap;

static bool should_fail(void)
{
    if (!heap.counting)
        return false;

    const bool fails = heap.until_failure-- == 0 || (heap.stays_failed && heap.failures > 0);
    heap.failures += fails;
    errno = fails ? ENOMEM : errno;
    return fails;
}

static void *counted(void *memory)
{
    heap.live += heap.counting && memory;
    return memory;
}

/* The linker sends the library's calls here. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
char *__real_strdup(const char *text);
void __real_free(void *memory);

void *__wrap_malloc(size_t size)
{
    return should_fail() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return should_fail() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (!memory)
        return __wrap_malloc(size);
    return should_fail() ? NULL : __real_realloc(memory, size);
}

char *__wrap_strdup(const char *text)
{
    return should_fail() ? NULL : counted(__real_strdup(text));
}

void __wrap_free(void *memory)
{
    heap.live -= heap.counting && memory;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static sqlite3_mem_methods sqlite_heap;

static void *sqlite_malloc(int size)
{
    return should_fail() ? NULL : sqlite_heap.xMalloc(size);
}

static void *sqlite_realloc(void *memory, int size)
{
    return should_fail() ? NULL : sqlite_heap.xRealloc(memory, size);
}

static char *export_text;

static void hook_libraries(void)
{
    ck_assert_int_eq(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_heap), SQLITE_OK);
    sqlite3_mem_methods failing = sqlite_heap;
    failing.xMalloc = sqlite_malloc;
    failing.xRealloc = sqlite_realloc;
    ck_assert_int_eq(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing), SQLITE_OK);
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, __wrap_free});

    fill("start.db", 1, 2);
    fill("other.db", 3, 3);
    hone_cache *other = NULL;
    assert_ok(hone_cache_open("other.db", 0, &other));
    assert_ok(hone_cache_export(other, NULL, 0, &export_text, NULL));
    hone_cache_close(other);
}

/* ---- What is tried. Each returns HONE_OK only if it did all of its work. ---- */

static hone_status use_a_store(void)
{
    const char *const beneath[] = {"other.db", NULL};
    hn_store *store = open_store_with((hn_store_options){.path = "cache.db", .read_only = beneath});
    const hn_key key = sum_key(8, 64);
    const hone_cache_trial trial = passed("split", "GROUP=64", 1);
    hn_store_add_misses(store, &card, &(hn_stored_miss){&key, "{}", 1}, 1);
    hn_entries_free(hn_store_nearest(store, &key, &card, 2));
    hn_store_claim(store, &key, &card, 60);
    hn_store_mark(store, &key, &card, &trial, 60);
    save_winner(store, &key, &card, trial, HONE_EFFORT_QUICK);
    hn_store_save_binary(store, &card, 1, 1, "code", 4);
    size_t size = 0;
    free(hn_store_load_binary(store, &card, 1, &size));
    const bool served = strcmp(ranking(store, &key), "split:GROUP=64") == 0;
    hn_store_close(store);
    return served ? HONE_OK : HONE_ERROR_MEMORY;
}

static bool count_winner(void *count, const hone_cache_entry *entry)
{
    *(int *)count += entry->winner && entry->trial_count == 2;
    return true;
}

static hone_status inspect(hone_cache *cache)
{
    int winners = 0;
    char *text = NULL;
    hone_status status = hone_cache_visit_entries(cache, NULL, count_winner, &winners);
    if (status == HONE_OK)
        status = hone_cache_verify(cache, NULL, NULL);
    if (status == HONE_OK)
        status = hone_cache_export(cache, NULL, 0, &text, NULL);
    const bool is_whole = winners == 2 && text && strstr(text, "\"misses\": []\n}");
    hone_cache_free_text(text);
    return status == HONE_OK && !is_whole ? HONE_ERROR_CACHE : status;
}

static hone_status import(hone_cache *cache)
{
    return hone_cache_import(cache, export_text, strlen(export_text), 0, NULL);
}

static hone_status prune_damaged(hone_cache *cache)
{
    return hone_cache_prune(cache, NULL, HONE_PRUNE_DAMAGED | HONE_PRUNE_DRIVERS, NULL);
}

static hone_status rehearse_pruning(hone_cache *cache)
{
    return hone_cache_prune(cache, NULL, HONE_PRUNE_KERNELS | HONE_PRUNE_DRY_RUN, NULL);
}

typedef struct job {
    hone_status (*with_handle)(hone_cache *cache); /* NULL to use a store */
    int trials_when_done;
} job;

static const job jobs[] = {
    {NULL, 5}, {inspect, 4}, {import, 6}, {prune_damaged, 4}, {rehearse_pruning, 4}};

static hone_status run_job(const job *work)
{
    if (!work->with_handle)
        return use_a_store();

    hone_cache *cache = NULL;
    hone_status status = hone_cache_open("cache.db", HONE_CACHE_WRITE, &cache);
    if (status == HONE_OK)
        status = work->with_handle(cache);
    hone_cache_close(cache);
    return status;
}

static void check_outcome(const job *work, hone_status status, long allocation)
{
    ck_assert_msg(status == HONE_OK || (status == HONE_ERROR_MEMORY && heap.failures > 0),
                  "allocation %ld: %s", allocation, hone_last_error());
    ck_assert_msg(heap.live == 0 && sqlite3_memory_used() == 0, "allocation %ld leaks", allocation);

    const hone_cache_totals totals = assert_sound("cache.db");
    if (work->with_handle || heap.failures == 0)
        ck_assert_msg((int)totals.trials == (status == HONE_OK ? work->trials_when_done : 4),
                      "allocation %ld leaves %d trials", allocation, (int)totals.trials);
}

START_TEST(a_failed_allocation_leaks_nothing_and_changes_all_or_nothing)
{
    const job *work = &jobs[_i];
    size_t size = 0;
    char *start = read_file("start.db", &size);
    uint64_t seed = 1;
    long allocation = 0;
    /* There are thousands, nearly all of them SQLite's. */
    for (;; allocation += test_is_full() ? 1 : hone_draw(&seed, 1, 60)) {
        write_file("cache.db", start, size);
        heap.until_failure = allocation;
        heap.stays_failed = hone_draw(&seed, 0, 1);
        heap.failures = 0;
        heap.counting = true;
        const hone_status status = run_job(work);
        heap.counting = false;
        check_outcome(work, status, allocation);
        if (heap.failures == 0)
            break;
    }
    ck_assert_int_gt(allocation, 100);
    free(start);
    hone_cache_free_text(export_text);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache allocations");
    TCase *tests = cache_case(suite, "allocations");
    tcase_add_checked_fixture(tests, hook_libraries, NULL);
    tcase_add_loop_test(tests, a_failed_allocation_leaks_nothing_and_changes_all_or_nothing, 0,
                        COUNT_OF(jobs));
    return suite;
}
