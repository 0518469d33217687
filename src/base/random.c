#include "random.h"

uint64_t hn_random_bits(uint64_t *seed)
{
    *seed += 0x9E3779B97F4A7C15U;
    uint64_t bits = *seed;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

double hn_random_unit(uint64_t *seed)
{
    return (double)(hn_random_bits(seed) >> 11) * 0x1p-53;
}

int64_t hone_draw(uint64_t *seed, int64_t low, int64_t high)
{
    if (high <= low)
        return low;
    uint64_t choices = (uint64_t)high - (uint64_t)low + 1;
    uint64_t bits = hn_random_bits(seed);
    return (int64_t)((uint64_t)low + (choices ? bits % choices : bits));
}
