/* The order of a key's trials. It depends on nothing but the records, so every process agrees. */
#ifndef HN_CACHE_RANK_H
#define HN_CACHE_RANK_H

#include "base/arena.h"
#include "cache/store.h"

/* Drops repeats from other layers, sets efforts and flags, sorts, and completes `info`. */
void hn_rank(hn_entry *entry, hn_arena *arena);

#endif
