/* The names that drivers give their devices. */
#ifndef HN_DEVICE_NAME_H
#define HN_DEVICE_NAME_H

enum { HN_DEVICE_TEXT_BYTES = 256 };

typedef struct hn_device_name {
    char lasting[HN_DEVICE_TEXT_BYTES];
    char versions[HN_DEVICE_TEXT_BYTES]; /* may be empty */
} hn_device_name;

/* Mesa puts its own and the kernel's versions in the name: "Card (chip, LLVM 15.0.6, DRM 3.49)" is
 * "Card (chip)" and "LLVM 15.0.6, DRM 3.49". A byte that is not UTF-8 becomes a question mark. */
hn_device_name hn_split_device_name(const char *name);

#endif
