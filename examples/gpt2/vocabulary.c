#include "vocabulary.h"

#include <stdlib.h>

vocabulary open_vocabulary(const char *folder, int64_t size)
{
    vocabulary known = {read_json(folder, "vocab.json"), allocate(size, sizeof(char *))};
    for (const cJSON *word = known.json->child; word; word = word->next)
        if (cJSON_IsNumber(word) && word->valueint >= 0 && word->valueint < size)
            known.words[word->valueint] = word->string;
    return known;
}

void close_vocabulary(vocabulary *known)
{
    cJSON_Delete(known->json);
    free(known->words);
}

/* GPT-2 writes the bytes that do not print (0 to 32, 127 to 160, and 173) as the characters from
 * U+0100 on, in that order. Every other byte is the character of its own number. */
static int byte_of(int character)
{
    int hidden = character - 0x100;
    if (hidden < 0)
        return character;
    return hidden <= 32 ? hidden : hidden <= 66 ? hidden + 94 : 173;
}

void print_token(const vocabulary *known, int64_t token, FILE *stream)
{
    const unsigned char *next = (const unsigned char *)known->words[token];
    while (next && *next) {
        int character = *next++;
        if (character >= 0xC0 && *next)
            character = (character & 0x1F) << 6 | (*next++ & 0x3F);
        fputc(byte_of(character), stream);
    }
}
