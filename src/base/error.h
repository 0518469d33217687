/* The thread's last error message. */
#ifndef HN_ERROR_H
#define HN_ERROR_H

#include <hone/hone.h>

enum { HN_MESSAGE_BYTES = 4096 };

/* Sets the message. An argument may be hone_last_error(), to add context. */
void hn_set_error(const char *format, ...) HONE_PRINTF(1, 2);

/* A macro, so that static analysis sees which status is returned. */
#define hn_fail(status, ...) (hn_set_error(__VA_ARGS__), (status))
#define hn_out_of_memory() hn_fail(HONE_ERROR_MEMORY, "out of host memory")

/* Returns from the calling function on failure. */
#define HN_TRY(call)                                                                               \
    do {                                                                                           \
        hone_status tried_ = (call);                                                               \
        if (tried_ != HONE_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

#endif
