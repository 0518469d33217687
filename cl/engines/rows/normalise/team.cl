/* How the work-items of a GPU's group share lines. A team of TEAM takes a line's packets in turn.
 *
 * If IS_ROWS, the axis runs along memory: a packet is VECTOR elements of one line, and a team is
 * consecutive work-items. If HAS_ENDS, a row may start and end anywhere, and the elements outside
 * its whole packets go to the team's first members, one each.
 * Otherwise a packet is one element of VECTOR lines, and consecutive work-items are in different
 * teams, so that together they still read along memory.
 */
#include "engines/rows/normalise/operands.cl"
#include "lib/packet.cl"

#define TEAMS (GROUP / TEAM)
#define LINES (IS_ROWS ? 1 : VECTOR) /* of one team */
#define LINE_OF(lane) (IS_ROWS ? 0 : (lane))
#define SPACING (IS_ROWS ? 1 : TEAMS) /* between a team's members */
#define IS_PACKED_ROW (IS_ROWS & (VECTOR > 1))

/* Members that can merge by shuffles, and the parts of a team that are then left. */
#define NEIGHBOURS                                                                                 \
    (!HAS_SHUFFLES || SPACING >= SUBGROUP_SIZE ? 1                                                 \
     : TEAM * SPACING < SUBGROUP_SIZE          ? TEAM                                              \
                                               : SUBGROUP_SIZE / SPACING)
#define PARTS (TEAM / NEIGHBOURS)
#define TABLE_WIDTH (TEAMS * LINES)
#define TABLE_CELLS (PARTS > 1 ? PARTS * TABLE_WIDTH : 1)
#define RADIX 8

typedef struct {
    const rows_problem *problem;
    operands line;    /* the team's first, from its start */
    position head;    /* elements before the first whole packet */
    position packets; /* 0 beyond the last line */
    int team;
    int member;
    bool has_end;
    position end_at; /* this member's odd element */
} seat;

INLINE seat take_seat(operands views, long x_offset, const rows_problem *problem, position tile)
{
    uint item = get_local_id(0);
    seat own;
    own.problem = problem;
    own.team = IS_ROWS ? item / TEAM : item % TEAMS;
    own.member = IS_ROWS ? item % TEAM : item / TEAMS;
    position line = (tile * TEAMS + own.team) * LINES;
    position4 offsets = line_offsets(problem, line);
    own.line = advanced(views, offsets);

    position length = line < (position)problem->lines ? problem->length : 0;
    own.head = HAS_ENDS ? min((position)elements_before_packet(x_offset + offsets.x), length) : 0;
    own.packets = IS_ROWS ? (length - own.head) / VECTOR : length;
    own.has_end = HAS_ENDS && own.member < length - own.packets * VECTOR;
    own.end_at = own.member + (own.member < own.head ? 0 : own.packets * VECTOR);
    return own;
}

#define KNOW_STRIDE(name, NAME, lane, apply) step.lane = known_stride(NAME##_ACCESS, step.lane);

/* Where the packet `later` after the `first` lies. On one axis, the two are added to the pointers
 * apart, so that a constant `later` becomes part of the instruction. */
INLINE operands packet_at(const seat *own, position first, int later)
{
    const position size = IS_ROWS ? VECTOR : 1;
    if (ALONG_AXES != 1)
        return advanced(own->line, element_offsets(own->problem, (first + later) * size));
    position4 step = lane_step(own->problem, true);
    if (IS_PACKED_ROW) {
        step.xy = 1;
        FOR_FACTORS(KNOW_STRIDE)
    }
    return advanced(advanced(own->line, (own->head + first * size) * step), later * size * step);
}

/* A member's HOLD packets, from `first` on, TEAM apart. Those beyond the line are FILLER. */
typedef struct {
    float of[HOLD][VECTOR];
} holding;

INLINE bool is_present(const seat *own, position first, int i)
{
    return first + i * TEAM < own->packets;
}

INLINE void load_packets(packet *packets, const seat *own, position first, bool once)
{
#pragma unroll
    for (int i = 0; i < HOLD; i++)
        packets[i] = load_packet(packet_at(own, first, i * TEAM).x, is_present(own, first, i),
                                 element_constant(FILLER), once);
}

INLINE void unpack_holding(holding *values, const packet *packets, const seat *own, position first)
{
#pragma unroll
    for (int i = 0; i < HOLD * VECTOR; i++)
        values->of[i / VECTOR][i % VECTOR] =
            to_float1(packet_element(packets[i / VECTOR], i % VECTOR));
#ifdef EXPRESSION
#pragma unroll
    for (int i = 0; i < HOLD; i++) {
        LANES_OF(float, VECTOR) inputs;
#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++)
            inputs.of[lane] = values->of[i][lane];
        if (is_present(own, first, i))
            inputs.all = prepare(packet_at(own, first, i * TEAM), lane_step(own->problem, IS_ROWS),
                                 inputs.all);
#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++)
            values->of[i][lane] = inputs.of[lane];
    }
#endif
}

/* Normalises the values, weighs them and stores them. With `are_powers`, they hold the terms of a
 * softmax, and are only scaled. */
INLINE void store_holding(const holding *values, const seat *own, position first,
                          const summary *all, const float *by, bool are_powers)
{
#pragma unroll
    for (int i = 0; i < HOLD; i++) {
        LANES_OF(float, VECTOR) results;
#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++) {
            float value = values->of[i][lane];
            results.of[lane] = are_powers
                                   ? value * by[LINE_OF(lane)]
                                   : normalise(value, all[LINE_OF(lane)].centre, by[LINE_OF(lane)]);
        }
        operands at = packet_at(own, first, i * TEAM);
        if (is_present(own, first, i))
            store_as(Y_TYPE, VECTOR, at.y,
                     weigh(at, lane_step(own->problem, IS_ROWS), results.all));
    }
}

INLINE float load_end(const seat *own)
{
    return own->has_end
               ? prepare_one(advanced(own->line, element_offsets(own->problem, own->end_at)),
                             load1(own->line.x + own->end_at))
               : FILLER;
}

INLINE summary summarise_end(const seat *own, float end)
{
    summary all = summary_of(pool(basis_in(no_summary()), basis_of(end, (float)own->has_end)));
    all.sum = term(end, all.centre, own->has_end);
    return all;
}

INLINE void store_end(const seat *own, float end, summary all)
{
    operands at = advanced(own->line, element_offsets(own->problem, own->end_at));
    if (own->has_end)
        store_as(Y_TYPE, 1, at.y,
                 weigh_one(at, normalise(end, all.centre, normaliser(all.sum, own->problem))));
}

/* Adds the values to each line's summary, which is empty if `is_first`. A softmax leaves its terms
 * in their place. */
INLINE void add_holding(summary *all, holding *values, const seat *own, position first,
                        bool is_first)
{
    basis bases[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        bases[line] = basis_in(all[line]);
#pragma unroll
    for (int i = 0; i < HOLD * VECTOR; i++) {
        float count = is_present(own, first, i / VECTOR);
        basis *pooled = &bases[LINE_OF(i % VECTOR)];
        *pooled = pool(*pooled, basis_of(values->of[i / VECTOR][i % VECTOR], count));
    }
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        summary before = all[line];
        all[line] = summary_of(bases[line]);
        all[line].sum = is_first ? -0.0f : sum_from(before, all[line].centre);
    }

#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++) {
        float sum = -0.0f; /* adding to it is no work */
#pragma unroll
        for (int i = 0; i < HOLD; i++) {
            float next =
                term(values->of[i][lane], all[LINE_OF(lane)].centre, is_present(own, first, i));
            sum += next;
            values->of[i][lane] = FORMULA == ROWS_SOFTMAX ? next : values->of[i][lane];
        }
        all[LINE_OF(lane)].sum += sum;
    }
}

DEFINE_SUBGROUP_REDUCE(pool_lanes, basis, pool)

INLINE summary merge_neighbours(summary own)
{
    if (NEIGHBOURS == 1)
        return own;
    summary all = summary_of(HAS_CENTRE ? pool_lanes(0, basis_in(own), NEIGHBOURS, SPACING) : 0);
    all.sum = lanes_sum(0, sum_from(own, all.centre), NEIGHBOURS, SPACING);
    return all;
}

INLINE summary merge_cells(const local summary *first, int step, const int count)
{
    if (count == 1)
        return first[0];
    basis pooled = basis_in(first[0]);
#pragma unroll
    for (int i = 1; i < count; i++)
        pooled = pool(pooled, basis_in(first[i * step]));
    summary all = summary_of(pooled);
#pragma unroll
    for (int i = 0; i < count; i++)
        all.sum += sum_from(first[i * step], all.centre);
    return all;
}

/* Merges a table of `rows` rows into one of rows / count. */
INLINE void shrink_table(local summary *table, const int rows, const int count)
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

/* Gives every member its team's summaries. The whole group calls it, once. */
INLINE void merge_team(summary *all, const seat *own, local summary *table)
{
#pragma unroll
    for (int line = 0; line < LINES; line++)
        all[line] = merge_neighbours(all[line]);
#if PARTS > 1
    local summary *cells = table + own->team;
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        if (own->member % NEIGHBOURS == 0)
            cells[own->member / NEIGHBOURS * TABLE_WIDTH + line * TEAMS] = all[line];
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
        all[line] = merge_cells(cells + line * TEAMS, TABLE_WIDTH, ROWS_3);
#endif
}
