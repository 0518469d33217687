/* Runtimes that are still open when the process exits. Their misses are saved, their trials are not
 * mistaken for crashes, and their threads leave the driver before it is torn down. */
#ifndef HN_EXIT_H
#define HN_EXIT_H

#include <hone/hone.h>

void hn_watch_exit(hone_runtime *runtime);
void hn_unwatch_exit(hone_runtime *runtime);
/* Exit handlers run latest first, and a driver's compiler adds its own when it is first used. Call
 * this after that, so that ours runs before them. */
void hn_watch_exit_again(void);

#endif
