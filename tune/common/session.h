/* A device, a context and a runtime, opened as a command's flags say. */
#ifndef HN_COMMON_SESSION_H
#define HN_COMMON_SESSION_H

#include <hone/extend.h>

#include "cli.h"

typedef struct hn_session {
    cl_device_id device;
    cl_context context;
    hone_runtime *runtime;
} hn_session;

typedef struct hn_extensions {
    hn_list manifests;
    hn_list plugins;
} hn_extensions;

/* The entries of --manifest and --plugin, for a command's list of flags. */
#define HN_EXTENSION_FLAGS(extensions)                                                             \
    {"manifest", "FILE", "register a manifest's operator; may be repeated",                        \
     .list = &(extensions)->manifests},                                                            \
    {                                                                                              \
        "plugin", "FILE", "load operators and variants; may be repeated",                          \
            .list = &(extensions)->plugins                                                         \
    }

/* Uses --device and --cache, sends the library's log to standard error, and loads the extensions.
 * `options` and `extensions` may be NULL; a cache_path in `options` wins over --cache. Returns
 * HN_CLI_CONTINUE, or an exit status once the reason is printed and the session closed. */
int hn_session_open(hn_session *session, const hn_arguments *arguments, const hone_options *options,
                    const hn_extensions *extensions);

/* The same, with a second runtime on another session's context. */
int hn_session_share(hn_session *session, const hn_session *other, const hn_arguments *arguments,
                     const hone_options *options, const hn_extensions *extensions);

void hn_session_close(hn_session *session);

#endif
