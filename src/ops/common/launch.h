/* Small choices that many variants make alike. */
#ifndef HN_OPS_LAUNCH_H
#define HN_OPS_LAUNCH_H

#include <hone/extend.h>

static inline bool hn_on_cpu(const hone_recipe *recipe)
{
    return hone_recipe_device(recipe)->kind == HONE_DEVICE_CPU;
}

/* Halves a group size, a power of two, until the device allows it. */
static inline int32_t hn_fit_group(const hone_device_info *device, int32_t group)
{
    while (group > device->max_group || group > device->max_items[0])
        group /= 2;
    return group;
}

/* NVIDIA's compiler orders a kernel's loads to fit its 255 registers. AMD's and Intel's spill. */
static inline bool hn_holds_large_tiles(const hone_device_info *device)
{
    return device->nvidia_sm;
}

/* The lanes of an Intel GPU's sub-group share 4 KiB of registers. */
static inline bool hn_has_few_registers(const hone_device_info *device)
{
    return device->subgroup_size > 0 && device->subgroup_size <= 16;
}

/* Whether so much local memory for a group leaves each SIMD two waves. It binds only AMD's wide
 * ones: four of them share what one group may take. */
static inline bool hn_leaves_two_waves(const hone_device_info *device, int64_t bytes, int32_t group)
{
    return device->subgroup_size < 64 || device->local_bytes / bytes * group >= 2 * 4 * 64;
}

/* The vector width for CPU kernels. */
static inline int32_t hn_cpu_lanes(const hone_recipe *recipe)
{
    return hone_recipe_device(recipe)->float_lanes >= 16 ? 16 : 8;
}

/* About the size of the cache that all compute units share. `cache_bytes` may describe another. */
static inline int64_t hn_last_cache_bytes(const hone_device_info *info)
{
    const int64_t megabytes = info->nvidia_sm == 80 || info->nvidia_sm >= 89 ? 48 : 8;
    return megabytes << 20;
}

#endif
