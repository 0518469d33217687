/* The host's side of cl/lib/matrix.cl. Its kernels are two variants each. `mma` is for NVIDIA's
 * GPUs from compute capability 8.0. `matrix` is for the other units, on whose own hardware it has
 * never run: so it follows a variant that accepts everything, and serves only where it wins a
 * tuning. */
#ifndef HN_OPS_MATRIX_UNIT_H
#define HN_OPS_MATRIX_UNIT_H

#include <hone/extend.h>

/* mma.sync with a k of 16, and asynchronous copies. */
static inline bool hn_has_mma(const hone_device_info *device)
{
    return device->matrix_unit == HONE_MATRIX_MMA || device->matrix_unit == HONE_MATRIX_WGMMA;
}

/* Why `matrix`, or else `mma`, cannot multiply this type on the device. NULL if it can. */
static inline const char *hn_unit_refusal(const hone_device_info *device, bool is_matrix,
                                          hone_dtype dtype)
{
    if (!is_matrix)
        return hn_has_mma(device) ? NULL : "it needs NVIDIA's compute capability 8.0";
    if (!device->matrix_unit || hn_has_mma(device))
        return "it needs the matrix unit of AMD, Intel or NVIDIA's Turing";
    return device->matrix_unit == HONE_MATRIX_TURING && dtype != HONE_F16 ? "Turing has no bf16"
                                                                          : NULL;
}

static inline bool hn_has_dpas(const hone_device_info *device)
{
    return device->matrix_unit == HONE_MATRIX_DPAS_8 || device->matrix_unit == HONE_MATRIX_DPAS_16;
}

/* The work-items that share a tile. */
static inline int32_t hn_matrix_lanes(const hone_device_info *device)
{
    return device->matrix_unit == HONE_MATRIX_DPAS_8    ? 8
           : device->matrix_unit == HONE_MATRIX_DPAS_16 ? 16
           : device->matrix_unit == HONE_MATRIX_MFMA    ? 64
                                                        : 32;
}

/* The registers that one operand takes, of the 256 that a lane has on every unit. */
static inline int32_t hn_operand_words(const hone_device_info *device)
{
    return device->matrix_unit == HONE_MATRIX_WMMA_11 ? 8 : 128 / hn_matrix_lanes(device);
}

static inline void hn_define_matrix_unit(hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (hn_has_mma(device))
        return;
    hone_define(recipe, "MATRIX_UNIT", device->matrix_unit);
    hone_define(recipe, "HONE_MATRIX_LANES", hn_matrix_lanes(device));
}

#endif
