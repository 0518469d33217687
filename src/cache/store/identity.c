#include "identity.h"

#include "base/device_name.h"
#include "base/hash.h"

#include <math.h>
#include <stdio.h>

enum { EXTENT_TEXT_BYTES = 17 };

uint64_t hn_device_id(const hone_device_info *device)
{
    uint64_t hash = hn_hash_text(0, device->vendor);
    hash = hn_hash_text(hash, device->architecture);
    hash = hn_hash_text(hash, device->name);
    return hn_hash_int(hash, (uint64_t)device->compute_units);
}

uint64_t hn_key_id_on(const hn_key *key, uint64_t device_id)
{
    return hn_hash_int(hn_hash_int(0, key->id), device_id);
}

uint64_t hn_stored_key_id(const hn_key *key, const hone_device_info *device)
{
    return hn_key_id_on(key, hn_device_id(device));
}

/* The first release took the driver's name as it came, for both the name and the architecture. */
bool hn_is_same_device(const hone_cache_device *stored, const hone_device_info *device)
{
    return stored->id == hn_device_id(device) ||
           (stored->compute_units == device->compute_units &&
            strcmp(stored->name, stored->architecture) == 0 &&
            strcmp(hn_split_device_name(stored->vendor).lasting, device->vendor) == 0 &&
            strcmp(hn_split_device_name(stored->name).lasting, device->architecture) == 0);
}

uint64_t hn_family_id(const hn_key *key)
{
    return hn_hash_text(hn_hash_int(hn_hash_text(0, key->op), key->revision), key->family);
}

uint64_t hn_problem_id(const char *problem)
{
    return hn_hash_text(0, problem);
}

static int64_t storable(int64_t extent)
{
    if (extent < 0)
        return 0;
    return extent < HN_MAX_COUNT ? extent : HN_MAX_COUNT;
}

int64_t hn_log_steps(int64_t extent)
{
    return extent > 1 ? (int64_t)(log2((double)storable(extent)) * HN_LOG_STEPS + 0.5) : 0;
}

int64_t hn_magnitude(const hn_key *key)
{
    int64_t sum = 0;
    for (int at = 0; at < key->extent_count; at++)
        sum += hn_log_steps(key->extents[at]);
    return sum;
}

void hn_parse_extents(const char *text, hn_extents *extents)
{
    extents->count = 0;
    while (*text >= '0' && *text <= '9' && extents->count < HN_MAX_EXTENTS) {
        int64_t value = 0;
        for (; *text >= '0' && *text <= '9'; text++)
            value = storable(value * 10 + (*text - '0'));
        extents->values[extents->count++] = value;
        text += *text == ',';
    }
}

hn_cell hn_text_or_empty(const char *text)
{
    return hn_text(text ? text : "");
}

void hn_put_device(hn_db *db, const hone_device_info *device)
{
    const hn_row row = {{
        [DEVICE_ID] = hn_id(hn_device_id(device)),
        [DEVICE_VENDOR] = hn_text_or_empty(device->vendor),
        [DEVICE_ARCHITECTURE] = hn_text_or_empty(device->architecture),
        [DEVICE_NAME] = hn_text_or_empty(device->name),
        [DEVICE_UNITS] = hn_number(storable(device->compute_units)),
        [DEVICE_KIND] = hn_number(device->kind == HONE_DEVICE_CPU),
    }};
    hn_row_merge(db, &hn_devices, &row);
}

void hn_put_key(hn_db *db, const hn_key *key, const hone_device_info *device)
{
    char extents[HN_MAX_EXTENTS * EXTENT_TEXT_BYTES] = "";
    size_t length = 0;
    for (int at = 0; at < key->extent_count; at++)
        length += (size_t)snprintf(extents + length, sizeof extents - length, "%s%lld",
                                   at ? "," : "", (long long)storable(key->extents[at]));

    const hn_row row = {{
        [KEY_ID] = hn_id(hn_stored_key_id(key, device)),
        [KEY_DEVICE] = hn_id(hn_device_id(device)),
        [KEY_OP] = hn_text(key->op),
        [KEY_REVISION] = hn_number(key->revision),
        [KEY_BUCKET] = hn_text(key->bucket),
        [KEY_FAMILY] = hn_text(key->family),
        [KEY_FAMILY_ID] = hn_id(hn_family_id(key)),
        [KEY_EXTENTS] = hn_text(extents),
        [KEY_MAGNITUDE] = hn_number(hn_magnitude(key)),
    }};
    hn_put_device(db, device);
    hn_row_merge(db, &hn_keys, &row);
}
