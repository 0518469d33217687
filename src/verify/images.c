#include "images.h"

#include "base/error.h"
#include "device/storage.h"
#include "problem/image.h"

static const size_t CORNER[3] = {0};

static hn_image image_of(const hn_harness *harness, int operand)
{
    const hone_problem *problem = harness->problem;
    return hn_image_of(&problem->op->def.operands[operand], hone_operand(problem, operand));
}

hone_status hn_create_image(hn_harness *harness, int operand)
{
    if (!(harness->problem->op->images >> operand & 1))
        return HONE_OK;
    const hn_image image = image_of(harness, operand);
    const cl_image_format format = {hn_channel_order(image.channels), image.channel_type};
    const cl_image_desc shape = {.image_type = image.type,
                                 .image_width = image.region[0],
                                 .image_height = image.region[1],
                                 .image_depth = image.region[2]};
    cl_int code;
    harness->images[operand] =
        clCreateImage(harness->device->context, CL_MEM_READ_WRITE, &format, &shape, NULL, &code);
    if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED || code == CL_INVALID_IMAGE_SIZE)
        return hone_reject(harness->problem, "%s: the device has no image of this %s",
                           harness->problem->op->def.operands[operand].name,
                           code == CL_INVALID_IMAGE_SIZE ? "size" : "type and number of channels");
    return hn_cl(code, "clCreateImage");
}

static hone_status copy(const hn_harness *harness, int operand, bool loads, cl_command_queue queue)
{
    cl_mem image = harness->images[operand], buffer = harness->buffers[operand];
    if (!image)
        return HONE_OK;
    const hone_tensor *tensor = hone_operand(harness->problem, operand);
    const size_t start = (size_t)tensor->offset * hone_dtype_size(tensor->dtype);
    const hn_image shape = image_of(harness, operand);
    const size_t region[3] = {shape.region[0], shape.region[1], shape.region[2]};
    if (loads)
        return hn_cl(
            clEnqueueCopyBufferToImage(queue, buffer, image, start, CORNER, region, 0, NULL, NULL),
            "clEnqueueCopyBufferToImage");
    return hn_cl(
        clEnqueueCopyImageToBuffer(queue, image, buffer, CORNER, region, start, 0, NULL, NULL),
        "clEnqueueCopyImageToBuffer");
}

hone_status hn_load_image(const hn_harness *harness, int operand, cl_command_queue queue)
{
    return copy(harness, operand, true, queue);
}

hone_status hn_unload_image(const hn_harness *harness, int operand)
{
    return copy(harness, operand, false, harness->queue);
}
