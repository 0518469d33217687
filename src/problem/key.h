/* Buckets, and the keys made from them. The device is the third part of a key, and is kept apart.
 */
#ifndef HN_KEY_H
#define HN_KEY_H

#include "problem.h"

enum { HN_MAX_EXTENTS = 32, HN_BUCKET_BYTES = 1024 };

typedef struct hn_key {
    uint64_t id; /* of the operator's name, its revision and the bucket */
    uint32_t revision;
    int extent_count;
    int64_t extents[HN_MAX_EXTENTS];
    char op[HN_NAME_BYTES];
    char bucket[HN_BUCKET_BYTES]; /* "type=f32 outer=64 length=8192 inner=64 vector=2" */
    char family[HN_BUCKET_BYTES]; /* the same with each extent as "*": "type=f32 outer=* ..." */
} hn_key;

void hn_make_key(const hone_problem *problem, hn_key *key);

/* Rounded up to a power of two. But a winner on real data was checked at no other size. */
int64_t hn_bucket_size(const hone_problem *problem, int64_t extent);

/* Whether a stored bucket differs from the key's only in numbers. Another type, layout or
 * expression wants another kernel. */
bool hn_has_same_words(const hn_key *key, const char *bucket);

/* Equal for problems with equal keys, within one process. It formats nothing, so it is quick. */
uint64_t hn_bucket_hash(const hone_problem *problem);

#endif
