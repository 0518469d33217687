/* The header of a .npy file: a magic string, a length, and a Python dictionary. */
#include <string.h>

#include "npy.h"

enum { MAGIC_SIZE = 6, WORD_SIZE = 32, SEEN_DESCR = 1, SEEN_ORDER = 2, SEEN_SHAPE = 4 };

typedef struct cursor {
    const char *at;
    const char *end;
} cursor;

static void skip_spaces(cursor *text)
{
    while (text->at < text->end && *text->at != '\0' && strchr(" \t\r\n", *text->at))
        text->at++;
}

static bool take(cursor *text, const char *token)
{
    skip_spaces(text);
    const size_t length = strlen(token);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool take_quoted(cursor *text, char word[WORD_SIZE])
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
    if (!close || close - text->at >= WORD_SIZE)
        return false;
    memset(word, 0, WORD_SIZE);
    memcpy(word, text->at, (size_t)(close - text->at));
    text->at = close + 1;
    return true;
}

static bool take_extent(cursor *text, int64_t *extent)
{
    skip_spaces(text);
    const char *start = text->at;
    for (*extent = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++) {
        if (*extent > INT64_MAX / 10 - 1)
            return false;
        *extent = *extent * 10 + (*text->at - '0');
    }
    if (text->at == start)
        return false;
    take(text, "L"); /* as Python 2 wrote it */
    return true;
}

static bool read_shape(cursor *text, hn_npy *npy, hn_fault *fault)
{
    bool valid = take(text, "(");
    for (bool more = true; valid && !take(text, ")"); more = take(text, ",")) {
        if (npy->rank == HONE_MAX_RANK)
            return hn_fault_set(fault, "the array has more than %d axes", HONE_MAX_RANK);
        valid = more && take_extent(text, &npy->shape[npy->rank++]);
    }
    return valid || hn_fault_set(fault, "the header's shape is not a tuple of extents");
}

static bool read_type(cursor *text, hn_npy *npy, hn_fault *fault)
{
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    char type[WORD_SIZE];
    if (!take_quoted(text, type))
        return hn_fault_set(fault, "the array holds records; save plain numbers");
    const char *code = type + (type[0] != '\0' && strchr("<>|=", type[0]));
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(code, known[i]) != 0)
            continue;
        npy->big_endian = type[0] == '>';
        npy->kind = code[0];
        npy->item_size = (size_t)(code[1] - '0');
        return true;
    }
    return hn_fault_set(fault,
                        "the array's type is '%s'; save it as floats or integers, such as "
                        "float32",
                        type);
}

static bool read_order(cursor *text, hn_npy *npy, hn_fault *fault)
{
    npy->fortran_order = take(text, "True");
    return npy->fortran_order || take(text, "False") ||
           hn_fault_set(fault, "the header's fortran_order is neither True nor False");
}

static bool read_entry(cursor *text, hn_npy *npy, unsigned *seen, hn_fault *fault)
{
    char key[WORD_SIZE];
    if (!take_quoted(text, key) || !take(text, ":"))
        return hn_fault_set(fault, "the header is not a dictionary");
    const unsigned entry = strcmp(key, "descr") == 0           ? SEEN_DESCR
                           : strcmp(key, "fortran_order") == 0 ? SEEN_ORDER
                           : strcmp(key, "shape") == 0         ? SEEN_SHAPE
                                                               : 0;
    if (entry == 0 || (*seen & entry))
        return hn_fault_set(fault, "the header's key '%s' is unknown or repeated", key);
    *seen |= entry;
    if (entry == SEEN_DESCR)
        return read_type(text, npy, fault);
    return entry == SEEN_ORDER ? read_order(text, npy, fault) : read_shape(text, npy, fault);
}

static bool read_dictionary(cursor text, hn_npy *npy, hn_fault *fault)
{
    if (!take(&text, "{"))
        return hn_fault_set(fault, "the header is not a dictionary");
    unsigned seen = 0;
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        if (!more)
            return hn_fault_set(fault, "the header is not a dictionary");
        if (!read_entry(&text, npy, &seen, fault))
            return false;
    }
    skip_spaces(&text);
    if (text.at != text.end)
        return hn_fault_set(fault, "text follows the header's dictionary");
    if (seen != (SEEN_DESCR | SEEN_ORDER | SEEN_SHAPE))
        return hn_fault_set(fault, "the header lacks descr, fortran_order or shape");
    return true;
}

static bool check_data_size(const hn_npy *npy, size_t present, hn_fault *fault)
{
    size_t promised = npy->item_size;
    for (int32_t axis = 0; axis < npy->rank; axis++)
        if (__builtin_mul_overflow(promised, (size_t)npy->shape[axis], &promised))
            return hn_fault_set(fault, "the size of the header's shape overflows");
    if (promised == present)
        return true;
    return hn_fault_set(fault, "the header promises %zu bytes of data and %zu follow: %s", promised,
                        present, present < promised ? "it is cut short" : "save one array a file");
}

bool hn_npy_parse(const void *bytes, size_t size, hn_npy *npy, hn_fault *fault)
{
    const unsigned char *file = bytes;
    *npy = (hn_npy){0};
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        return hn_fault_set(fault, "this is a zip archive, such as .npz; use numpy.save");
    if (size < MAGIC_SIZE + 6 || memcmp(file, "\x93NUMPY", MAGIC_SIZE) != 0)
        return hn_fault_set(fault, "this is not a .npy file; use numpy.save");
    const int version = file[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return hn_fault_set(fault, "the .npy version is %d; it must be 1, 2 or 3", version);

    const size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = start; i > MAGIC_SIZE + 2; i--)
        length = length << 8 | file[i - 1];
    if (length > size - start)
        return hn_fault_set(fault, "the file ends inside its header");

    const char *header = (const char *)file + start;
    npy->data = file + start + length;
    return read_dictionary((cursor){header, header + length}, npy, fault) &&
           check_data_size(npy, size - start - length, fault);
}
