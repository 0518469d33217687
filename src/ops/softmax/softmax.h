/* softmax and log_softmax: what the operators' definitions and their variants share. */
#ifndef HN_SOFTMAX_H
#define HN_SOFTMAX_H

#include "../common/axes.h"
#include "../common/sizes.h"

enum { SOFTMAX_X, SOFTMAX_Y };
enum { SOFTMAX_AXIS };

/* The `user` of an operator and of its variants points to its entry, which tells if it is log. */
extern const bool hn_softmax_forms[2];
#define SOFTMAX_USER(is_log) ((void *)&hn_softmax_forms[is_log])

static inline bool hn_softmax_is_log(const void *user)
{
    return *(const bool *)user;
}

/* A problem as lines along the axis, with the other axes collapsed. */
typedef struct hn_softmax {
    bool is_log;
    const hone_tensor *x;
    const hone_tensor *y;
    hn_axis axis;
    hn_axes others;
    int64_t lines;
    int64_t length;
    int64_t longest; /* length in the bucket */
    int64_t inner;   /* the extent of the axis that runs along memory */
    bool is_rows;    /* that is the softmax's axis */
    bool contiguous; /* its stride is 1 in x and y */
    bool has_ends;   /* some row does not start or end on a whole vector */
    bool wide;
    int32_t vector; /* elements in the widest aligned access */
} hn_softmax;

/* Their number if it is 1 or 2, for which kernels have shorter code. Otherwise 0. */
static inline int32_t hn_softmax_other_axes(const hn_softmax *softmax)
{
    return softmax->others.count <= 2 ? softmax->others.count : 0;
}

/* layout.c. The problem has been checked. */

int32_t hn_softmax_axis(const hone_problem *problem);
void hn_softmax_init(hn_softmax *softmax, const void *user, const hone_problem *problem);
void hn_softmax_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);

/* reference.c */

bool hn_softmax_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_softmax_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_softmax_example(void *user, hone_problem *problem, uint64_t seed);

/* gpu.c */

extern const hone_knob hn_softmax_held_knobs[];
bool hn_softmax_describe_held(void *user, const hone_problem *problem, const int32_t *knobs,
                              hone_recipe *recipe);
bool hn_softmax_suggest_held(void *user, const hone_problem *problem,
                             const hone_device_info *device, int32_t rank, int32_t *knobs);

extern const hone_knob hn_softmax_online_knobs[];
bool hn_softmax_describe_online(void *user, const hone_problem *problem, const int32_t *knobs,
                                hone_recipe *recipe);
bool hn_softmax_suggest_online(void *user, const hone_problem *problem,
                               const hone_device_info *device, int32_t rank, int32_t *knobs);

/* variants.c */

/* The defines and first arguments that every kernel has. */
void hn_softmax_define(hone_recipe *recipe, const hn_softmax *softmax);
void hn_softmax_launch(hone_recipe *recipe, const char *kernel, const hn_softmax *softmax,
                       int64_t tiles, int64_t splits, int64_t group);

/* The lists of softmax and log_softmax. */
enum { SOFTMAX_VARIANTS = 4 };
extern const hone_variant *const hn_softmax_variants[2][SOFTMAX_VARIANTS + 1];

#endif
