/* stats. */
#include "os/file.h"
#include "output.h"

#include <math.h>

typedef struct tally {
    size_t winners;
    size_t failed_trials;
    size_t open_misses;
    size_t gains;
    double log_gain_sum;
    double seconds;
    /* Of the calls that were recorded as misses, and have since been tuned: */
    uint64_t last_id; /* a key's latest driver comes first */
    double calls;
    double default_us;
    double tuned_us;
} tally;

static bool tally_entry(void *user, const hone_cache_entry *entry)
{
    tally *sums = user;
    sums->winners += entry->winner != NULL;
    sums->seconds += entry->seconds;
    for (size_t at = 0; at < entry->trial_count; at++)
        sums->failed_trials += entry->trials[at]->status > HONE_TRIAL_DROPPED;
    if (gain_of(entry) > 0) {
        sums->gains++;
        sums->log_gain_sum += log(gain_of(entry));
    }
    if (entry->winner && gain_of(entry) > 0 && entry->id != sums->last_id) {
        sums->last_id = entry->id;
        sums->calls += (double)entry->calls;
        sums->tuned_us += (double)entry->calls * entry->winner->median_us;
        sums->default_us += (double)entry->calls * entry->winner->median_us * gain_of(entry);
    }
    return true;
}

static bool tally_miss(void *user, const hone_cache_miss *miss)
{
    ((tally *)user)->open_misses++;
    return true;
}

static double mean_gain(const tally *sums)
{
    return sums->gains ? exp(sums->log_gain_sum / (double)sums->gains) : 0;
}

static double file_bytes(const char *path)
{
    return (double)hn_inspect_file(path).bytes;
}

static void print_as_json(const char *path, const hone_cache_totals *totals, const tally *sums)
{
    cJSON *object = totals_json(totals);
    cJSON_AddStringToObject(object, "path", path);
    cJSON_AddNumberToObject(object, "file_bytes", file_bytes(path));
    cJSON_AddNumberToObject(object, "winners", (double)sums->winners);
    cJSON_AddNumberToObject(object, "failed_trials", (double)sums->failed_trials);
    cJSON_AddNumberToObject(object, "tuning_seconds", sums->seconds);
    add_measure(object, "mean_gain", mean_gain(sums));
    cJSON_AddNumberToObject(object, "calls", sums->calls);
    add_measure(object, "calls_default_us", sums->default_us);
    add_measure(object, "calls_tuned_us", sums->tuned_us);
    print_json(stdout, object);
}

static void print_as_text(const char *path, const hone_cache_totals *totals, const tally *sums)
{
    const double mebibyte = 1 << 20;
    printf("cache     ");
    hn_print_safe(stdout, path);
    printf(" (%.1f MiB)\n", file_bytes(path) / mebibyte);
    printf("devices   %llu\n", (unsigned long long)totals->devices);
    printf("keys      %llu\n", (unsigned long long)totals->keys);
    printf("winners   %zu\n", sums->winners);
    printf("trials    %llu, of which %zu failed\n", (unsigned long long)totals->trials,
           sums->failed_trials);
    printf("tuning    %.1f s in %llu searches\n", sums->seconds,
           (unsigned long long)totals->searches);
    if (sums->gains)
        printf("gain      %.2fx over the defaults (geometric mean)\n", mean_gain(sums));
    if (sums->calls > 0)
        printf(
            "calls     %.0f recorded: %.1f ms with the defaults, %.1f ms tuned, a gain of %.2fx\n",
            sums->calls, sums->default_us / 1e3, sums->tuned_us / 1e3,
            sums->default_us / sums->tuned_us);
    printf("misses    %llu\n", (unsigned long long)totals->misses);
    printf("binaries  %llu (%.1f MiB)\n", (unsigned long long)totals->binaries,
           (double)totals->binary_bytes / mebibyte);
}

int run_stats(const request *given)
{
    hone_cache_totals totals = HONE_CACHE_TOTALS_INIT;
    tally sums = {0};
    hone_status status = hone_cache_count(given->cache, &given->filter, &totals);
    if (status == HONE_OK)
        status = hone_cache_visit_entries(given->cache, &given->filter, tally_entry, &sums);
    if (status == HONE_OK)
        status = hone_cache_visit_misses(given->cache, &given->filter, tally_miss, &sums);
    if (status != HONE_OK)
        return exit_status(status);

    /* As `misses` lists them: once for each key, and not those that have been tuned since. */
    totals.misses = sums.open_misses;
    if (given->json)
        print_as_json(hone_cache_path(given->cache), &totals, &sums);
    else
        print_as_text(hone_cache_path(given->cache), &totals, &sums);
    return HN_EXIT_DONE;
}
