/* What must hold of importing any bytes at all. The import tests run it on seeded mutations, and
 * libFuzzer can run it too:
 *
 *   CC=clang CFLAGS=-fsanitize=fuzzer-no-link meson setup fuzz -Db_sanitize=address,undefined \
 *       -Db_lundef=false
 *   ninja -C fuzz tests/cache/fuzz_import && fuzz/tests/cache/fuzz_import CORPUS_FOLDER
 */
#include <hone/cache.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds, const char *rule)
{
    if (!holds) {
        fprintf(stderr, "broken: %s (%s)\n", rule, hone_last_error());
        abort();
    }
}

static bool walk_trials(void *length, const hone_cache_entry *entry)
{
    for (size_t at = 0; at < entry->trial_count; at++)
        *(size_t *)length +=
            strlen(entry->trials[at]->variant) + strlen(entry->trials[at]->problem);
    return true;
}

/* Returns the export of what was imported, or NULL if the text was refused. */
static char *import_and_export(const char *text, size_t size)
{
    hone_cache *cache = NULL;
    require(hone_cache_open(HONE_CACHE_IN_MEMORY, 0, &cache) == HONE_OK, "a cache opens");
    const hone_status status = hone_cache_import(cache, text, size, HONE_CACHE_WITH_BINARIES, NULL);

    char *exported = NULL;
    if (status == HONE_OK) {
        size_t length = 0;
        require(hone_cache_verify(cache, NULL, NULL) == HONE_OK, "what is accepted is sound");
        require(hone_cache_visit_entries(cache, NULL, walk_trials, &length) == HONE_OK, "it lists");
        require(hone_cache_export(cache, NULL, HONE_CACHE_WITH_BINARIES, &exported, NULL) ==
                    HONE_OK,
                "it exports");
    } else {
        hone_cache_totals totals = HONE_CACHE_TOTALS_INIT;
        require(status == HONE_ERROR_ARGUMENT, "a refusal blames the text");
        hone_cache_count(cache, NULL, &totals);
        require(totals.devices + totals.keys + totals.trials == 0, "a refusal adds nothing");
    }
    hone_cache_close(cache);
    return exported;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = import_and_export((const char *)data, size);
    char *second = first ? import_and_export(first, strlen(first)) : NULL;
    require(!first || (second && strcmp(first, second) == 0), "an export imports as itself");
    hone_cache_free_text(first);
    hone_cache_free_text(second);
    return 0;
}
