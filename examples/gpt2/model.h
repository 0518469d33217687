/* GPT-2's forward pass on Hone, with a key-value cache and greedy choice. */
#ifndef GPT2_MODEL_H
#define GPT2_MODEL_H

#include "support.h"

typedef struct model model;

/* Makes room for the prompt and `new_tokens` more. */
model *load_model(hone_runtime *runtime, cl_context context, cl_command_queue queue,
                  const char *folder, const int64_t *prompt, int64_t prompt_length,
                  int64_t new_tokens);
void free_model(model *gpt2);
int64_t vocabulary_size(const model *gpt2);

/* Records and plans the forward pass, tuning as the runtime's mode says. `show` gets the
 * fraction done. */
void plan_model(model *gpt2, void (*show)(double fraction));

/* Step 0 reads the whole prompt, and each later one the token before it. It never builds or tunes.
 */
int64_t next_token(model *gpt2, int64_t step);
uint64_t launches_per_token(const model *gpt2);
/* Of the latest step: one for each word of the vocabulary. */
void read_logits(const model *gpt2, float *logits);

#endif
