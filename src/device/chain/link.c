/* Each kernel's body becomes a block of the frame, in which its names stay its own. Only the words
 * that speak of its launch change. */
#include "link.h"

#include "base/error.h"
#include "base/text.h"
#include "frame.h"
#include "layout.h"

#include <stdlib.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%.:"
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

enum { MAX_SYMBOLS = 256, LOCAL_ALIGNMENT = 128 };

/* An argument, or an array in local memory. */
typedef struct symbol {
    const char *name;
    size_t length;
    const char *array;
    size_t offset;
} symbol;

typedef struct linker {
    hn_writer *out;
    const char *name;
    size_t words;
    size_t local_bytes;
    int symbol_count;
    symbol symbols[MAX_SYMBOLS];
} linker;

/* NVIDIA's OpenCL keeps the first group, the global offset and the counts of groups in %envreg. */
static const char *const replacements[][2] = {
    {"ret", "bra chain_done"}, {"%ntid.x", "%items"},     {"%ctaid.x", "%group0"},
    {"%ctaid.y", "%group1"},   {"%ctaid.z", "%group2"},   {"%nctaid.x", "%groups0"},
    {"%nctaid.y", "%groups1"}, {"%nctaid.z", "%groups2"}, {"%envreg0", "0"},
    {"%envreg1", "0"},         {"%envreg2", "0"},         {"%envreg3", "0"},
    {"%envreg4", "0"},         {"%envreg5", "0"},         {"%envreg6", "%groups0"},
    {"%envreg7", "%groups1"},  {"%envreg8", "%groups2"},
};

/* Of what is left after those. */
static const char *const refused_starts[] = {
    "%envreg", "%ctaid", "%nctaid", "%cluster", "%dynamic_smem", ".extern",       ".func",
    ".weak",   "call",   "ret.",    "exit",     "cvta.param",    "cp.async.bulk", "ldu.",
};

static hone_status refuse(const linker *self, const char *word)
{
    return hn_fail(HONE_ERROR_BUILD, "%s cannot be part of a chain, since it has %.*s", self->name,
                   (int)strspn(word, WORD), word);
}

/* Reads one such as ".shared .align 4 .b8 table[64]", and leaves `*text` at its end. */
static hone_status declare(linker *self, const char **text, bool is_argument)
{
    const char *end = *text + strcspn(*text, "[,;)\n"), *name = end;
    while (name > *text && strchr(WORD, name[-1]))
        name--;
    const size_t bytes = *end == '[' ? strtoul(end + 1, NULL, 10) : sizeof(uint64_t);
    if (self->symbol_count == MAX_SYMBOLS || (*end == '[' && strncmp(name - 4, ".b8 ", 4) != 0))
        return refuse(self, name);
    /* A chain has the addresses of its buffers only in global memory. */
    const char *pointer = strstr(*text, ".ptr ");
    if (pointer && pointer < end && !hn_starts_with(pointer, ".ptr .global "))
        return refuse(self, pointer + strlen(".ptr "));
    symbol *added = &self->symbols[self->symbol_count++];
    *added = (symbol){name, (size_t)(end - name), "chain_local", self->local_bytes};
    if (is_argument) {
        added->array = "chain_words";
        added->offset = hn_place_argument(&self->words, bytes) * sizeof(uint64_t);
    } else {
        self->local_bytes += (bytes + LOCAL_ALIGNMENT - 1) / LOCAL_ALIGNMENT * LOCAL_ALIGNMENT;
    }
    *text = end + strcspn(end, "\n");
    return HONE_OK;
}

static hone_status translate_word(linker *self, const char *word, size_t length)
{
    for (const symbol *known = self->symbols; known < self->symbols + self->symbol_count; known++)
        if (known->length == length && memcmp(known->name, word, length) == 0)
            return hn_write(self->out, "%s+%zu", known->array, known->offset);
    for (size_t at = 0; at < COUNT(replacements); at++)
        if (strlen(replacements[at][0]) == length && hn_starts_with(word, replacements[at][0]))
            return hn_write_text(self->out, replacements[at][1]);
    for (size_t at = 0; at < COUNT(refused_starts); at++)
        if (hn_starts_with(word, refused_starts[at]))
            return refuse(self, word);

    /* What is constant in one step may be written by another, so no load may take it to be. */
    const bool is_load = hn_starts_with(word, "ld.");
    for (const char *end = word + length; word < end; word += length) {
        length = is_load ? 1 + strcspn(word + 1, ". \t\n") : length;
        if (is_load && hn_starts_with(word, ".param"))
            HN_TRY(hn_write(self->out, ".shared"));
        else if (!is_load || !hn_starts_with(word, ".nc."))
            HN_TRY(hn_write_bytes(self->out, word, length));
    }
    return HONE_OK;
}

static hone_status translate(linker *self, const char *text, const char *end)
{
    while (text < end) {
        const size_t length = strspn(text, WORD);
        if (hn_starts_with(text, "//"))
            text += strcspn(text, "\n");
        else if (hn_starts_with(text, ".shared "))
            HN_TRY(declare(self, &text, false));
        else if (length)
            HN_TRY(translate_word(self, (text += length) - length, length));
        else
            HN_TRY(hn_write_bytes(self->out, text++, 1));
    }
    return HONE_OK;
}

/* Where the module's directives end, and its variables begin. */
static const char *after_directives(const char *ptx)
{
    const char *last = strstr(ptx, ".address_size");
    return last ? strchr(last, '\n') : NULL;
}

static const char *find_entry(const char *ptx, const char *name)
{
    const size_t length = strlen(name);
    while ((ptx = strstr(ptx, ".entry "))) {
        ptx += strlen(".entry ");
        if (strncmp(ptx, name, length) == 0 && ptx[length] == '(')
            return ptx;
    }
    return NULL;
}

/* Inline assembly may start a line with a brace, too. */
static const char *closing_brace(const char *text)
{
    for (int depth = 0; *text; text++)
        if ((depth += (*text == '{') - (*text == '}')) == 0)
            return text;
    return NULL;
}

static hone_status add_kernel(hn_writer *out, const hn_ptx_kernel *kernel, hn_frame *frame)
{
    linker self = {.out = out, .name = kernel->name, .words = HN_HEADER_WORDS};
    const char *variables = after_directives(kernel->ptx),
               *entry = variables ? find_entry(variables, kernel->name) : NULL,
               *body = entry ? strchr(entry, '{') : NULL, *end = body ? closing_brace(body) : NULL;
    if (!end)
        return hn_fail(HONE_ERROR_BUILD, "the binary of %s is not PTX text", kernel->name);
    for (const char *at = entry; (at = strstr(at, ".param ")) && at < body;)
        HN_TRY(declare(&self, &at, true));

    const char *first_entry = strstr(variables, ".entry ");
    while (*first_entry != '\n')
        first_entry--;
    HN_TRY(hn_write(out, "chain_kernel%d:\n{", frame->kernel_count++));
    HN_TRY(translate(&self, variables, first_entry));
    HN_TRY(translate(&self, body + 1, end));
    frame->record_words = self.words > frame->record_words ? self.words : frame->record_words;
    frame->local_bytes =
        self.local_bytes > frame->local_bytes ? self.local_bytes : frame->local_bytes;
    return hn_write(out, "bra chain_done;\n}\n");
}

hone_status hn_can_link(const hn_ptx_kernel *kernel)
{
    hn_writer unused = {0};
    const hone_status status = add_kernel(&unused, kernel, &(hn_frame){0});
    free(unused.text);
    return status;
}

hone_status hn_link_ptx(const hn_ptx_kernel *kernels, int count, char **ptx, size_t *record_words)
{
    hn_writer blocks = {0}, out = {0};
    hn_frame frame = {0};
    hone_status status = HONE_OK;
    for (int at = 0; at < count && status == HONE_OK; at++)
        status = add_kernel(&blocks, &kernels[at], &frame);
    if (status == HONE_OK) {
        const char *first = kernels[0].ptx;
        hn_write(&out, "%.*s\n", (int)(after_directives(first) - first), first);
        hn_write_frame(&out, &frame, blocks.text);
        status = out.status;
    }
    free(blocks.text);
    if (status != HONE_OK)
        free(out.text);
    *ptx = status == HONE_OK ? out.text : NULL;
    *record_words = frame.record_words;
    return status;
}
