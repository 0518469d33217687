/* The queries of vendors' extensions, from Khronos's registry. Apple's headers lack them. */
#ifndef HN_DEVICE_EXTENSIONS_H
#define HN_DEVICE_EXTENSIONS_H

enum {
    HN_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    HN_DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    HN_DEVICE_KERNEL_EXEC_TIMEOUT_NV = 0x4005,
    HN_DEVICE_BOARD_NAME_AMD = 0x4038,
    HN_DEVICE_SUB_GROUP_SIZES_INTEL = 0x4108
};

#endif
