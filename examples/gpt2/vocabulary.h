/* Token ids as text, from vocab.json. */
#ifndef GPT2_VOCABULARY_H
#define GPT2_VOCABULARY_H

#include "support.h"

#include <stdio.h>

typedef struct vocabulary {
    cJSON *json;
    const char **words; /* by id; NULL where there is none */
} vocabulary;

vocabulary open_vocabulary(const char *folder, int64_t size);
void close_vocabulary(vocabulary *known);
void print_token(const vocabulary *known, int64_t token, FILE *stream);

#endif
