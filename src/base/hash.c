#include "hash.h"

#include <string.h>

static uint64_t little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

uint64_t hn_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    size_t left = size;
    for (; left >= sizeof(uint64_t); left -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = hn_hash_int(hash, little_endian(word));
    }
    uint64_t tail = 0;
    for (size_t at = 0; at < left; at++)
        tail |= (uint64_t)next[at] << (8 * at);
    return hn_hash_int(hn_hash_int(hash, tail), size);
}

uint64_t hn_hash_text(uint64_t hash, const char *text)
{
    return hn_hash_bytes(hash, text, text ? strlen(text) : 0);
}
