/* Manifests, which docs/manifests.md defines: JSON that becomes an ordinary hone_operator.
 *
 *     operator.c    reads the whole, with the operands and attributes
 *     variants.c    reads a variant: its source, knobs and temporaries
 *     launches.c    reads a launch or a fill
 *     fields.c      what those three share: names, choices, lists and formulas
 *     callbacks.c   the operator's check, bucket and generate, and a variant's describe
 *
 * Every mistake that does not depend on a call is found while reading. After that a manifest never
 * changes, and the callbacks only work out its formulas.
 */
#ifndef HN_MANIFEST_H
#define HN_MANIFEST_H

#include "problem/registry.h"

typedef struct hn_manifest hn_manifest;

/* A mistake is HONE_ERROR_DEFINITION. The manifest must outlive the registry. */
hone_status hn_manifest_load(hn_registry *registry, const char *path, hn_manifest **manifest);
/* `folder` may be NULL. */
hone_status hn_manifest_parse(hn_registry *registry, const char *text, const char *folder,
                              hn_manifest **manifest);
void hn_manifest_destroy(hn_manifest *manifest);

#endif
