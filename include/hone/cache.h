/* Inspects, moves and tidies caches. tune-cache is built on this header, which needs no device.
 *
 * - Unlike a runtime, these calls report a cache's troubles, as HONE_ERROR_CACHE.
 * - A handle serves one thread at a time. Any number of handles, runtimes and processes may share
 *   a file.
 * - A call that changes a cache makes all of its changes, or none.
 * - A record given to a callback lasts until the callback returns. Records may grow in later
 *   releases, so reach them only through the pointers given. Their strings are never NULL, and
 *   come from the file: escape them before you show them.
 * - Dates are milliseconds since 1970, UTC.
 */
#ifndef HONE_CACHE_H
#define HONE_CACHE_H

#include "extend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening ---- */

typedef struct hone_cache hone_cache;

#define HONE_CACHE_WRITE 1U  /* allow changes */
#define HONE_CACHE_CREATE 2U /* allow changes, and make the file and its folders if need be */

/* A NULL path means $HONE_CACHE, or else hone/cache.db in the user's cache folder.
 * HONE_CACHE_IN_MEMORY gives a new, empty cache. With no flags, nothing is created or changed,
 * except that the unfinished write of a killed process is rolled back. Another program's file,
 * or a newer release's, is refused and left as it is. A file that is missing, and may not be
 * created, is HONE_ERROR_ARGUMENT. */
HONE_API hone_status hone_cache_open(const char *path, uint32_t flags, hone_cache **cache);
/* NULL is ignored. */
HONE_API void hone_cache_close(hone_cache *cache);
/* Owned by the handle. */
HONE_API const char *hone_cache_path(const hone_cache *cache);

/* Narrows a call to some keys. Wherever one is taken, NULL means all of them. */
typedef struct hone_cache_filter {
    size_t size;
    const char *op;     /* an operator's name, in which * and ? are wildcards */
    const char *device; /* "cpu", "gpu", a whole id in hexadecimal, or part of a name */
    const char *id;     /* the first hexadecimal digits of a key's id */
} hone_cache_filter;

#define HONE_CACHE_FILTER_INIT HONE_SIZED_(hone_cache_filter)

/* ---- Records ---- */

/* A model of device under one driver. */
typedef struct hone_cache_device {
    size_t size;
    const char *vendor;
    const char *architecture;
    const char *name;
    const char *driver;
    uint64_t id; /* the same under every driver */
    hone_device_kind kind;
    int32_t compute_units;
} hone_cache_device;

/* Later releases may add values: a candidate may serve only if it passed. */
typedef enum hone_trial_status {
    HONE_TRIAL_PASSED = 1,
    HONE_TRIAL_DROPPED = 2, /* timed, and too slow to be worth checking */
    HONE_TRIAL_WRONG = 3,
    HONE_TRIAL_BUILD_FAILED = 4,
    HONE_TRIAL_RUN_FAILED = 5,
    HONE_TRIAL_CRASHED = 6,
    HONE_TRIAL_HUNG = 7
} hone_trial_status;

/* Such as "build_failed"; "unknown" for an unknown value. */
HONE_API const char *hone_trial_status_name(hone_trial_status status);

#define HONE_TRIAL_DEFAULT 1U    /* the candidate that serves before tuning */
#define HONE_TRIAL_BACKGROUND 2U /* timed while the application used the device */
#define HONE_TRIAL_CHOSEN 4U     /* the winner of a search; in a near tie, not always the fastest */
#define HONE_TRIAL_BARRED 8U     /* the candidate was wrong, crashed or hung in another trial */
#define HONE_TRIAL_OLD_KERNEL 16U /* the variant has since been tried with another source */
#define HONE_TRIAL_CUT_SHORT 32U  /* its search had less time than its effort usually gets */

typedef struct hone_cache_trial {
    size_t size;
    const char *variant;
    const char *knobs;   /* as "A=1,B=2" */
    const char *problem; /* what was measured: a workload file's case, in JSON, without a name */
    const char *reason;  /* why it failed or was dropped; may be empty */
    uint64_t source;     /* the hash of the variant's source and options */
    int64_t date_ms;
    double median_us;  /* 0 if it was not timed */
    double cost;       /* the time for each unit of work, which compares a bucket's problems */
    double operations; /* of the problem */
    double bytes;
    hone_trial_status status;
    hone_effort effort; /* of the completed searches that it ranks with; 0 if there is none */
    int32_t samples;
    uint32_t flags; /* of HONE_TRIAL_* */
} hone_cache_trial;

/* All that is known of one key under one driver. */
typedef struct hone_cache_entry {
    size_t size;
    const char *op;
    const char *bucket;     /* such as "type=f32 rows=64 length=8192" */
    const char *family;     /* the same with * for each extent: "type=f32 rows=* length=*" */
    const int64_t *extents; /* the numbers that the stars stand for */
    size_t extent_count;
    const hone_cache_device *device;
    const hone_cache_trial *const *trials; /* best first; old kernels and failures last */
    size_t trial_count;
    const hone_cache_trial *winner; /* NULL if nothing passed */
    /* The default candidate's trial on the winner's problem; NULL if there is none. */
    const hone_cache_trial *baseline;
    uint64_t id;
    double seconds; /* spent in completed searches */
    uint64_t calls; /* that applications made while the key was untuned */
} hone_cache_entry;

/* A key that was asked for, and has not been tuned offline since. */
typedef struct hone_cache_miss {
    size_t size;
    const char *op;
    const char *bucket;
    const char *problem;             /* as in a trial */
    const hone_cache_device *device; /* its driver is empty */
    uint64_t id;
    uint64_t count;
    int64_t date_ms; /* of the latest */
} hone_cache_miss;

/* ---- Reading ---- */

/* Return false to stop early, which is not a failure. No lock is held during a callback, and it
 * may use the handle. Damaged records are passed over: hone_cache_verify finds them. */
typedef bool (*hone_cache_entry_function)(void *user, const hone_cache_entry *entry);
typedef bool (*hone_cache_miss_function)(void *user, const hone_cache_miss *miss);

/* In order of operator, device and size; a key's latest driver comes first. */
HONE_API hone_status hone_cache_visit_entries(hone_cache *cache, const hone_cache_filter *filter,
                                              hone_cache_entry_function visit, void *user);
/* The most frequent first. */
HONE_API hone_status hone_cache_visit_misses(hone_cache *cache, const hone_cache_filter *filter,
                                             hone_cache_miss_function visit, void *user);

/* What a cache holds, or what a call added or removed. You set `size`, and the call the rest. */
typedef struct hone_cache_totals {
    size_t size;
    uint64_t devices;
    uint64_t keys;
    uint64_t trials;
    uint64_t searches;
    uint64_t misses;   /* a key has one for each file that it was missed in */
    uint64_t binaries; /* a filter's `op` and `id` select those of the keys' variants */
    uint64_t binary_bytes;
} hone_cache_totals;

#define HONE_CACHE_TOTALS_INIT HONE_SIZED_(hone_cache_totals)

HONE_API hone_status hone_cache_count(hone_cache *cache, const hone_cache_filter *filter,
                                      hone_cache_totals *totals);

/* Must not use the handle. */
typedef void (*hone_cache_damage_function)(void *user, const char *message);

/* Checks the file's structure, and every record's values, checksum and references. Each fault goes
 * to `report`, which may be NULL, and the status is then HONE_ERROR_CACHE. */
HONE_API hone_status hone_cache_verify(hone_cache *cache, hone_cache_damage_function report,
                                       void *user);

/* ---- Moving results ---- */

/* Program binaries are native code, so they move only with this flag. */
#define HONE_CACHE_WITH_BINARIES 4U

/* Adds the records of `from`. Where both have one, the later stays, so merging again or in another
 * order gives the same result. A damaged record fails the call. `added` may be NULL. */
HONE_API hone_status hone_cache_merge(hone_cache *cache, hone_cache *from,
                                      const hone_cache_filter *filter, uint32_t flags,
                                      hone_cache_totals *added);

/* Gives JSON text, in which equal contents give equal bytes. It ends in a zero that `length`, which
 * may be NULL, does not count. Release it with hone_cache_free_text. */
HONE_API hone_status hone_cache_export(hone_cache *cache, const hone_cache_filter *filter,
                                       uint32_t flags, char **text, size_t *length);
HONE_API void hone_cache_free_text(char *text);

/* Merges an export, in UTF-8, from this or any earlier release. A fault in it is
 * HONE_ERROR_ARGUMENT, with its line and column. `added` may be NULL. */
HONE_API hone_status hone_cache_import(hone_cache *cache, const char *text, size_t length,
                                       uint32_t flags, hone_cache_totals *added);

/* ---- Pruning ---- */

#define HONE_PRUNE_DRIVERS 0x100U /* all but the driver that each device was last tuned under */
/* Sources that this release's variants no longer have; for other variants, all but the latest. */
#define HONE_PRUNE_KERNELS 0x200U
#define HONE_PRUNE_BINARIES 0x400U /* all of them */
#define HONE_PRUNE_MISSES 0x800U   /* all of them */
#define HONE_PRUNE_DAMAGED 0x1000U /* records that fail verification, whatever the filter */
#define HONE_PRUNE_DRY_RUN 0x2000U /* only count; the handle need not allow changes */
/* As HONE_PRUNE_DRIVERS and HONE_PRUNE_KERNELS, but only where the key has since been tuned under
 * the latest driver, or with the variant's later source. So no key is left without a winner. */
#define HONE_PRUNE_SUPERSEDED 0x4000U

/* Removes what the flags name, and shrinks the file. `removed` may be NULL. */
HONE_API hone_status hone_cache_prune(hone_cache *cache, const hone_cache_filter *filter,
                                      uint32_t flags, hone_cache_totals *removed);

#ifdef __cplusplus
}
#endif

#endif
