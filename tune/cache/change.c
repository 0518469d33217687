/* export, and the subcommands that change or check a cache. */
#include "os/file.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

#define IMPORT_LIMIT_BYTES ((size_t)1 << 30)

static uint32_t moving_flags(const request *given)
{
    return given->binaries ? HONE_CACHE_WITH_BINARIES : 0;
}

static void print_totals(const request *given, const char *verb, const hone_cache_totals *totals)
{
    if (given->json) {
        print_json(stdout, totals_json(totals));
        return;
    }
    printf("%s %llu keys, %llu trials, %llu searches, %llu misses and %llu binaries\n", verb,
           (unsigned long long)totals->keys, (unsigned long long)totals->trials,
           (unsigned long long)totals->searches, (unsigned long long)totals->misses,
           (unsigned long long)totals->binaries);
}

int run_export(const request *given)
{
    if (given->format == FORMAT_T4)
        return run_export_t4(given);

    char *text = NULL;
    size_t length = 0;
    const hone_status status =
        hone_cache_export(given->cache, &given->filter, moving_flags(given), &text, &length);
    if (status != HONE_OK)
        return exit_status(status);

    hn_output output;
    int result = open_output(given->operands[0], &output);
    if (result == HN_CLI_CONTINUE) {
        (void)fwrite(text, 1, length, output.stream);
        result = close_output(&output, HONE_OK);
    }
    hone_cache_free_text(text);
    return result;
}

/* ---- import and merge ---- */

/* Gathers an operand's results. Returns false once it has said why it cannot. */
typedef bool (*gather_function)(const request *given, const char *path, hone_cache *gathered);

static char *read_text(const char *path, hn_fault *fault)
{
    if (hn_inspect_file(path).bytes > IMPORT_LIMIT_BYTES) {
        hn_fault_set(fault, "the file is over the limit of %zu MiB", IMPORT_LIMIT_BYTES >> 20);
        return NULL;
    }
    char *bytes = NULL;
    size_t size = 0;
    if (!hn_file_read(path, IMPORT_LIMIT_BYTES, &bytes, &size, fault))
        return NULL;

    char *text = NULL;
    hn_fault_set(fault, "out of memory");
    if (size >= strlen("SQLite") && memcmp(bytes, "SQLite", strlen("SQLite")) == 0)
        hn_fault_set(fault, "it is a database, not an export; tune-cache merge takes caches");
    /* An export holds a driver's bytes as they were stored, UTF-8 or not. */
    else if (size > 1 && bytes[0] == '{' && !memchr(bytes, '\0', size)) {
        if ((text = calloc(size + 1, 1)))
            memcpy(text, bytes, size);
    } else
        text = hn_text_decode(bytes, size, fault);
    free(bytes);
    return text;
}

static bool gather_export(const request *given, const char *path, hone_cache *gathered)
{
    hn_fault fault;
    char *text = read_text(path, &fault);
    const bool imported = text && hone_cache_import(gathered, text, strlen(text),
                                                    moving_flags(given), NULL) == HONE_OK;
    if (!imported)
        hn_cli_error("%s: %s", path, text ? hone_last_error() : fault.text);
    free(text);
    return imported;
}

static bool gather_cache(const request *given, const char *path, hone_cache *gathered)
{
    hone_cache *source = NULL;
    hone_status status = hone_cache_open(path, 0, &source);
    if (status == HONE_OK)
        status = hone_cache_merge(gathered, source, &given->filter, moving_flags(given), NULL);
    hone_cache_close(source);
    return exit_status(status) == HN_EXIT_DONE;
}

static int write_gathered(const request *given, hone_cache *gathered)
{
    hone_cache *cache = NULL;
    if (exit_status(hone_cache_open(given->cache_path, HONE_CACHE_CREATE, &cache)) != HN_EXIT_DONE)
        return HN_EXIT_USAGE;

    hone_cache_totals added = HONE_CACHE_TOTALS_INIT;
    const hone_status status =
        hone_cache_merge(cache, gathered, &given->filter, moving_flags(given), &added);
    hone_cache_close(cache);
    if (status == HONE_OK)
        print_totals(given, "added", &added);
    return exit_status(status);
}

/* Everything is gathered in memory first, so that bad input leaves no trace. */
static int add_operands(const request *given, gather_function gather)
{
    hone_cache *gathered = NULL;
    const hone_status status = hone_cache_open(HONE_CACHE_IN_MEMORY, 0, &gathered);
    if (status != HONE_OK)
        return exit_status(status);

    int at = 0;
    while (at < given->operand_count && gather(given, given->operands[at], gathered))
        at++;
    const int result = at == given->operand_count ? write_gathered(given, gathered) : HN_EXIT_USAGE;
    hone_cache_close(gathered);
    return result;
}

int run_import(const request *given)
{
    return add_operands(given, gather_export);
}

int run_merge(const request *given)
{
    return add_operands(given, gather_cache);
}

/* ---- prune ---- */

static uint32_t pruning_flags(const request *given)
{
    uint32_t flags = 0;
    flags |= given->superseded ? HONE_PRUNE_SUPERSEDED : 0;
    flags |= given->drivers ? HONE_PRUNE_DRIVERS : 0;
    flags |= given->kernels ? HONE_PRUNE_KERNELS : 0;
    flags |= given->binaries ? HONE_PRUNE_BINARIES : 0;
    flags |= given->misses ? HONE_PRUNE_MISSES : 0;
    flags |= given->damaged ? HONE_PRUNE_DAMAGED : 0;
    if (flags == 0)
        flags = HONE_PRUNE_SUPERSEDED;
    return flags | (given->dry_run ? HONE_PRUNE_DRY_RUN : 0);
}

int run_prune(const request *given)
{
    hone_cache *cache = NULL;
    const int opened =
        open_existing(given->cache_path, given->dry_run ? 0 : HONE_CACHE_WRITE, &cache);
    if (opened != HN_CLI_CONTINUE)
        return opened;

    hone_cache_totals removed = HONE_CACHE_TOTALS_INIT;
    const hone_status status =
        hone_cache_prune(cache, &given->filter, pruning_flags(given), &removed);
    hone_cache_close(cache);
    if (status == HONE_OK)
        print_totals(given, given->dry_run ? "would remove" : "removed", &removed);
    return exit_status(status);
}

/* ---- verify ---- */

static void note_fault(void *faults, const char *message)
{
    cJSON_AddItemToArray(faults, cJSON_CreateString(message));
}

static void print_faults(const char *path, const cJSON *faults)
{
    for (const cJSON *fault = faults->child; fault; fault = fault->next) {
        hn_print_safe(stdout, fault->valuestring);
        printf("\n");
    }
    if (!faults->child) {
        hn_print_safe(stdout, path);
        printf(" is sound\n");
    }
}

int run_verify(const request *given)
{
    hone_cache *cache = NULL;
    hone_status status = hone_cache_open(given->cache_path, 0, &cache);
    if (status == HONE_ERROR_ARGUMENT)
        return exit_status(status);

    cJSON *verdict = cJSON_CreateObject();
    cJSON *faults = cJSON_AddArrayToObject(verdict, "faults");
    if (status == HONE_OK)
        status = hone_cache_verify(cache, note_fault, faults);
    if (status != HONE_OK && !faults->child)
        note_fault(faults, hone_last_error());
    cJSON_AddBoolToObject(verdict, "sound", status == HONE_OK);

    if (given->json) {
        print_json(stdout, verdict);
    } else {
        print_faults(hone_cache_path(cache), faults);
        cJSON_Delete(verdict);
    }
    hone_cache_close(cache);
    return exit_status(status);
}
