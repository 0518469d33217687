#include "reader.h"

#include "base/hash.h"
#include "base/spelling.h"
#include "base/text.h"
#include "problem/recipe.h"

#include <float.h>
#include <stdarg.h>

enum { MOST_EXPRESSIONS = 8192, MOST_CONDITIONS = 64 };

const hn_domain hn_conditions = {-0x1p53, 0x1p53, true, "true"};
const hn_domain hn_extents = {0, 0x1p53, true, "a whole number from 0 to 2^53"};
const hn_domain hn_integers = {-0x1p53, 0x1p53, true, "a whole number within 2^53"};
const hn_domain hn_reals = {-DBL_MAX, DBL_MAX, false, "a finite number"};

void *hn_reader_take(hn_reader *reader, size_t bytes)
{
    void *memory = hn_arena_take(&reader->manifest->arena, bytes + 1);
    if (!memory)
        hn_fault_set(reader->fault, "out of memory");
    return memory;
}

const char *hn_reader_print(hn_reader *reader, const char *format, ...)
{
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    char *text = hn_reader_take(reader, size);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(values);
    return text ? text : "";
}

bool hn_read_identifier(hn_reader *reader, const char *text, const char **name)
{
    if (!hn_is_identifier(text) || strlen(text) >= HN_NAME_BYTES)
        return hn_fault_set(reader->fault,
                            "\"%.80s\" is no name; a name has under %d letters, digits and "
                            "underscores, and does not start with a digit",
                            text, HN_NAME_BYTES);
    reader->digest = hn_hash_text(reader->digest, text);
    *name = hn_reader_print(reader, "%s", text);
    return true;
}

int hn_position_of_name(const char *const *names, const char *name)
{
    for (int at = 0; names[at]; at++)
        if (strcmp(names[at], name) == 0)
            return at;
    return -1;
}

int hn_position_of_word(const char *const *words, const cJSON *json)
{
    const char *text = cJSON_GetStringValue(json);
    int found = text ? hn_position_of_name(words, text) : -1;
    for (int at = 0; text && found < 0 && words[at]; at++)
        found = hn_equal_any_case(words[at], text) ? at : -1;
    return found;
}

bool hn_check_count(hn_reader *reader, const cJSON *json, bool is_object, int least, int most)
{
    if (is_object ? !cJSON_IsObject(json) : !cJSON_IsArray(json))
        return hn_json_expected(json, is_object ? "an object" : "a list", reader->fault);
    const int count = cJSON_GetArraySize(json);
    if (count >= least && count <= most)
        return true;
    if (least == most)
        return hn_fault_set(reader->fault, "it must have %d entries, and has %d", least, count);
    return hn_fault_set(reader->fault, "it must have %d to %d entries, and has %d", least, most,
                        count);
}

bool hn_read_flag(hn_reader *reader, const cJSON *object, const char *key, bool *flag)
{
    const cJSON *json = hn_json_get(object, key);
    if (json && !cJSON_IsBool(json))
        return hn_json_expected(json, "true or false", reader->fault) ||
               hn_fault_at(reader->fault, "%s", key);
    *flag = json ? cJSON_IsTrue(json) : *flag;
    reader->digest = hn_hash_int(reader->digest, *flag);
    return true;
}

bool hn_read_choice(hn_reader *reader, const cJSON *object, const char *key,
                    const char *const *words, int *choice)
{
    const cJSON *json = hn_json_get(object, key);
    if (json)
        *choice = hn_position_of_word(words, json);
    reader->digest = hn_hash_int(reader->digest, (uint64_t)*choice);
    if (*choice >= 0)
        return true;
    char list[HN_FAULT_SIZE / 4] = "";
    hn_join_names(words, list, sizeof list);
    hn_json_expected(json, hn_reader_print(reader, "one of %s", list), reader->fault);
    return hn_fault_at(reader->fault, "%s", key);
}

static bool read_constant(hn_reader *reader, const cJSON *json, hn_formula *formula)
{
    if (!hn_is_in_domain(formula->domain, json->valuedouble))
        return hn_json_expected(json, formula->domain->description, reader->fault);
    formula->constant = json->valuedouble;
    formula->text = hn_reader_print(reader, "%.16g", formula->constant);
    reader->digest = hn_hash_bytes(reader->digest, &formula->constant, sizeof formula->constant);
    return true;
}

static bool read_expression(hn_reader *reader, const char *text, hn_formula *formula)
{
    if (++reader->expression_count > MOST_EXPRESSIONS)
        return hn_fault_set(reader->fault, "a manifest may have at most %d expressions",
                            MOST_EXPRESSIONS);
    hn_expression *tree = hn_reader_take(reader, sizeof *tree);
    if (!tree)
        return false;
    if (hn_parse_expression(text, reader->names, tree) != HONE_OK)
        return hn_fault_set(reader->fault, "%s", hone_last_error());
    formula->tree = tree;
    formula->text = hn_reader_print(reader, "%.160s", text);
    reader->digest = hn_hash_int(reader->digest, tree->hash);
    return true;
}

static bool read_one(hn_reader *reader, const cJSON *json, const char *key, const hn_domain *domain,
                     hn_formula *formula)
{
    formula->domain = domain;
    if (!cJSON_IsNumber(json) && !cJSON_IsString(json))
        return hn_json_expected(json, "a number, or an expression in quotes", reader->fault);
    if (cJSON_IsNumber(json) ? !read_constant(reader, json, formula)
                             : !read_expression(reader, json->valuestring, formula))
        return false;
    formula->complaint =
        hn_reader_print(reader, "%s: \"%s\" is not %s", key, formula->text, domain->description);
    return true;
}

static bool make_room(hn_reader *reader, int count, hn_formulas *formulas)
{
    *formulas = (hn_formulas){count, hn_reader_take(reader, (size_t)count * sizeof(hn_formula))};
    reader->digest = hn_hash_int(reader->digest, (uint64_t)count);
    return formulas->at != NULL;
}

bool hn_read_formula(hn_reader *reader, const cJSON *object, const char *key,
                     const hn_domain *domain, hn_formulas *formulas)
{
    return (make_room(reader, 1, formulas) &&
            read_one(reader, hn_json_get(object, key), key, domain, formulas->at)) ||
           hn_fault_at(reader->fault, "%s", key);
}

bool hn_read_formulas(hn_reader *reader, const cJSON *object, const char *key,
                      const hn_domain *domain, int least, int most, hn_formulas *formulas)
{
    const cJSON *list = hn_json_get(object, key);
    if (!hn_check_count(reader, list, false, least, most) ||
        !make_room(reader, cJSON_GetArraySize(list), formulas))
        return hn_fault_at(reader->fault, "%s", key);
    int at = 0;
    for (const cJSON *item = list->child; item; item = item->next, at++)
        if (!read_one(reader, item, key, domain, &formulas->at[at]))
            return hn_fault_at(reader->fault, "%s: item %d", key, at + 1);
    return true;
}

bool hn_read_defines(hn_reader *reader, const cJSON *object, hn_formulas *defines)
{
    const cJSON *json = hn_json_get(object, "defines");
    if (!json)
        return true;
    if (!hn_check_count(reader, json, true, 0, HN_MAX_DEFINES) ||
        !make_room(reader, cJSON_GetArraySize(json), defines))
        return hn_fault_at(reader->fault, "defines");
    if ((reader->define_count += defines->count) > HN_MAX_DEFINES)
        return hn_fault_set(reader->fault, "defines: a variant and its launches may have %d in all",
                            HN_MAX_DEFINES);
    hn_formula *define = defines->at;
    for (const cJSON *item = json->child; item; item = item->next, define++) {
        if (hn_position_of_name(reader->names, item->string) >= reader->manifest->name_count)
            return hn_fault_set(reader->fault, "defines: %s is a knob, and so a macro already",
                                item->string);
        if (!hn_read_identifier(reader, item->string, &define->name) ||
            !read_one(reader, item, define->name, &hn_integers, define))
            return hn_fault_at(reader->fault, "defines: %.80s", item->string);
    }
    return true;
}

/* They choose what runs, and change no result, so they stay out of the digest. */
bool hn_read_conditions(hn_reader *reader, const cJSON *object, hn_formulas *conditions)
{
    const uint64_t digest = reader->digest;
    const bool is_read =
        !hn_json_get(object, "require") ||
        hn_read_formulas(reader, object, "require", &hn_conditions, 0, MOST_CONDITIONS, conditions);
    reader->digest = digest;
    return is_read;
}

bool hn_read_declared_tensor(hn_reader *reader, const cJSON *member, hn_declared_tensor *tensor)
{
    const cJSON *dtype = hn_json_get(member, "dtype");
    tensor->dtype = cJSON_IsString(dtype) ? hn_dtype_spelt(dtype->valuestring) : 0;
    if (!tensor->dtype)
        return hn_json_expected(
                   dtype, "one of f32, f64, f16, bf16, i8, u8, i16, u16, i32, u32, i64, bytes",
                   reader->fault) ||
               hn_fault_at(reader->fault, "dtype");
    reader->digest = hn_hash_int(reader->digest, tensor->dtype);
    return hn_read_identifier(reader, member->string, &tensor->name) &&
           hn_read_formulas(reader, member, "shape", &hn_extents, 0, HONE_MAX_RANK, &tensor->shape);
}
