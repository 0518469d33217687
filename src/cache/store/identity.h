/* Keys and devices as they are stored. Files hold these ids, so they can never change. */
#ifndef HN_CACHE_IDENTITY_H
#define HN_CACHE_IDENTITY_H

#include "cache/db/row.h"
#include "cache/store.h"

/* Logarithms are whole numbers of these steps, so that sums and bounds of them are exact. */
enum { HN_LOG_STEPS = 256 };

typedef struct hn_extents {
    size_t count;
    int64_t values[HN_MAX_EXTENTS];
} hn_extents;

uint64_t hn_key_id_on(const hn_key *key, uint64_t device_id);
uint64_t hn_family_id(const hn_key *key);
uint64_t hn_problem_id(const char *problem);

/* log2 in steps; 0 for an extent under 1. */
int64_t hn_log_steps(int64_t extent);
/* The sum of the extents' logarithms. Two keys are at least as far apart as their magnitudes. */
int64_t hn_magnitude(const hn_key *key);
/* Stops at anything that does not belong in the list. */
void hn_parse_extents(const char *text, hn_extents *extents);

/* NULL as the empty string. */
hn_cell hn_text_or_empty(const char *text);

/* These write only what the file lacks. */
void hn_put_device(hn_db *db, const hone_device_info *device);
void hn_put_key(hn_db *db, const hn_key *key, const hone_device_info *device);

/* Among a search's sources, this says that it was cut short. Earlier releases pass over it. */
#define HN_CUT_SHORT_MARK UINT64_C(0xFFFFFFFFFFFFC075)

#endif
