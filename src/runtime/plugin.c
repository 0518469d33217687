#include "runtime.h"

#include "base/error.h"

#include <stdlib.h>

typedef hone_status (*entry_point)(hone_runtime *runtime);

static hone_status open_plugin(const char *path, hn_library **library, entry_point *entry)
{
    const char *reason;
    *library = hn_library_open(path, &reason);
    if (!*library)
        return hn_fail(HONE_ERROR_DEFINITION, "the plugin did not load: %s", reason);
    *entry = (entry_point)hn_library_function(*library, "hone_plugin_v1");
    if (!*entry) {
        hn_library_close(*library);
        return hn_fail(HONE_ERROR_DEFINITION,
                       "%s is no plugin for Hone %s: it does not define hone_plugin_v1", path,
                       hone_version());
    }
    return HONE_OK;
}

static void keep(hone_runtime *runtime, hn_plugin *plugin)
{
    plugin->next = runtime->plugins;
    while (!atomic_compare_exchange_weak(&runtime->plugins, &plugin->next, plugin))
        continue;
}

/* From `text`, if that is not NULL; the path is then its folder. */
static hone_status load_manifest(hone_runtime *runtime, const char *path, const char *text)
{
    hn_plugin *plugin = calloc(1, sizeof *plugin);
    if (!plugin)
        return hn_out_of_memory();
    const hone_status status =
        text ? hn_manifest_parse(runtime->registry, text, path, &plugin->manifest)
             : hn_manifest_load(runtime->registry, path, &plugin->manifest);
    if (status == HONE_OK)
        keep(runtime, plugin);
    else
        free(plugin);
    return status;
}

hone_status hone_load_manifest(hone_runtime *runtime, const char *path)
{
    if (!runtime || !path)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_load_manifest: an argument is NULL");
    return load_manifest(runtime, path, NULL);
}

hone_status hone_load_manifest_text(hone_runtime *runtime, const char *text, const char *folder)
{
    if (!runtime || !text)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_load_manifest_text: the runtime or the text is NULL");
    return load_manifest(runtime, folder, text);
}

hone_status hone_load_plugin(hone_runtime *runtime, const char *path)
{
    if (!runtime || !path)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_load_plugin: an argument is NULL");
    hn_plugin *plugin = calloc(1, sizeof *plugin);
    if (!plugin)
        return hn_out_of_memory();
    entry_point entry;
    hone_status status = open_plugin(path, &plugin->library, &entry);
    if (status != HONE_OK) {
        free(plugin);
        return status;
    }

    /* It stays even if it fails, since it may have registered something by then. */
    keep(runtime, plugin);
    hn_set_error("it gave no reason");
    status = entry(runtime);
    return status == HONE_OK ? HONE_OK
                             : hn_fail(status, "the plugin %s failed: %s", path, hone_last_error());
}

void hn_unload_plugins(hone_runtime *runtime)
{
    for (hn_plugin *plugin = runtime->plugins, *next; plugin; plugin = next) {
        next = plugin->next;
        if (plugin->library)
            hn_library_close(plugin->library);
        hn_manifest_destroy(plugin->manifest);
        free(plugin);
    }
}
