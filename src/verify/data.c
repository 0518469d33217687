#include "data_layout.h"

#include "base/element.h"
#include "base/error.h"
#include "base/random.h"
#include "problem/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Large inputs repeat a block of random values. Its length is prime, so that no stride or tile
 * size can make a wrong index read the right value. */
enum { RANDOM_PERIOD = 262139, CHUNK = 1024 };

unsigned char hn_poison_byte(hone_dtype dtype)
{
    /* 0x7D7D is a signalling NaN, which no conversion gives. PoCL converts NaN to 0xFFFF. */
    if (dtype == HONE_F16)
        return 0x7D;
    return hn_dtype_is_float(dtype) ? 0xFF : 0xA5;
}

static hone_tensor guarded_view(const hone_tensor *tensor, bool is_offset)
{
    hone_tensor view = *tensor;
    int64_t guard = HN_GUARD_BYTES / (int64_t)hone_dtype_size(view.dtype);
    view.offset = is_offset * guard + view.offset % guard;
    return view;
}

size_t hn_guarded_bytes(const hone_tensor *tensor)
{
    hone_tensor view = guarded_view(tensor, true);
    return (hone_buffer_bytes(&view) / HN_GUARD_BYTES + 3) * HN_GUARD_BYTES;
}

static unsigned char *input_memory(const hone_data *data, int operand)
{
    return hn_is_input(&data->problem, operand) ? data->inputs[data->problem.leaders[operand]]
                                                : NULL;
}

hone_tensor hn_distinct_elements(const hone_tensor *tensor)
{
    hone_tensor view = *tensor;
    for (int axis = 0; axis < view.rank; axis++)
        if (view.strides[axis] == 0 && view.shape[axis] > 0)
            view.shape[axis] = 1;
    hone_collapse(&view, 1);
    return view;
}

static void repeat_block(unsigned char *memory, const hone_tensor *view, const unsigned char *block,
                         int64_t period)
{
    size_t size = hone_dtype_size(view->dtype);
    int last = view->rank - 1;
    int64_t index[HONE_MAX_RANK] = {0};
    int64_t next = 0;
    do {
        int64_t start = hn_position(view, index);
        for (int64_t done = 0; done < view->shape[last];) {
            int64_t run = view->strides[last] == 1 ? view->shape[last] - done : 1;
            run = run < period - next ? run : period - next;
            memcpy(memory + (start + done * view->strides[last]) * size, block + next * size,
                   run * size);
            done += run;
            next = (next + run) % period;
        }
    } while (hn_next_index(view, last, index));
}

void hone_fill_uniform(hone_data *data, int operand, double low, double high)
{
    unsigned char *memory = input_memory(data, operand);
    if (!memory)
        return;
    hone_tensor view = hn_distinct_elements(hone_operand(&data->problem, operand));
    int64_t count = hone_element_count(&view);
    int64_t period = count < RANDOM_PERIOD ? count : RANDOM_PERIOD;
    if (period == 0)
        return;
    unsigned char *block = malloc(period * hone_dtype_size(view.dtype));
    if (!block) {
        data->out_of_memory = true;
        return;
    }
    for (int64_t at = 0; at < period; at++)
        hn_store_element(block, view.dtype, at, low + (high - low) * hn_random_unit(&data->seed));
    repeat_block(memory, &view, block, period);
    free(block);
}

static void poison_around(unsigned char *memory, size_t bytes, const hone_tensor *tensor)
{
    unsigned char poison = hn_poison_byte(tensor->dtype);
    size_t end = hone_buffer_bytes(tensor);
    if (end == 0 || !hn_is_dense(tensor)) {
        memset(memory, poison, bytes);
        return;
    }
    memset(memory, poison, tensor->offset * hone_dtype_size(tensor->dtype));
    memset(memory + end, poison, bytes - end);
}

/* Integers stay small and positive unless the operand says otherwise: they may be indices. */
static void fill_at_random(hone_data *data, int operand, hone_dtype dtype)
{
    const uint32_t flags = data->problem.op->def.operands[operand].flags;
    const double span = exp2(fmin(8 * (double)hone_dtype_size(dtype), 32));
    if (hn_dtype_is_float(dtype))
        hone_fill_uniform(data, operand, -1, 1);
    else if (!(flags & (HONE_OPERAND_ANY_FINITE | HONE_OPERAND_ANY_VALUE)))
        hone_fill_uniform(data, operand, dtype == HONE_I8 ? -100 : 0, 101);
    else if (hone_dtype_name(dtype)[0] == 'u')
        hone_fill_uniform(data, operand, 0, span);
    else
        hone_fill_uniform(data, operand, -span / 2, span / 2);
}

static hone_status make_input(hone_data *data, int operand)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    int leader = data->problem.leaders[operand];
    if (data->inputs[leader])
        return HONE_OK;
    data->inputs[leader] = hn_allocate_huge(data->bytes[leader]);
    if (!data->inputs[leader])
        return hn_out_of_memory();
    poison_around(data->inputs[leader], data->bytes[leader], tensor);
    fill_at_random(data, operand, tensor->dtype);
    return HONE_OK;
}

static hone_status make_inputs(hone_data *data, bool is_offset)
{
    hone_problem *problem = &data->problem;
    const hone_operator *def = &problem->op->def;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        if (!hone_operand(problem, operand))
            continue;
        data->bytes[operand] = hn_guarded_bytes(&problem->operands[operand]);
        data->samples[operand].line_axis = -1;
        problem->operands[operand] = guarded_view(&problem->operands[operand], is_offset);
    }
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        if (hn_is_input(problem, operand))
            HN_TRY(make_input(data, operand));
    if (def->generate && !data->out_of_memory)
        def->generate(def->user, problem, data, hn_random_bits(&data->seed));
    return data->out_of_memory ? hn_out_of_memory() : HONE_OK;
}

static hone_status create(const hone_problem *problem, uint64_t seed, bool is_offset,
                          hone_data **data)
{
    *data = calloc(1, sizeof **data);
    if (!*data)
        return hn_out_of_memory();
    (*data)->problem = *problem;
    (*data)->seed = seed;
    (*data)->effort = 1;
    hone_status status = make_inputs(*data, is_offset);
    if (status != HONE_OK) {
        hn_data_destroy(*data);
        *data = NULL;
    }
    return status;
}

hone_status hn_data_create(const hone_problem *problem, uint64_t seed, hone_data **data)
{
    return create(problem, seed, true, data);
}

hone_status hn_data_create_unoffset(const hone_problem *problem, uint64_t seed, hone_data **data)
{
    return create(problem, seed, false, data);
}

void hn_data_destroy(hone_data *data)
{
    if (!data)
        return;
    hn_forget_expected(data);
    for (int operand = 0; operand < HONE_MAX_OPERANDS; operand++) {
        free(data->inputs[operand]);
        free(data->outputs[operand]);
    }
    free(data);
}

const hone_problem *hn_data_problem(const hone_data *data)
{
    return &data->problem;
}

void hn_data_set_effort(hone_data *data, double share)
{
    data->effort = share;
}

void hn_data_check_whole(hone_data *data)
{
    data->check_whole = true;
}

/* A callback's stray index must not reach outside our memory. */
static bool is_inside(const hone_tensor *tensor, const int64_t *index)
{
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] != 1 && (uint64_t)index[axis] >= (uint64_t)tensor->shape[axis])
            return false;
    return true;
}

double hone_read(const hone_data *data, int operand, const int64_t *index)
{
    const unsigned char *memory = input_memory(data, operand);
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    if (!memory || !is_inside(tensor, index))
        return NAN;
    return hn_load_element(memory, tensor->dtype, hn_position(tensor, index));
}

void hone_read_line(const hone_data *data, int operand, const int64_t *index, int32_t axis,
                    int64_t count, double *values)
{
    const unsigned char *memory = input_memory(data, operand);
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    if (memory && axis < 0)
        axis += tensor->rank;
    bool readable = memory && is_inside(tensor, index);
    bool moves = readable && axis >= 0 && axis < tensor->rank && tensor->shape[axis] > 1;
    if (!readable || (moves && count > tensor->shape[axis] - index[axis])) {
        for (int64_t at = 0; at < count; at++)
            values[at] = NAN;
        return;
    }
    hn_load_elements(memory, tensor->dtype, hn_position(tensor, index),
                     moves ? tensor->strides[axis] : 0, count, values);
}

void *hone_host_memory(const hone_data *data, int operand)
{
    unsigned char *memory = input_memory(data, operand);
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    return memory ? memory + tensor->offset * hone_dtype_size(tensor->dtype) : NULL;
}

void hone_write(hone_data *data, int operand, const int64_t *index, double value)
{
    unsigned char *memory = input_memory(data, operand);
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    if (memory && is_inside(tensor, index))
        hn_store_element(memory, tensor->dtype, hn_position(tensor, index), value);
}

static void copy_line(unsigned char *to, const hone_tensor *to_view, const unsigned char *from,
                      const hone_tensor *from_view, const int64_t *index)
{
    int last = to_view->rank - 1;
    int64_t to_start = hn_position(to_view, index);
    int64_t from_start = hn_position(from_view, index);
    int64_t length = to_view->shape[last];
    size_t size = hone_dtype_size(to_view->dtype);
    if (to_view->dtype == from_view->dtype && to_view->strides[last] == 1 &&
        from_view->strides[last] == 1) {
        memcpy(to + to_start * size, from + from_start * size, length * size);
        return;
    }
    double values[CHUNK];
    for (int64_t done = 0; done < length; done += CHUNK) {
        int64_t count = length - done < CHUNK ? length - done : CHUNK;
        hn_load_elements(from, from_view->dtype, from_start + done * from_view->strides[last],
                         from_view->strides[last], count, values);
        for (int64_t at = 0; at < count; at++)
            hn_store_element(to, to_view->dtype, to_start + (done + at) * to_view->strides[last],
                             values[at]);
    }
}

static void copy_view(void *to, const hone_tensor *to_view, const void *from,
                      const hone_tensor *from_view)
{
    if (!to || !from || hone_element_count(to_view) == 0)
        return;
    hone_tensor views[] = {*to_view, *from_view};
    hone_collapse(views, 2);
    int64_t index[HONE_MAX_RANK] = {0};
    do
        copy_line(to, &views[0], from, &views[1], index);
    while (hn_next_index(&views[0], views[0].rank - 1, index));
}

void hn_data_set(hone_data *data, int operand, const void *elements, hone_dtype dtype)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    hone_tensor given = hone_dense(NULL, dtype, tensor->rank, tensor->shape);
    hn_data_set_view(data, operand, elements, &given);
}

void hn_data_set_view(hone_data *data, int operand, const void *memory, const hone_tensor *view)
{
    copy_view(input_memory(data, operand), hone_operand(&data->problem, operand), memory, view);
    data->given_inputs |= 1U << operand;
}

hone_status hn_data_is_complete(const hone_data *data)
{
    const hone_problem *problem = &data->problem;
    const uint32_t missing =
        problem->op->real_inputs & problem->given_operands & ~data->given_inputs;
    if (!missing)
        return HONE_OK;
    return hone_reject(problem,
                       "trials need the real data of %s: give its buffer to hone_run in tune mode "
                       "or to hone_tune, or its \"file\" in a workload",
                       problem->op->def.operands[__builtin_ctz(missing)].name);
}

void hn_data_get(const hone_data *data, int operand, void *elements, hone_dtype dtype)
{
    const hone_tensor *tensor = hone_operand(&data->problem, operand);
    hone_tensor wanted = hone_dense(NULL, dtype, tensor->rank, tensor->shape);
    const unsigned char *memory = hn_is_output(&data->problem, operand)
                                      ? data->outputs[data->problem.leaders[operand]]
                                      : input_memory(data, operand);
    copy_view(elements, &wanted, memory, tensor);
}
