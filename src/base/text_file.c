#include "text_file.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool read_stream(FILE *stream, size_t limit, char **bytes, size_t *size, hn_fault *fault)
{
    for (size_t capacity = 1 << 16;; capacity *= 2) {
        capacity = capacity > limit ? limit + 1 : capacity;
        char *grown = realloc(*bytes, capacity);
        if (!grown)
            return hn_fault_set(fault, "out of memory");
        *bytes = grown;
        *size += fread(*bytes + *size, 1, capacity - *size, stream);
        if (ferror(stream))
            return hn_fault_set(fault, "cannot read it: %s", hn_describe_errno(errno).text);
        if (*size > limit)
            return hn_fault_set(fault, "the file is over the limit of %zu MiB", limit >> 20);
        if (*size < capacity)
            return true;
    }
}

bool hn_file_read(const char *path, size_t limit, char **bytes, size_t *size, hn_fault *fault)
{
    *bytes = NULL;
    *size = 0;
    FILE *stream = strcmp(path, "-") == 0 ? hn_binary_input() : hn_open_file(path, "rb");
    if (!stream)
        return hn_fault_set(fault, "cannot open it: %s", hn_describe_errno(errno).text);
    const bool read = read_stream(stream, limit, bytes, size, fault);
    if (stream != stdin)
        fclose(stream);
    if (!read) {
        free(*bytes);
        *bytes = NULL;
    }
    return read;
}

/* Without a mark, the zero bytes around the first character, which is ASCII, tell. */
static const char *detect_encoding(const unsigned char *bytes, size_t size)
{
    if (size >= 4 && bytes[0] == 0 && bytes[1] == 0)
        return "UTF-32BE";
    if (size >= 4 && bytes[2] == 0 && bytes[3] == 0)
        return "UTF-32LE";
    if (size >= 2 && (bytes[0] == 0 || bytes[0] == 0xfe))
        return "UTF-16BE";
    if (size >= 2 && (bytes[1] == 0 || bytes[0] == 0xff))
        return "UTF-16LE";
    return "UTF-8";
}

static size_t last_line(const char *text)
{
    size_t line = 1;
    for (; *text; text++)
        line += *text == '\n';
    return line;
}

char *hn_text_decode(const char *bytes, size_t size, hn_fault *fault)
{
    static const char mark[] = "\xef\xbb\xbf";
    const size_t room = 2 * size;
    char *text = calloc(room + 1, 1);
    if (!text) {
        hn_fault_set(fault, "out of memory");
        return NULL;
    }
    const char *encoding = detect_encoding((const unsigned char *)bytes, size);
    if (!hn_convert_to_utf8(encoding, bytes, size, text, room)) {
        hn_fault_set(fault, "line %zu is not %s text; save the file as UTF-8", last_line(text),
                     encoding);
        free(text);
        return NULL;
    }
    size_t start = 0;
    while (strncmp(text + start, mark, strlen(mark)) == 0)
        start += strlen(mark);
    return memmove(text, text + start, strlen(text + start) + 1);
}

bool hn_regular_file_read(const char *path, size_t limit, char **bytes, size_t *size,
                          hn_fault *fault)
{
    const hn_file_facts facts = hn_inspect_file(path);
    *bytes = NULL;
    if (facts.error)
        return hn_fault_set(fault, "cannot open it: %s", hn_describe_errno(facts.error).text);
    if (!facts.is_regular)
        return hn_fault_set(fault, "this is not a regular file");
    return hn_file_read(strcmp(path, "-") == 0 ? "./-" : path, limit, bytes, size, fault);
}
