#include "assemble.h"

#include "device/capabilities.h"
#include "device/chain/link.h"
#include "device/retarget.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMMAND_BYTES = HN_OPTIONS_BYTES + 4 * PATH_MAX, CUDA_STATIC_LOCAL_BYTES = 48 * 1024 };

hone_device_info nvidia_device(int32_t sm)
{
    hone_device_info info = {
        .size = sizeof(hone_device_info),
        .vendor = "NVIDIA Corporation",
        .architecture = "posed",
        .name = "posed",
        .driver = "posed",
        .kind = HONE_DEVICE_GPU,
        .compute_units = sm == 90   ? 132
                         : sm == 80 ? 108
                                    : 82,
        .max_group = 1024,
        .max_items = {1024, 1024, 64},
        .float_lanes = 1,
        .local_bytes = CUDA_STATIC_LOCAL_BYTES,
        .cache_bytes = 40 << 20,
        .memory_bytes = INT64_C(80) << 30,
        .max_buffer_bytes = INT64_C(20) << 30,
    };
    hn_set_nvidia_capabilities(&info, sm);
    return info;
}

static FILE *open_in(const char *folder, const char *name, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, mode);
}

static bool write_text(const char *folder, const char *name, const char *text)
{
    FILE *file = open_in(folder, name, "w");
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

/* The caller frees it. */
static char *read_text(const char *folder, const char *name)
{
    FILE *file = open_in(folder, name, "r");
    if (!file)
        return NULL;
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

static bool run_tool(const char *command, char log[ASSEMBLY_LOG_BYTES])
{
    FILE *output = popen(command, "r");
    if (!output)
        return false;
    size_t length = strlen(log);
    for (int byte; (byte = fgetc(output)) != EOF;)
        if (length < ASSEMBLY_LOG_BYTES - 1)
            log[length++] = (char)byte;
    log[length] = '\0';
    return pclose(output) == 0;
}

static bool compile(const hone_recipe *recipe, const char *folder, char log[ASSEMBLY_LOG_BYTES])
{
    char options[HN_OPTIONS_BYTES];
    char command[COMMAND_BYTES];
    hn_build_options(recipe, NULL, options);
    snprintf(command, sizeof command,
             "'" CLANG "' -x cl -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_86 -O3 -S "
             "-Xclang -finclude-default-header -Xclang -mlink-builtin-bitcode -Xclang '" LIBCLC "' "
             "-Wno-linker-warnings %s '%s/kernel.cl' -o '%s/kernel.ptx' 2>&1",
             options, folder, folder);
    char prelude[HN_EXPRESSION_SOURCE_BYTES];
    hn_build_prelude(recipe, prelude);
    char *source;
    if (asprintf(&source, "%s%s", prelude, recipe->candidate->variant->def.source) < 0)
        return false;
    bool written = write_text(folder, "kernel.cl", source);
    free(source);
    return written && run_tool(command, log);
}

/* Clang knows neither Hopper nor its version of PTX. Both numbers keep their length. */
static bool overwrite_after(char *ptx, const char *label, const char *value)
{
    char *found = strstr(ptx, label);
    for (size_t i = 0; found && value[i]; i++)
        found[strlen(label) + i] = value[i];
    return found != NULL;
}

static bool set_target(const hone_recipe *recipe, const char *folder, bool retargets)
{
    char sm[16];
    snprintf(sm, sizeof sm, "%d", recipe->device->nvidia_sm);
    char *ptx = read_text(folder, "kernel.ptx");
    char *retargeted = NULL;
    size_t size = 0;
    bool done =
        ptx && overwrite_after(ptx, ".version ", "8.3") &&
        overwrite_after(ptx, ".target sm_", sm) &&
        (!retargets || hn_retarget_sm90a(ptx, strlen(ptx), &retargeted, &size) == HONE_OK) &&
        write_text(folder, "kernel.ptx", retargets ? retargeted : ptx);
    free(ptx);
    free(retargeted);
    return done;
}

/* It bounds the registers. Clang does not pass reqd_work_group_size on, as the driver does. */
static size_t largest_group(const hone_recipe *recipe)
{
    size_t largest = 1;
    for (int i = 0; i < recipe->step_count; i++) {
        const hn_step *step = &recipe->steps[i];
        size_t items = 1;
        for (int axis = 0; step->kind == HN_STEP_LAUNCH && axis < step->dimensions; axis++)
            items *= step->group[axis];
        largest = items > largest ? items : largest;
    }
    return largest;
}

static bool run_ptxas(int32_t sm, size_t items, const char *folder, char log[ASSEMBLY_LOG_BYTES])
{
    char command[COMMAND_BYTES];
    /* ptxas takes large local arrays only for sm_90a, though the driver does for sm_90 too. */
    snprintf(command, sizeof command,
             "'" PTXAS "' -v -arch sm_%d%s -maxntid %zu '%s/kernel.ptx' -o '%s/kernel.cubin' 2>&1",
             sm, sm == 90 ? "a" : "", items, folder, folder);
    return run_tool(command, log);
}

bool assemble_recipe(const hone_recipe *recipe, const char *folder, char log[ASSEMBLY_LOG_BYTES])
{
    bool retargets = recipe->candidate->variant->def.flags & HONE_VARIANT_SM90A;
    log[0] = '\0';
    return compile(recipe, folder, log) && set_target(recipe, folder, retargets) &&
           run_ptxas(recipe->device->nvidia_sm, largest_group(recipe), folder, log);
}

bool assemble_chain(const hone_recipe *recipe, const char *folder, char log[ASSEMBLY_LOG_BYTES])
{
    char *ptx = read_text(folder, "kernel.ptx"), *linked = NULL;
    hn_ptx_kernel kernels[HN_MAX_STEPS];
    int count = 0;
    for (const hn_step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++) {
        kernels[count] = (hn_ptx_kernel){ptx, step->name};
        count += ptx && step->kind == HN_STEP_LAUNCH && hn_can_link(&kernels[count]) == HONE_OK;
    }
    const size_t items = largest_group(recipe);
    size_t words;
    snprintf(log, ASSEMBLY_LOG_BYTES, "%s", count ? "" : hone_last_error());
    const bool done = count > 0 && hn_link_ptx(kernels, count, &linked, &words) == HONE_OK &&
                      write_text(folder, "kernel.ptx", linked) &&
                      run_ptxas(recipe->device->nvidia_sm, items, folder, log);
    free(linked);
    free(ptx);
    return done;
}
