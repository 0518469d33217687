/* Runtimes that are still open when the process exits. Their misses are saved, their trials are not
 * mistaken for crashes, and their threads leave the driver before it is torn down. */
#ifndef HN_EXIT_H
#define HN_EXIT_H

#include <hone/hone.h>

void hn_watch_exit(hone_runtime *runtime);
void hn_unwatch_exit(hone_runtime *runtime);

#endif
