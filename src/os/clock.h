#ifndef HN_CLOCK_H
#define HN_CLOCK_H

/* Monotonic, from an arbitrary start. */
double hn_seconds(void);
/* Since 1970: comparable between processes and machines. */
double hn_wall_seconds(void);
void hn_sleep(double seconds);

#endif
