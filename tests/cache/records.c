#include "records.h"

#include "base/hash.h"

#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int warning_count;
char last_warning[1024];

const hone_device_info card = {
    .size = sizeof card,
    .vendor = "Acme",
    .architecture = "a1",
    .name = "Acme 100",
    .driver = "2.0",
    .kind = HONE_DEVICE_GPU,
    .compute_units = 100,
};

/* ---- Folders ---- */

static char case_folder[512];

/* These tests commit many thousands of times, and on a disk each commit waits for a sync. */
static const char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    if (chosen)
        return chosen;
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

static void make_case_folder(void)
{
    snprintf(case_folder, sizeof case_folder, "%s/hone-test-XXXXXX", temporary_folder());
    ck_assert_ptr_nonnull(mkdtemp(case_folder));
    ck_assert_int_eq(chmod(case_folder, 0755), 0);
}

static int unlock_folder(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    return type == FTW_D ? chmod(path, 0700) : 0;
}

static int remove_path(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    return remove(path);
}

static void remove_case_folder(void)
{
    nftw(case_folder, unlock_folder, 8, FTW_PHYS);
    nftw(case_folder, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}

static void enter_test_folder(void)
{
    char folder[sizeof case_folder + 8];
    snprintf(folder, sizeof folder, "%s/XXXXXX", case_folder);
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chmod(folder, 0755), 0);
    ck_assert_int_eq(chdir(folder), 0);
    unsetenv("HONE_READ_ONLY_CACHES");
    warning_count = 0;
}

TCase *cache_case(Suite *suite, const char *name)
{
    TCase *added = test_case(suite, name);
    tcase_add_unchecked_fixture(added, make_case_folder, remove_case_folder);
    tcase_add_checked_fixture(added, enter_test_folder, NULL);
    return added;
}

/* ---- Records ---- */

hone_device_info card_with_driver(const char *driver)
{
    hone_device_info device = card;
    device.driver = driver;
    return device;
}

hn_key make_key(const char *op, const char *type, int64_t rows, int64_t length)
{
    hn_key key = {.extent_count = 2, .extents = {rows, length}};
    snprintf(key.op, sizeof key.op, "%s", op);
    snprintf(key.bucket, sizeof key.bucket, "type=%s rows=%lld length=%lld", type, (long long)rows,
             (long long)length);
    snprintf(key.family, sizeof key.family, "type=%s rows=* length=*", type);
    key.id = hn_hash_text(hn_hash_text(0, op), key.bucket);
    return key;
}

hn_key sum_key(int64_t rows, int64_t length)
{
    return make_key("sum", "f32", rows, length);
}

hone_cache_trial passed(const char *variant, const char *knobs, double median_us)
{
    return (hone_cache_trial){
        .variant = variant,
        .knobs = knobs,
        .problem = "{\"op\":\"sum\",\"tensors\":{\"x\":[8,64]},\"attrs\":{\"axis\":1}}",
        .source = 1,
        .median_us = median_us,
        .cost = median_us / 512,
        .operations = 512,
        .bytes = 2080,
        .status = HONE_TRIAL_PASSED,
        .samples = 5,
    };
}

void save(hn_store *store, const hn_key *key, hone_cache_trial trial)
{
    hn_store_save_trial(store, key, &card, &trial);
}

void save_winner(hn_store *store, const hn_key *key, const hone_device_info *device,
                 hone_cache_trial trial, hone_effort effort)
{
    const hn_stored_search search = {
        .effort = effort,
        .background = trial.flags & HONE_TRIAL_BACKGROUND,
        .seconds = 1.5,
        .sources = &trial.source,
        .source_count = 1,
        .winner = &trial,
    };
    hn_store_save_trial(store, key, device, &trial);
    hn_store_save_search(store, key, device, &search);
}

void fill(const char *path, int first, int last)
{
    hn_store *store = open_store(path);
    for (int rows = first; rows <= last; rows++) {
        const hn_key key = sum_key(rows, 64);
        hone_cache_trial plain = passed("plain", "", 10.0 * rows / 3);
        plain.flags = HONE_TRIAL_DEFAULT;
        save(store, &key, plain);
        save_winner(store, &key, &card, passed("split", "GROUP=64", rows / 3.0), HONE_EFFORT_QUICK);
    }
    hn_store_close(store);
}

const char *ranking(hn_store *store, const hn_key *key)
{
    static char text[1024];
    hn_entry *entry = hn_store_load(store, key, &card);
    size_t length = 0;
    text[0] = '\0';
    for (size_t at = 0; entry && at < entry->usable_count; at++)
        length += snprintf(text + length, sizeof text - length, "%s%s:%s", at ? " " : "",
                           entry->trials[at].variant, entry->trials[at].knobs);
    hn_entries_free(entry);
    return text;
}

/* ---- Stores ---- */

void record_warning(void *user, hone_log_level level, const char *message)
{
    if (level != HONE_LOG_WARNING)
        return;
    warning_count++;
    snprintf(last_warning, sizeof last_warning, "%s", message);
}

hn_store *open_store_with(hn_store_options options)
{
    static hn_log log = {.function = record_warning, .level = HONE_LOG_WARNING};
    options.log = &log;
    return hn_store_open(&options);
}

hn_store *open_store(const char *path)
{
    return open_store_with((hn_store_options){.path = path});
}

/* ---- Files ---- */

hone_cache_totals assert_sound(const char *path)
{
    hone_cache *cache = NULL;
    hone_cache_totals totals = HONE_CACHE_TOTALS_INIT;
    assert_ok(hone_cache_open(path, 0, &cache));
    assert_ok(hone_cache_verify(cache, NULL, NULL));
    assert_ok(hone_cache_count(cache, NULL, &totals));
    hone_cache_close(cache);
    return totals;
}

static int keep_number(void *number, int count, char **values, char **names)
{
    *(int64_t *)number = values[0] ? strtoll(values[0], NULL, 10) : 0;
    return 0;
}

int64_t ask_sql(const char *path, const char *sql)
{
    sqlite3 *db = NULL;
    int64_t number = 0;
    ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
    const int result = sqlite3_exec(db, sql, keep_number, &number, NULL);
    ck_assert_msg(result == SQLITE_OK, "%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
    return number;
}

void run_sql(const char *path, const char *sql)
{
    ask_sql(path, sql);
}

char *read_file(const char *path, size_t *size)
{
    struct stat facts;
    ck_assert_msg(stat(path, &facts) == 0, "%s is missing", path);
    char *bytes = calloc(1, facts.st_size + 1);
    FILE *file = fopen(path, "rb");
    ck_assert(bytes && file);
    ck_assert_uint_eq(fread(bytes, 1, facts.st_size, file), facts.st_size);
    fclose(file);
    if (size)
        *size = facts.st_size;
    return bytes;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

uint64_t hash_file(const char *path)
{
    size_t size = 0;
    char *bytes = read_file(path, &size);
    const uint64_t hash = hn_hash_bytes(0, bytes, size);
    free(bytes);
    return hash;
}
