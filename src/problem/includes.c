#include "includes.h"

#include "base/hash.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/file.h"

#include <stdlib.h>

enum { MOST_FILES = 256 };

typedef struct scan {
    const char *options;
    uint64_t hash;
    int file_count;
    uint64_t files[MOST_FILES]; /* the hashes of those seen, since headers include each other */
} scan;

static void scan_text(scan *self, const char *text, const char *path);

static void lose_track(scan *self)
{
    const double now = hn_wall_seconds();
    self->hash = hn_hash_bytes(self->hash, &now, sizeof now);
}

static void scan_once(scan *self, const char *text, const char *path)
{
    const uint64_t hash = hn_hash_text(0, text);
    self->hash = hn_hash_int(self->hash, hash);
    for (int at = 0; at < self->file_count; at++)
        if (self->files[at] == hash)
            return;
    if (self->file_count == MOST_FILES) {
        lose_track(self);
        return;
    }
    self->files[self->file_count++] = hash;
    scan_text(self, text, path);
}

static void scan_file(scan *self, const char *folder, size_t folder_length, const char *name)
{
    char path[HN_PATH_BYTES];
    folder_length = hn_path_is_absolute(name) ? 0 : folder_length;
    (void)snprintf(path, sizeof path, "%.*s%s%.*s", (int)folder_length, folder,
                   folder_length ? "/" : "", (int)strcspn(name, "\">\n"), name);
    const hn_file_facts facts = hn_inspect_file(path);
    FILE *file = facts.is_regular ? hn_open_file(path, "rb") : NULL;
    if (!file)
        return;
    char *text = calloc(facts.bytes + 1, 1);
    const bool is_read = text && fread(text, 1, facts.bytes, file) == facts.bytes;
    (void)fclose(file);
    if (is_read)
        scan_once(self, text, path);
    else
        lose_track(self);
    free(text);
}

static void scan_named(scan *self, const char *name, const char *includer)
{
    scan_file(self, "", 0, name);
    scan_file(self, includer, hn_folder_length(includer), name);
    for (const char *at = strstr(self->options, "-I"); at; at = strstr(at, "-I")) {
        at += 2 + strspn(at + 2, " ");
        const bool is_quoted = *at == '"';
        scan_file(self, at + is_quoted, strcspn(at + is_quoted, is_quoted ? "\"" : " "), name);
    }
}

static void scan_text(scan *self, const char *text, const char *path)
{
    for (const char *at = strchr(text, '#'); at; at = strchr(at, '#')) {
        at += 1 + strspn(at + 1, " \t");
        if (!hn_starts_with(at, "include"))
            continue;
        at += strlen("include") + strspn(at + strlen("include"), " \t");
        self->hash = hn_hash_int(self->hash, 1);
        if (*at == '"' || *at == '<')
            scan_named(self, at + 1, path);
        else
            lose_track(self);
    }
}

uint64_t hn_hash_includes(const char *source, const char *options)
{
    scan self = {.options = options ? options : ""};
    scan_text(&self, source ? source : "", "");
    return self.hash;
}
