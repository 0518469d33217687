/* Made-up keys, devices and trials, in a folder that lasts for one test. */
#ifndef HONE_TESTS_CACHE_RECORDS_H
#define HONE_TESTS_CACHE_RECORDS_H

#include "cache/store.h"
#include "support/main.h"

#include <string.h>

/* A case whose tests each start in an empty working folder, with no warnings yet. */
TCase *cache_case(Suite *suite, const char *name);

extern const hone_device_info card;
hone_device_info card_with_driver(const char *driver);

/* Of "sum" on f32, unless make_key says otherwise. */
hn_key sum_key(int64_t rows, int64_t length);
hn_key make_key(const char *op, const char *type, int64_t rows, int64_t length);

/* A trial that passed, whose source hash is 1. */
hone_cache_trial passed(const char *variant, const char *knobs, double median_us);
void save(hn_store *store, const hn_key *key, hone_cache_trial trial);
/* Saves the trial, and a search that it won and that covered its source alone. */
void save_winner(hn_store *store, const hn_key *key, const hone_device_info *device,
                 hone_cache_trial trial, hone_effort effort);
/* Tunes sum_key(n, 64) for n from `first` to `last`: two trials and a search for each. */
void fill(const char *path, int first, int last);

/* The usable trials in order, as "variant:knobs variant:knobs". It lasts until the next call. */
const char *ranking(hn_store *store, const hn_key *key);

/* Stores opened with these count their warnings below. */
hn_store *open_store(const char *path);
hn_store *open_store_with(hn_store_options options);
void record_warning(void *user, hone_log_level level, const char *message);
extern int warning_count;
extern char last_warning[1024];
#define assert_one_warning(part)                                                                   \
    ck_assert_msg(warning_count == 1 && strstr(last_warning, part), "%d warnings; the last: %s",   \
                  warning_count, last_warning)

/* Asserts that the cache opens and verifies, and counts what it holds. */
hone_cache_totals assert_sound(const char *path);

void run_sql(const char *path, const char *sql);
int64_t ask_sql(const char *path, const char *sql);
/* For free(), with a zero after the last byte. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *bytes, size_t size);
uint64_t hash_file(const char *path);

#endif
