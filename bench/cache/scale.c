/* How the cache behaves with 10,000 and 100,000 keys.
 *
 *   cache-scale TUNE_CACHE FOLDER
 *
 * One key is really tuned. The others are its neighbours on a grid, with made-up times, all of one
 * family on one device: the hardest case for a search of the nearest. The caches stay in the
 * folder, and a second run uses them again. */
#include "base/error.h"
#include "base/hash.h"
#include "cache/admin/handle.h"
#include "cache/store/identity.h"
#include "os/clock.h"
#include "runtime/internal.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIALS_PER_KEY = 3, LARGEST_LOG = 24, NEIGHBOURS = 8, REPEATS = 15, SEARCHES = 200 };

typedef struct bench {
    const char *command;
    cl_context context;
    cl_device_id device;
    const hone_device_info *info;
    hone_call call;
    hn_key key;
} bench;

static void require(hone_status status)
{
    if (status != HONE_OK) {
        (void)fprintf(stderr, "cache-scale: %s\n", hone_last_error());
        exit(1);
    }
}

static hone_runtime *serve(const bench *run, const char *path, hone_mode mode)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = path;
    options.mode = mode;
    options.budget_seconds = 0.5;
    hone_runtime *runtime = NULL;
    hone_plan *plan = NULL;
    require(hone_create(run->context, run->device, &options, &runtime));
    require(hone_plan_create(runtime, &run->call, NULL, &plan));
    hone_plan_destroy(plan);
    return runtime;
}

/* ---- Filling ---- */

static void name_bucket(hn_key *key)
{
    size_t length = 0;
    int extent = 0;
    for (const char *at = key->family; *at; at++) {
        char *end = key->bucket + length;
        const size_t room = sizeof key->bucket - length;
        length +=
            (size_t)(*at == '*' ? snprintf(end, room, "%lld", (long long)key->extents[extent++])
                                : snprintf(end, room, "%c", *at));
    }
    key->id = hn_hash_text(0, key->bucket);
}

static hn_key grid_key(const hn_key *model, int position, int count)
{
    const int side = (int)ceil(pow(count, 1.0 / model->extent_count));
    hn_key key = *model;
    for (int at = 0; at < key.extent_count; at++, position /= side)
        key.extents[at] =
            position % side + llround(exp2(LARGEST_LOG * (position % side) / (double)side));
    name_bucket(&key);
    return key;
}

/* Gives the key the tuned key's problem, its search, and trials like its winner's. */
static void copy_rows(hn_db *db, hn_db *tuned, const hn_db_table *table, uint64_t id)
{
    hn_row row;
    if (!hn_row_next(tuned, table, hn_select_rows(tuned, table, HN_SELECT_ALL), &row))
        require(hn_fail(HONE_ERROR_CACHE, "the tuned key has no %s", table->name));
    row.cells[RUN_KEY] = hn_id(id);
    if (table != &hn_trials) {
        hn_row_put(db, table, &row);
        return;
    }
    for (int rank = 1; rank <= TRIALS_PER_KEY; rank++) {
        char knobs[32];
        (void)snprintf(knobs, sizeof knobs, "GROUP=%d,WIDTH=4", 32 << rank);
        row.cells[RUN_KNOBS] = hn_text(knobs);
        row.cells[TRIAL_STATUS] = hn_number(0);
        row.cells[TRIAL_MEDIAN] = hn_amount(rank + (double)(id % 1000) / 7);
        row.cells[TRIAL_COST] = row.cells[TRIAL_MEDIAN];
        hn_row_put(db, table, &row);
    }
}

/* In one transaction, since a store would sync the file for each trial. */
static void make_cache(const bench *run, const char *path, int count)
{
    hone_cache *tuned = NULL;
    hone_cache *cache = NULL;
    require(hone_cache_open("1.db", 0, &tuned));
    require(hone_cache_open(path, HONE_CACHE_CREATE, &cache));
    hn_db_begin(tuned->db, false);
    hn_db_begin(cache->db, true);
    hn_merge(cache->db, tuned->db, HN_SELECT_ALL, true, NULL);
    for (int position = 0; position < count - 1; position++) {
        const hn_key key = grid_key(&run->key, position, count);
        const uint64_t id = hn_stored_key_id(&key, run->info);
        hn_put_key(cache->db, &key, run->info);
        copy_rows(cache->db, tuned->db, &hn_problems, id);
        copy_rows(cache->db, tuned->db, &hn_trials, id);
        copy_rows(cache->db, tuned->db, &hn_searches, id);
    }
    require(hn_db_conclude(tuned->db));
    require(hn_db_conclude(cache->db));
    hone_cache_close(tuned);
    hone_cache_close(cache);
}

/* ---- Timing ---- */

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static void print_times(const char *what, double *seconds, size_t count)
{
    qsort(seconds, count, sizeof *seconds, ascending);
    printf("  %-34s median %7.2f ms, worst %7.2f ms\n", what, 1e3 * seconds[count / 2],
           1e3 * seconds[count - 1]);
}

static void time_first_key(const bench *run, const char *path)
{
    double seconds[REPEATS];
    for (int at = 0; at < REPEATS; at++) {
        const double start = hn_seconds();
        hone_runtime *runtime = serve(run, path, HONE_MODE_STRICT);
        seconds[at] = hn_seconds() - start;
        hone_destroy(runtime);
    }
    print_times("hone_create and a first plan", seconds, REPEATS);
}

static void time_nearest(const bench *run, const char *path)
{
    double seconds[SEARCHES];
    uint64_t seed = 1;
    for (int at = 0; at < SEARCHES; at++) {
        hn_key key = run->key;
        for (int extent = 0; extent < key.extent_count; extent++)
            key.extents[extent] = hone_draw(&seed, 1, 1 << hone_draw(&seed, 0, LARGEST_LOG + 4));
        name_bucket(&key);

        hn_store *store = hn_store_open(&(hn_store_options){.path = path});
        const double start = hn_seconds();
        hn_entry *nearest = hn_store_nearest(store, &key, run->info, NEIGHBOURS);
        seconds[at] = hn_seconds() - start;
        if (!nearest)
            require(hn_fail(HONE_ERROR_CACHE, "no nearest bucket was found"));
        hn_entries_free(nearest);
        hn_store_close(store);
    }
    print_times("the 8 nearest buckets", seconds, SEARCHES);
}

static void time_command(const bench *run, int count, const char *name, const char *cache,
                         const char *operand)
{
    const char *arguments[] = {run->command, name, "--cache", cache, operand, NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    const double start = hn_seconds();
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, run->command, &quiet, NULL, (char *const *)arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        require(hn_fail(HONE_ERROR_CACHE, "%s %s failed", run->command, name));
    const double seconds = hn_seconds() - start;
    printf("  tune-cache %-23s %6.2f s, %5.1f us a key\n", name, seconds, 1e6 * seconds / count);
    posix_spawn_file_actions_destroy(&quiet);
}

static void measure(const bench *run, int count)
{
    char path[32];
    (void)snprintf(path, sizeof path, "%d.db", count);
    if (access(path, F_OK) != 0)
        make_cache(run, path, count);
    struct stat facts = {0};
    stat(path, &facts);
    printf("%d keys of %d trials, %.0f MiB\n", count, TRIALS_PER_KEY,
           (double)facts.st_size / 0x1p20);

    time_first_key(run, path);
    time_nearest(run, path);
    time_command(run, count, "list", path, NULL);
    time_command(run, count, "export", path, "-");
    unlink("merged.db");
    time_command(run, count, "merge", "merged.db", path);
}

int main(int argc, char **argv)
{
    bench run = {.command = argc == 3 ? realpath(argv[1], NULL) : NULL};
    if (!run.command || chdir(argv[2]) != 0) {
        (void)fprintf(stderr, "usage: cache-scale TUNE_CACHE FOLDER\n");
        free((void *)run.command);
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    require(hone_find_device(NULL, &run.device));
    run.context = clCreateContext(NULL, 1, &run.device, NULL, NULL, NULL);

    const hone_tensor x = hone_dense(NULL, HONE_F32, 3, (int64_t[]){48, 400, 48});
    const hone_tensor y = hone_dense(NULL, HONE_F32, 3, (int64_t[]){48, 1, 48});
    const hone_attr axis = hone_int("axis", 1);
    run.call = hone_make_call("sum", (const hone_tensor *[]){&x, &y}, 2, &axis, 1);
    hone_runtime *runtime = serve(&run, "1.db", HONE_MODE_TUNE);
    hone_save(runtime);
    run.info = hone_runtime_device(runtime);

    hone_problem problem;
    const hn_operator *sum = hn_registry_find(hn_runtime_registry(runtime), "sum");
    require(hn_problem_init(&problem, sum, &run.call, NULL));
    hn_make_key(&problem, &run.key);

    printf("1 key on %s\n", run.info->name);
    time_first_key(&run, "1.db");
    measure(&run, 10000);
    measure(&run, 100000);

    hone_destroy(runtime);
    clReleaseContext(run.context);
    free((void *)run.command);
    return 0;
}
