/* Plans, for the graphs that are made of them. */
#ifndef HN_PLAN_H
#define HN_PLAN_H

#include "internal.h"

struct hone_plan {
    hone_runtime *runtime;
    const hn_operator *op;
    hn_executable executable;
    hone_plan_info info;
    char key[HN_NAME_BYTES + HN_BUCKET_BYTES];
    char knobs[HN_KNOBS_TEXT_BYTES];
};

hn_policy hn_plan_policy(hone_runtime *runtime, const hone_plan_options *options);
/* The options have been checked. It reserves no scratch. */
hone_status hn_plan_problem(hone_runtime *runtime, const hone_problem *problem,
                            const hone_plan_options *options, hone_plan **plan);

#endif
