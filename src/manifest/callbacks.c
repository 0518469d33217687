#include "layout.h"

#include "base/element.h"
#include "base/error.h"
#include "base/text.h"
#include "problem/key.h"
#include "problem/recipe.h"
#include "problem/tensor.h"

#include <math.h>

/* Inputs first, so that an output which disagrees gets the blame. A size that no operand gives is
 * NaN. */
static void bind_names(const hn_manifest *manifest, const hone_problem *problem, double *values)
{
    for (int name = 0; name < manifest->name_count; name++)
        values[name] = name < manifest->attr_count ? hone_attr_real(problem, name) : NAN;
    for (int pass = 0; pass < 2; pass++) {
        for (int operand = 0; operand < manifest->operand_count; operand++) {
            const hone_tensor *tensor = hone_operand(problem, operand);
            const hn_formulas *shape = &manifest->operands[operand].shape;
            if (!tensor || tensor->rank != shape->count || hn_is_input(problem, operand) == pass)
                continue;
            for (int axis = 0; axis < shape->count; axis++) {
                const int name =
                    shape->at[axis].tree ? hn_expression_only_name(shape->at[axis].tree) : -1;
                if (name >= 0 && isnan(values[name]))
                    values[name] = (double)tensor->shape[axis];
            }
        }
    }
}

/* The complaint of the first that has no valid value, or NULL. */
static const char *calculate(const hn_formulas *formulas, const double *values, double *results)
{
    for (int at = 0; at < formulas->count; at++) {
        const hn_formula *formula = &formulas->at[at];
        results[at] = formula->tree ? hn_calculate(formula->tree, values, formula->domain->is_whole)
                                    : formula->constant;
        if (!hn_is_in_domain(formula->domain, results[at]))
            return formula->complaint;
    }
    return NULL;
}

static const char *calculate_integers(const hn_formulas *formulas, const double *values,
                                      int64_t *integers)
{
    const char *complaint = NULL;
    for (int at = 0; at < formulas->count; at++) {
        double result = 0;
        complaint = complaint ? complaint
                              : calculate(&(hn_formulas){1, &formulas->at[at]}, values, &result);
        integers[at] = complaint ? 0 : (int64_t)result;
    }
    return complaint;
}

static const char *unmet(const hn_formulas *conditions, const double *values)
{
    for (int at = 0; at < conditions->count; at++) {
        double result;
        if (calculate(&(hn_formulas){1, &conditions->at[at]}, values, &result) || result == 0)
            return conditions->at[at].complaint;
    }
    return NULL;
}

/* `expected` is NULL if the shape has no value. */
static hone_status reject_shape(const hone_problem *problem, const hn_declared_tensor *declared,
                                const hone_tensor *given, const hone_tensor *expected)
{
    char shape[256] = "";
    for (int axis = 0; axis < declared->shape.count; axis++)
        hn_append_name(shape, sizeof shape, declared->shape.at[axis].text);
    return hone_reject(problem, "%s is %s; its shape must be [%s]%s%s", declared->name,
                       hone_shape_text(given).text, shape, expected ? ", which is " : "",
                       expected ? hone_shape_text(expected).text : "");
}

static hone_status check_operand(const hn_manifest *manifest, hone_problem *problem, int operand,
                                 const double *values)
{
    const hn_declared_tensor *declared = &manifest->operands[operand];
    const hone_tensor *given = hone_operand(problem, operand);
    int64_t shape[HONE_MAX_RANK];
    const bool is_known = !calculate_integers(&declared->shape, values, shape);
    const hone_tensor expected = hone_dense(NULL, declared->dtype, declared->shape.count, shape);
    if (!given)
        return is_known && !(manifest->operand_defs[operand].flags & HONE_OPERAND_IN)
                   ? hone_expect_output(problem, operand, &expected)
                   : HONE_OK;
    if (!is_known || !hn_same_shape(given, &expected))
        return reject_shape(problem, declared, given, is_known ? &expected : NULL);
    if (!hn_is_row_major(given))
        return hone_reject(problem, "%s is %s with strides %s; it must be dense and row-major",
                           declared->name, hone_shape_text(given).text,
                           hn_list_text(given->strides, given->rank).text);
    double ends[2];
    const char *complaint = calculate(&declared->range, values, ends);
    return complaint ? hone_reject(problem, "%s: %s", declared->name, complaint) : HONE_OK;
}

hone_status hn_manifest_check(void *user, hone_problem *problem)
{
    const hn_manifest *manifest = user;
    double values[HN_MAX_NAMES];
    bind_names(manifest, problem, values);
    for (int operand = 0; operand < manifest->operand_count; operand++)
        HN_TRY(check_operand(manifest, problem, operand, values));
    const char *complaint = unmet(&manifest->conditions, values);
    return complaint ? hone_reject(problem, "%s", complaint) : HONE_OK;
}

void hn_manifest_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hn_manifest *manifest = user;
    double values[HN_MAX_NAMES];
    bind_names(manifest, problem, values);
    for (int name = manifest->attr_count; name < manifest->name_count; name++)
        if (!isnan(values[name]))
            hone_bucket_extent(bucket, manifest->names[name],
                               hn_bucket_size(problem, (int64_t)values[name]));
    for (int operand = 0; operand < manifest->operand_count; operand++)
        if (!hone_operand(problem, operand))
            hone_bucket_word(bucket, manifest->operands[operand].name, "none");
}

void hn_manifest_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hn_manifest *manifest = user;
    double values[HN_MAX_NAMES];
    bind_names(manifest, problem, values);
    for (int operand = 0; operand < manifest->operand_count; operand++) {
        const hn_formulas *range = &manifest->operands[operand].range;
        double ends[2] = {0};
        if (range->count && !calculate(range, values, ends))
            hone_fill_uniform(data, operand, ends[0], ends[1]);
    }
}

/* A recipe in the making. */
typedef struct drafter {
    const hn_declared_variant *variant;
    const hone_problem *problem;
    hone_recipe *recipe;
    double values[HN_MAX_NAMES];
    /* What the kernels get for each operand and temporary; NULL for an absent one. */
    const hone_tensor *tensors[HONE_MAX_OPERANDS + HN_MAX_TEMPORARIES_OF_A_VARIANT];
    hone_tensor scratch[HONE_MAX_OPERANDS + HN_MAX_TEMPORARIES_OF_A_VARIANT];
} drafter;

static bool holds(const drafter *self, const char *complaint)
{
    return !complaint || hone_refuse(self->recipe, complaint);
}

static bool add_defines(const drafter *self, const hn_formulas *defines,
                        void (*define)(hone_recipe *, const char *, int64_t))
{
    int64_t values[HN_MAX_DEFINES];
    const char *complaint = calculate_integers(defines, self->values, values);
    for (int at = 0; at < defines->count; at++)
        define(self->recipe, defines->at[at].name, values[at]);
    return holds(self, complaint);
}

static bool is_image(const drafter *self, int tensor)
{
    return tensor < self->variant->manifest->operand_count &&
           (self->problem->op->images >> tensor & 1);
}

/* A view to which OpenCL can make no pointer goes through a temporary. */
static void place_operand(drafter *self, int operand)
{
    const hone_tensor *given = self->tensors[operand] = hone_operand(self->problem, operand);
    if (!given || is_image(self, operand) || hn_has_pointer(self->recipe, given))
        return;
    const int leader = self->problem->leaders[operand];
    if (leader == operand)
        self->scratch[operand] =
            hone_scratch(self->recipe, given->dtype, given->rank, given->shape);
    self->tensors[operand] = &self->scratch[leader];
    if (hn_is_input(self->problem, operand))
        hn_step_copy(self->recipe, self->tensors[operand], given);
}

static bool place_tensors(drafter *self)
{
    const int operands = self->variant->manifest->operand_count;
    for (int operand = 0; operand < operands; operand++)
        place_operand(self, operand);
    for (int at = 0; at < self->variant->temporary_count; at++) {
        const hn_declared_tensor *declared = &self->variant->temporaries[at];
        int64_t shape[HONE_MAX_RANK];
        if (!holds(self, calculate_integers(&declared->shape, self->values, shape)))
            return false;
        self->scratch[operands + at] =
            hone_scratch(self->recipe, declared->dtype, declared->shape.count, shape);
        self->tensors[operands + at] = &self->scratch[operands + at];
    }
    return !self->recipe->refusal;
}

static bool add_arg(const drafter *self, const hn_declared_arg *arg)
{
    double values[HN_MAX_LANES] = {0};
    if (!holds(self, calculate(&arg->values, self->values, values)))
        return false;
    if (arg->kind == HN_PASS_TENSOR) {
        (is_image(self, arg->tensor) ? hone_arg_image
                                     : hone_arg_pointer)(self->recipe, self->tensors[arg->tensor]);
    } else if (arg->kind == HN_PASS_LOCAL) {
        hone_arg_local(self->recipe, (size_t)values[0]);
    } else if (arg->kind == HN_PASS_SAMPLER) {
        hone_arg_sampler(self->recipe, arg->normalized, arg->addressing, arg->filter);
    } else {
        /* A vector of three has the size of one of four. */
        const int lanes = arg->values.count + (arg->values.count == 3);
        double packed[HN_MAX_LANES];
        for (int lane = 0; lane < lanes; lane++)
            hn_store_element(packed, arg->dtype, lane, values[lane]);
        hone_arg_raw(self->recipe, packed, (size_t)lanes * hone_dtype_size(arg->dtype));
    }
    return true;
}

static bool add_fill(const drafter *self, const hn_declared_arg *arg)
{
    double value = 0;
    if (!holds(self, calculate(&arg->values, self->values, &value)))
        return false;
    if (self->tensors[arg->tensor])
        hone_step_fill(self->recipe, self->tensors[arg->tensor], value);
    return true;
}

static bool add_launch(const drafter *self, const hn_declared_launch *launch)
{
    int64_t global[3], local[3];
    if (!holds(self, calculate_integers(&launch->global, self->values, global)) ||
        !holds(self, calculate_integers(&launch->local, self->values, local)))
        return false;
    bool has_group = launch->local.count > 0;
    for (int at = 0; at < launch->local.count; at++)
        has_group = has_group && local[at] > 0;
    hone_launch_exact(self->recipe, launch->kernel, launch->global.count, global,
                      has_group ? local : NULL);
    bool is_added =
        !self->recipe->refusal && add_defines(self, &launch->defines, hone_launch_define);
    for (int at = 0; is_added && at < launch->arg_count; at++)
        is_added = add_arg(self, &launch->args[at]);
    return is_added;
}

bool hn_manifest_describe(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const hn_declared_variant *variant = user;
    const hn_manifest *manifest = variant->manifest;
    drafter self;
    self.variant = variant;
    self.problem = problem;
    self.recipe = recipe;
    bind_names(manifest, problem, self.values);
    for (int knob = 0; knob < variant->knob_count; knob++)
        self.values[manifest->name_count + knob] = knobs[knob];
    if (!holds(&self, unmet(&variant->conditions, self.values)) ||
        !add_defines(&self, &variant->defines, hone_define) || !place_tensors(&self))
        return false;
    for (const hn_declared_launch *launch = variant->launches;
         launch < variant->launches + variant->launch_count; launch++)
        if (launch->kernel ? !add_launch(&self, launch) : !add_fill(&self, launch->args))
            return false;
    for (int operand = 0; operand < manifest->operand_count; operand++)
        if (hn_is_output(problem, operand) &&
            self.tensors[operand] != hone_operand(problem, operand))
            hn_step_copy(recipe, hone_operand(problem, operand), self.tensors[operand]);
    return true;
}
