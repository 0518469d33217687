/* The message that a reader hands back when it refuses its input. */
#ifndef HN_FAULT_H
#define HN_FAULT_H

#include <hone/hone.h>
#include <stdbool.h>
#include <stddef.h>

enum { HN_FAULT_SIZE = 1024 };

typedef struct hn_fault {
    char text[HN_FAULT_SIZE];
} hn_fault;

/* Both return false, so that a reader can say `return hn_fault_set(...)`. */
bool hn_fault_set(hn_fault *fault, const char *format, ...) HONE_PRINTF(2, 3);

/* Puts "place: " in front of the message. */
bool hn_fault_at(hn_fault *fault, const char *format, ...) HONE_PRINTF(2, 3);

/* Appends "a, b, c" to the string in `text`, as far as it fits. `names` ends in NULL. */
void hn_join_names(const char *const *names, char *text, size_t size);

#endif
