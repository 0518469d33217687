/* What channel.c needs of each system. Both move at least one byte, or give 0 once the other side
 * has gone. */
#ifndef HN_OS_PIPE_H
#define HN_OS_PIPE_H

#include "child.h"

size_t hn_pipe_write(hn_channel channel, const char *bytes, size_t size);
size_t hn_pipe_read(hn_channel channel, char *bytes, size_t size);

#endif
