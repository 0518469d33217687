/* The host's memory. */
#ifndef HN_OS_MEMORY_H
#define HN_OS_MEMORY_H

#include <stddef.h>

double hn_physical_bytes(void);

/* As malloc, but a large block lies on huge pages: page faults would otherwise cost more than
 * filling it. Release it with free. */
void *hn_allocate_huge(size_t bytes);

#endif
