/* From ggml's nodes to Hone's calls. */
#ifndef GH_TRANSLATE_H
#define GH_TRANSLATE_H

#include "values.h"

enum { GH_ROPE_TABLES = 4 };

/* Ropes that turn alike share their frequencies, which lets Hone fuse them. */
typedef struct gh_rope_table {
    const struct ggml_tensor *node;
    cl_mem buffer; /* the translator's user releases it */
    hone_tensor frequencies;
} gh_rope_table;

/* With nothing but a device, it checks the calls and records none. */
typedef struct gh_translator {
    gh_device *device;
    gh_values values;
    cl_command_queue recorder;
    gh_rope_table tables[GH_ROPE_TABLES];
    int tables_made; /* the oldest gives way */
} gh_translator;

/* False if Hone cannot run the node. */
bool gh_translate(gh_translator *self, const struct ggml_tensor *node);

#endif
