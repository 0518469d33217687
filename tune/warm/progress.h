/* What standard error shows while tuning goes on. */
#ifndef HN_WARM_PROGRESS_H
#define HN_WARM_PROGRESS_H

#include "plan.h"

typedef struct warm_standing {
    size_t done;
    size_t total;
    double seconds_left; /* not finite if it is unknown */
} warm_standing;

/* One line, which the next replaces. Only a terminal gets it. */
void warm_show_progress(const warm_standing *standing, const warm_task *task, double best_us,
                        uint64_t trials);
void warm_clear_progress(void);

/* A line that stays. */
void warm_show_finished(const warm_standing *standing, const warm_task *task, double seconds);

#endif
