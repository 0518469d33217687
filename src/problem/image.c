#include "image.h"

#include "tensor.h"

#include <string.h>

/* For each type: as it is, and normalized. */
static const cl_channel_type channel_types[HONE_F64 + 1][2] = {
    [HONE_F32] = {CL_FLOAT},
    [HONE_F16] = {CL_HALF_FLOAT},
    [HONE_I32] = {CL_SIGNED_INT32},
    [HONE_U32] = {CL_UNSIGNED_INT32},
    [HONE_I16] = {CL_SIGNED_INT16, CL_SNORM_INT16},
    [HONE_U16] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
    [HONE_I8] = {CL_SIGNED_INT8, CL_SNORM_INT8},
    [HONE_U8] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
};

cl_channel_type hn_channel_type(hone_dtype dtype, uint32_t flags)
{
    return channel_types[dtype][(flags & HONE_OPERAND_NORMALIZED) != 0];
}

static int dimensions_of(const hone_operand_def *def)
{
    return def->flags & HONE_OPERAND_IMAGE_3D ? 3 : 2;
}

hn_image hn_image_of(const hone_operand_def *def, const hone_tensor *tensor)
{
    const int dimensions = dimensions_of(def);
    hn_image image = {dimensions == 3 ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                      hn_channel_type(tensor->dtype, def->flags),
                      tensor->rank > dimensions ? (uint32_t)tensor->shape[dimensions] : 1,
                      {1, 1, 1}};
    for (int axis = 0; axis < dimensions; axis++)
        image.region[axis] = (uint32_t)tensor->shape[dimensions - 1 - axis];
    return image;
}

static bool has_an_images_shape(const hone_tensor *tensor, int dimensions)
{
    const int64_t channels = tensor->rank == dimensions       ? 1
                             : tensor->rank == dimensions + 1 ? tensor->shape[dimensions]
                                                              : 0;
    bool fits = channels == 1 || channels == 2 || channels == 4;
    for (int axis = 0; fits && axis < dimensions; axis++)
        fits = tensor->shape[axis] >= 1 && tensor->shape[axis] <= INT32_MAX;
    return fits && hn_is_row_major(tensor);
}

hone_status hn_check_image(const hone_problem *problem, const hone_operand_def *def,
                           const hone_tensor *tensor, const hn_storage *storage)
{
    const int dimensions = dimensions_of(def);
    if (!has_an_images_shape(tensor, dimensions) || (storage && tensor->offset))
        return hone_reject(problem,
                           "%s is %s; it must cover an image, as [%sheight, width] with perhaps an "
                           "axis of 1, 2 or 4 channels, row-major and with no offset",
                           def->name, hone_shape_text(tensor).text,
                           dimensions == 3 ? "depth, " : "");
    const hn_image wanted = hn_image_of(def, tensor);
    const char *normalized = def->flags & HONE_OPERAND_NORMALIZED ? "normalized " : "";
    if (!wanted.channel_type)
        return hone_reject(problem, "%s: no image holds %s%s", def->name, normalized,
                           hone_dtype_name(tensor->dtype));
    if (!storage)
        return HONE_OK;
    const hn_image *given = &storage->image;
    if (given->type != wanted.type)
        return hone_reject(problem, "%s must be a %dD image", def->name, dimensions);
    if (given->channel_type != wanted.channel_type || given->channels != wanted.channels)
        return hone_reject(problem,
                           "%s's image has another format; it must have %u channels of %s%s",
                           def->name, wanted.channels, normalized, hone_dtype_name(tensor->dtype));
    if (memcmp(given->region, wanted.region, sizeof wanted.region) != 0)
        return hone_reject(problem, "%s is %s, but its image is %u wide, %u high and %u deep",
                           def->name, hone_shape_text(tensor).text, given->region[0],
                           given->region[1], given->region[2]);
    return HONE_OK;
}
