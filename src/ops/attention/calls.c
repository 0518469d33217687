/* The typed calls of the attention operators. */
#include "base/error.h"
#include "ops/matmul/dot.h"

hone_status hone_attention(hone_runtime *runtime, const hone_tensor *q, const hone_tensor *k,
                           const hone_tensor *v, const hone_attention_options *options,
                           const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    static const char *const anchors[] = {"none", "top_left", "bottom_right"};
    hone_attention_options given;
    const hone_status copied = hone_copy_sized(&given, sizeof given, options,
                                               HONE_SIZE_THROUGH(hone_attention_options, reserved),
                                               "hone_attention_options");
    if (copied != HONE_OK)
        return copied;
    if ((unsigned)given.causal > HONE_CAUSAL_BOTTOM_RIGHT)
        return hone_reject(NULL, "attention: causal is %d; it must be a hone_causal",
                           (int)given.causal);
    if (given.reserved != 0 || given.reserved_too != 0)
        return hone_reject(NULL, "attention: the options' reserved fields must be zero");

    /* Defaults are left out, since the attributes are part of a stored problem's identity. */
    hone_attr attrs[5] = {hone_choice("causal", anchors[given.causal])};
    size_t count = 1;
    if (given.scale != 0)
        attrs[count++] = hone_real("scale", given.scale);
    if (given.precision != HONE_PRECISION_EXACT)
        HN_TRY(hn_precision_attr("attention", given.precision, &attrs[count++]));
    if (given.window != 0)
        attrs[count++] = hone_int("window", given.window);
    if (given.softcap != 0)
        attrs[count++] = hone_real("softcap", given.softcap);
    const hone_tensor *operands[] = {q, k, v, given.mask, y, given.kv_lengths, given.sinks};
    const hone_call call = hone_make_call("attention", operands, 7, attrs, count);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}

hone_status hone_block_sparse_attention(
    hone_runtime *runtime, const hone_tensor *q, const hone_tensor *k, const hone_tensor *v,
    const hone_tensor *blocks, const hone_block_sparse_options *options, const hone_tensor *y,
    cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    hone_block_sparse_options given;
    const hone_status copied = hone_copy_sized(&given, sizeof given, options,
                                               HONE_SIZE_THROUGH(hone_block_sparse_options, scale),
                                               "hone_block_sparse_options");
    if (copied != HONE_OK)
        return copied;

    const hone_tensor *operands[] = {q, k, v, blocks, given.kv_sizes, y};
    const hone_attr attrs[] = {hone_int("block", given.block), hone_real("scale", given.scale)};
    const hone_call call =
        hone_make_call("block_sparse_attention", operands, 6, attrs, given.scale != 0 ? 2 : 1);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
