/* An application for tests to drive. It obeys a line at a time, and answers each with one:
 *
 *   sum ROWS LENGTH   runs and checks a sum; answers hit, miss, wrong, or the error
 *   save, reload, pause, resume
 *   fork              destroys the runtime in a child
 *   exit              exits without destroying it, as a script does
 */
#include <hone/ops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_context context;
static cl_command_queue queue;
static hone_runtime *runtime;

static bool holds(cl_mem buffer, int64_t count, float value)
{
    float *values = calloc((size_t)count, sizeof *values);
    bool right =
        values && clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, (size_t)count * sizeof *values,
                                      values, 0, NULL, NULL) == CL_SUCCESS;
    for (int64_t at = 0; right && at < count; at++)
        right = values[at] == value;
    free(values);
    return right;
}

static void sum(int64_t rows, int64_t length)
{
    const size_t bytes = (size_t)(rows * length) * sizeof(float);
    const hone_tensor x = hone_dense(clCreateBuffer(context, 0, bytes, NULL, NULL), HONE_F32, 2,
                                     (int64_t[]){rows, length});
    const hone_tensor y =
        hone_dense(clCreateBuffer(context, 0, (size_t)rows * sizeof(float), NULL, NULL), HONE_F32,
                   2, (int64_t[]){rows, 1});
    clEnqueueFillBuffer(queue, x.buffer, &(float){1}, sizeof(float), 0, bytes, 0, NULL, NULL);
    const uint64_t hits = hone_count(runtime, HONE_COUNT_HITS);
    if (hone_sum(runtime, &x, HONE_AXIS(1), &y, queue, 0, NULL, NULL) != HONE_OK)
        printf("%.*s\n", (int)strcspn(hone_last_error(), "\n"), hone_last_error());
    else if (!holds(y.buffer, rows, (float)length))
        puts("wrong");
    else
        puts(hone_count(runtime, HONE_COUNT_HITS) > hits ? "hit" : "miss");
    clReleaseMemObject(x.buffer);
    clReleaseMemObject(y.buffer);
}

static void destroy_in_a_child(hone_runtime *inherited)
{
    const pid_t child = fork();
    if (child == 0) {
        hone_destroy(inherited);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void obey(char *line)
{
    static const struct {
        const char *name;
        void (*act)(hone_runtime *);
    } commands[] = {{"save\n", hone_save},
                    {"reload\n", hone_reload},
                    {"pause\n", hone_background_pause},
                    {"resume\n", hone_background_resume},
                    {"fork\n", destroy_in_a_child}};
    if (strcmp(line, "exit\n") == 0)
        exit(0);
    if (strncmp(line, "sum ", 4) == 0) {
        const int64_t rows = strtol(line + 4, &line, 10);
        sum(rows, strtol(line, NULL, 10));
    }
    for (size_t at = 0; at < sizeof commands / sizeof *commands; at++) {
        if (strcmp(line, commands[at].name) == 0) {
            commands[at].act(runtime);
            puts("done");
        }
    }
    (void)fflush(stdout);
}

int main(void)
{
    cl_device_id device;
    hone_options options = HONE_OPTIONS_INIT;
    const char *budget = getenv("APP_BUDGET");
    options.budget_seconds = budget ? strtod(budget, NULL) : 1;
    if (hone_find_device(NULL, &device) != HONE_OK ||
        !(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)) ||
        hone_create(context, device, &options, &runtime) != HONE_OK) {
        puts(hone_last_error());
        return 1;
    }
    queue = clCreateCommandQueue(context, device, 0, NULL);
    for (char line[256]; fgets(line, sizeof line, stdin);)
        obey(line);
    hone_destroy(runtime);
    return 0;
}
