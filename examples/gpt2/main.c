/* GPT-2 inference on Hone's public headers. docs/examples.md shows how to run it. */
#include "model.h"
#include "vocabulary.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define USAGE "usage: gpt2-generate FOLDER [--tokens N] [--logits FILE] TOKEN_ID..."

enum { BAR_WIDTH = 40 };

typedef struct request {
    const char *folder;
    FILE *logits; /* gets each step's, as raw f32 */
    int64_t new_tokens;
    int64_t prompt_length;
    int64_t *prompt;
} request;

static int64_t number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > INT32_MAX)
        fail("\"%s\" is not a whole number\n" USAGE, text);
    return value;
}

static request parse_arguments(int argc, char **argv)
{
    request asked = {
        .folder = argv[1], .new_tokens = 32, .prompt = allocate(argc, sizeof(int64_t))};
    const char *logits = NULL;
    for (int at = 2; at < argc; at++) {
        if (strcmp(argv[at], "--tokens") == 0 && at + 1 < argc)
            asked.new_tokens = number(argv[++at]);
        else if (strcmp(argv[at], "--logits") == 0 && at + 1 < argc)
            logits = argv[++at];
        else
            asked.prompt[asked.prompt_length++] = number(argv[at]);
    }
    if (asked.prompt_length == 0 || asked.new_tokens == 0)
        fail(USAGE);
    asked.logits = logits ? fopen(logits, "wb") : NULL;
    if (logits && !asked.logits)
        fail("%s cannot be written", logits);
    return asked;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_bar(double fraction)
{
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\rtuning [", stderr);
    for (int at = 0; at < BAR_WIDTH; at++)
        fputc(at < fraction * BAR_WIDTH ? '#' : ' ', stderr);
    fprintf(stderr, "] %3.0f%%%s", 100 * fraction, fraction == 1 ? "\n" : "");
}

static void print_log(void *user, hone_log_level level, const char *message)
{
    fprintf(stderr, "hone: %s\n", message);
}

static void write_logits(const model *gpt2, FILE *file)
{
    size_t count = (size_t)vocabulary_size(gpt2);
    float *logits = allocate(count, sizeof *logits);
    read_logits(gpt2, logits);
    if (fwrite(logits, sizeof *logits, count, file) != count || fflush(file) != 0)
        fail("the logits could not be written");
    free(logits);
}

static void generate(model *gpt2, const request *asked, double start)
{
    vocabulary known = open_vocabulary(asked->folder, vocabulary_size(gpt2));
    for (int64_t at = 0; at < asked->prompt_length; at++)
        print_token(&known, asked->prompt[at], stdout);
    double first = 0;
    for (int64_t step = 0; step < asked->new_tokens; step++) {
        print_token(&known, next_token(gpt2, step), stdout);
        fflush(stdout);
        if (asked->logits)
            write_logits(gpt2, asked->logits);
        first = step == 0 ? seconds() : first;
    }
    double rate = (double)(asked->new_tokens - 1) / (seconds() - first);
    putchar('\n');
    fflush(stdout);
    fprintf(stderr, "first token after %.2f s, then %.1f tokens a second, of %llu launches each\n",
            first - start, rate, (unsigned long long)launches_per_token(gpt2));
    close_vocabulary(&known);
}

int main(int argc, char **argv)
{
    double start = seconds();
    request asked = parse_arguments(argc, argv);
    cl_device_id device;
    cl_int code;
    check(hone_find_device(NULL, &device));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check_cl(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check_cl(code);

    hone_options options = HONE_OPTIONS_INIT;
    options.log = print_log;
    hone_runtime *runtime;
    check(hone_create(context, device, &options, &runtime));

    model *gpt2 = load_model(runtime, context, queue, asked.folder, asked.prompt,
                             asked.prompt_length, asked.new_tokens);
    plan_model(gpt2, show_bar);
    if (hone_count(runtime, HONE_COUNT_TRIALS) > 0)
        show_bar(1);
    generate(gpt2, &asked, start);
    fprintf(stderr, "%llu misses, %llu trials, %llu builds from source\n",
            (unsigned long long)hone_count(runtime, HONE_COUNT_MISSES),
            (unsigned long long)hone_count(runtime, HONE_COUNT_TRIALS),
            (unsigned long long)hone_count(runtime, HONE_COUNT_SOURCE_BUILDS));

    free_model(gpt2);
    hone_save(runtime);
    hone_destroy(runtime);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    if (asked.logits)
        fclose(asked.logits);
    free(asked.prompt);
    return EXIT_SUCCESS;
}
