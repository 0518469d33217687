/* What there is to tune: the cases, and the keys that they come to on each device. */
#ifndef HN_WARM_PLAN_H
#define HN_WARM_PLAN_H

#include "message.h"
#include "options.h"

typedef struct warm_device {
    int index; /* as --device counts */
    hone_device_kind kind;
    char name[HN_DEVICE_TEXT_BYTES];
    char *description; /* for --check-device */
} warm_device;

/* One key on one device. */
typedef struct warm_task {
    const warm_device *device;
    uint64_t id;
    char op[HN_NAME_BYTES];
    char *bucket;
    char *problem;    /* of its first case, in JSON */
    const char *name; /* of that case */
    bool is_mine;     /* false if it falls to another shard */
    warm_result result;

    bool is_running;
    double not_before; /* set while another process has the key */
    warm_order order;
    warm_message *bans; /* every worker that takes it up is told of these */
    size_t ban_count;
    int restarts;
    int idle_restarts; /* in a row, with no candidate to blame */
} warm_task;

typedef struct warm_row {
    char *name;
    size_t task;
} warm_row;

/* Start from {0}. */
typedef struct warm_plan {
    warm_device devices[HN_MAX_DEVICES];
    int device_count;
    warm_task *tasks;
    size_t task_count;
    warm_row *rows; /* this shard's cases */
    size_t row_count;
} warm_plan;

/* Changes no file. Returns HN_CLI_CONTINUE, or an exit status once the reason is printed. */
int warm_make_plan(const warm_options *options, warm_plan *plan);
void warm_free_plan(warm_plan *plan);

#endif
