/* The table that drives a chain. chain.c writes it, and the kernel of frame.c reads it.
 *
 * It starts with two counters. Then comes, for each group, where its
 * step's record is. A record is a row of *words*, which a group copies to local memory: a header,
 * and then the launch's arguments. */
#ifndef HN_CHAIN_LAYOUT_H
#define HN_CHAIN_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

enum {
    /* Each costs the host 0.35 us at a launch, and the device can start on one chain while the host
     * enqueues the next. The first is NULL. */
    HN_CHAIN_BUFFERS = 64,
    HN_CHAIN_RANGES = 8,
    HN_LINE_WORDS = 32
};

/* The host knows no addresses. So the kernel adds to each value that of one of its buffers. */
typedef struct hn_chain_word {
    uint64_t value;
    uint64_t buffer;
} hn_chain_word;

typedef struct hn_chain_table {
    uint32_t started[HN_LINE_WORDS]; /* each counter has a line of the cache to itself */
    uint32_t finished[HN_LINE_WORDS];
    uint32_t records[]; /* in bytes from the table's start */
} hn_chain_table;

typedef struct hn_chain_header {
    uint32_t kernel;
    uint32_t items;   /* in each of its groups */
    uint32_t earlier; /* the groups of all the steps before it */
    uint32_t range_count;
    uint32_t groups[3];
    uint32_t running; /* its group counts down its work-items here */
    struct {
        uint64_t start;
        uint64_t bytes;
    } ranges[HN_CHAIN_RANGES]; /* to fetch into the cache while it waits */
} hn_chain_header;

enum {
    HN_COUNT_WORDS = offsetof(hn_chain_header, ranges) / sizeof(uint64_t),
    HN_HEADER_WORDS = sizeof(hn_chain_header) / sizeof(uint64_t)
};

/* Makes room for an argument after `*end` words, and gives its first. */
static inline size_t hn_place_argument(size_t *end, size_t bytes)
{
    /* A struct may be read 16 bytes at a time. */
    const size_t first = *end + (bytes > sizeof(uint64_t) ? *end % 2 : 0);
    *end = first + (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return first;
}

#endif
