#include "../clock.h"

#include "wide.h"

#include <math.h>

double hn_seconds(void)
{
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return (double)now.QuadPart / (double)frequency.QuadPart;
}

double hn_wall_seconds(void)
{
    const double from_1601_to_1970 = 11644473600;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return (ldexp(now.dwHighDateTime, 32) + now.dwLowDateTime) * 1e-7 - from_1601_to_1970;
}

void hn_sleep(double seconds)
{
    Sleep((DWORD)ceil(seconds * 1000));
}
