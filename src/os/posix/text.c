#include "../text.h"

#include <fnmatch.h>
#include <iconv.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

bool hn_convert_to_utf8(const char *encoding, const char *bytes, size_t size, char *text,
                        size_t room)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) // NOLINT(performance-no-int-to-ptr): iconv's own error value
        return false;
    char *input = (char *)bytes;
    char *output = text;
    const bool whole = iconv(converter, &input, &size, &output, &room) != (size_t)-1;
    iconv_close(converter);
    return whole && text + strlen(text) == output;
}

/* Asks a locale of its own: the process stays in the C locale, for the sake of its numbers. */
size_t hn_character_width(const char *character, size_t length)
{
    static locale_t utf8;
    if (length > 1 && !utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (length == 1 || !utf8)
        return 1;
    const locale_t previous = uselocale(utf8);
    wchar_t wide = 0;
    mbstate_t state = {0};
    const int width = mbrtowc(&wide, character, length, &state) == length ? wcwidth(wide) : 1;
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

bool hn_matches_glob(const char *glob, const char *text)
{
    return fnmatch(glob, text, 0) == 0;
}
