#include "json.h"

#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_EXACT_INTEGER 9007199254740991.0

static bool fault_at_position(const char *text, const char *position, hn_fault *fault)
{
    size_t line = 1;
    size_t column = 1;
    for (; text < position && *text; text++) {
        const bool ends_line = *text == '\n' || (*text == '\r' && text[1] != '\n');
        const bool continues_character = ((unsigned char)*text & 0xc0) == 0x80;
        line += ends_line;
        column = ends_line ? 1 : column + !continues_character;
    }
    return hn_fault_at(fault, "line %zu, column %zu", line, column);
}

/* cJSON would end the string at either of these, and say nothing. */
bool hn_json_check_escape(const char *at, size_t left, hn_fault *fault)
{
    if (left < 2 || at[0] != '\\' || at[1] != 'u')
        return true;
    for (size_t i = 2; i < 6; i++)
        if (i >= left || !isxdigit((unsigned char)at[i]))
            return hn_fault_set(fault, "\\u needs four hex digits; a backslash is written twice");
    return strncmp(at, "\\u0000", 6) != 0 || hn_fault_set(fault, "a string may not hold \\u0000");
}

/* Finds what cJSON would accept wrongly or refuse without a reason. */
static bool check_text(const char *text, hn_fault *fault)
{
    int depth = 0;
    bool in_string = false;
    for (const char *at = text; *at; at++) {
        if (in_string && !hn_json_check_escape(at, SIZE_MAX, fault))
            return fault_at_position(text, at, fault);
        if (in_string && *at == '\\' && at[1] != '\0')
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth > HN_JSON_MAX_DEPTH) {
            hn_fault_set(fault, "nested beyond the limit of %d levels", HN_JSON_MAX_DEPTH);
            return fault_at_position(text, at, fault);
        }
    }
    return true;
}

static const char *syntax_hint(const char *text, const char *at)
{
    const char *before = at;
    while (before > text && strchr(" \t\r\n", before[-1]))
        before--;
    if (*at == '\0')
        return "the text ends too early";
    if (*at == '/' || *at == '#')
        return "JSON has no comments";
    if (*at == '\'' || hn_starts_with(at, "\xe2\x80\x9c") || hn_starts_with(at, "\xe2\x80\x9d"))
        return "JSON takes only straight double quotes";
    if ((*at == ']' || *at == '}') && before > text && before[-1] == ',')
        return "JSON allows no comma before a closing bracket";
    if (*at == '\\')
        return "a backslash in a string is written twice";
    return NULL;
}

static bool explain_syntax(const char *text, const char *at, hn_fault *fault)
{
    const char *hint = syntax_hint(text, at);
    /* cJSON stops one byte past the start of a bad key. */
    if (at > text && syntax_hint(text, at - 1)) {
        at--;
        hint = syntax_hint(text, at);
    }
    const int line_rest = (int)strcspn(at, "\r\n");
    if (hint)
        hn_fault_set(fault, "%s", hint);
    else
        hn_fault_set(fault, "not valid JSON near '%.*s'", line_rest < 24 ? line_rest : 24, at);
    return fault_at_position(text, at, fault);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sorts, so that an object with a great many keys is still quick. */
static bool has_distinct_keys(const cJSON *object, hn_fault *fault)
{
    const size_t count = (size_t)cJSON_GetArraySize(object);
    const char **names = malloc((count + 1) * sizeof *names);
    if (!names)
        return hn_fault_set(fault, "out of memory");
    size_t used = 0;
    for (const cJSON *item = object->child; item; item = item->next)
        names[used++] = item->string;
    qsort((void *)names, used, sizeof *names, compare_names);

    bool distinct = true;
    for (size_t i = 1; i < used && distinct; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            distinct = hn_fault_set(fault, "the key \"%.80s\" is repeated; keep one", names[i]);
    free((void *)names);
    return distinct;
}

static bool check_keys(const cJSON *parent, hn_fault *fault)
{
    if (cJSON_IsObject(parent) && !has_distinct_keys(parent, fault))
        return false;
    size_t position = 1;
    for (const cJSON *item = parent->child; item; item = item->next, position++) {
        if (check_keys(item, fault))
            continue;
        if (item->string)
            return hn_fault_at(fault, "%.80s", item->string);
        return hn_fault_at(fault, "item %zu", position);
    }
    return true;
}

static bool check_end(const char *text, const char *end, hn_fault *fault)
{
    end += strspn(end, " \t\r\n");
    if (*end == '\0')
        return true;
    hn_fault_set(fault, "text follows the end of the JSON value; remove it");
    return fault_at_position(text, end, fault);
}

cJSON *hn_json_parse(const char *text, hn_fault *fault)
{
    if (text[strspn(text, " \t\r\n")] == '\0') {
        hn_fault_set(fault, "the file is empty");
        return NULL;
    }
    if (!check_text(text, fault))
        return NULL;
    const char *end = text;
    cJSON *json = cJSON_ParseWithOpts(text, &end, false);
    if (!json) {
        explain_syntax(text, end, fault);
        return NULL;
    }
    if (check_end(text, end, fault) && check_keys(json, fault))
        return json;
    cJSON_Delete(json);
    return NULL;
}

cJSON *hn_json_parse_next(const char **at, const char *end, bool *is_out_of_memory)
{
    /* cJSON 1.7.15 reads one byte past a text that ends in a comma. */
    size_t length = (size_t)(end - *at);
    while (length > 1 && (*at)[length - 1] == ',')
        length--;
    errno = 0;
    cJSON *value = cJSON_ParseWithLengthOpts(*at, length, at, false);
    *is_out_of_memory = !value && errno == ENOMEM;
    return value;
}

const cJSON *hn_json_get(const cJSON *object, const char *key)
{
    const cJSON *item =
        cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(item) ? NULL : item;
}

bool hn_json_expected(const cJSON *item, const char *wanted, hn_fault *fault)
{
    if (!item)
        return hn_fault_set(fault, "missing; it must be %s", wanted);
    if (cJSON_IsNumber(item))
        return hn_fault_set(fault, "%.16g is not %s", item->valuedouble, wanted);
    char *text = cJSON_PrintUnformatted(item);
    const char *ellipsis = text && strlen(text) > 60 ? "..." : "";
    hn_fault_set(fault, "%.60s%s is not %s", text ? text : "the value", ellipsis, wanted);
    cJSON_free(text);
    return false;
}

bool hn_json_integer(const cJSON *item, int64_t *value, hn_fault *fault)
{
    if (!cJSON_IsNumber(item) || item->valuedouble != floor(item->valuedouble))
        return hn_json_expected(item, "a whole number", fault);
    if (fabs(item->valuedouble) > LARGEST_EXACT_INTEGER)
        return hn_json_expected(item, "below 2^53", fault);
    *value = (int64_t)item->valuedouble;
    return true;
}

static bool refuse_key(const char *key, const char *const *known, hn_fault *fault)
{
    char names[HN_FAULT_SIZE / 2] = "";
    hn_join_names(known, names, sizeof names);
    if (!known[0])
        return hn_fault_set(fault, "unknown key \"%.80s\"; none is allowed here", key);
    return hn_fault_set(fault, "unknown key \"%.80s\"; the keys are %s", key, names);
}

bool hn_json_known_keys(const cJSON *object, const char *const *known, hn_fault *fault)
{
    if (!cJSON_IsObject(object))
        return hn_json_expected(object, "an object", fault);
    for (const cJSON *item = object->child; item; item = item->next) {
        size_t i = 0;
        while (known[i] && strcmp(known[i], item->string) != 0)
            i++;
        if (!known[i])
            return refuse_key(item->string, known, fault);
    }
    return true;
}

bool hn_json_add_knobs(cJSON *object, const char *knobs)
{
    char *copy = object ? strdup(knobs) : NULL;
    bool whole = copy != NULL;
    char *rest = NULL;
    for (char *name = whole ? strtok_r(copy, "=", &rest) : NULL; name && whole;
         name = strtok_r(NULL, "=", &rest)) {
        const char *value = strtok_r(NULL, ",", &rest);
        whole = value && cJSON_AddNumberToObject(object, name, (double)strtol(value, NULL, 10));
    }
    free(copy);
    return whole;
}
