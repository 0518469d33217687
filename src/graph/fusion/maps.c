/* A map becomes part of its neighbour's expression. */
#include "fusion.h"

#include "base/element.h"
#include "ops/common/fused.h"
#include "problem/tensor.h"

#include <stdio.h>
#include <string.h>

enum { MAP_INPUTS = 6, SCALARS = 3, EXTRAS = 2, TEXT_BYTES = HN_EXPRESSION_TEXT_BYTES };
enum { NORM_X, NORM_D, NORM_E, NORM_Y };

static const char *const map_names[] = {"a", "b", "c", "d", "e", "f", "s", "t", "u", NULL};
static const char *const epilogue_names[] = {"x", "d", "e", NULL};

/* The operands and scalars of the merged call that a map's may become. */
typedef struct room {
    hn_draft *draft;
    int first_input, input_count;
    const char *const *names;
    int scalars_taken;
} room;

/* These two give the value's name in the merged expression, or NULL if there is no room for it. */
static const char *add_input(const room *self, const hn_view *input)
{
    for (int at = 0; at < self->input_count; at++) {
        hn_view *taken = &self->draft->views[self->first_input + at];
        if (taken->tensor.dtype &&
            memcmp(&taken->tensor, &input->tensor, sizeof input->tensor) != 0)
            continue;
        *taken = *input;
        return self->names[at];
    }
    return NULL;
}

static const char *add_scalar(room *self, double value)
{
    if (self->scalars_taken == SCALARS)
        return NULL;
    const char *name = map_names[MAP_INPUTS + self->scalars_taken++];
    hn_draft_attr(self->draft, hone_real(name, value));
    return name;
}

/* Prints a map in the merged call's names. `inner` stands for the inputs that have a bit. */
static bool print_map(room *self, const hn_graph_call *map, uint32_t replaced, const char *inner,
                      char *text)
{
    hn_expression sum;
    const hn_expression *expression = &map->problem.expression;
    if (hn_is_call_of(map, "add")) {
        hn_parse_expression("a+b", map_names, &sum);
        expression = &sum;
    }
    const char *names[MAP_INPUTS + SCALARS] = {NULL};
    for (int name = 0; map_names[name]; name++) {
        if (!hn_expression_uses(expression, name))
            continue;
        if (name >= MAP_INPUTS) {
            names[name] = add_scalar(self, hone_attr_real(&map->problem, 1 + name - MAP_INPUTS));
        } else {
            const hn_view input = hn_view_of(map, name);
            names[name] = replaced >> name & 1 ? inner : add_input(self, &input);
        }
        if (!names[name])
            return false;
    }
    return hn_expression_with(expression, names, text);
}

/* Of the inputs of `call` among `wanted`, those that are the operand of `other`. */
static uint32_t matching(const hn_graph_call *call, uint32_t wanted, const hn_graph_call *other,
                         int operand)
{
    uint32_t found = 0;
    for (int input = 0; input < hn_output_of(call); input++)
        found |= (uint32_t)hn_operands_match(call, input, other, operand) << input;
    return found & wanted;
}

/* The second call's inputs that are the first's result, if nothing else needs that. A cast to
 * integers is never merged: it would turn a rounding into a whole step. */
static uint32_t fed_inputs(const hn_pair *pair, uint32_t wanted)
{
    const int made = hn_output_of(pair->first);
    const uint32_t fed = matching(pair->second, wanted, pair->first, made);
    const hone_tensor *value = &pair->first->tensors[made],
                      *y = &pair->second->tensors[hn_output_of(pair->second)];
    for (int input = 0; fed >> input; input++)
        if (fed >> input & 1 && !hn_same_shape(&pair->second->tensors[input], value))
            return 0;
    return fed && hn_same_shape(value, y) && hn_dtype_is_float(value->dtype) &&
                   hn_dtype_is_float(y->dtype) && hn_feeds_only(pair, made, fed)
               ? fed
               : 0;
}

static hn_view result_of(const hn_graph_call *call)
{
    return hn_view_of(call, hn_output_of(call));
}

bool hn_map_then_map(const hn_pair *pair, hn_draft *draft)
{
    char inner[TEXT_BYTES], text[TEXT_BYTES];
    room self = {draft, 0, MAP_INPUTS, map_names, 0};
    const uint32_t fed = fed_inputs(pair, ~0U);
    hn_start_draft(draft);
    if (!fed || !print_map(&self, pair->first, 0, NULL, inner) ||
        !print_map(&self, pair->second, fed, inner, text))
        return false;
    draft->views[MAP_INPUTS] = result_of(pair->second);
    hn_draft_attr(draft, hone_text("expression", text));
    return hn_finish_draft(draft, "map");
}

bool hn_product_then_map(const hn_pair *pair, hn_draft *draft)
{
    const hone_problem *product = &pair->first->problem;
    const uint32_t fed = fed_inputs(pair, ~0U);
    if (!fed)
        return false;
    char inner[TEXT_BYTES] = "x", text[TEXT_BYTES];
    const int output = hn_output_of(pair->first);
    room self = {draft, output + 1, EXTRAS, epilogue_names + 1, SCALARS};
    hn_start_draft(draft);
    for (int operand = 0; operand < product->op->operand_count; operand++)
        draft->views[operand] =
            operand == output ? result_of(pair->second) : hn_view_of(pair->first, operand);
    hn_draft_attrs_of(draft, pair->first);
    if ((hone_has_attr(product, product->op->expression_attr) &&
         !hn_expression_with(&product->expression, epilogue_names, inner)) ||
        !print_map(&self, pair->second, fed, inner, text))
        return false;
    hn_draft_attr(draft, hone_text("epilogue", text));
    return hn_finish_draft(draft, product->op->def.name);
}

/* ---- Norms ---- */

/* A weight or a bias, so that it broadcasts to x. */
static const char *add_factors(const room *self, const hn_graph_call *norm, int operand,
                               const char *absent)
{
    hn_view factors = operand < hn_output_of(norm) ? hn_view_of(norm, operand) : (hn_view){0};
    if (!factors.tensor.dtype)
        return absent;
    for (hone_tensor *view = &factors.tensor;
         hn_is_call_of(norm, "group_norm") && view->rank + 1 < norm->tensors[NORM_X].rank;
         view->rank++)
        view->shape[view->rank] = view->strides[view->rank] = 1;
    return add_input(self, &factors);
}

/* Drafts the norm as a fused_norm, all but its expression. */
static room start_norm(hn_draft *draft, const hn_graph_call *norm, char *after)
{
    room self = {draft, NORM_D, EXTRAS, hn_fused_norm_names + NORM_D, 0};
    hn_start_draft(draft);
    hn_draft_attrs_of(draft, norm);
    draft->views[NORM_X] = hn_view_of(norm, NORM_X);
    if (hn_is_call_of(norm, "fused_norm")) {
        draft->views[NORM_D] = hn_view_of(norm, NORM_D);
        draft->views[NORM_E] = hn_view_of(norm, NORM_E);
        for (int scalar = 0; scalar < SCALARS; scalar++)
            if (hone_has_attr(&norm->problem, norm->problem.op->expression_attr + 1 + scalar))
                self.scalars_taken = scalar + 1;
        hn_expression_with(&norm->problem.expression,
                           (const char *[]){"x", "d", "e", "s", "t", "u", "1"}, after);
        return self;
    }
    hn_draft_attr(draft, hone_choice("formula", hn_is_call_of(norm, "group_norm")
                                                    ? "layer_norm"
                                                    : norm->problem.op->def.name));
    const char *weight = add_factors(&self, norm, NORM_D, ""),
               *bias = add_factors(&self, norm, NORM_E, "");
    (void)snprintf(after, TEXT_BYTES, "x%s%s%s%s", *weight ? "*" : "", weight, *bias ? "+" : "",
                   bias);
    return self;
}

/* `inner` is what the norm's x has become. */
static bool finish_norm(hn_draft *draft, const hn_pair *pair, const hn_graph_call *norm,
                        const char *inner, const char *after)
{
    char before[TEXT_BYTES], text[TEXT_BYTES];
    const bool is_fused = hn_is_call_of(norm, "fused_norm");
    if ((is_fused &&
         !hn_expression_with(&norm->problem.expression,
                             (const char *[]){inner, "d", "e", "s", "t", "u", "0"}, before)) ||
        snprintf(text, sizeof text, "after?%s:%s", after, is_fused ? before : inner) >= TEXT_BYTES)
        return false;
    draft->views[NORM_Y] = result_of(pair->second);
    hn_draft_attr(draft, hone_text("expression", text));
    return hn_finish_draft(draft, "fused_norm");
}

/* A map's input may have more axes than a norm's weight, as [1, 1, N] has. */
static void drop_leading_axes(hone_tensor *view)
{
    const int32_t last = view->rank - 1;
    if (view->dtype && last > 0 && hone_element_count(view) == view->shape[last])
        *view = hone_strided(view->buffer, view->dtype, 1, &view->shape[last], &view->strides[last],
                             view->offset);
}

/* A weight and a bias that were recorded as maps leave a plain norm, which can still join a
 * product. */
static bool stays_plain(hn_draft *draft, const hn_pair *pair, const char *after)
{
    static const char *const forms[] = {"x", "x*d", "d*x", "x*d+e", "d*x+e", "e+x*d"};
    char text[TEXT_BYTES];
    hn_expression parsed;
    if ((!hn_is_call_of(pair->first, "rms_norm") && !hn_is_call_of(pair->first, "layer_norm")) ||
        hn_parse_expression(after, hn_fused_norm_names, &parsed) != HONE_OK)
        return false;
    hn_expression_text(&parsed, text);
    for (size_t at = 0; at < sizeof forms / sizeof forms[0]; at++) {
        if (strcmp(text, forms[at]) != 0)
            continue;
        hn_draft plain = *draft;
        plain.attr_count = 0;
        hn_draft_attrs_of(&plain, pair->first);
        plain.views[NORM_Y] = result_of(pair->second);
        for (int operand = NORM_D; operand <= NORM_E; operand++) {
            plain.views[operand].tensor.dtype *= hn_expression_uses(&parsed, operand);
            drop_leading_axes(&plain.views[operand].tensor);
        }
        if (!hn_finish_draft(&plain, pair->first->problem.op->def.name))
            return false;
        draft->result = plain.result;
        return true;
    }
    return false;
}

bool hn_norm_then_map(const hn_pair *pair, hn_draft *draft)
{
    char inner[TEXT_BYTES], after[TEXT_BYTES];
    const uint32_t fed = fed_inputs(pair, ~0U);
    if (!fed)
        return false;
    room self = start_norm(draft, pair->first, inner);
    return print_map(&self, pair->second, fed, inner, after) &&
           (stays_plain(draft, pair, after) || finish_norm(draft, pair, pair->first, "x", after));
}

bool hn_map_then_norm(const hn_pair *pair, hn_draft *draft)
{
    const hn_graph_call *map = pair->first;
    if (!fed_inputs(pair, 1U << NORM_X))
        return false;
    /* One of the map's inputs becomes x. */
    const int output = hn_output_of(map);
    for (int input = 0; input < output; input++) {
        char before[TEXT_BYTES], after[TEXT_BYTES];
        if (!hone_operand(&map->problem, input) ||
            !hn_same_shape(&map->tensors[input], &map->tensors[output]))
            continue;
        room self = start_norm(draft, pair->second, after);
        draft->views[NORM_X] = hn_view_of(map, input);
        return print_map(&self, map, 1U << input, "x", before) &&
               finish_norm(draft, pair, pair->second, before, after);
    }
    return false;
}
