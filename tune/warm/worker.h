/* The process that runs trials, and so the one that a bad candidate can kill. */
#ifndef HN_WARM_WORKER_H
#define HN_WARM_WORKER_H

#include "options.h"

/* Tunes what the supervisor sends until it hangs up. Returns the exit status. */
int warm_work(const warm_options *options);

#endif
