#include "capabilities.h"

#include "base/error.h"
#include "extensions.h"
#include "query.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, NVIDIA_WARP = 32, NVIDIA_OWN_LOCAL_BYTES = 16, MAX_SUBGROUP_SIZES = 32 };

void hn_set_nvidia_capabilities(hone_device_info *info, int32_t sm)
{
    info->nvidia_sm = sm;
    info->subgroup_size = sm ? NVIDIA_WARP : 0;
    info->matrix_unit = sm == 90   ? HONE_MATRIX_WGMMA
                        : sm >= 80 ? HONE_MATRIX_MMA
                        : sm == 75 ? HONE_MATRIX_TURING
                                   : HONE_MATRIX_NONE;
    info->ordered_groups = sm >= 70;
    info->integer_dot_product |= sm >= 61;
    /* 48 KiB is reported, but Hopper's assembler gives a kernel's own arrays all that the chip has.
     * Elsewhere the compiler needs a few of those bytes for itself. */
    if (sm)
        info->declared_local_bytes =
            sm == 90 ? 227 * KIB : info->local_bytes - NVIDIA_OWN_LOCAL_BYTES;
}

/* One name may be the start of another, so it matches whole words. */
static bool has_extension(const char *extensions, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = strstr(extensions, name); at; at = strstr(at + length, name))
        if (at[length] == ' ' || at[length] == '\0')
            return true;
    return false;
}

static hone_status find_nvidia_capabilities(cl_device_id id, hone_device_info *info)
{
    cl_uint major;
    cl_uint minor;
    cl_bool ends_kernels;
    HN_TRY(hn_query_device(id, HN_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major, sizeof major));
    HN_TRY(hn_query_device(id, HN_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor, sizeof minor));
    HN_TRY(
        hn_query_device(id, HN_DEVICE_KERNEL_EXEC_TIMEOUT_NV, &ends_kernels, sizeof ends_kernels));
    hn_set_nvidia_capabilities(info, (int32_t)(major * 10 + minor));
    info->watchdog = ends_kernels;
    return HONE_OK;
}

void hn_set_amd_capabilities(hone_device_info *info, const char *chip)
{
    /* The first whose name starts the chip's. */
    static const struct {
        const char *name;
        int32_t wavefront;
        bool has_dot_products;
        hone_matrix_unit unit;
    } families[] = {
        {"gfx906", 64, true, HONE_MATRIX_NONE},    {"gfx908", 64, true, HONE_MATRIX_NONE},
        {"gfx90a", 64, true, HONE_MATRIX_MFMA},    {"gfx94", 64, true, HONE_MATRIX_MFMA},
        {"gfx95", 64, true, HONE_MATRIX_MFMA},     {"gfx9", 64, false, HONE_MATRIX_NONE},
        {"gfx103", 32, true, HONE_MATRIX_NONE},    {"gfx10", 32, false, HONE_MATRIX_NONE},
        {"gfx110", 32, true, HONE_MATRIX_WMMA_11}, {"gfx115", 32, true, HONE_MATRIX_WMMA_11},
        {"gfx120", 32, true, HONE_MATRIX_WMMA_12}, {"", 0, false, HONE_MATRIX_NONE},
    };
    int at = 0;
    while (strncmp(chip, families[at].name, strlen(families[at].name)) != 0)
        at++;
    info->subgroup_size = families[at].wavefront;
    info->integer_dot_product |= families[at].has_dot_products;
    info->matrix_unit = families[at].unit;
}

/* The kernels need the builtins of AMD's LLVM compiler, which the driver's version calls LC. A chip
 * that was set to the wider of its two wavefronts can shuffle only within each half. */
static void find_amd_capabilities(cl_device_id id, hone_device_info *info)
{
    cl_uint wavefront = 0;
    hone_device_info found = *info;
    hn_set_amd_capabilities(&found, info->architecture);
    clGetDeviceInfo(id, HN_DEVICE_WAVEFRONT_WIDTH_AMD, sizeof wavefront, &wavefront, NULL);
    if (strstr(info->driver, "LC") && (int32_t)wavefront == found.subgroup_size)
        *info = found;
}

/* Only a size that a kernel can require is certain: otherwise the compiler picks one each time.
 * 16 comes first, since every Intel GPU has it, and 32 leaves a lane half the registers. */
static void find_subgroups(cl_device_id id, const char *extensions, hone_device_info *info)
{
    static const size_t preferred[] = {16, 32, 8, 64};
    size_t sizes[MAX_SUBGROUP_SIZES] = {0}, offered = 0;
    /* PoCL lists the extension, but refuses its query. */
    if (clGetDeviceInfo(id, HN_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL) !=
        CL_SUCCESS)
        return;
    for (int at = 0; at < MAX_SUBGROUP_SIZES; at++)
        offered |= sizes[at] & (sizes[at] - 1) ? 0 : sizes[at];
    for (size_t at = 0; at < sizeof preferred / sizeof preferred[0] && !info->subgroup_size; at++)
        info->subgroup_size = (int32_t)(offered & preferred[at]);
    /* DPAS works only in the smallest size. */
    if (has_extension(extensions, "cl_intel_subgroup_matrix_multiply_accumulate"))
        info->matrix_unit = offered & 8 ? HONE_MATRIX_DPAS_8 : HONE_MATRIX_DPAS_16;
}

/* Every kernel takes its offsets as `long`, which only the embedded profile may lack. */
static hone_status require_long(cl_device_id id, const char *extensions,
                                const hone_device_info *info)
{
    char profile[KIB] = "";
    HN_TRY(hn_query_device(id, CL_DEVICE_PROFILE, profile, sizeof profile - 1));
    if (strcmp(profile, "EMBEDDED_PROFILE") == 0 && !has_extension(extensions, "cles_khr_int64"))
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "the device %s has the embedded profile without cles_khr_int64; Hone's "
                       "kernels need 64-bit integers",
                       info->name);
    return HONE_OK;
}

static hone_status read_extensions(cl_device_id id, const char *extensions, hone_device_info *info)
{
    HN_TRY(require_long(id, extensions, info));
    info->half_arithmetic = has_extension(extensions, "cl_khr_fp16");
    info->integer_dot_product = has_extension(extensions, "cl_khr_integer_dot_product");
    if (has_extension(extensions, "cl_nv_device_attribute_query"))
        return find_nvidia_capabilities(id, info);
    /* A CPU's kernels fill its vectors themselves, and a required size would widen them again. */
    if (info->kind != HONE_DEVICE_GPU)
        return HONE_OK;
    if (has_extension(extensions, "cl_amd_device_attribute_query"))
        find_amd_capabilities(id, info);
    else if (has_extension(extensions, "cl_khr_subgroup_shuffle") &&
             has_extension(extensions, "cl_intel_required_subgroup_size"))
        find_subgroups(id, extensions, info);
    return HONE_OK;
}

hone_status hn_find_capabilities(cl_device_id id, hone_device_info *info)
{
    cl_bool images;
    HN_TRY(hn_query_device(id, CL_DEVICE_IMAGE_SUPPORT, &images, sizeof images));
    info->images = images;

    size_t size = 0;
    HN_TRY(hn_cl(clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &size), "clGetDeviceInfo"));
    char *extensions = calloc(size + 1, 1);
    if (!extensions)
        return hn_out_of_memory();
    hone_status status = hn_query_device(id, CL_DEVICE_EXTENSIONS, extensions, size);
    if (status == HONE_OK)
        status = read_extensions(id, extensions, info);
    free(extensions);
    return status;
}
