#include "session.h"

#include <stdlib.h>

static void print_log(void *user, hone_log_level level, const char *message)
{
    (void)user;
    hn_cli_error("%s%s", level == HONE_LOG_WARNING ? "warning: " : "", message);
}

static int give_up(hn_session *session, int status)
{
    hn_cli_error("%s", hone_last_error());
    hn_session_close(session);
    return status;
}

static int start_runtime(hn_session *session, const hn_arguments *arguments,
                         const hone_options *options, const hn_extensions *extensions)
{
    hone_options chosen = HONE_OPTIONS_INIT;
    if (options)
        chosen = *options;
    chosen.cache_path = chosen.cache_path ? chosen.cache_path : arguments->cache;
    chosen.log = chosen.log ? chosen.log : print_log;
    const hone_status status =
        hone_create(session->context, session->device, &chosen, &session->runtime);
    if (status != HONE_OK)
        return give_up(session, status == HONE_ERROR_ARGUMENT ? HN_EXIT_USAGE : HN_EXIT_FAILED);

    /* Manifests first, so that a plugin may add a variant to one. */
    for (size_t i = 0; extensions && i < extensions->manifests.count; i++)
        if (hone_load_manifest(session->runtime, extensions->manifests.items[i]) != HONE_OK)
            return give_up(session, HN_EXIT_USAGE);
    for (size_t i = 0; extensions && i < extensions->plugins.count; i++)
        if (hone_load_plugin(session->runtime, extensions->plugins.items[i]) != HONE_OK)
            return give_up(session, HN_EXIT_USAGE);
    return HN_CLI_CONTINUE;
}

int hn_session_open(hn_session *session, const hn_arguments *arguments, const hone_options *options,
                    const hn_extensions *extensions)
{
    *session = (hn_session){0};
    const char *wanted = arguments->device ? arguments->device : getenv("HONE_DEVICE");
    if (hone_find_device(wanted, &session->device) != HONE_OK)
        return give_up(session, wanted && *wanted ? HN_EXIT_USAGE : HN_EXIT_FAILED);

    cl_int error = CL_SUCCESS;
    session->context = clCreateContext(NULL, 1, &session->device, NULL, NULL, &error);
    if (!session->context) {
        hn_cli_error("cannot open the device: clCreateContext failed with error %d", error);
        return HN_EXIT_FAILED;
    }

    return start_runtime(session, arguments, options, extensions);
}

int hn_session_share(hn_session *session, const hn_session *other, const hn_arguments *arguments,
                     const hone_options *options, const hn_extensions *extensions)
{
    *session = (hn_session){.device = other->device, .context = other->context};
    clRetainContext(session->context);
    return start_runtime(session, arguments, options, extensions);
}

void hn_session_close(hn_session *session)
{
    hone_destroy(session->runtime);
    if (session->context)
        clReleaseContext(session->context);
    *session = (hn_session){0};
}
