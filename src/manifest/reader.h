/* Reading a manifest. Each function returns false with a fault, to which its caller adds the place.
 */
#ifndef HN_MANIFEST_READER_H
#define HN_MANIFEST_READER_H

#include "base/json.h"
#include "layout.h"

typedef struct hn_reader {
    hn_manifest *manifest;
    hn_fault *fault;
    const char *folder; /* with its separator, or empty */
    const char **names; /* that formulas may use here */
    int expression_count;
    int arg_count;    /* of the variant so far */
    int define_count; /* likewise */
    /* Of every name, choice and formula read so far, however it was spelt. It becomes a variant's
     * revision, so that an edit which could change a result forgets the trials. */
    uint64_t digest;
} hn_reader;

extern const hn_domain hn_conditions, hn_extents, hn_integers, hn_reals;

/* Zeroed, or NULL with a fault. */
void *hn_reader_take(hn_reader *reader, size_t bytes);
/* Never NULL: see hn_arena_text. */
const char *hn_reader_print(hn_reader *reader, const char *format, ...) HONE_PRINTF(2, 3);

/* A C identifier. */
bool hn_read_identifier(hn_reader *reader, const char *text, const char **name);
/* -1 if it is not in the list, which ends in NULL. */
int hn_position_of_name(const char *const *names, const char *name);
/* The same for a JSON string, in any case. */
int hn_position_of_word(const char *const *words, const cJSON *json);
bool hn_check_count(hn_reader *reader, const cJSON *json, bool is_object, int least, int most);

/* These read a member, and name it in a fault. If it is absent, a flag stays as it was, and so
 * does a choice that is not -1. */
bool hn_read_flag(hn_reader *reader, const cJSON *object, const char *key, bool *flag);
bool hn_read_choice(hn_reader *reader, const cJSON *object, const char *key,
                    const char *const *words, int *choice);
bool hn_read_formulas(hn_reader *reader, const cJSON *object, const char *key,
                      const hn_domain *domain, int least, int most, hn_formulas *formulas);
/* A list of one, from a member that is no list. */
bool hn_read_formula(hn_reader *reader, const cJSON *object, const char *key,
                     const hn_domain *domain, hn_formulas *formulas);
/* These three know their keys: "defines", "require", and "dtype" with "shape". */
bool hn_read_defines(hn_reader *reader, const cJSON *object, hn_formulas *defines);
bool hn_read_conditions(hn_reader *reader, const cJSON *object, hn_formulas *conditions);
bool hn_read_declared_tensor(hn_reader *reader, const cJSON *member, hn_declared_tensor *tensor);

bool hn_read_variant(hn_reader *reader, const cJSON *json, hn_declared_variant *variant);
bool hn_read_launch(hn_reader *reader, const cJSON *json, const hn_declared_variant *variant,
                    hn_declared_launch *launch);

#endif
