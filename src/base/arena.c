#include "arena.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_UNITS = 128 };

struct hn_block {
    struct hn_block *next;
    size_t free_units;
    max_align_t units[];
};

void *hn_arena_take(hn_arena *arena, size_t bytes)
{
    const size_t units = (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t);
    if (!arena->blocks || arena->blocks->free_units < units) {
        const size_t capacity = units > BLOCK_UNITS ? units : BLOCK_UNITS;
        struct hn_block *block = calloc(1, sizeof *block + capacity * sizeof(max_align_t));
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->next = arena->blocks;
        block->free_units = capacity;
        arena->blocks = block;
    }
    arena->blocks->free_units -= units;
    return &arena->blocks->units[arena->blocks->free_units];
}

const char *hn_arena_text(hn_arena *arena, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    char *copy = hn_arena_take(arena, bytes);
    return copy ? memcpy(copy, text, bytes) : "";
}

void *hn_arena_grow(hn_arena *arena, void *items, size_t count, size_t item_bytes)
{
    /* The capacity is the least power of two that holds the count. */
    const bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return items;

    void *larger = hn_arena_take(arena, (count ? 2 * count : 1) * item_bytes);
    if (larger && count)
        memcpy(larger, items, count * item_bytes);
    return larger;
}

void hn_arena_free(hn_arena *arena)
{
    while (arena->blocks) {
        struct hn_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
