/* Results as a table, as CSV and as JSON. */
#include "report.h"

#include <math.h>
#include <string.h>

#include "common/json_file.h"
#include "common/table.h"

enum { TEXT_FIELDS = 7, NUMBER_FIELDS = 10 };

static const char *const field_names[TEXT_FIELDS + NUMBER_FIELDS] = {
    "name",         "op",          "dtype",         "choice",        "variant",
    "knobs",        "origin",      "median_us",     "min_us",        "p90_us",
    "gb_per_s",     "tflop_per_s", "scratch_bytes", "ceiling_share", "host_us",
    "plan_seconds", "iterations"};

/* In the order of field_names. A number that is not known is NaN. */
typedef struct record {
    const char *texts[TEXT_FIELDS];
    double numbers[NUMBER_FIELDS];
} record;

static double gb_per_s(const hn_result *result)
{
    return result->work.bytes / result->timing.median_us / 1e3;
}

static double tflop_per_s(const hn_result *result)
{
    return result->work.operations / result->timing.median_us / 1e6;
}

/* The roofline: whichever of the two ceilings the case comes closer to. */
static double ceiling_share(const hn_ceiling *ceiling, const hn_result *result)
{
    if (ceiling->copy_gb_per_s <= 0)
        return NAN;
    const double peak =
        result->item->dtype == HONE_F32 ? ceiling->f32_tflop_per_s : ceiling->half_tflop_per_s;
    return fmax(gb_per_s(result) / ceiling->copy_gb_per_s, tflop_per_s(result) / peak);
}

static record make_record(const hn_report *report, const hn_result *result)
{
    const hn_case *item = result->item;
    const hn_timing *timing = &result->timing;
    return (record){{item->name, item->op->name, hone_dtype_name(item->dtype),
                     result->choice->label, result->variant, result->knobs, result->origin},
                    {timing->median_us, timing->min_us, timing->p90_us, gb_per_s(result),
                     tflop_per_s(result), (double)result->scratch_bytes,
                     ceiling_share(&report->ceiling, result), timing->host_us, result->plan_seconds,
                     timing->iterations}};
}

static void add_row(hn_table *table, const hn_report *report, const hn_result *result)
{
    hn_table_cell(table, "%s", result->item->name);
    hn_table_time(table, result->timing.median_us);
    hn_table_time(table, result->timing.min_us);
    hn_table_time(table, result->timing.p90_us);
    hn_table_cell(table, "%.1f", gb_per_s(result));
    hn_table_cell(table, "%.3f", tflop_per_s(result));
    const double share = ceiling_share(&report->ceiling, result);
    if (isfinite(share))
        hn_table_cell(table, "%.0f%%", 100 * share);
    else
        hn_table_cell(table, "-");
    hn_table_bytes(table, (double)result->scratch_bytes);
    hn_table_cell(table, "%s", result->origin);
    hn_table_cell(table, "%s%s%s", result->variant, result->knobs[0] ? " " : "", result->knobs);
}

static void print_footer(const hn_report *report, FILE *stream)
{
    const hn_ceiling *ceiling = &report->ceiling;
    fputc('\n', stream);
    hn_print_safe(stream, report->device->name);
    fprintf(stream, ": %llu trials, %llu source builds\n", (unsigned long long)report->trials,
            (unsigned long long)report->source_builds);
    if (ceiling->copy_gb_per_s > 0)
        fprintf(stream, "ceilings: copy %.1f GB/s, f32 %.3f TFLOP/s, f16 and bf16 %.3f TFLOP/s\n",
                ceiling->copy_gb_per_s, ceiling->f32_tflop_per_s, ceiling->half_tflop_per_s);
    else
        fprintf(stream, "ceilings: not measured; add --ceiling\n");
}

bool hn_print_results(const hn_report *report, FILE *stream)
{
    hn_table *table = hn_table_create((const char *const[]){"case", ">median", ">min", ">p90",
                                                            ">GB/s", ">TFLOP/s", ">ceiling",
                                                            ">scratch", "origin", "variant", NULL});
    for (size_t i = 0; i < report->count; i++)
        if (!report->results[i].error)
            add_row(table, report, &report->results[i]);
    const bool printed = hn_table_print(table, stream);
    hn_table_free(table);
    print_footer(report, stream);
    return printed;
}

static void print_csv_record(const record *fields, FILE *stream)
{
    for (int i = 0; i < TEXT_FIELDS; i++) {
        fputs(i ? "," : "", stream);
        hn_print_csv_text(stream, fields->texts[i]);
    }
    for (int i = 0; i < NUMBER_FIELDS; i++) {
        fputc(',', stream);
        if (isfinite(fields->numbers[i]))
            fprintf(stream, "%.12g", fields->numbers[i]);
    }
    fputc('\n', stream);
}

void hn_print_csv(const hn_report *report, FILE *stream)
{
    for (int i = 0; i < TEXT_FIELDS + NUMBER_FIELDS; i++)
        fprintf(stream, "%s%s", i ? "," : "", field_names[i]);
    fputc('\n', stream);
    for (size_t i = 0; i < report->count; i++) {
        if (report->results[i].error)
            continue;
        const record fields = make_record(report, &report->results[i]);
        print_csv_record(&fields, stream);
    }
}

cJSON *hn_add_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    return hn_finish_json(object, cJSON_AddItemToArray(array, object));
}

bool hn_add_item(cJSON *object, const char *name, cJSON *item)
{
    return hn_finish_json(item, cJSON_AddItemToObject(object, name, item)) != NULL;
}

cJSON *hn_finish_json(cJSON *document, bool complete)
{
    if (complete)
        return document;
    cJSON_Delete(document);
    return NULL;
}

static bool add_text(cJSON *object, const char *name, const char *text)
{
    if (strcmp(name, "knobs") == 0)
        return hn_json_add_knobs(cJSON_AddObjectToObject(object, name), text);
    return cJSON_AddStringToObject(object, name, text);
}

static bool add_record(cJSON *cases, const record *fields)
{
    cJSON *object = hn_add_object(cases);
    for (int i = 0; i < TEXT_FIELDS; i++)
        if (!add_text(object, field_names[i], fields->texts[i]))
            return false;
    for (int i = 0; i < NUMBER_FIELDS; i++)
        if (!cJSON_AddNumberToObject(object, field_names[TEXT_FIELDS + i], fields->numbers[i]))
            return false;
    return true;
}

static bool add_failure(cJSON *failures, const hn_result *result)
{
    cJSON *object = hn_add_object(failures);
    return cJSON_AddStringToObject(object, "name", result->item->name) &&
           cJSON_AddStringToObject(object, "choice", result->choice->label) &&
           cJSON_AddStringToObject(object, "error", result->error);
}

static bool add_ceiling(cJSON *document, const hn_ceiling *ceiling)
{
    if (ceiling->copy_gb_per_s <= 0)
        return true;
    cJSON *object = cJSON_AddObjectToObject(document, "ceiling");
    return cJSON_AddNumberToObject(object, "copy_gb_per_s", ceiling->copy_gb_per_s) &&
           cJSON_AddNumberToObject(object, "f32_tflop_per_s", ceiling->f32_tflop_per_s) &&
           cJSON_AddNumberToObject(object, "half_tflop_per_s", ceiling->half_tflop_per_s);
}

cJSON *hn_results_json(const hn_report *report)
{
    cJSON *document = cJSON_CreateObject();
    bool complete =
        cJSON_AddStringToObject(document, "device", report->device->name) &&
        cJSON_AddStringToObject(document, "driver", report->device->driver) &&
        cJSON_AddNumberToObject(document, "trials", (double)report->trials) &&
        cJSON_AddNumberToObject(document, "source_builds", (double)report->source_builds) &&
        (!report->is_sustained || cJSON_AddTrueToObject(document, "sustained")) &&
        add_ceiling(document, &report->ceiling);
    cJSON *cases = cJSON_AddArrayToObject(document, "cases");
    cJSON *failures = cJSON_AddArrayToObject(document, "failures");
    for (size_t i = 0; i < report->count && complete; i++) {
        const hn_result *result = &report->results[i];
        const record fields = make_record(report, result);
        complete = result->error ? add_failure(failures, result) : add_record(cases, &fields);
    }
    return hn_finish_json(document, complete && cases && failures);
}
