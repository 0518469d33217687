#include "owner.h"

#include "base/hash.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MACHINE_PART_BYTES = 17, DAY_MS = 24 * 60 * 60 * 1000 };

int64_t hn_date_ms(void)
{
    return (int64_t)(hn_wall_seconds() * 1000);
}

uint64_t hn_unique_number(void)
{
    /* A forked child inherits the generator's state, but not the process id. */
    uint64_t parts[3] = {0, (uint64_t)hn_process_id(), (uint64_t)hn_date_ms()};
    sqlite3_randomness(sizeof parts[0], &parts[0]);
    return hn_hash_bytes(0, parts, sizeof parts);
}

static uint64_t hash_host_name(void)
{
    const hn_host_name host = hn_this_host();
    return hn_hash_bytes(0, host.text, strlen(host.text));
}

uint64_t hn_site_of(const char *path)
{
    char folder[HN_PATH_BYTES] = "";
    if (!hn_path_is_absolute(path) && !hn_current_folder(folder))
        folder[0] = '\0';
    const uint64_t hash = hn_hash_bytes(hash_host_name(), folder, strlen(folder));
    return hn_hash_bytes(hash, path, strlen(path));
}

static uint64_t hash_machine(void)
{
    const hn_process_space space = hn_this_process_space();
    const uint64_t hash = hn_hash_bytes(hash_host_name(), space.boot, strlen(space.boot));
    return hn_hash_bytes(hash, &space.container, sizeof space.container);
}

hn_owner hn_new_owner(void)
{
    hn_owner owner;
    (void)snprintf(owner.text, sizeof owner.text, "%016" PRIx64 ":%ld:%016" PRIx64, hash_machine(),
                   hn_process_id(), hn_unique_number());
    return owner;
}

static bool has_ended(const hn_owner *self, const char *holder)
{
    if (strncmp(self->text, holder, MACHINE_PART_BYTES) != 0)
        return false;

    return hn_process_has_ended(strtol(holder + MACHINE_PART_BYTES, NULL, 10));
}

int64_t hn_expiry(double seconds)
{
    const double milliseconds = seconds > 0 ? seconds * 1000 : 0;
    return hn_date_ms() + (milliseconds < DAY_MS ? (int64_t)milliseconds : DAY_MS);
}

bool hn_has_lapsed(const hn_owner *self, const char *holder, int64_t expires_ms)
{
    /* A date too far ahead comes from damage or a wrong clock, and must not block for ever. */
    const int64_t now = hn_date_ms();
    return expires_ms <= now || expires_ms > now + 2 * (int64_t)DAY_MS || has_ended(self, holder);
}
