/* What the system knows about text. */
#ifndef HN_OS_TEXT_H
#define HN_OS_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Converts from an encoding such as "UTF-16LE" into `text`, which is zeroed and has `room` bytes
 * before its last. False at a bad or a zero character; what came before it is then in `text`. */
bool hn_convert_to_utf8(const char *encoding, const char *bytes, size_t size, char *text,
                        size_t room);

/* The columns that one UTF-8 character takes on a terminal. For one thread only. */
size_t hn_character_width(const char *character, size_t length);

/* With a shell's *, ? and [...]. */
bool hn_matches_glob(const char *glob, const char *text);

#endif
