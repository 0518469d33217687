/* The cache has three parts, and each uses only those before it:
 *
 *   db/     one SQLite file: its schema, transactions, checksummed rows, and merging
 *   store/  what a runtime reads and writes, declared here
 *   admin/  hone/cache.h: listing, exporting, importing, pruning and verifying one file
 *
 * A store is a file, with read-only files beneath it and memory above it.
 *
 * Only a flush fails. On any trouble the store warns once, keeps what it could not write in memory,
 * serves it from there, and writes it when the file allows. It waits for another process's lock for
 * a second at most, and not again until the lock has gone. Every call is thread-safe, holds no lock
 * on return, and takes a NULL store as an empty one that keeps nothing.
 *
 * What comes back has passed its checksum and range checks, but may be from another release. Use a
 * trial only if you have its variant with the same source hash, and its knobs are in their lists.
 */
#ifndef HN_CACHE_STORE_H
#define HN_CACHE_STORE_H

#include "base/log.h"
#include "problem/key.h"

#include <hone/cache.h>

typedef struct hn_store hn_store;

typedef struct hn_store_options {
    const char *path;             /* NULL: $HONE_CACHE, or else the XDG location */
    const char *const *read_only; /* paths ending in NULL; NULL: $HONE_READ_ONLY_CACHES */
    hn_log *log;                  /* may be NULL; must outlive the store */
    uint64_t binary_bytes;        /* 0: 256 MiB */
} hn_store_options;

/* NULL only when out of memory. */
hn_store *hn_store_open(const hn_store_options *options);
/* Also gives up this store's claims and marks. */
void hn_store_close(hn_store *store);
/* Gives them up for good, since the process is exiting. Other threads may go on using the store. */
void hn_store_leave(hn_store *store);
/* From now on, reads the files that have the store's paths, in case one has been replaced. */
void hn_store_reopen(hn_store *store);

/* These two are for offline tuning, which keeps nobody waiting and is wasted unless saved. */

/* From now on, queues for longer while others keep committing. */
void hn_store_be_patient(hn_store *store);
/* Writes what is only in memory, with a long wait for the lock, or says why it cannot. */
hone_status hn_store_flush(hn_store *store);

/* The ids by which cache.h and tune-cache know a device, and a key on it. */
uint64_t hn_device_id(const hone_device_info *device);
uint64_t hn_stored_key_id(const hn_key *key, const hone_device_info *device);
/* True for the device's own record, and for one under the name that an earlier release gave it. */
bool hn_is_same_device(const hone_cache_device *stored, const hone_device_info *device);

/* ---- Results ---- */

/* Replaces the trial of the same candidate, problem, driver and origin, and clears its mark. It
 * ignores `size`, `date_ms`, `effort` and all flags but HONE_TRIAL_DEFAULT and
 * HONE_TRIAL_BACKGROUND. NULL strings are empty, and a long reason is cut. */
void hn_store_save_trial(hn_store *store, const hn_key *key, const hone_device_info *device,
                         const hone_cache_trial *trial);

typedef struct hn_stored_search {
    hone_effort effort;
    bool background;
    double seconds;
    const uint64_t *sources; /* the hashes of the variants that it covered */
    size_t source_count;
    /* A saved trial, of which the variant, source, knobs and problem are read; NULL for none. */
    const hone_cache_trial *winner;
    bool is_cut_short; /* by a budget below its effort's; `seconds` is then at least that budget */
} hn_stored_search;

/* Records a completed search. An offline one also closes the key's misses, whose counts stay. */
void hn_store_save_search(hn_store *store, const hn_key *key, const hone_device_info *device,
                          const hn_stored_search *search);

/* One key on one device and driver. The trials that may serve come first: offline before
 * background, then by completed effort, then a search's winner, then by cost. The dropped follow,
 * by cost, and then the failures. */
typedef struct hn_entry {
    struct hn_entry *next;
    hone_cache_entry info; /* its `trials`, `winner` and `baseline` are for cache.h alone */
    hone_cache_trial *trials;
    size_t trial_count;
    size_t usable_count; /* the first so many passed, and are not barred */
    hn_stored_search *searches;
    size_t search_count;
    double distance; /* from the key asked about: the sum over extents of |log2 ratio| */
} hn_entry;

/* NULL if nothing is stored for this key, device and driver. */
hn_entry *hn_store_load(hn_store *store, const hn_key *key, const hone_device_info *device);

/* These four give lists, in which every entry has a usable trial. */

/* The same key and device under other drivers, the latest tuned first. */
hn_entry *hn_store_other_drivers(hn_store *store, const hn_key *key,
                                 const hone_device_info *device);
/* The same bucket on other devices of the same vendor and architecture. */
hn_entry *hn_store_same_architecture(hn_store *store, const hn_key *key,
                                     const hone_device_info *device);
/* Up to `limit` (at most 32) other buckets of the operator on this device, under this driver or
 * else the latest: those of the key's family first, and then the nearest first. */
hn_entry *hn_store_nearest(hn_store *store, const hn_key *key, const hone_device_info *device,
                           size_t limit);
/* Up to `limit` (at most 32) keys of the same family on other devices, of any vendor, the nearest
 * first. A GPU gets a CPU's, or a CPU a GPU's, only if there is none of its own kind. */
hn_entry *hn_store_other_devices(hn_store *store, const hn_key *key, const hone_device_info *device,
                                 size_t limit);

/* An entry of the operator under another revision, on this device, that has a stored problem which
 * `is_wanted` accepts. NULL if none has. */
hn_entry *hn_store_other_revision(hn_store *store, const hn_key *key,
                                  const hone_device_info *device,
                                  bool (*is_wanted)(void *user, const char *problem), void *user);

/* Frees the whole list. NULL is ignored. */
void hn_entries_free(hn_entry *entries);

/* The greatest effort of a completed search that covered the source, or 0. Background searches
 * count only if `or_background`. The entry may be NULL. */
hone_effort hn_entry_effort(const hn_entry *entry, uint64_t source, bool or_background);

/* ---- Program binaries ---- */

/* `program` is the hash of all that was compiled, and `source` the variant's hash, by which old
 * kernels are pruned. Over the size cap, the oldest binaries go. */
void hn_store_save_binary(hn_store *store, const hone_device_info *device, uint64_t program,
                          uint64_t source, const void *data, size_t size);
/* For free(). NULL if there is none, or if it fails its checksum. */
void *hn_store_load_binary(hn_store *store, const hone_device_info *device, uint64_t program,
                           size_t *size);

/* ---- Verdicts ---- */

/* What the check before first use said of a program on this device and driver. */
typedef struct hn_stored_verdict {
    uint64_t subject;
    char reason[256]; /* empty if it passed */
} hn_stored_verdict;

void hn_store_save_verdict(hn_store *store, const hone_device_info *device,
                           const hn_stored_verdict *verdict);
/* Fills in the reason of the verdict's subject. False if there is none. */
bool hn_store_load_verdict(hn_store *store, const hone_device_info *device,
                           hn_stored_verdict *verdict);

/* ---- Misses ---- */

typedef struct hn_stored_miss {
    const hn_key *key;
    const char *problem; /* as in a trial; a key keeps the first that it was given */
    uint64_t count;      /* to add */
} hn_stored_miss;

/* All in one transaction. Read them with hone_cache_visit_misses. */
void hn_store_add_misses(hn_store *store, const hone_device_info *device,
                         const hn_stored_miss *misses, size_t count);

/* ---- Claims and marks ---- */

/* Both belong to the store that made them. They lapse after their time, or at once if the owner was
 * a process of this machine that has ended. */

/* Claims a key for tuning, or renews the claim. False if another store holds it. Load the key again
 * after claiming it, since the last holder may have just finished. */
bool hn_store_claim(hn_store *store, const hn_key *key, const hone_device_info *device,
                    double seconds);
void hn_store_release(hn_store *store, const hn_key *key, const hone_device_info *device);

/* Notes that a trial is about to start in this process; a mark that lapses counts as a death. After
 * two deaths it saves the trial as crashed instead, and returns false: do not run it. */
bool hn_store_mark(hn_store *store, const hn_key *key, const hone_device_info *device,
                   const hone_cache_trial *trial, double seconds);
/* For a marked trial that ended with nothing to save. */
void hn_store_unmark(hn_store *store, const hn_key *key, const hone_device_info *device,
                     const hone_cache_trial *trial);
/* Forgets the key's deaths and the bans that they led to. Unless `only_deaths`, it also forgets the
 * crashes and hangs that were seen for certain. True if there was any ban. */
bool hn_store_lift_bans(hn_store *store, const hn_key *key, const hone_device_info *device,
                        bool only_deaths);

#endif
