/* Included first by a kernel that needs registers more than shuffles. Requiring a size of sub-group
 * leaves a lane of an Intel GPU 64 floats; otherwise its compiler picks a size that fits. NVIDIA's
 * warps stay. */
#undef HONE_SUBGROUP_SIZE
#define HONE_SUBGROUP_SIZE 0
