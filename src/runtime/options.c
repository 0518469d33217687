#include "runtime.h"

#include "base/error.h"
#include "base/text.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>

/* Gives the word's position counted from 1, and leaves `value` alone if the variable is unset. */
static hone_status read_choice(const char *variable, const char *const words[4], int *value)
{
    const char *text = getenv(variable);
    if (!text || !text[0])
        return HONE_OK;
    for (int at = 0; at < 4; at++) {
        if (hn_equal_any_case(text, words[at])) {
            *value = at + 1;
            return HONE_OK;
        }
    }
    return hn_fail(HONE_ERROR_ARGUMENT, "%s is \"%.80s\"; it must be %s, %s, %s or %s", variable,
                   text, words[0], words[1], words[2], words[3]);
}

hone_status hn_check_effort(const char *type_name, hone_mode mode, hone_effort effort,
                            double budget_seconds)
{
    if ((unsigned)mode > HONE_MODE_STRICT)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: mode is %d, which is no hone_mode", type_name,
                       (int)mode);
    if ((unsigned)effort > HONE_EFFORT_EXHAUSTIVE)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: effort is %d, which is no hone_effort", type_name,
                       (int)effort);
    if (!(budget_seconds >= 0))
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: budget_seconds must be 0 or more", type_name);
    return HONE_OK;
}

static void print_message(void *user, hone_log_level level, const char *message)
{
    (void)fprintf(stderr, "hone: %s\n", message);
}

hone_status hn_resolve_options(const hone_options *given, hone_options *options)
{
    static const char *const modes[] = {"tune", "background", "cached", "strict"};
    static const char *const levels[] = {"off", "warning", "info", "debug"};
    HN_TRY(hone_copy_sized(options, sizeof *options, given,
                           HONE_SIZE_THROUGH(hone_options, binary_cache_bytes), "hone_options"));
    HN_TRY(
        hn_check_effort("hone_options", options->mode, options->effort, options->budget_seconds));
    if ((unsigned)options->log_level > HONE_LOG_DEBUG)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_options: log_level is %d, which is no hone_log_level",
                       (int)options->log_level);

    if (options->mode == HONE_MODE_DEFAULT) {
        int mode = HONE_MODE_TUNE;
        HN_TRY(read_choice("HONE_MODE", modes, &mode));
        options->mode = (hone_mode)mode;
    }
    if (options->log_level == HONE_LOG_DEFAULT) {
        int level = HONE_LOG_DEFAULT;
        HN_TRY(read_choice("HONE_LOG", levels, &level));
        options->log_level = level ? (hone_log_level)level : HONE_LOG_WARNING;
        if (level && !options->log)
            options->log = print_message;
    }
    if (options->effort == HONE_EFFORT_DEFAULT)
        options->effort = HONE_EFFORT_QUICK;
    if (!options->cache_path)
        options->cache_path = hn_variable("HONE_CACHE");
    if (options->cache_path && !options->cache_path[0])
        options->cache_path = NULL;
    return HONE_OK;
}
