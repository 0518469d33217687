/* The tables of a cache, as SQL and as data that drives checksums, merging, export and import. */
#ifndef HN_CACHE_SCHEMA_H
#define HN_CACHE_SCHEMA_H

#include <stddef.h>

#define HN_APPLICATION_ID 0x486F6E65 /* "Hone" */
#define HN_MAX_COLUMNS 14

/* steps[n] is the SQL that takes a file from version n to n + 1; an empty file is version 0. */
typedef struct hn_schema {
    const char *const *steps;
    int version;
} hn_schema;

extern const hn_schema hn_current_schema;

typedef enum hn_kind {
    HN_KIND_NONE,
    HN_KIND_ID,     /* 64 bits, as 16 hexadecimal digits */
    HN_KIND_COUNT,  /* a whole number that JSON can hold exactly */
    HN_KIND_AMOUNT, /* a finite number, not negative */
    HN_KIND_WORD,   /* one of the column's words; in a cell, its position */
    HN_KIND_TEXT,
    HN_KIND_KNOBS,   /* text: "A=1,B=2" */
    HN_KIND_EXTENTS, /* text: "64,8192" */
    HN_KIND_IDS,     /* text: ids with commas between */
    HN_KIND_BYTES
} hn_kind;

typedef struct hn_column {
    const char *name;
    hn_kind kind;
    const char *const *words; /* ending in NULL */
} hn_column;

/* A table of results. Its `checksum` column is not listed. */
typedef struct hn_db_table {
    const char *name;
    const hn_column *columns;
    int column_count;
    int identity_count;   /* the first so many columns are the primary key */
    int date_column;      /* 0 if rows have no date */
    const char *selected; /* true of the rows that a filter selects: ?1 op, ?2 device, ?3 id */
    const char *orphaned; /* true of the rows that refer to a missing one */
} hn_db_table;

extern const hn_db_table hn_devices;
extern const hn_db_table hn_keys;
extern const hn_db_table hn_problems;
extern const hn_db_table hn_trials;
extern const hn_db_table hn_searches;
extern const hn_db_table hn_misses;
extern const hn_db_table hn_binaries;

/* A row refers only to the tables before its own. */
enum { HN_TABLE_COUNT = 7 };
extern const hn_db_table *const hn_db_tables[HN_TABLE_COUNT];

/* In the order of hone_trial_status, from 1. */
extern const char *const hn_status_words[];

/* The position of each table's columns. */
enum { DEVICE_ID, DEVICE_VENDOR, DEVICE_ARCHITECTURE, DEVICE_NAME, DEVICE_UNITS, DEVICE_KIND };
enum {
    KEY_ID,
    KEY_DEVICE,
    KEY_OP,
    KEY_REVISION,
    KEY_BUCKET,
    KEY_FAMILY,
    KEY_FAMILY_ID,
    KEY_EXTENTS,
    KEY_MAGNITUDE
};
enum { PROBLEM_KEY, PROBLEM_ID, PROBLEM_TEXT, PROBLEM_OPERATIONS, PROBLEM_BYTES };
/* Trials and searches begin alike: a search names its winner. */
enum { RUN_KEY, RUN_DRIVER, RUN_PROBLEM, RUN_ORIGIN, RUN_VARIANT, RUN_SOURCE, RUN_KNOBS };
enum {
    TRIAL_STATUS = RUN_KNOBS + 1,
    TRIAL_MEDIAN,
    TRIAL_COST,
    TRIAL_SAMPLES,
    TRIAL_ROLE,
    TRIAL_REASON,
    TRIAL_DATE
};
enum { SEARCH_EFFORT = RUN_KNOBS + 1, SEARCH_COVERED, SEARCH_SECONDS, SEARCH_DATE };
enum { MISS_KEY, MISS_SITE, MISS_PROBLEM, MISS_COUNT, MISS_DATE };
enum { BINARY_DEVICE, BINARY_DRIVER, BINARY_PROGRAM, BINARY_SOURCE, BINARY_DATE, BINARY_DATA };

#endif
