/* A line that starts with the marker is a comment to the driver's compiler. Here it becomes code:
 * an instruction stays where it is, and a directive moves up to the header of its kernel. */
#include "retarget.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define MARKER "//SM90A "
#define DIRECTIVE_MARKER MARKER "."
#define TARGET ".target sm_90"
#define ENTRY ".entry "

typedef struct span {
    const char *start;
    const char *end;
} span;

/* The end of the text if the word is not in it. */
static const char *find(span text, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = text.start; (size_t)(text.end - at) >= length; at++)
        if (*at == *word && memcmp(at, word, length) == 0)
            return at;
    return text.end;
}

static char *append(char *out, span text)
{
    const size_t length = (size_t)(text.end - text.start);
    return (char *)memcpy(out, text.start, length) + length;
}

static char *append_directives(char *out, span body)
{
    while ((body.start = find(body, DIRECTIVE_MARKER)) != body.end) {
        span line = {body.start + strlen(MARKER), find(body, "\n")};
        *out++ = '\n';
        out = append(out, line);
        body.start = line.end;
    }
    return out;
}

static char *append_instructions(char *out, span text)
{
    const char *marker;
    while ((marker = find(text, MARKER)) != text.end) {
        out = append(out, (span){text.start, marker});
        text.start = marker + strlen(MARKER);
        if (text.start != text.end && *text.start == '.')
            text.start = find(text, "\n");
    }
    return append(out, text);
}

static char *append_kernels(char *out, span text)
{
    while (text.start != text.end) {
        const char *entry = find(text, ENTRY);
        span body = {find((span){entry, text.end}, "\n{"), text.end};
        body.end = find(body, ENTRY);
        out = append_instructions(out, (span){text.start, body.start});
        out = append_directives(out, body);
        out = append_instructions(out, body);
        text.start = body.end;
    }
    return out;
}

hone_status hn_retarget_sm90a(const char *ptx, size_t size, char **result, size_t *result_size)
{
    span text = {ptx, ptx + strnlen(ptx, size)};
    const char *target = find(text, TARGET);
    if (target == text.end)
        return hn_fail(HONE_ERROR_BUILD, "cannot retarget: the program is not PTX text for sm_90");

    /* Only the target's suffix and the NUL add to the length. */
    char *start = malloc(size + 2);
    if (!start)
        return hn_out_of_memory();

    text.start = target + strlen(TARGET);
    char *out = append(start, (span){ptx, text.start});
    if (text.start == text.end || *text.start != 'a')
        *out++ = 'a';
    out = append_kernels(out, text);
    *out = '\0';
    *result = start;
    *result_size = (size_t)(out - start);
    return HONE_OK;
}
