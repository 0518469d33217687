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

hone_status hone_load_plugin(hone_runtime *runtime, const char *path)
{
    if (!runtime || !path)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_load_plugin: an argument is NULL");
    hn_plugin *plugin = malloc(sizeof *plugin);
    if (!plugin)
        return hn_out_of_memory();
    entry_point entry;
    hone_status status = open_plugin(path, &plugin->library, &entry);
    if (status != HONE_OK) {
        free(plugin);
        return status;
    }

    /* It stays even if it fails, since it may have registered something by then. */
    plugin->next = runtime->plugins;
    while (!atomic_compare_exchange_weak(&runtime->plugins, &plugin->next, plugin))
        continue;
    hn_set_error("it gave no reason");
    status = entry(runtime);
    return status == HONE_OK ? HONE_OK
                             : hn_fail(status, "the plugin %s failed: %s", path, hone_last_error());
}

void hn_unload_plugins(hone_runtime *runtime)
{
    for (hn_plugin *plugin = runtime->plugins, *next; plugin; plugin = next) {
        next = plugin->next;
        hn_library_close(plugin->library);
        free(plugin);
    }
}
