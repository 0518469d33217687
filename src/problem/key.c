#include "key.h"

#include "base/hash.h"
#include "tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { VECTOR_BYTES = 16 };

/* Always hashed; written out too when there is a key to fill. */
struct hone_bucket {
    uint64_t hash;
    hn_key *key;
    const char *owner; /* put before the names, as in "x.type" */
    bool cut;          /* the text did not fit */
};

static void append(hone_bucket *bucket, char *text, const char *name, const char *value)
{
    /* Room is kept for the hash that stands for what is cut. */
    const size_t limit = HN_BUCKET_BYTES - 32;
    size_t length = strlen(text);
    int added = snprintf(text + length, limit - length, "%s%s%s%s=%s", length ? " " : "",
                         bucket->owner ? bucket->owner : "", bucket->owner ? "." : "", name, value);
    bucket->cut |= length + added >= limit;
}

static void write_field(hone_bucket *bucket, const char *name, const char *value, bool is_extent)
{
    append(bucket, bucket->key->bucket, name, value);
    append(bucket, bucket->key->family, name, is_extent ? "*" : value);
}

static void write_number(hone_bucket *bucket, const char *name, int64_t value, bool is_extent)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    hn_key *key = bucket->key;
    is_extent = is_extent && key->extent_count < HN_MAX_EXTENTS;
    if (is_extent)
        key->extents[key->extent_count++] = value;
    write_field(bucket, name, text, is_extent);
}

static void hash_field(hone_bucket *bucket, const char *name, uint64_t value)
{
    /* Names are constants, so within a process their addresses will do. */
    uint64_t label = bucket->key ? hn_fold_word(name) : (uintptr_t)name;
    bucket->hash = hn_hash_int(bucket->hash + label, value);
}

void hone_bucket_extent(hone_bucket *bucket, const char *name, int64_t rounded)
{
    hash_field(bucket, name, (uint64_t)rounded);
    if (bucket->key)
        write_number(bucket, name, rounded, true);
}

void hone_bucket_int(hone_bucket *bucket, const char *name, int64_t value)
{
    hash_field(bucket, name, (uint64_t)value);
    if (bucket->key)
        write_number(bucket, name, value, false);
}

void hone_bucket_word(hone_bucket *bucket, const char *name, const char *word)
{
    hash_field(bucket, name, hn_fold_word(word));
    if (bucket->key)
        write_field(bucket, name, word, false);
}

int64_t hone_round_extent(int64_t extent, int32_t steps)
{
    if (extent <= 2 || extent > INT64_MAX / 2)
        return extent;
    int64_t below = (int64_t)1 << (63 - __builtin_clzll((uint64_t)extent - 1));
    int64_t step = below >> (steps >= 4 ? 2 : steps >= 2);
    return step > 1 ? (extent + step - 1) & -step : extent;
}

int64_t hn_bucket_size(const hone_problem *problem, int64_t extent)
{
    return problem->op->real_inputs ? extent : hone_round_extent(extent, 1);
}

/* The order of the axes in memory as digits, then whether there are gaps: "0231", "01+". */
static void add_layout(hone_bucket *bucket, const hone_tensor *tensor)
{
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    char layout[HONE_MAX_RANK + 2] = "";
    int length = 0;
    int innermost = tensor->rank - 1;
    for (int place = 0; place < tensor->rank; place++) {
        int axis = order[place];
        if (tensor->shape[axis] > 1 && tensor->strides[axis] > 0) {
            layout[length++] = (char)('0' + axis);
            innermost = axis;
        }
    }
    if (!hn_is_dense(tensor))
        layout[length++] = '+';
    hone_bucket_word(bucket, "layout", length ? layout : "0");
    int32_t limit = VECTOR_BYTES / (int32_t)hone_dtype_size(tensor->dtype);
    hone_bucket_int(bucket, "vector", hone_vector_width(tensor, innermost, limit));
}

static void add_default_bucket(const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const axis_names[] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    const hone_tensor *previous = NULL;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        bucket->hash = hn_hash_int(bucket->hash, tensor != NULL);
        if (!tensor)
            continue;
        bucket->owner = problem->op->def.operands[operand].name;
        hone_bucket_word(bucket, "type", hone_dtype_name(tensor->dtype));
        for (int axis = 0; axis < tensor->rank; axis++) {
            int64_t rounded = hn_bucket_size(problem, tensor->shape[axis]);
            bool repeats = previous && previous->rank == tensor->rank &&
                           hn_bucket_size(problem, previous->shape[axis]) == rounded;
            if (!repeats)
                hone_bucket_extent(bucket, axis_names[axis], rounded);
        }
        add_layout(bucket, tensor);
        previous = tensor;
    }
    bucket->owner = NULL;
}

/* Hexadecimal, since that is exact and the same in every locale. */
static void add_real(hone_bucket *bucket, const char *name, double value)
{
    if (value == floor(value) && fabs(value) < 0x1p53) {
        hone_bucket_int(bucket, name, (int64_t)value);
        return;
    }
    int exponent;
    int64_t mantissa = (int64_t)ldexp(frexp(value, &exponent), 53);
    int zeros = __builtin_ctzll((uint64_t)mantissa);
    mantissa /= (int64_t)1 << zeros;
    exponent += zeros - 53;
    hash_field(bucket, name, hn_hash_int((uint64_t)mantissa, (uint64_t)exponent));
    if (bucket->key) {
        char text[48];
        snprintf(text, sizeof text, "%s0x%" PRIx64 "p%d", mantissa < 0 ? "-" : "",
                 (uint64_t)imaxabs(mantissa), exponent);
        write_field(bucket, name, text, false);
    }
}

static void add_expression(hone_bucket *bucket, const char *name, const hn_expression *expression)
{
    hash_field(bucket, name, expression->hash);
    if (bucket->key) {
        char text[HN_EXPRESSION_TEXT_BYTES];
        hn_expression_text(expression, text);
        write_field(bucket, name, text, false);
    }
}

static void add_attr(const hone_problem *problem, int attr, hone_bucket *bucket)
{
    const hone_attr_def *def = &problem->op->def.attrs[attr];
    bool rounded = def->flags & HONE_ATTR_KEY_ROUNDED;
    int64_t single = 0;
    const int64_t *values = &single;
    int32_t count = 1;
    if (def->type == HONE_ATTR_TEXT) {
        if (hone_has_attr(problem, attr))
            add_expression(bucket, def->name, &problem->expression);
        return;
    }
    if (def->type == HONE_ATTR_CHOICE) {
        hone_bucket_word(bucket, def->name, def->choices[hone_attr_int(problem, attr)]);
        return;
    }
    if (def->type == HONE_ATTR_REAL && !rounded) {
        add_real(bucket, def->name, hone_attr_real(problem, attr));
        return;
    }
    if (def->type == HONE_ATTR_REAL)
        single = (int64_t)ceil(fmin(fabs(hone_attr_real(problem, attr)), 0x1p60));
    else if (def->type == HONE_ATTR_INTS)
        count = hone_attr_ints(problem, attr, &values);
    else
        single = hone_attr_int(problem, attr);

    for (int at = 0; at < count; at++) {
        if (rounded)
            hone_bucket_extent(bucket, def->name,
                               values[at] > 0 ? hone_round_extent(values[at], 1) : 0);
        else
            hone_bucket_int(bucket, def->name, values[at]);
    }
}

static void fill(const hone_problem *problem, hone_bucket *bucket)
{
    const hn_operator *op = problem->op;
    if (op->def.bucket)
        op->def.bucket(op->def.user, problem, bucket);
    else
        add_default_bucket(problem, bucket);
    for (int attr = 0; attr < op->attr_count; attr++)
        if (!(op->def.attrs[attr].flags & HONE_ATTR_KEY_NONE))
            add_attr(problem, attr, bucket);
    for (int operand = 0; operand < op->operand_count; operand++)
        if (hone_operand(problem, operand) && problem->leaders[operand] != operand)
            hone_bucket_word(bucket, op->def.operands[operand].name,
                             op->def.operands[problem->leaders[operand]].name);
}

uint64_t hn_bucket_hash(const hone_problem *problem)
{
    hone_bucket bucket = {.hash = (uintptr_t)problem->op};
    fill(problem, &bucket);
    return bucket.hash;
}

void hn_make_key(const hone_problem *problem, hn_key *key)
{
    memset(key, 0, sizeof *key);
    hone_bucket bucket = {.key = key};
    fill(problem, &bucket);
    if (bucket.cut) {
        size_t length = strlen(key->bucket);
        snprintf(key->bucket + length, HN_BUCKET_BYTES - length, " rest=%016" PRIx64, bucket.hash);
    }
    snprintf(key->op, sizeof key->op, "%s", problem->op->def.name);
    key->revision = problem->op->def.revision;
    key->id = hn_hash_text(hn_hash_int(hn_hash_text(0, key->op), key->revision), key->bucket);
}

/* The length of a field's name with its "=", or of the whole field if its value is no number. */
static size_t word_length(const char *field)
{
    size_t whole = strcspn(field, " "), name = strcspn(field, "= ") + 1;
    return name < whole && strspn(field + name, "-0123456789") == whole - name ? name : whole;
}

bool hn_has_same_words(const hn_key *key, const char *bucket)
{
    const char *own = key->bucket;
    while (*own && *bucket) {
        if (word_length(own) != word_length(bucket) || memcmp(own, bucket, word_length(own)) != 0)
            return false;
        own += strcspn(own, " ");
        bucket += strcspn(bucket, " ");
        own += *own == ' ';
        bucket += *bucket == ' ';
    }
    return *own == *bucket;
}
