#include "reader.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/text_file.h"
#include "os/file.h"
#include "problem/image.h"

#include <stdlib.h>

enum { MOST_BYTES = 4 << 20 };

static bool read_attr(hn_reader *reader, const cJSON *json, hone_attr_def *def)
{
    static const char *const keys[] = {"type", "default", "key", NULL};
    static const char *const types[] = {"int", "real", "bool", NULL};
    static const char *const roles[] = {"exact", "rounded", "none", NULL};
    static const uint32_t role_flags[] = {0, HONE_ATTR_KEY_ROUNDED, HONE_ATTR_KEY_NONE};
    int type = hn_position_of_word(types, json);
    if (type < 0 && !cJSON_IsObject(json))
        return hn_json_expected(json, "int, real or bool, or an object with a type", reader->fault);
    if ((type < 0 && !hn_json_known_keys(json, keys, reader->fault)) ||
        !hn_read_identifier(reader, json->string, &def->name) ||
        !hn_read_choice(reader, json, "type", types, &type))
        return false;
    def->type = HONE_ATTR_INT + type;
    int role = hn_position_of_name(roles, def->type == HONE_ATTR_REAL ? "none" : "exact");
    if (!hn_read_choice(reader, json, "key", roles, &role))
        return false;

    const cJSON *usual = hn_json_get(json, "default");
    def->flags = role_flags[role] | (usual ? 0 : HONE_ATTR_REQUIRED);
    if (!usual)
        return true;
    const hn_domain *domain = def->type == HONE_ATTR_INT ? &hn_integers : &hn_reals;
    def->fallback = cJSON_IsNumber(usual) ? usual->valuedouble : cJSON_IsTrue(usual);
    if (def->type == HONE_ATTR_BOOL
            ? cJSON_IsBool(usual)
            : cJSON_IsNumber(usual) && hn_is_in_domain(domain, def->fallback))
        return true;
    hn_json_expected(usual, def->type == HONE_ATTR_BOOL ? "true or false" : domain->description,
                     reader->fault);
    return hn_fault_at(reader->fault, "default");
}

static bool read_attrs(hn_reader *reader, const cJSON *json)
{
    hn_manifest *manifest = reader->manifest;
    if (json && !hn_check_count(reader, json, true, 0, HONE_MAX_ATTRS))
        return hn_fault_at(reader->fault, "attrs");
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next) {
        hone_attr_def *def = &manifest->attrs[manifest->attr_count++];
        if (!read_attr(reader, item, def))
            return hn_fault_at(reader->fault, "attrs: %.80s", item->string);
        manifest->names[manifest->name_count++] = def->name;
    }
    return true;
}

/* A size is a name that stands alone in an operand's shape. */
static bool find_sizes(hn_reader *reader, const cJSON *operand)
{
    hn_manifest *manifest = reader->manifest;
    const cJSON *shape = hn_json_get(operand, "shape");
    for (const cJSON *item = shape ? shape->child : NULL; item; item = item->next) {
        const char *text = cJSON_GetStringValue(item);
        if (!text || !hn_is_identifier(text) || hn_position_of_name(manifest->names, text) >= 0)
            continue;
        if (manifest->name_count == manifest->attr_count + HN_MAX_SIZES)
            return hn_fault_set(reader->fault, "the shapes may name at most %d sizes",
                                HN_MAX_SIZES);
        if (!hn_read_identifier(reader, text, &manifest->names[manifest->name_count++]))
            return false;
    }
    return true;
}

static bool read_flags(hn_reader *reader, const cJSON *json, uint32_t *flags)
{
    static const char *const accesses[] = {"in", "out", "inout", NULL};
    static const char *const images[] = {"none", "2d", "3d", NULL};
    static const char *const origins[] = {"random", "real", NULL};
    int access = -1, image = 0, is_real = 0;
    bool optional = false, overwritable = false, normalized = false;
    if (!hn_read_choice(reader, json, "access", accesses, &access) ||
        !hn_read_choice(reader, json, "image", images, &image) ||
        !hn_read_choice(reader, json, "data", origins, &is_real) ||
        !hn_read_flag(reader, json, "optional", &optional) ||
        !hn_read_flag(reader, json, "overwritable", &overwritable) ||
        !hn_read_flag(reader, json, "normalized", &normalized))
        return false;
    *flags = (HONE_OPERAND_IN + access) | image * HONE_OPERAND_IMAGE_2D |
             is_real * HONE_OPERAND_REAL_DATA | optional * HONE_OPERAND_OPTIONAL |
             overwritable * HONE_OPERAND_OVERWRITABLE | normalized * HONE_OPERAND_NORMALIZED;
    return true;
}

static bool check_image(hn_reader *reader, uint32_t flags, const hn_declared_tensor *tensor)
{
    const int dimensions = flags & HONE_OPERAND_IMAGE_3D ? 3 : 2;
    if (flags & HONE_OPERAND_OPTIONAL)
        return hn_fault_set(reader->fault, "optional: a kernel cannot be given no image");
    if (tensor->shape.count != dimensions && tensor->shape.count != dimensions + 1)
        return hn_fault_set(reader->fault,
                            "shape: an image's is [%sheight, width], and then perhaps its channels",
                            dimensions == 3 ? "depth, " : "");
    return hn_channel_type(tensor->dtype, flags) ||
           hn_fault_set(reader->fault, "dtype: no image holds %s%s",
                        flags & HONE_OPERAND_NORMALIZED ? "normalized " : "",
                        hone_dtype_name(tensor->dtype));
}

/* Enough for a sum in another order. */
static double usual_tolerance(hone_dtype dtype)
{
    static const double tolerances[HONE_F64 + 1] = {
        [HONE_F64] = 1e-12, [HONE_F32] = 1e-5, [HONE_F16] = 1e-3, [HONE_BF16] = 1e-2};
    return tolerances[dtype];
}

static bool read_checking(hn_reader *reader, const cJSON *json, int operand)
{
    const uint32_t flags = reader->manifest->operand_defs[operand].flags;
    hn_declared_tensor *tensor = &reader->manifest->operands[operand];
    const cJSON *given = hn_json_get(json, "tolerance");
    if (given && !(flags & HONE_OPERAND_OUT))
        return hn_fault_set(reader->fault, "tolerance: only an output has one");
    if (given && !(cJSON_IsNumber(given) && given->valuedouble >= 0 && given->valuedouble < 1))
        return hn_json_expected(given, "a number from 0 to under 1", reader->fault) ||
               hn_fault_at(reader->fault, "tolerance");
    const double tolerance = given ? given->valuedouble : usual_tolerance(tensor->dtype);
    reader->manifest->checking.tolerances[operand] = tolerance;
    reader->digest = hn_hash_bytes(reader->digest, &tolerance, sizeof tolerance);

    if (!hn_json_get(json, "range"))
        return true;
    if (!(flags & HONE_OPERAND_IN) || (flags & HONE_OPERAND_REAL_DATA))
        return hn_fault_set(reader->fault, "range: only an input with random data has one");
    if (!hn_read_formulas(reader, json, "range", &hn_reals, 2, 2, &tensor->range))
        return false;
    const hn_formula *ends = tensor->range.at;
    return ends[0].tree || ends[1].tree || ends[0].constant <= ends[1].constant ||
           hn_fault_set(reader->fault, "range: the lower end comes first");
}

static bool read_operand(hn_reader *reader, const cJSON *json, int operand)
{
    static const char *const keys[] = {"access",       "dtype",     "shape",      "optional",
                                       "overwritable", "image",     "normalized", "data",
                                       "range",        "tolerance", NULL};
    hone_operand_def *def = &reader->manifest->operand_defs[operand];
    hn_declared_tensor *tensor = &reader->manifest->operands[operand];
    if (!hn_json_known_keys(json, keys, reader->fault) || !read_flags(reader, json, &def->flags) ||
        !hn_read_declared_tensor(reader, json, tensor))
        return false;
    def->name = tensor->name;
    def->types = HONE_TYPE(tensor->dtype);
    return (!(def->flags & HN_OPERAND_IMAGE) || check_image(reader, def->flags, tensor)) &&
           read_checking(reader, json, operand);
}

static bool read_operands(hn_reader *reader, const cJSON *json)
{
    if (!hn_check_count(reader, json, true, 1, HONE_MAX_OPERANDS))
        return hn_fault_at(reader->fault, "operands");
    for (const cJSON *item = json->child; item; item = item->next)
        if (!find_sizes(reader, item))
            return hn_fault_at(reader->fault, "operands: %.80s: shape", item->string);
    for (const cJSON *item = json->child; item; item = item->next)
        if (!read_operand(reader, item, reader->manifest->operand_count++))
            return hn_fault_at(reader->fault, "operands: %.80s", item->string);
    return true;
}

/* A candidate passed by giving the reference's results, so its trials last only as long as those.
 */
static bool choose_reference(hn_reader *reader, const cJSON *root, hn_declared_variant *variants,
                             int count)
{
    const char *names[HN_MAX_VARIANTS + 1] = {0};
    for (int at = 0; at < count; at++)
        names[at] = variants[at].def.name;
    int chosen = 0;
    if (!hn_read_choice(reader, root, "reference", names, &chosen))
        return false;
    const hn_declared_variant *reference = &variants[chosen];
    uint64_t hash = hn_hash_text(hn_hash_text(reference->def.revision, reference->def.source),
                                 reference->def.build_options);
    for (int knob = 0; knob < reference->knob_count; knob++)
        hash = hn_hash_int(hash, (uint64_t)reference->knobs[knob].fallback);
    for (int at = 0; at < count; at++)
        variants[at].def.revision = (uint32_t)hn_hash_int(hash, variants[at].def.revision);
    reader->manifest->def.reference_variant = &reference->def;
    reader->manifest->checking.has_stand_ins = !hn_json_get(root, "reference");
    return true;
}

static bool read_variants(hn_reader *reader, const cJSON *root)
{
    const cJSON *json = hn_json_get(root, "variants");
    if (!hn_check_count(reader, json, false, 1, HN_MAX_VARIANTS))
        return hn_fault_at(reader->fault, "variants");
    hn_declared_variant *variants =
        hn_reader_take(reader, (size_t)cJSON_GetArraySize(json) * sizeof *variants);
    if (!variants)
        return false;
    const uint64_t digest = reader->digest;
    int count = 0;
    for (const cJSON *item = json->child; item; item = item->next, count++) {
        reader->digest = digest;
        if (!hn_read_variant(reader, item, &variants[count]))
            return hn_fault_at(reader->fault, "variants: item %d", count + 1);
        reader->manifest->variants[count] = &variants[count].def;
    }
    return choose_reference(reader, root, variants, count);
}

static bool read_root(hn_reader *reader, const cJSON *root)
{
    static const char *const keys[] = {"version", "operator", "description", "operands", "attrs",
                                       "require", "variants", "reference",   NULL};
    hn_manifest *manifest = reader->manifest;
    const cJSON *version = hn_json_get(root, "version"), *name = hn_json_get(root, "operator");
    if (cJSON_IsObject(root) && !(cJSON_IsNumber(version) && version->valuedouble == 1))
        return hn_json_expected(version, "1, the only one that this release reads",
                                reader->fault) ||
               hn_fault_at(reader->fault, "version");
    if (!hn_json_known_keys(root, keys, reader->fault))
        return false;
    if (!cJSON_IsString(name))
        return hn_json_expected(name, "a name such as \"myapp.saxpy\"", reader->fault) ||
               hn_fault_at(reader->fault, "operator");
    manifest->def = (hone_operator){.size = sizeof manifest->def,
                                    .name = hn_reader_print(reader, "%s", name->valuestring),
                                    .operands = manifest->operand_defs,
                                    .attrs = manifest->attrs,
                                    .variants = manifest->variants,
                                    .check = hn_manifest_check,
                                    .bucket = hn_manifest_bucket,
                                    .generate = hn_manifest_generate,
                                    .user = manifest};
    manifest->checking.checks_arguments = true;
    reader->names = manifest->names;
    return read_attrs(reader, hn_json_get(root, "attrs")) &&
           read_operands(reader, hn_json_get(root, "operands")) &&
           hn_read_conditions(reader, root, &manifest->conditions) && read_variants(reader, root);
}

static hone_status define(hn_registry *registry, const char *bytes, size_t size, const char *folder,
                          hn_manifest **manifest)
{
    hn_fault fault;
    hn_reader reader = {
        .manifest = calloc(1, sizeof(hn_manifest)), .fault = &fault, .folder = folder};
    if (!reader.manifest)
        return hn_out_of_memory();
    char *text = hn_text_decode(bytes, size, &fault);
    cJSON *root = text ? hn_json_parse(text, &fault) : NULL;
    const bool is_read = root && read_root(&reader, root);
    cJSON_Delete(root);
    free(text);

    const hone_status status = reader.manifest->arena.failed ? hn_out_of_memory()
                               : !is_read ? hn_fail(HONE_ERROR_DEFINITION, "%s", fault.text)
                                          : hn_registry_add_checked(registry, &reader.manifest->def,
                                                                    &reader.manifest->checking);
    if (status == HONE_OK)
        *manifest = reader.manifest;
    else
        hn_manifest_destroy(reader.manifest);
    return status;
}

hone_status hn_manifest_load(hn_registry *registry, const char *path, hn_manifest **manifest)
{
    hn_fault fault;
    char *bytes;
    size_t size;
    if (!hn_regular_file_read(path, MOST_BYTES, &bytes, &size, &fault))
        return hn_fail(HONE_ERROR_DEFINITION, "%.1024s: %s", path, fault.text);
    char folder[HN_PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s", (int)hn_folder_length(path), path);
    const hone_status status = define(registry, bytes, size, folder, manifest);
    free(bytes);
    return status == HONE_OK ? HONE_OK : hn_fail(status, "%.1024s: %s", path, hone_last_error());
}

hone_status hn_manifest_parse(hn_registry *registry, const char *text, const char *folder,
                              hn_manifest **manifest)
{
    char start[HN_PATH_BYTES] = "";
    if (folder && *folder && snprintf(start, sizeof start, "%s/", folder) >= HN_PATH_BYTES)
        return hn_fail(HONE_ERROR_ARGUMENT, "the manifest's folder has too long a path");
    if (strlen(text) > MOST_BYTES)
        return hn_fail(HONE_ERROR_DEFINITION, "the manifest is over the limit of %d MiB",
                       MOST_BYTES >> 20);
    const hone_status status = define(registry, text, strlen(text), start, manifest);
    return status == HONE_OK ? HONE_OK : hn_fail(status, "the manifest: %s", hone_last_error());
}

void hn_manifest_destroy(hn_manifest *manifest)
{
    if (manifest)
        hn_arena_free(&manifest->arena);
    free(manifest);
}
