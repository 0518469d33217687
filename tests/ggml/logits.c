/* Runs a model through llama.cpp on seeded tokens, and writes every logit as f32.
 *
 *     logits BACKEND_FOLDER MODEL OUTPUT [NAME=NUMBER]...
 *
 * Each sequence gets a prompt, and then a token at a time. */
#include <llama.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **settings;

static int setting(const char *name, int usual)
{
    const size_t length = strlen(name);
    for (char **given = settings; *given; given++)
        if (strncmp(*given, name, length) == 0 && (*given)[length] == '=')
            return (int)strtol(*given + length + 1, NULL, 10);
    return usual;
}

static bool feed(struct llama_context *context, llama_pos first, int count, FILE *output)
{
    static uint32_t state = 1;
    const int words = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
    const int sequences = setting("sequences", 1);
    struct llama_batch_ext *batch = llama_batch_ext_init(context);
    for (llama_seq_id sequence = 0; sequence < sequences; sequence++) {
        for (llama_pos position = first; position < first + count; position++) {
            state = state * 1664525 + 1013904223;
            const int at = llama_batch_ext_add_token(batch, sequence, (int)(state >> 8) % words);
            llama_batch_ext_set_pos(batch, at, &position);
            llama_batch_ext_set_output_logits(batch, at, true);
        }
    }
    const int status = llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch);
    llama_batch_ext_free(batch);
    for (int at = 0; status == 0 && at < sequences * count; at++)
        (void)fwrite(llama_get_logits_ith(context, at), sizeof(float), words, output);
    return status == 0;
}

/* As llama-imatrix does, it stops at each product, and reads the activations. */
static bool watch(struct ggml_tensor *node, bool asks, void *output)
{
    if (asks)
        return node->op == GGML_OP_MUL_MAT && ggml_is_contiguous(node->src[1]);
    const size_t bytes = ggml_nbytes(node->src[1]);
    void *activations = malloc(bytes);
    ggml_backend_tensor_get(node->src[1], activations, 0, bytes);
    (void)fwrite(activations, 1, bytes, output);
    free(activations);
    return true;
}

static bool run(struct llama_model *model, FILE *output)
{
    struct llama_context_params wanted = llama_context_default_params();
    wanted.n_ctx = setting("context", 512);
    wanted.n_ubatch = setting("batch", 512);
    wanted.n_seq_max = setting("sequences", 1);
    wanted.kv_unified = setting("unified", 0);
    wanted.flash_attn_type = setting("flash", 1);
    wanted.n_threads = wanted.n_threads_batch = 1;
    wanted.cb_eval = setting("watch", 0) ? watch : NULL;
    wanted.cb_eval_user_data = output;
    struct llama_context *context = llama_init_from_model(model, wanted);
    const int prompt = setting("prompt", 19);
    bool has_run = context && feed(context, 0, prompt, output);
    for (int step = 0; has_run && step < setting("steps", 3); step++)
        has_run = feed(context, prompt + step, 1, output);
    llama_free(context);
    return has_run;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    settings = argv + 4;
    ggml_backend_load_all_from_path(argv[1]);
    struct llama_model_params wanted = llama_model_default_params();
    wanted.n_gpu_layers = setting("layers", -1);
    struct llama_model *model = llama_model_load_from_file(argv[2], wanted);
    FILE *output = fopen(argv[3], "wb");
    const bool has_run = model && output && run(model, output);
    llama_model_free(model);
    return output && fclose(output) == 0 && has_run ? 0 : 1;
}
