#include "paste.h"

#include "base/hash.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/writer.h"
#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_BYTES = 16 << 20, MOST_FILES = 4096, MOST_DEPTH = 64, NAME_BYTES = 256 };

extern const char hn_cl_hone_subgroup[], hn_cl_hone_types[];

typedef struct paster {
    const hn_search_path *path;
    hn_writer out;
    int file_count;
    hn_fault *fault;
} paster;

typedef struct source_file {
    const struct source_file *includer;
    int depth;
    const char *path;
    const char *name; /* NULL: the source must stay as it is, unless it includes something */
    const char *text;
    uint64_t hash;
} source_file;

static bool append(paster *self, const char *text, size_t length)
{
    if (length > MOST_BYTES - self->out.length)
        return hn_fault_set(self->fault, "with what it includes, the source is over %d MiB",
                            MOST_BYTES >> 20);
    return hn_write_bytes(&self->out, text, length) == HONE_OK ||
           hn_fault_set(self->fault, "out of memory");
}

static bool append_text(paster *self, const char *text)
{
    return append(self, text, strlen(text));
}

/* A name goes into a string literal, so only its plain characters stay. */
static bool mark_line(paster *self, size_t line, const char *name)
{
    char plain[NAME_BYTES], mark[NAME_BYTES + 48];
    snprintf(plain, sizeof plain, "%s", name ? name : "source");
    for (char *at = plain; *at; at++)
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            *at = '_';
    snprintf(mark, sizeof mark, "\n#line %zu \"%s\"\n", line, plain);
    return append_text(self, mark);
}

/* The end of the line that starts here, with any that a backslash or a comment joins to it. */
static const char *line_end(const char *at)
{
    char inside = 0; /* a quote, '*' for a block comment, or '/' for a line comment */
    for (; *at && (*at != '\n' || inside == '*'); at++) {
        if (*at == '\\' && at[1] && (at[1] == '\n' || inside == '"' || inside == '\'')) {
            at++;
        } else if (inside == '*' && hn_starts_with(at, "*/")) {
            inside = 0;
            at++;
        } else if (!inside && *at == '/' && (at[1] == '*' || at[1] == '/')) {
            inside = *++at;
        } else if ((*at == '"' || *at == '\'') && (!inside || inside == *at)) {
            inside = (char)(inside ? 0 : *at);
        }
    }
    return at + (*at == '\n');
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t");
        const char *end = hn_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (!end)
            return at;
        at = end + 2;
    }
}

/* What follows the word, if the line is that directive. */
static const char *after_directive(const char *line, const char *word)
{
    line = skip_blanks(line);
    if (*line != '#')
        return NULL;
    line = skip_blanks(line + 1);
    return hn_starts_with(line, word) ? skip_blanks(line + strlen(word)) : NULL;
}

static bool is_pragma_once(const char *line)
{
    const char *rest = after_directive(line, "pragma");
    return rest && hn_starts_with(rest, "once");
}

static bool included_name(const char *line, char name[NAME_BYTES])
{
    const char *rest = after_directive(line, "include");
    if (!rest || (*rest != '"' && *rest != '<'))
        return false;
    const size_t length = strcspn(rest + 1, *rest == '"' ? "\"\n" : ">\n");
    snprintf(name, NAME_BYTES, "%.*s", (int)length, rest + 1);
    return length < NAME_BYTES && rest[1 + length] && rest[1 + length] != '\n';
}

static void unify_line_ends(char *text)
{
    char *to = text;
    for (; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            *to++ = (char)(*text == '\r' ? '\n' : *text);
    *to = '\0';
}

/* Old kernels have comments in Latin-1, which compilers pass over. */
static char *read_source(const char *path, hn_fault *fault)
{
    char *bytes;
    size_t size;
    if (!hn_regular_file_read(path, MOST_BYTES, &bytes, &size, fault))
        return NULL;
    char *text = hn_text_decode(bytes, size, fault);
    if (!text && !memchr(bytes, 0, size) && (text = calloc(size + 1, 1)))
        memcpy(text, bytes, size);
    free(bytes);
    if (text)
        unify_line_ends(text);
    return text;
}

static bool paste_text(paster *self, const source_file *file);

/* Marks its first line, and turns #pragma once into a guard, which still obeys an #if around it. */
static bool paste_marked(paster *self, source_file *file)
{
    file->hash = hn_hash_text(0, file->text);
    /* A file that is being pasted already has a guard, or it would never end. */
    for (const source_file *outer = file->includer; outer; outer = outer->includer)
        if (outer->hash == file->hash)
            return true;
    if (file->depth > MOST_DEPTH || ++self->file_count > MOST_FILES)
        return hn_fault_set(self->fault, "it includes over %d files, or over %d deep", MOST_FILES,
                            MOST_DEPTH);
    const char *line = file->text;
    while (*line && !is_pragma_once(line))
        line = line_end(line);
    char guard[96];
    snprintf(guard, sizeof guard, "\n#ifndef HONE_ONCE_%" PRIx64 "\n#define HONE_ONCE_%" PRIx64,
             file->hash, file->hash);
    return append_text(self, *line ? guard : "") && mark_line(self, 1, file->name) &&
           paste_text(self, file) && append_text(self, *line ? "\n\n#endif\n" : "\n\n");
}

static bool paste_file(paster *self, source_file file)
{
    char *text = read_source(file.path, self->fault);
    file.text = text;
    const bool is_pasted = text && paste_marked(self, &file);
    free(text);
    /* The places in between would crowd out the cause. */
    return is_pasted || (text && file.includer) ? is_pasted
                                                : hn_fault_at(self->fault, "%s", file.path);
}

static bool is_in(const char *folder, const char *name, char path[HN_PATH_BYTES])
{
    const int length = hn_path_is_absolute(name) ? 0 : (int)hn_folder_length(folder);
    return snprintf(path, HN_PATH_BYTES, "%.*s%s", length, folder, name) < HN_PATH_BYTES &&
           hn_inspect_file(path).is_regular;
}

static bool find_file(const paster *self, const source_file *includer, const char *name,
                      char path[HN_PATH_BYTES])
{
    if (!self->path)
        return false;
    bool is_found = is_in(includer->path, name, path);
    for (const char *const *folder = self->path->folders; !is_found && *folder; folder++)
        is_found = is_in(*folder, name, path);
    return is_found;
}

static const char *own_header(const char *name)
{
    return strcmp(name, "hone/types.cl") == 0      ? hn_cl_hone_types
           : strcmp(name, "hone/subgroup.cl") == 0 ? hn_cl_hone_subgroup
                                                   : NULL;
}

static bool paste_text(paster *self, const source_file *file)
{
    size_t number = 1;
    for (const char *line = file->text, *end; *line; line = end) {
        end = line_end(line);
        for (const char *at = line; at < end; at++)
            number += *at == '\n';
        char name[NAME_BYTES], path[HN_PATH_BYTES];
        const bool includes = included_name(line, name);
        bool is_done;
        if (includes && own_header(name))
            is_done = append_text(self, own_header(name)) && mark_line(self, number, file->name);
        else if (includes && find_file(self, file, name, path))
            is_done = paste_file(self, (source_file){file, file->depth + 1, path, .name = name}) &&
                      mark_line(self, number, file->name);
        else if (file->name && is_pragma_once(line))
            is_done = mark_line(self, number, file->name);
        else
            is_done = append(self, line, (size_t)(end - line));
        if (!is_done)
            return false;
    }
    return true;
}

bool hn_paste_includes(const char *source, const hn_search_path *path, char **pasted,
                       hn_fault *fault)
{
    paster self = {path, {*pasted, .length = *pasted ? strlen(*pasted) : 0}, .fault = fault};
    source_file file = {
        .path = path ? path->file : "", .name = path ? path->name : NULL, .text = source};
    const bool is_pasted = !path    ? append_text(&self, "") && paste_text(&self, &file)
                           : source ? paste_marked(&self, &file)
                                    : paste_file(&self, file);
    *pasted = self.out.text;
    return is_pasted;
}
