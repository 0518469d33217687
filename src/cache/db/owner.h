/* Who holds a claim or a mark, and whether they still do. */
#ifndef HN_CACHE_OWNER_H
#define HN_CACHE_OWNER_H

#include <stdbool.h>
#include <stdint.h>

/* "machine:process:store". Process ids mean the same to all who have the same machine part. */
typedef struct hn_owner {
    char text[64];
} hn_owner;

hn_owner hn_new_owner(void);

/* The date at which something that lasts so long, and at most a day, expires. */
int64_t hn_expiry(double seconds);
/* True if it has expired, or if its holder is known to have ended. */
bool hn_has_lapsed(const hn_owner *self, const char *holder, int64_t expires_ms);

/* Milliseconds since 1970. */
int64_t hn_date_ms(void);
uint64_t hn_unique_number(void);
/* Stands for this path on this host. */
uint64_t hn_site_of(const char *path);

#endif
