#include "../memory.h"

#include "wide.h"

#include <stdlib.h>

double hn_physical_bytes(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return (double)status.ullTotalPhys;
}

/* Large pages need a privilege that programs do not have. */
void *hn_allocate_huge(size_t bytes)
{
    return malloc(bytes);
}
