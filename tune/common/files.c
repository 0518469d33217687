#include "files.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool cannot_write(const char *path, hn_fault *fault)
{
    return hn_fault_set(fault, "cannot write %s: %s", path, strerror(errno));
}

bool hn_output_is_replaced(const char *path)
{
    const hn_file_facts facts = hn_inspect_file(path);
    return !hn_is_link(path) && (facts.error || facts.is_regular);
}

bool hn_output_open(hn_output *output, const char *path, hn_fault *fault)
{
    *output = (hn_output){.path = path};
    if (strcmp(path, "-") == 0) {
        output->stream = stdout;
        return true;
    }
    if (hn_output_is_replaced(path)) {
        const size_t size = strlen(path) + 32;
        output->temporary = malloc(size);
        if (!output->temporary)
            return cannot_write(path, fault);
        snprintf(output->temporary, size, "%s.%ld.part", path, hn_process_id());
    }
    output->stream =
        output->temporary ? hn_open_file(output->temporary, "wbx") : hn_open_file(path, "wb");
    if (output->stream)
        return true;
    cannot_write(path, fault);
    free(output->temporary);
    return false;
}

bool hn_output_close(hn_output *output, hn_fault *fault)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    if (output->stream != stdout)
        written = fclose(output->stream) == 0 && written;
    if (written && output->temporary)
        written = (errno = hn_replace_file(output->temporary, output->path)) == 0;
    if (!written)
        cannot_write(output->path, fault);
    if (!written && output->temporary)
        remove(output->temporary);
    free(output->temporary);
    return written;
}

bool hn_output_possible(const char *path, hn_fault *fault)
{
    if (strcmp(path, "-") == 0)
        return true;
    if (hn_inspect_file(path).is_folder)
        return hn_fault_set(fault, "cannot write %s: it is a folder", path);
    if (!hn_output_is_replaced(path))
        return (errno = hn_check_write_access(path)) == 0 || errno == ENOENT ||
               cannot_write(path, fault);

    hn_output output;
    if (!hn_output_open(&output, path, fault))
        return false;
    fclose(output.stream);
    if (output.temporary)
        remove(output.temporary);
    free(output.temporary);
    return true;
}

bool hn_make_folders(const char *path, hn_fault *fault)
{
    const int error = hn_create_folders(path);
    if (error)
        return hn_fault_set(fault, "cannot make the folder %s: %s", path, strerror(error));
    if (!hn_inspect_file(path).is_folder)
        return hn_fault_set(fault, "cannot make the folder %s: a file has that name", path);
    return true;
}
