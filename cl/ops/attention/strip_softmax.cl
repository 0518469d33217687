/* The online softmax of a strip: from a tile's scores to its weights. */
#include "ops/attention/strip_masks.cl"

/* Weights are exp(score - highest), where `highest` need not be a row's very highest score: any
 * value will do that keeps them below this. Most tiles therefore skip the search for a maximum, and
 * the rescaling of the sums. Floating-point weights are as precise up here as near 1. */
#define WEIGHT_LIMIT (DTYPE == F16 ? 0x1p15f : 0x1p30f)

/* `highest` is a rounded product, and an exponent an exact one less that. From here on the rounding
 * alone could overflow a weight, so the scores are rounded too. */
#define HUGE_SCORE 0x1p24f

/* Brings a score to the units of `highest`: natural with PRESCALED, and else powers of two. */
INLINE float score_unit(const attention *p)
{
    return PRESCALED ? 1 : p->shape.scale * M_LOG2E_F;
}

INLINE float lane_max(const float *scores, int side)
{
    float even = scores[RUN * side];
    float odd = scores[RUN * side + 1];
    UNROLLED
    for (int i = 2; i < SCORES; i += 2) {
        if (side_of(i) != side || i == RUN * side)
            continue;
        even = fmax(even, scores[i]);
        odd = fmax(odd, scores[i + 1]);
    }
    return fmax(even, odd);
}

INLINE bool has_huge_scores(const strip_state *state)
{
    return !PRESCALED &&
           fmax(fabs(state->highest[0]), fabs(state->highest[SIDES - 1])) >= HUGE_SCORE;
}

INLINE void raise_highest(warp_exchange exchange, const attention *p, strip_state *state,
                          const float *scores, float *sums)
{
    float factor[SIDES];
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        float peak = row_max(exchange, lane_max(scores, side)) * score_unit(p);
        float raised = fmax(state->highest[side], peak);
        factor[side] = fast_exp2((state->highest[side] - raised) * POWERS_OF_TWO);
        state->highest[side] = raised;
        state->total[side] *= factor[side];
    }
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] *= factor[side_of(i)];
    bool leapt = fmin(factor[0], factor[SIDES - 1]) * WEIGHT_LIMIT < 1;
    state->rising = subgroup_any(exchange, leapt | has_huge_scores(state));
}

/* exp2(powers (unit score - highest)), with a `highest` for each side. */
typedef struct {
    float powers, unit;
    float highest[2];
} weighing;

INLINE weighing weighing_of(float unit, const strip_state *state)
{
    return (weighing){POWERS_OF_TWO, unit, {state->highest[0], state->highest[SIDES - 1]}};
}

INLINE float weight_of(const weighing *how, const float *scores, int i)
{
    return fast_exp2(fma(scores[i], how->unit, -how->highest[side_of(i)]) * how->powers);
}

/* Gives the lane's sum of weights for each side. */
INLINE float2 make_weights(weighing how, const float *scores, uint *weights)
{
    float added[2] = {0, 0};
    UNROLLED
    for (int word = 0; word < WEIGHT_WORDS; word++) {
        float first = weight_of(&how, scores, 2 * word);
        float second = weight_of(&how, scores, 2 * word + 1);
        weights[word] = pack_pair(first, second);
        int side = side_of(2 * word);
        added[side] = 2 * word == RUN * side ? first + second : added[side] + (first + second);
    }
    return (float2)(added[0], added[1]);
}

/* Returns the unit that the scores have afterwards. */
INLINE float round_huge_scores(const attention *p, const strip_state *state, float *scores)
{
    if (!has_huge_scores(state))
        return score_unit(p);
    UNROLLED
    for (int i = 0; i < SCORES; i++)
        scores[i] *= score_unit(p);
    return 1;
}

/* With a mask, NaN counts too: hide_masked_nan may yet remove it. */
INLINE bool passes_limit(float2 added)
{
    return MASK_DTYPE ? !(added.x + added.y <= WEIGHT_LIMIT)
                      : fmax(added.x, added.y) > WEIGHT_LIMIT;
}

/* `weights` gets them in pairs, which make left operands for the product with the values. The sums
 * must hold all earlier tiles. If the weights come out too large, they are made a second time. */
INLINE void weigh_strip(warp_exchange exchange, const attention *p, strip_state *state,
                        float *scores, uint *weights, float *sums, query_tile tile, int strip,
                        key_tile keys)
{
    float2 added = 0;
    bool raise = state->rising;
    if (!raise) {
        added = make_weights(weighing_of(score_unit(p), state), scores, weights);
        raise = subgroup_any(exchange, passes_limit(added));
    }
    if (raise) {
        hide_masked_nan(exchange, p, scores, tile, strip, keys);
        raise_highest(exchange, p, state, scores, sums);
        added =
            make_weights(weighing_of(round_huge_scores(p, state, scores), state), scores, weights);
    }
    state->total[0] += added.x;
    if (SIDES == 2)
        state->total[SIDES - 1] += added.y;
}

/* In place of mask_strip and weigh_strip, for a tile that nothing masks: it takes the bare
 * products, as a kernel without a mask does. False if the tile needs those two after all. */
INLINE bool weigh_unmasked(warp_exchange exchange, const attention *p, strip_state *state,
                           const float *products, uint *weights, query_tile tile, int strip,
                           key_tile keys)
{
    if (!SUMMARISED || CAPPED || !keys.is_unmasked || state->rising)
        return false;
    bool is_cut = visible_keys(p, keys, place_of_row(p, tile, strip).query) < KEY_TILE ||
                  expired_keys(p, keys, place_of_row(p, tile, strip + 15).query) > 0;
    weighing how = {1,
                    p->shape.scale * M_LOG2E_F,
                    {state->highest[0] * M_LOG2E_F, state->highest[SIDES - 1] * M_LOG2E_F}};
    float2 added = make_weights(how, products, weights);
    bool is_huge = !(fmax(fabs(how.highest[0]), fabs(how.highest[1])) < HUGE_SCORE);
    if (subgroup_any(exchange, is_cut | is_huge | passes_limit(added)))
        return false;
    state->total[0] += added.x;
    if (SIDES == 2)
        state->total[SIDES - 1] += added.y;
    return true;
}
