#include "schema.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A released step never changes. To alter the schema, add a step, which must also rewrite the
 * checksums of any table whose columns it alters, and keep reading the older exports. */
static const char version_1[] =
    "CREATE TABLE devices (\n"
    "  id TEXT PRIMARY KEY, vendor TEXT, architecture TEXT, name TEXT, compute_units INTEGER,\n"
    "  kind TEXT, checksum TEXT) WITHOUT ROWID;\n"
    "CREATE TABLE keys (\n"
    "  id TEXT PRIMARY KEY, device TEXT, op TEXT, revision INTEGER, bucket TEXT, family TEXT,\n"
    "  family_id TEXT, extents TEXT, magnitude INTEGER, checksum TEXT) WITHOUT ROWID;\n"
    "CREATE INDEX keys_of_family ON keys (device, family_id, magnitude, extents);\n"
    "CREATE INDEX keys_of_op ON keys (device, op, revision, magnitude, extents, family_id);\n"
    "CREATE TABLE problems (\n"
    "  key TEXT, id TEXT, text TEXT, operations REAL, bytes REAL, checksum TEXT,\n"
    "  PRIMARY KEY (key, id)) WITHOUT ROWID;\n"
    "CREATE TABLE trials (\n"
    "  key TEXT, driver TEXT, problem TEXT, origin TEXT, variant TEXT, source TEXT, knobs TEXT,\n"
    "  status TEXT, median_us REAL, cost REAL, samples INTEGER, role TEXT, reason TEXT,\n"
    "  date_ms INTEGER, checksum TEXT,\n"
    "  PRIMARY KEY (key, driver, problem, origin, variant, source, knobs)) WITHOUT ROWID;\n"
    "CREATE TABLE searches (\n"
    "  key TEXT, driver TEXT, problem TEXT, origin TEXT, variant TEXT, source TEXT, knobs TEXT,\n"
    "  effort TEXT, covered TEXT, seconds REAL, date_ms INTEGER, checksum TEXT,\n"
    "  PRIMARY KEY (key, driver, problem, origin, variant, source, knobs, effort, covered))\n"
    "  WITHOUT ROWID;\n"
    "CREATE TABLE misses (\n"
    "  key TEXT, site TEXT, problem TEXT, count INTEGER, date_ms INTEGER, checksum TEXT,\n"
    "  PRIMARY KEY (key, site)) WITHOUT ROWID;\n"
    "CREATE TABLE binaries (\n"
    "  device TEXT, driver TEXT, program TEXT, source TEXT, date_ms INTEGER, data BLOB,\n"
    "  checksum TEXT, PRIMARY KEY (device, driver, program));\n"
    "CREATE TABLE claims (\n"
    "  key TEXT, driver TEXT, owner TEXT, expires_ms INTEGER,\n"
    "  PRIMARY KEY (key, driver)) WITHOUT ROWID;\n"
    "CREATE TABLE marks (\n"
    "  key TEXT, driver TEXT, variant TEXT, source TEXT, knobs TEXT, owner TEXT,\n"
    "  expires_ms INTEGER,\n"
    "  PRIMARY KEY (key, driver, variant, source, knobs, owner)) WITHOUT ROWID;\n";

static const char *const steps[] = {version_1};

const hn_schema hn_current_schema = {steps, COUNT_OF(steps)};

const char *const hn_status_words[] = {"passed",     "dropped", "wrong", "build_failed",
                                       "run_failed", "crashed", "hung",  NULL};
static const char *const kinds[] = {"gpu", "cpu", NULL};
static const char *const origins[] = {"offline", "background", NULL};
static const char *const roles[] = {"candidate", "default", NULL};
static const char *const efforts[] = {"quick", "normal", "exhaustive", NULL};

static const hn_column device_columns[] = {
    {"id", HN_KIND_ID, NULL},
    {"vendor", HN_KIND_TEXT, NULL},
    {"architecture", HN_KIND_TEXT, NULL},
    {"name", HN_KIND_TEXT, NULL},
    {"compute_units", HN_KIND_COUNT, NULL},
    {"kind", HN_KIND_WORD, kinds},
};

static const hn_column key_columns[] = {
    {"id", HN_KIND_ID, NULL},           {"device", HN_KIND_ID, NULL},
    {"op", HN_KIND_TEXT, NULL},         {"revision", HN_KIND_COUNT, NULL},
    {"bucket", HN_KIND_TEXT, NULL},     {"family", HN_KIND_TEXT, NULL},
    {"family_id", HN_KIND_ID, NULL},    {"extents", HN_KIND_EXTENTS, NULL},
    {"magnitude", HN_KIND_COUNT, NULL},
};

static const hn_column problem_columns[] = {
    {"key", HN_KIND_ID, NULL},       {"id", HN_KIND_ID, NULL},
    {"text", HN_KIND_TEXT, NULL},    {"operations", HN_KIND_AMOUNT, NULL},
    {"bytes", HN_KIND_AMOUNT, NULL},
};

#define RUN_COLUMNS                                                                                \
    {"key", HN_KIND_ID, NULL}, {"driver", HN_KIND_TEXT, NULL}, {"problem", HN_KIND_ID, NULL},      \
        {"origin", HN_KIND_WORD, origins}, {"variant", HN_KIND_TEXT, NULL},                        \
        {"source", HN_KIND_ID, NULL},                                                              \
    {                                                                                              \
        "knobs", HN_KIND_KNOBS, NULL                                                               \
    }

static const hn_column trial_columns[] = {
    RUN_COLUMNS,
    {"status", HN_KIND_WORD, hn_status_words},
    {"median_us", HN_KIND_AMOUNT, NULL},
    {"cost", HN_KIND_AMOUNT, NULL},
    {"samples", HN_KIND_COUNT, NULL},
    {"role", HN_KIND_WORD, roles},
    {"reason", HN_KIND_TEXT, NULL},
    {"date_ms", HN_KIND_COUNT, NULL},
};

static const hn_column search_columns[] = {
    RUN_COLUMNS,
    {"effort", HN_KIND_WORD, efforts},
    {"covered", HN_KIND_IDS, NULL},
    {"seconds", HN_KIND_AMOUNT, NULL},
    {"date_ms", HN_KIND_COUNT, NULL},
};

static const hn_column miss_columns[] = {
    {"key", HN_KIND_ID, NULL},        {"site", HN_KIND_ID, NULL},
    {"problem", HN_KIND_TEXT, NULL},  {"count", HN_KIND_COUNT, NULL},
    {"date_ms", HN_KIND_COUNT, NULL},
};

static const hn_column binary_columns[] = {
    {"device", HN_KIND_ID, NULL}, {"driver", HN_KIND_TEXT, NULL},   {"program", HN_KIND_ID, NULL},
    {"source", HN_KIND_ID, NULL}, {"date_ms", HN_KIND_COUNT, NULL}, {"data", HN_KIND_BYTES, NULL},
};

#define ANY_KEY "(?1 IS NULL AND ?3 IS NULL)"
#define DEVICE_MATCHES "(?2 IS NULL OR lower(?2) IN (id, kind) OR instr(lower(name), lower(?2)))"
#define OF_DEVICE "(?2 IS NULL OR device IN (SELECT id FROM devices WHERE " DEVICE_MATCHES "))"
#define KEY_MATCHES                                                                                \
    "(?1 IS NULL OR op GLOB ?1) AND (?3 IS NULL OR instr(id, lower(?3)) = 1) AND " OF_DEVICE
#define OF_KEY                                                                                     \
    "((" ANY_KEY " AND ?2 IS NULL) OR key IN (SELECT id FROM keys WHERE " KEY_MATCHES "))"

#define NO_DEVICE "NOT EXISTS (SELECT 1 FROM devices WHERE devices.id = device)"
#define NO_KEY "NOT EXISTS (SELECT 1 FROM keys WHERE id = key)"

const hn_db_table hn_devices = {
    .name = "devices",
    .columns = device_columns,
    .column_count = COUNT_OF(device_columns),
    .identity_count = 1,
    .selected = DEVICE_MATCHES " AND (" ANY_KEY
                               " OR id IN (SELECT device FROM keys WHERE " KEY_MATCHES "))",
    .orphaned = "0",
};

const hn_db_table hn_keys = {
    .name = "keys",
    .columns = key_columns,
    .column_count = COUNT_OF(key_columns),
    .identity_count = 1,
    .selected = KEY_MATCHES,
    .orphaned = NO_DEVICE,
};

const hn_db_table hn_problems = {
    .name = "problems",
    .columns = problem_columns,
    .column_count = COUNT_OF(problem_columns),
    .identity_count = 2,
    .selected = OF_KEY,
    .orphaned = NO_KEY,
};

const hn_db_table hn_trials = {
    .name = "trials",
    .columns = trial_columns,
    .column_count = COUNT_OF(trial_columns),
    .identity_count = RUN_KNOBS + 1,
    .date_column = TRIAL_DATE,
    .selected = OF_KEY,
    .orphaned = "NOT EXISTS (SELECT 1 FROM problems WHERE key = trials.key AND id = problem)",
};

const hn_db_table hn_searches = {
    .name = "searches",
    .columns = search_columns,
    .column_count = COUNT_OF(search_columns),
    .identity_count = SEARCH_COVERED + 1,
    .date_column = SEARCH_DATE,
    .selected = OF_KEY,
    .orphaned = NO_KEY,
};

const hn_db_table hn_misses = {
    .name = "misses",
    .columns = miss_columns,
    .column_count = COUNT_OF(miss_columns),
    .identity_count = 2,
    .date_column = MISS_DATE,
    .selected = OF_KEY,
    .orphaned = NO_KEY,
};

const hn_db_table hn_binaries = {
    .name = "binaries",
    .columns = binary_columns,
    .column_count = COUNT_OF(binary_columns),
    .identity_count = 3,
    .date_column = BINARY_DATE,
    .selected = OF_DEVICE " AND (" ANY_KEY " OR (device, source) IN (SELECT device, source"
                          " FROM keys JOIN trials ON key = id WHERE " KEY_MATCHES "))",
    .orphaned = NO_DEVICE,
};

const hn_db_table *const hn_db_tables[HN_TABLE_COUNT] = {
    &hn_devices, &hn_keys, &hn_problems, &hn_trials, &hn_searches, &hn_misses, &hn_binaries,
};
