/* The product in f16 or bf16, on Hopper's wgmma.
 *
 * A group computes tiles of TILE_M x TILE_N, one after another. Its last warps load a and b
 * into a ring of STAGES, by tensor copies or through their loaders, and run ahead into the next
 * tile. Each other warp owns 16 rows of the tile. With SPLITS_K, the launch's second dimension
 * picks a part of k.
 *
 * SLICES            slices of 64 values of k in a stage: a small tile needs two to hide the waits
 * TRANSPOSED        whether the host gave b' a', so that y's columns are whole, aligned vectors
 * STRIP_SLOTS       strips of y that a warp may have on their way out
 * SHARES_REGISTERS  whether the loaders fill a warpgroup, to give its registers to the other two
 * FUSED             whether the parts of k meet in this launch, as fused_split.cl tells
 * DIRECT            acts on the host, and gives A_DIRECT, B_DIRECT and GATHERS */
#define TILE_K 64
#define JOINS_PARTS (SPLITS_K && FUSED)
#define STRIP_WIDTH PANEL_WIDTH(TILE_N)
#define WARP_STRIPS (TILE_N / STRIP_WIDTH)

#include "engines/contraction/tensor/other_launches.cl"
#include "engines/contraction/tensor/strips.cl"
#include "engines/contraction/tensor/wgmma_ring.cl"
#include "lib/ptx/wgmma.cl"

#define GROUP_ITEMS (32 * (CONSUMER_WARPS + LOADER_WARPS))
#define Y_COPIES (Y_STAGED && (Y_VECTORS || TRANSPOSED))
/* Vectors of extras arrive while the products run. Elements would hold them up. */
#define EXTRAS_ARE_EARLY (EXTRAS_FIT && EXTRAS_ARE_VECTORS && !LEAVES_PARTS)
#define TILE_SUMS (TILE_N / 2)

#if JOINS_PARTS
#define LOADED_FLOATS (CONSUMER_WARPS == 4 ? 128 : 64)
#include "engines/contraction/tensor/fused_split.cl"
#endif

typedef struct {
    tensor_map a, b, y;
} tensor_maps;

/* Bits of `habits`, of which b's are twice a's. The cache should drop a streamed operand first. One
 * that stays is the same for all of a group's tiles, and its slices always land in the same stages.
 */
enum { STREAMED = 1, STAYS = 4 };

INLINE ulong describe_tile(uint address, tile_form form)
{
    return wgmma_descriptor(address, 2 * form.width, panel_bytes(form));
}

INLINE ulong at_k(ulong tile, tile_form form, uint k)
{
    uint bytes_for_each_k = form.along_k ? 2 : 2 * form.width;
    return wgmma_advance(tile, k / TILE_K * SLICE_BYTES + k % TILE_K * bytes_for_each_k);
}

/* In both layouts, each warpgroup's 64 rows of a lie together. */
INLINE void start_products(uint stage, int slices, uint warp, bool adds, float *sums)
{
    ulong a = describe_tile(stage + warp / 4 * (2 * 64 * TILE_K), A_FORM);
    ulong b = describe_tile(stage + A_BYTES, B_FORM);
    wgmma_fence();
    UNROLLED
    for (uint k = 0; k < slices * TILE_K; k += 16)
        WGMMA_SHARED(TILE_N, sums, at_k(a, A_FORM, k), !A_K_INNER, at_k(b, B_FORM, k), !B_K_INNER,
                     adds || k > 0);
    wgmma_commit();
}

INLINE void release_previous_stage(local workspace *space, ring_cursor ring)
{
    if (lane_index() == 0)
        mbarrier_arrive(shared_address(&space->emptied[previous_stage(ring)]));
}

/* One stage's products are always queued behind another's, so the tensor cores never wait. */
INLINE void multiply_stages(local workspace *space, ring_cursor *ring, int stages, int slices,
                            uint warp, bool adds, float *sums)
{
#pragma unroll 1
    for (int i = 0; i < stages; i++) {
        mbarrier_wait(shared_address(&space->filled[ring->stage]), ring->parity);
        if (GATHERS)
            async_proxy_fence();
        start_products(shared_address(space->slices[ring->stage]), slices, warp, adds || i > 0,
                       sums);
        WGMMA_WAIT(1);
        if (i > 0)
            release_previous_stage(space, *ring);
        advance(ring);
    }
    WGMMA_WAIT(0);
    wgmma_pin(sums, TILE_SUMS);
    if (stages > 0)
        release_previous_stage(space, *ring);
}

INLINE void multiply_tile(local workspace *space, ring_cursor *ring, uint slices, uint warp,
                          float *sums)
{
    multiply_stages(space, ring, slices / SLICES, SLICES, warp, false, sums);
    if (slices % SLICES)
        multiply_stages(space, ring, slices % SLICES, 1, warp, slices > SLICES, sums);
}

/* A strip lies as y does. */
INLINE void stage_strip(local uchar *strip, const uint *pairs)
{
    uint lane = lane_index();
    UNROLLED
    for (int i = 0; i < STRIP_WIDTH / 16; i++) {
#if TRANSPOSED
        uint byte = swizzled(16 * i + lane / 16 * 8 + lane % 8, lane / 8 % 2 * 16, 32);
        store_matrices_transposed(strip + byte, pairs + 4 * i);
#else
        uint byte = swizzled(lane % 16, 32 * i + lane / 16 * 16, STRIP_ROW_BYTES);
        store_matrices(strip + byte, pairs + 4 * i);
#endif
    }
}

INLINE void store_strip(const tiling *p, ulong y_map, global element *y, int2 corner,
                        local uchar *strip, const uint *pairs)
{
    if (!Y_COPIES) {
        warp_sync();
        stage_strip(strip, pairs);
        warp_sync();
        store_staged_strip(p, y, corner, strip);
        return;
    }
    int2 at = TRANSPOSED ? corner.yx : corner;
    TENSOR_STORE_WAIT(STRIP_SLOTS - 1);
    warp_sync();
    stage_strip(strip, pairs);
    async_proxy_fence();
    warp_sync();
    if (elect_one()) {
        if (corner.x < p->n)
            tensor_store(y_map, matrix_coordinates(y, at.y, at.x), shared_address(strip));
        tensor_store_commit();
    }
}

INLINE void consume(local workspace *space, const tiling *p, uint warp, outputs first, ulong y_map,
                    global uint *counters)
{
    float sums[TILE_SUMS] = {0};
    ring_cursor ring = {0, 0};
    uint strips_stored = 0;
    for (uint tile = get_group_id(0); tile < p->tiles; tile += (uint)get_num_groups(0)) {
        tile_place place = place_of_tile(p, tile);
        int2 corner = (int2)(place.column, place.row + 16 * warp);
        outputs out = outputs_of_batch(p, first, place);
        strip_extras extras[WARP_STRIPS];
        UNROLLED
        for (int i = 0; EXTRAS_ARE_EARLY && i < WARP_STRIPS; i++)
            load_strip_extras(p, &out, corner + (int2)(i * STRIP_WIDTH, 0), &extras[i]);
#if JOINS_PARTS
        /* If the last tile's totals flowed into this one, the assembler would serialise. */
        clear_sums(sums);
        wgmma_pin(sums, TILE_SUMS);
#endif
        multiply_tile(space, &ring, slice_count(p), warp, sums);
        if (16 * warp >= TILE_M || corner.y >= p->m)
            continue;

#if JOINS_PARTS
        if (!join_parts(0,
                        meeting_of(out.sums, counters, (long)tile * CONSUMER_WARPS + warp,
                                   get_group_id(1), get_num_groups(1)),
                        sums))
            continue;
#endif
        if (LEAVES_PARTS)
            store_partial_sums(p, matrix_of_part(p, out.sums, place), corner, TILE_N, sums);
        UNROLLED
        for (int i = 0; !LEAVES_PARTS && i < WARP_STRIPS; i++) {
            uint pairs[STRIP_PAIRS];
            if (!EXTRAS_ARE_EARLY)
                load_strip_extras(p, &out, corner, &extras[i]);
            finish_strip(0, p, &out, corner, sums + i * STRIP_WIDTH / 2, &extras[i], pairs);
#if Y_STAGED
            store_strip(p, y_map, out.y, corner, space->strips[warp][strips_stored++ % STRIP_SLOTS],
                        pairs);
#endif
            corner.x += STRIP_WIDTH;
        }
    }
    TENSOR_STORE_WAIT(0);
}

kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void
matmul_wgmma(tensor_maps maps, int habits, TILING_PARAMETERS, global uint *counters,
             long counters_offset)
{
    local workspace space __attribute__((aligned(1024)));
    ulong a_map;
    FIRST_ARGUMENT_ADDRESS(a_map, matmul_wgmma);
    ulong b_map = a_map + sizeof(tensor_map);
    ulong y_map = b_map + sizeof(tensor_map);
    uint warp = warp_index();
    if (warp == CONSUMER_WARPS && elect_one()) {
        if (!A_DIRECT)
            tensor_map_prefetch(a_map);
        init_mbarriers(space.filled, FILL_ARRIVALS);
    } else if (warp == CONSUMER_WARPS + 1 && elect_one()) {
        if (!B_DIRECT)
            tensor_map_prefetch(b_map);
        init_mbarriers(space.emptied, CONSUMER_WARPS);
    } else if (Y_COPIES && warp == 0 && elect_one()) {
        tensor_map_prefetch(y_map);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warp < CONSUMER_WARPS) {
#if SHARES_REGISTERS
        REGISTERS_GROW(GATHERS ? 216 : 232);
#endif
        consume(&space, &p, warp, OUTPUT_ARGUMENTS, y_map, counters + counters_offset);
    } else {
#if SHARES_REGISTERS
        REGISTERS_AT_ENTRY(168);
        REGISTERS_SHRINK(GATHERS ? 72 : 40);
#endif
#if GATHERS && A_DIRECT
        gather_windows(&space, &p, warp, a + a_offset, b + b_offset, b_map, OUTPUT_ARGUMENTS);
#elif GATHERS
        gather_windows(&space, &p, warp, b + b_offset, a + a_offset, a_map, OUTPUT_ARGUMENTS);
#else
        uint item = (warp - CONSUMER_WARPS) / 2 * 32 + lane_index();
        if (A_DIRECT && warp % 2 == 0)
            load_directly(&space, &p, A_LOADER, a + a_offset, OUTPUT_ARGUMENTS, item);
        if (B_DIRECT && warp % 2 == 1)
            load_directly(&space, &p, B_LOADER, b + b_offset, OUTPUT_ARGUMENTS, item);
        if (!A_DIRECT && warp == CONSUMER_WARPS && elect_one())
            load_operand(&space, &p, true, a_map, (const global element *)(a + a_offset),
                         OUTPUT_ARGUMENTS, habits & STREAMED, habits & STAYS);
        if (!B_DIRECT && warp == CONSUMER_WARPS + 1 && elect_one())
            load_operand(&space, &p, false, b_map, (const global element *)(b + b_offset),
                         OUTPUT_ARGUMENTS, habits & 2 * STREAMED, habits & 2 * STAYS);
#endif
    }
}
