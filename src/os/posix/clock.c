#include "../clock.h"

#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double hn_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double hn_wall_seconds(void)
{
    return read_clock(CLOCK_REALTIME);
}

void hn_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}
