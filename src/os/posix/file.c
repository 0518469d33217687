#include "../file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define CACHES_IN_HOME "/Library/Caches"
#else
#define CACHES_IN_HOME "/.cache"
#endif

hn_error_text hn_describe_errno(int number)
{
    hn_error_text result = {""};
#ifdef __GLIBC__
    hn_error_text space;
    snprintf(result.text, sizeof result.text, "%s", strerror_r(number, space.text, sizeof space));
#else
    (void)strerror_r(number, result.text, sizeof result.text);
#endif
    return result;
}

bool hn_current_folder(char path[HN_PATH_BYTES])
{
    return getcwd(path, HN_PATH_BYTES) != NULL;
}

/* The XDG specification has relative paths ignored. */
static const char *absolute_folder(const char *variable)
{
    const char *folder = getenv(variable);
    return folder && hn_path_is_absolute(folder) ? folder : NULL;
}

bool hn_user_cache_folder(char path[HN_PATH_BYTES])
{
    const char *cache_home = absolute_folder("XDG_CACHE_HOME");
    const char *base = cache_home ? cache_home : absolute_folder("HOME");
    return base && snprintf(path, HN_PATH_BYTES, "%s%s", base, cache_home ? "" : CACHES_IN_HOME) <
                       HN_PATH_BYTES;
}

hn_file_facts hn_inspect_file(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return (hn_file_facts){.error = errno};
    return (hn_file_facts){0, S_ISREG(facts.st_mode), S_ISDIR(facts.st_mode),
                           (uint64_t)facts.st_size};
}

bool hn_is_link(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
}

int hn_check_write_access(const char *path)
{
    return access(path, W_OK) == 0 ? 0 : errno;
}

static int create_folder(const char *path, mode_t mode)
{
    return access(path, F_OK) == 0 || mkdir(path, mode) == 0 || errno == EEXIST ? 0 : errno;
}

static int create_parents(const char *path, mode_t mode)
{
    char folder[HN_PATH_BYTES];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return ENAMETOOLONG;

    int error = 0;
    for (char *slash = strchr(folder, '/'); slash && !error; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        error = slash == folder ? 0 : create_folder(folder, mode);
        *slash = '/';
    }
    return error;
}

int hn_create_folders(const char *path)
{
    const mode_t anyone = S_IRWXU | S_IRWXG | S_IRWXO;
    const int error = create_parents(path, anyone);
    return error ? error : create_folder(path, anyone);
}

int hn_create_private(const char *path)
{
    if (access(path, F_OK) == 0)
        return 0;

    const int folder_error = create_parents(path, S_IRWXU);
    if (folder_error)
        return folder_error;

    /* mknod needs no descriptor, whose closing would drop any lock that another thread has just
     * taken on the file. Not every system offers it. */
    if (mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0)
        return 0;
    if (errno == EEXIST && access(path, F_OK) == 0)
        return 0;

    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return 0;
}

int hn_replace_file(const char *from, const char *to)
{
    return rename(from, to) == 0 ? 0 : errno;
}

FILE *hn_open_file(const char *path, const char *mode)
{
    return fopen(path, mode);
}

FILE *hn_binary_input(void)
{
    return stdin;
}

int hn_map_file(const char *path, size_t size, const void **bytes)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): mmap's own error value
    const int error = *bytes == MAP_FAILED ? errno : 0;
    close(descriptor);
    return error;
}

void hn_unmap_file(const void *bytes, size_t size)
{
    munmap((void *)bytes, size);
}

bool hn_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

void hn_discard_output(FILE *stream)
{
    (void)!freopen("/dev/null", "w", stream);
}
