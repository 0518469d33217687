/* An image operand keeps its guarded buffer, through which the harness writes and reads it. Each
 * of these does nothing for any other operand. */
#ifndef HN_VERIFY_IMAGES_H
#define HN_VERIFY_IMAGES_H

#include "harness_layout.h"

hone_status hn_create_image(hn_harness *harness, int operand);
/* From the buffer to the image, and back. */
hone_status hn_load_image(const hn_harness *harness, int operand, cl_command_queue queue);
hone_status hn_unload_image(const hn_harness *harness, int operand);

#endif
