/* Messages for the application's log callback. */
#ifndef HN_LOG_H
#define HN_LOG_H

#include <hone/hone.h>
#include <stdatomic.h>

typedef struct hn_log {
    hone_log_function function; /* may be NULL */
    void *user;
    hone_log_level level;
    atomic_uint_least64_t warnings; /* counted even when nothing listens */
    atomic_bool is_muted;
} hn_log;

/* `log` may be NULL. */
void hn_log_message(hn_log *log, hone_log_level level, const char *format, ...) HONE_PRINTF(3, 4);

#endif
