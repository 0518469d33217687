#include "recording.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_commas(const char *line)
{
    size_t commas = 0;
    for (; *line; line++)
        commas += *line == ',';
    return commas;
}

/* Each of these returns the rule that the text breaks, or NULL. */

static const char *read_header(recording *recorded, const char *line)
{
    const size_t knobs = count_commas(line);
    if (knobs == 0 || knobs > HN_MAX_AXES)
        return "the header must name 1 to 32 knobs and then the time";
    recorded->space.axis_count = knobs;
    for (size_t a = 0; a < knobs; a++)
        recorded->space.axes[a].values = recorded->values[a];

    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    char *end = recorded->header = calloc(strlen(line) + 1, 1);
    for (; end && strchr(line, ','); line++)
        if (!strchr(" \t\"", *line))
            *end++ = *line;
    return end ? NULL : "out of memory";
}

static const char *read_knob(recording *recorded, size_t axis, char **cursor, hn_point *point)
{
    char *end = NULL;
    const long long value = strtoll(*cursor, &end, 10);
    if (end == *cursor || *end != ',' || value < INT32_MIN || value > INT32_MAX)
        return "a knob must be a 32-bit integer";
    *cursor = end + 1;

    size_t *count = &recorded->space.axes[axis].count;
    size_t at = 0;
    while (at < *count && recorded->values[axis][at] != value)
        at++;
    if (at == HN_MAX_AXIS_VALUES)
        return "a knob may have at most 256 values";
    if (at == *count)
        recorded->values[axis][(*count)++] = (int32_t)value;
    point->at[axis] = (uint8_t)at;
    return NULL;
}

static const char *read_row(recording *recorded, char *line)
{
    if (count_commas(line) != recorded->space.axis_count)
        return "a row must have as many fields as the header";
    hn_point point = {0};
    for (size_t a = 0; a < recorded->space.axis_count; a++) {
        const char *broken = read_knob(recorded, a, &line, &point);
        if (broken)
            return broken;
    }

    char *end = line;
    const double time = *line ? strtod(line, &end) : INFINITY;
    if (*end || !(time > 0))
        return "the time must be a positive number, or empty for a failure";
    if (hn_history_find(&recorded->rows, &point))
        return "a combination of knobs must appear only once";
    return hn_history_put(&recorded->rows, &point, time) ? NULL : "out of memory";
}

static const char *read_lines(recording *recorded, FILE *file, size_t *line_number)
{
    char *line = NULL;
    size_t capacity = 0;
    const char *broken = NULL;
    while (!broken && getline(&line, &capacity, file) >= 0) {
        line[strcspn(line, "\r\n")] = '\0';
        if (++*line_number == 1)
            broken = read_header(recorded, line);
        else if (*line)
            broken = read_row(recorded, line);
    }
    free(line);
    if (!broken && (recorded->rows.count == 0 || isinf(recorded->rows.best_time)))
        return "at least one row must have a time";
    return broken;
}

recording *recording_read(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file) {
        (void)fprintf(stderr, "search-replay: %s: %s\n", path, strerror(errno));
        return NULL;
    }
    recording *recorded = calloc(1, sizeof *recorded);
    size_t line_number = 0;
    const char *broken = recorded ? read_lines(recorded, file, &line_number) : "out of memory";
    (void)fclose(file);
    if (!broken)
        return recorded;
    (void)fprintf(stderr, "search-replay: %s:%zu: %s\n", path, line_number, broken);
    recording_free(recorded);
    return NULL;
}

void recording_free(recording *recorded)
{
    if (!recorded)
        return;
    hn_history_free(&recorded->rows);
    free(recorded->header);
    free(recorded);
}
