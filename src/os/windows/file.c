#include "../process.h"
#include "wide.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <sys/stat.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

hn_error_text hn_describe_errno(int number)
{
    hn_error_text result;
    strerror_s(result.text, sizeof result.text, number);
    return result;
}

bool hn_current_folder(char path[HN_PATH_BYTES])
{
    hn_wide_path wide;
    const DWORD length = GetCurrentDirectoryW(HN_PATH_BYTES, wide.text);
    return length > 0 && length < HN_PATH_BYTES && hn_narrow_path(wide.text, path, HN_PATH_BYTES);
}

bool hn_user_cache_folder(char path[HN_PATH_BYTES])
{
    const char *folder = hn_variable("LOCALAPPDATA");
    return folder && hn_path_is_absolute(folder) &&
           snprintf(path, HN_PATH_BYTES, "%s", folder) < HN_PATH_BYTES;
}

static HANDLE open_existing(const char *path, DWORD access)
{
    /* Without that flag, a folder cannot be opened. */
    return CreateFileW(hn_widen(path).text, access, SHARE_ALL, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

hn_file_facts hn_inspect_file(const char *path)
{
    HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return (hn_file_facts){.error = hn_last_errno()};
    BY_HANDLE_FILE_INFORMATION about = {0};
    const bool is_on_disk =
        GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &about);
    const bool is_folder = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    CloseHandle(file);
    return (hn_file_facts){0, is_on_disk && !is_folder, is_folder,
                           (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow};
}

bool hn_is_link(const char *path)
{
    const DWORD attributes = GetFileAttributesW(hn_widen(path).text);
    return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_REPARSE_POINT;
}

int hn_check_write_access(const char *path)
{
    HANDLE file = open_existing(path, FILE_WRITE_DATA);
    if (file == INVALID_HANDLE_VALUE)
        return hn_last_errno();
    CloseHandle(file);
    return 0;
}

/* Only the first `length` bytes count. */
static int create_folder(const char *path, size_t length)
{
    char folder[HN_PATH_BYTES];
    if (snprintf(folder, sizeof folder, "%.*s", (int)length, path) >= (int)sizeof folder)
        return ENAMETOOLONG;
    if (length == 0 || hn_inspect_file(folder).error != ENOENT)
        return 0;
    folder[length - 1] = '\0';
    const int error = create_folder(path, hn_folder_length(folder));
    folder[length - 1] = path[length - 1];
    if (error || CreateDirectoryW(hn_widen(folder).text, NULL))
        return error;
    return GetLastError() == ERROR_ALREADY_EXISTS ? 0 : hn_last_errno();
}

int hn_create_folders(const char *path)
{
    return create_folder(path, strlen(path));
}

/* A file inherits its folder's rights, and those of a user's own folders are private. */
int hn_create_private(const char *path)
{
    const int error = create_folder(path, hn_folder_length(path));
    if (error || !hn_inspect_file(path).error)
        return error;
    HANDLE file =
        CreateFileW(hn_widen(path).text, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_ALWAYS, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return hn_last_errno();
    CloseHandle(file);
    return 0;
}

int hn_replace_file(const char *from, const char *to)
{
    return MoveFileExW(hn_widen(from).text, hn_widen(to).text, MOVEFILE_REPLACE_EXISTING)
               ? 0
               : hn_last_errno();
}

FILE *hn_open_file(const char *path, const char *mode)
{
    const bool reads = mode[0] == 'r';
    const int writing = _O_WRONLY | _O_CREAT | (strchr(mode, 'x') ? _O_EXCL : _O_TRUNC);
    const int descriptor =
        _wopen(hn_widen(path).text, _O_BINARY | _O_NOINHERIT | (reads ? _O_RDONLY : writing),
               _S_IREAD | _S_IWRITE);
    return descriptor < 0 ? NULL : _fdopen(descriptor, reads ? "rb" : "wb");
}

FILE *hn_binary_input(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    return stdin;
}

int hn_map_file(const char *path, size_t size, const void **bytes)
{
    HANDLE file = open_existing(path, GENERIC_READ);
    if (file == INVALID_HANDLE_VALUE)
        return hn_last_errno();
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    *bytes = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : NULL;
    const int error = *bytes ? 0 : hn_last_errno();
    if (mapping)
        CloseHandle(mapping);
    CloseHandle(file);
    return error;
}

void hn_unmap_file(const void *bytes, size_t size)
{
    UnmapViewOfFile(bytes);
}

/* It also asks the console for UTF-8 and for escape sequences, as other terminals have them. */
bool hn_is_terminal(FILE *stream)
{
    HANDLE console = (HANDLE)_get_osfhandle(_fileno(stream));
    DWORD mode;
    return GetConsoleMode(console, &mode) && SetConsoleOutputCP(CP_UTF8) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void hn_discard_output(FILE *stream)
{
    (void)!freopen("NUL", "w", stream);
}
