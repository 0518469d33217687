/* How the work-items of a GPU's group share lines. A team of TEAM takes a line's packets in turn.
 *
 * If IS_ROWS, the axis runs along memory: a packet is VECTOR elements of one line, and a team is
 * consecutive work-items. If HAS_ENDS, a row may start and end anywhere, and the elements outside
 * its whole packets go to the team's first members, one each.
 * Otherwise a packet is one element of VECTOR lines, and consecutive work-items are in different
 * teams, so that together they still read along memory.
 */
#include "lib/packet.cl"
#include "softmax/spread.cl"

#define TEAMS (GROUP / TEAM)
#define LINES (IS_ROWS ? 1 : VECTOR) /* of one team */
#define LINE_OF(lane) (IS_ROWS ? 0 : (lane))
#define SPACING (IS_ROWS ? 1 : TEAMS) /* between a team's members */
#define IS_PACKED_ROW (IS_ROWS & (VECTOR > 1))

/* Members that can merge by shuffles, and the parts of a team that are then left. */
#define NEIGHBOURS (!HAS_PTX || SPACING >= WARP ? 1 : TEAM * SPACING < WARP ? TEAM : WARP / SPACING)
#define PARTS (TEAM / NEIGHBOURS)
#define TABLE_WIDTH (TEAMS * LINES)
#define TABLE_CELLS (PARTS > 1 ? PARTS * TABLE_WIDTH : 1)
#define RADIX 8

typedef struct {
    const global element *x; /* at the first whole packet */
    global element *y;
    position x_step; /* from one packet to the next */
    position y_step;
    position packets; /* 0 beyond the last line */
    position line;    /* the team's first */
    int team;
    int member;
    bool has_end;
    long end_at; /* this member's odd element, from the first packet */
} seat;

INLINE void find_end(seat *own, long x_start, position length)
{
    int head = min((position)elements_before_packet(x_start), length);
    own->x += head;
    own->y += head;
    own->packets = (length - head) / VECTOR;
    own->has_end = own->member < length - own->packets * VECTOR;
    own->end_at = own->member - head + (own->member < head ? 0 : (long)own->packets * VECTOR);
}

INLINE seat take_seat(const global element *x, long x_offset, global element *y, long y_offset,
                      const softmax_problem *problem, position tile)
{
    uint item = get_local_id(0);
    seat own;
    own.team = IS_ROWS ? item / TEAM : item % TEAMS;
    own.member = IS_ROWS ? item % TEAM : item / TEAMS;
    own.line = (tile * TEAMS + own.team) * LINES;

    position4 offsets = line_offsets(problem, own.line);
    position length = own.line < (position)problem->lines ? problem->length : 0;
    own.x = x + x_offset + offsets.x;
    own.y = y + y_offset + offsets.y;
    own.x_step = IS_PACKED_ROW ? VECTOR : problem->x_stride;
    own.y_step = IS_PACKED_ROW ? VECTOR : problem->y_stride;
    own.packets = IS_ROWS ? length / VECTOR : length;
    own.has_end = false;
    own.end_at = 0;
    if (HAS_ENDS)
        find_end(&own, x_offset + offsets.x, length);
    return own;
}

/* A member's HOLD packets, from `first` on, TEAM apart. Those beyond the line are -inf. */
typedef struct {
    float of[HOLD][VECTOR];
} holding;

INLINE void load_packets(packet *packets, const seat *own, position first, bool once)
{
    const global element *from = own->x + first * own->x_step;
#pragma unroll
    for (int i = 0; i < HOLD; i++)
        packets[i] = load_packet(from + i * TEAM * own->x_step, first + i * TEAM < own->packets,
                                 element_constant(-INFINITY), once);
}

INLINE void unpack_holding(holding *values, const packet *packets)
{
#pragma unroll
    for (int i = 0; i < HOLD * VECTOR; i++)
        values->of[i / VECTOR][i % VECTOR] =
            to_float1(packet_element(packets[i / VECTOR], i % VECTOR));
}

INLINE void store_holding(const holding *values, const seat *own, position first)
{
    global element *to = own->y + first * own->y_step;
#pragma unroll
    for (int i = 0; i < HOLD; i++) {
        if (first + i * TEAM < own->packets)
            store_packet(to + i * TEAM * own->y_step, values->of[i]);
    }
}

INLINE float load_end(const seat *own)
{
    return own->has_end ? load1(own->x + own->end_at) : -INFINITY;
}

/* Raises each line's peak to that of the values. */
INLINE void raise_peaks(float *peaks, const holding *values)
{
#pragma unroll
    for (int i = 0; i < HOLD * VECTOR; i++) {
        int line = LINE_OF(i % VECTOR);
        peaks[line] = fmax(peaks[line], values->of[i / VECTOR][i % VECTOR]);
    }
}

/* Sums exp(value - peak) for each line. A softmax keeps those powers in place of the values. */
INLINE void sum_powers(float *sums, holding *values, const float *peaks)
{
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++) {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < HOLD; i++) {
            float power = decay(values->of[i][lane] - peaks[LINE_OF(lane)]);
            sum = i == 0 ? power : sum + power;
            values->of[i][lane] = IS_LOG ? values->of[i][lane] : power;
        }
        sums[LINE_OF(lane)] = IS_ROWS && lane > 0 ? sums[0] + sum : sum;
    }
}

INLINE spread merge_neighbours(spread own)
{
#if NEIGHBOURS > 1
    float peak = own.peak;
#pragma unroll
    for (int mask = SPACING; mask < SPACING * NEIGHBOURS; mask *= 2)
        peak = fmax(peak, shuffle_xor(peak, mask));
    own = make_spread(peak, sum_from(own, peak));
#pragma unroll
    for (int mask = SPACING; mask < SPACING * NEIGHBOURS; mask *= 2)
        own.sum += shuffle_xor(own.sum, mask);
#endif
    return own;
}

INLINE spread merge_cells(const local spread *first, int step, const int count)
{
    spread all = first[0];
    if (count == 1)
        return all;
#pragma unroll
    for (int i = 1; i < count; i++)
        all.peak = fmax(all.peak, first[i * step].peak);
    all.sum = 0;
#pragma unroll
    for (int i = 0; i < count; i++)
        all.sum += sum_from(first[i * step], all.peak);
    return all;
}

/* Merges a table of `rows` rows into one of rows / count. */
INLINE void shrink_table(local spread *table, const int rows, const int count)
{
    int reach = rows / count * TABLE_WIDTH;
    for (int cell = get_local_id(0); cell < reach; cell += GROUP)
        table[cell] = merge_cells(table + cell, reach, count);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Each member merges the last few rows itself, which is quicker than another barrier. */
#define LAST_ROWS (LINES > 2 ? 2 : RADIX)
#define SHRINK_BY(rows) ((rows) <= LAST_ROWS ? 1 : (rows) < RADIX ? (rows) : RADIX)
#define ROWS_1 (PARTS / SHRINK_BY(PARTS))
#define ROWS_2 (ROWS_1 / SHRINK_BY(ROWS_1))
#define ROWS_3 (ROWS_2 / SHRINK_BY(ROWS_2))

/* Gives every member its team's spreads. The whole group calls it, once. */
INLINE void merge_team(spread *spreads, const seat *own, local spread *table)
{
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = merge_neighbours(spreads[line]);
#if PARTS > 1
    local spread *cells = table + own->team;
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        if (own->member % NEIGHBOURS == 0)
            cells[own->member / NEIGHBOURS * TABLE_WIDTH + line * TEAMS] = spreads[line];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ROWS_1 < PARTS)
        shrink_table(table, PARTS, PARTS / ROWS_1);
    if (ROWS_2 < ROWS_1)
        shrink_table(table, ROWS_1, ROWS_1 / ROWS_2);
    if (ROWS_3 < ROWS_2)
        shrink_table(table, ROWS_2, ROWS_2 / ROWS_3);
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = merge_cells(cells + line * TEAMS, TABLE_WIDTH, ROWS_3);
#endif
}
