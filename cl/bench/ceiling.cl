/* y = x, as a probe of the device's ceilings.
 *
 * The copy probe does nothing else, and a work-item owns PER_ITEM neighbouring elements. In the
 * others it owns one, and first runs ROUNDS of a bare loop on values from x: CHAINS independent
 * multiply-adds of LANES floats, CHAINS mma instructions, or one wgmma. There are no knobs. */
#include "lib/types.cl"

#define COPY 0
#define FMA 1
#define MMA 2
#define WGMMA 3

#if PROBE == COPY

kernel void probe(global const float *x, long x_offset, global float *y, long y_offset)
{
    long first = get_global_id(0) * (long)PER_ITEM;
    global const float4 *source = (global const float4 *)(x + x_offset + first);
    global float4 *target = (global float4 *)(y + y_offset + first);
    for (int i = 0; i < PER_ITEM / 4; i++)
        target[i] = source[i];
}

#else

/* No sum overflows, but the compiler cannot know that, and so keeps the loop. */
static float unless_infinite(float value, float sum)
{
    return isinf(sum) ? sum : value;
}

#if PROBE == FMA

typedef floats_of(LANES) lanes;

kernel void probe(global const float *x, long x_offset, global float *y, long y_offset)
{
    x += x_offset;
    union {
        lanes vector;
        float scalars[LANES];
    } mixed;
    for (int lane = 0; lane < LANES; lane++)
        mixed.scalars[lane] = x[get_global_id(0) ^ lane];

    lanes factor = mixed.vector * 0.5f;
    lanes sums[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = mixed.vector + (float)chain;
#pragma unroll 8
    for (int round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + factor;
    }

#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        mixed.vector += sums[chain];
    float total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += mixed.scalars[lane];
    y[y_offset + get_global_id(0)] = unless_infinite(x[get_global_id(0)], total);
}

#else

#include "lib/ptx/mma.cl"
#include "lib/ptx/wgmma.cl"

#define GROUP 256

/* Random operands draw more power than constant ones, and so give the rate that real work can have.
 */
static uint random_pair(global const float *x, uint position)
{
    uint first = position % (uint)get_global_size(0);
    return pack_pair(x[first], x[first ^ 1]);
}

static float total_of(const float *sums, int count)
{
    float total = 0;
#pragma unroll
    for (int i = 0; i < count; i++)
        total += sums[i];
    return total;
}

#if PROBE == MMA

kernel void probe(global const float *x, long x_offset, global float *y, long y_offset)
{
    WARP_EXCHANGE(exchange, GROUP);
    x += x_offset;
    uint item = get_global_id(0);
    uint operands[4 + CHAINS];
#pragma unroll
    for (int i = 0; i < 4 + CHAINS; i++)
        operands[i] = random_pair(x, item + i * GROUP);

    float sums[4 * CHAINS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            mma_16x8x16(exchange, sums + 4 * chain, operands, operands[3 + chain],
                        operands[4 + chain]);
    }
    y[y_offset + item] = unless_infinite(x[item], total_of(sums, 4 * CHAINS));
}

#else

#define ROW_BYTES 128
#define STEPS (ROW_BYTES / 32)
#define PANEL_WORDS (256 * ROW_BYTES / 4)

KERNEL_OF(GROUP)
void probe(global const float *x, long x_offset, global float *y, long y_offset)
{
    local uint panel[PANEL_WORDS] __attribute__((aligned(1024)));
    x += x_offset;
    uint item = get_global_id(0);
    for (uint word = get_local_id(0); word < PANEL_WORDS; word += GROUP)
        panel[word] = random_pair(x, item + 2 * word);
    __asm__ volatile(SM90A "fence.proxy.async.shared::cta;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong rows = wgmma_descriptor(shared_address(panel), ROW_BYTES, 0);
    float sums[128] = {0};
    wgmma_pin(sums, 128);
    wgmma_fence();
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round += STEPS) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            ulong columns = wgmma_advance(rows, 32 * step);
            WGMMA_SHARED(256, sums, columns, 0, columns, 0, true);
        }
        wgmma_commit();
        WGMMA_WAIT(1);
    }
    WGMMA_WAIT(0);
    wgmma_pin(sums, 128);
    y[y_offset + item] = unless_infinite(x[item], total_of(sums, 128));
}

#endif
#endif
#endif
