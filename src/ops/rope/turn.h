/* What rope and fused_rope share: one tensor's turn, from its check to its right values. */
#ifndef HN_ROPE_TURN_H
#define HN_ROPE_TURN_H

#include "ops/common/index.h"
#include "problem/builtin.h"

/* After index.h. */
#include "../../../cl/ops/rope/shape.h"

enum { B, H, S, D };

extern const char *const hn_rope_styles[];
/* Both operators' first attributes. */
enum { STYLE, DIMS, BASE, SCALE };
#define HN_ROPE_ATTRS                                                                              \
    HONE_CHOICE_ATTR("style", hn_rope_styles, 0),                                                  \
        HONE_ATTR("dims", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),                                   \
        HONE_ATTR("base", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 10000),                              \
        HONE_ATTR("scale", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1)

enum { HEADS, GROUP };
extern const hone_knob hn_rope_knobs[];

/* The positions of its operands. */
typedef struct hn_turn {
    int x, positions, frequencies, y;
    bool only_copies;
} hn_turn;

hone_status hn_check_turn(const hone_problem *problem, hn_turn turn);
int32_t hn_turn_vector(const hone_problem *problem, hn_turn turn);
hn_rope_shape hn_turn_shape(const hone_problem *problem, hn_turn turn, int32_t vector,
                            int32_t heads);
/* The HEADS to suggest for so many work-items. */
int32_t hn_turn_heads(const hone_device_info *device, int64_t items);
/* Calls hone_expect for what becomes of x's element. */
void hn_expect_turned(const hone_problem *problem, hone_data *data, hn_turn turn, int64_t *index);

#endif
