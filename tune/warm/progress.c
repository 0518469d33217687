#include "progress.h"

#include "common/table.h"
#include "os/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { LINE_COLUMNS = 79 };

static hone_short_text time_left_text(const warm_standing *standing)
{
    hone_short_text left = {""};
    const double seconds = standing->seconds_left;
    if (standing->done == standing->total || !isfinite(seconds))
        return left;
    if (seconds < 100)
        (void)snprintf(left.text, sizeof left.text, "; about %.0f s left", ceil(fmax(seconds, 1)));
    else if (seconds < 6000)
        (void)snprintf(left.text, sizeof left.text, "; about %.0f min left", seconds / 60);
    else
        (void)snprintf(left.text, sizeof left.text, "; about %.1f h left", seconds / 3600);
    return left;
}

void warm_clear_progress(void)
{
    if (hn_is_terminal(stderr))
        (void)fputs("\r\033[K", stderr);
}

void warm_show_progress(const warm_standing *standing, const warm_task *task, double best_us,
                        uint64_t trials)
{
    if (!hn_is_terminal(stderr))
        return;
    char best[32] = "starting";
    if (best_us > 0)
        (void)snprintf(best, sizeof best, "%.1f us", best_us);
    char line[2 * sizeof(hone_short_text)];
    (void)snprintf(line, sizeof line, "[%zu/%zu] %.26s: %s; %" PRIu64 " trials%s",
                   standing->done + 1, standing->total, task->name, best, trials,
                   time_left_text(standing).text);
    line[LINE_COLUMNS] = '\0';
    warm_clear_progress();
    hn_print_safe(stderr, line);
    (void)fputc('\r', stderr);
}

void warm_show_finished(const warm_standing *standing, const warm_task *task, double seconds)
{
    const warm_result *result = &task->result;
    warm_clear_progress();
    if (result->outcome == WARM_FAILED) {
        hn_cli_error("[%zu/%zu] %s failed: %s", standing->done, standing->total, task->name,
                     result->reason);
    } else if (*task->order.variant) {
        hn_cli_error("[%zu/%zu] %s checked", standing->done, standing->total, task->name);
    } else if (result->outcome == WARM_TUNED) {
        hn_cli_error("[%zu/%zu] %s: %s takes %.1f us, tuned in %.1f s%s", standing->done,
                     standing->total, task->name, result->variant, result->median_us, seconds,
                     time_left_text(standing).text);
        if (result->rejected > 0)
            hn_cli_error("warning: %s: faulty candidates: %zu, such as %s", task->name,
                         result->rejected, result->reason);
    }
}
