/* Many small allocations that are freed together. A zeroed arena is empty. */
#ifndef HN_ARENA_H
#define HN_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct hn_arena {
    struct hn_block *blocks;
    bool failed; /* an allocation did; it sticks, so that it can be checked once */
} hn_arena;

/* Zeroed, or NULL. */
void *hn_arena_take(hn_arena *arena, size_t bytes);
/* A copy, or "" on failure. */
const char *hn_arena_text(hn_arena *arena, const char *text);
/* For an array that only this has grown: returns it, perhaps moved, with room for one more item, or
 * NULL. */
void *hn_arena_grow(hn_arena *arena, void *items, size_t count, size_t item_bytes);
void hn_arena_free(hn_arena *arena);

#endif
