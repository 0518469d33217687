/* The fields lie where the assembler's code for `tensormap.replace` puts them on sm_90a. */
#include "tensor_map.h"

/* Words of the map. Strides are in units of 16 bytes; extents and boxes are stored less one. */
enum { FORMAT = 2, STRIDES = 3, HIGH_STRIDES = 7, EXTENTS = 8, BOX_LENGTH = 13, BOX_LINES = 14 };
enum {
    RANK_SHIFT = 4,
    TYPE_SHIFT = 7,
    SWIZZLE_SHIFT = 13,
    FETCH_SHIFT = 17,
    BOX_LENGTH_SHIFT = 24
};
enum { RANK = 4, TYPE_16_BITS = 1, FETCH_128_BYTES = 2, STRIDE_UNIT = 16 };

/* The two axes that lead to a matrix: strides of 16 bytes within a page of 1 GiB, and of pages. */
enum { UNITS_IN_PAGE = 1 << 26, PAGES = 1 << 27 };

hn_tensor_map hn_make_tensor_map(hn_lines lines, int32_t box_lines, int32_t box_length)
{
    uint64_t pitch = (uint64_t)lines.pitch * TENSOR_ELEMENT_BYTES / STRIDE_UNIT;
    uint32_t swizzle = box_length == 64 ? 3 : box_length == 32 ? 2 : 1;
    return (hn_tensor_map){{
        [FORMAT] = (RANK - 1) << RANK_SHIFT | TYPE_16_BITS << TYPE_SHIFT |
                   swizzle << SWIZZLE_SHIFT | FETCH_128_BYTES << FETCH_SHIFT,
        [STRIDES] = (uint32_t)pitch,
        [STRIDES + 1] = 1,
        [STRIDES + 2] = UNITS_IN_PAGE,
        [HIGH_STRIDES] = (uint32_t)(pitch >> 32 & 0xF),
        [EXTENTS] = (uint32_t)lines.length - 1,
        [EXTENTS + 1] = (uint32_t)lines.count - 1,
        [EXTENTS + 2] = UNITS_IN_PAGE - 1,
        [EXTENTS + 3] = PAGES - 1,
        [BOX_LENGTH] = (uint32_t)(box_length - 1) << BOX_LENGTH_SHIFT,
        [BOX_LINES] = (uint32_t)box_lines - 1,
    }};
}
