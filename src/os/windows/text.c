#include "../text.h"

#include "wide.h"

#include <sqlite3.h>
#include <string.h>

static uint32_t read_unit(const unsigned char *bytes, size_t width, bool is_big_endian)
{
    uint32_t unit = 0;
    for (size_t at = 0; at < width; at++)
        unit = unit << 8 | bytes[is_big_endian ? at : width - 1 - at];
    return unit;
}

/* Gives the UTF-16 of the first character, and returns its size in bytes, or 0 if it is bad.
 * Windows has code pages for neither UTF-32 nor big-endian UTF-16. */
static size_t read_character(const char *encoding, const char *bytes, size_t size, wchar_t wide[3])
{
    const size_t width = strstr(encoding, "32") ? 4 : strstr(encoding, "16") ? 2 : 1;
    const bool is_big_endian = strstr(encoding, "BE") != NULL;
    for (size_t length = 1; width == 1 && length <= 4 && length <= size; length++)
        if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, (int)length, wide, 2))
            return length;
    if (width == 1 || size < width)
        return 0;
    const uint32_t unit = read_unit((const unsigned char *)bytes, width, is_big_endian);
    wide[0] = (wchar_t)(unit > 0xFFFF ? 0xD7C0 + (unit >> 10) : unit);
    wide[1] = (wchar_t)(unit > 0xFFFF ? 0xDC00 + unit % 0x400 : 0);
    if (width == 4 || !IS_HIGH_SURROGATE(unit) || size < 4)
        return unit <= 0x10FFFF ? width : 0;
    wide[1] = (wchar_t)read_unit((const unsigned char *)bytes + 2, 2, is_big_endian);
    return 4;
}

bool hn_convert_to_utf8(const char *encoding, const char *bytes, size_t size, char *text,
                        size_t room)
{
    while (size > 0) {
        wchar_t wide[3] = {0};
        char narrow[8];
        const size_t used = read_character(encoding, bytes, size, wide);
        const int made =
            WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, narrow, 8, NULL, NULL) - 1;
        if (used == 0 || made <= 0 || (size_t)made > room)
            return false;
        memcpy(text, narrow, (size_t)made);
        bytes += used;
        size -= used;
        text += made;
        room -= (size_t)made;
    }
    return true;
}

size_t hn_character_width(const char *character, size_t length)
{
    wchar_t wide[2] = {0};
    WORD kind = 0;
    if (MultiByteToWideChar(CP_UTF8, 0, character, (int)length, wide, 2) == 2)
        return 2;
    GetStringTypeW(CT_CTYPE3, wide, 1, &kind);
    if (kind & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA))
        return 2;
    return !(kind & C3_NONSPACING) || kind & C3_ALPHA || length == 1;
}

bool hn_matches_glob(const char *glob, const char *text)
{
    return sqlite3_strglob(glob, text) == 0;
}
