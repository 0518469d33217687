/* 64-bit hashes. Caches store them, so these functions can never change. */
#ifndef HN_HASH_H
#define HN_HASH_H

#include <stddef.h>
#include <stdint.h>

/* For a given `hash`, no two values collide: so one changed word always changes a checksum. */
static inline uint64_t hn_hash_int(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U + 0x632BE59BD9B4E019U;
    return hash ^ (hash >> 29);
}

/* A short name as a number, to hash: quicker than measuring it first. */
static inline uint64_t hn_fold_word(const char *word)
{
    uint64_t folded = 0;
    for (; *word; word++)
        folded = (folded << 7 | folded >> 57) + (unsigned char)*word;
    return folded;
}

/* Chain calls through `hash`, starting from 0. */
uint64_t hn_hash_bytes(uint64_t hash, const void *bytes, size_t size);
/* NULL hashes as "". */
uint64_t hn_hash_text(uint64_t hash, const char *text);

#endif
