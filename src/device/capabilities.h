/* What a device can do, so that variants need not ask who made it. */
#ifndef HN_CAPABILITIES_H
#define HN_CAPABILITIES_H

#include <hone/extend.h>

/* Asks the driver for `nvidia_sm` and the capabilities. The names, the kind and the limits must be
 * set. It fails for a device that cannot run Hone's kernels. */
hone_status hn_find_capabilities(cl_device_id id, hone_device_info *info);

/* Sets `nvidia_sm` and all that follows from it: sub-groups, the matrix unit and ordered groups.
 * With 0 it clears them. Tests use it to pose as other devices. */
void hn_set_nvidia_capabilities(hone_device_info *info, int32_t sm);
/* The same for one of AMD's chips, such as "gfx1100". One that is unknown gets none. */
void hn_set_amd_capabilities(hone_device_info *info, const char *chip);

#endif
