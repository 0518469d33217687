#include "../process.h"

#include "../thread.h"
#include "wide.h"

#include <stdlib.h>
#include <string.h>

/* Each value is kept once, for good, as getenv's are. */
const char *hn_variable(const char *name)
{
    enum { LONGEST = 32768 };
    static hn_mutex lock = HN_MUTEX_INIT;
    static wchar_t wide[LONGEST];
    static char text[3 * LONGEST];
    static struct value {
        struct value *next;
        char text[];
    } * values;
    struct value *found = NULL;
    hn_mutex_lock(&lock);
    if (GetEnvironmentVariableW(hn_widen(name).text, wide, LONGEST) &&
        hn_narrow_path(wide, text, sizeof text)) {
        found = values;
        while (found && strcmp(found->text, text) != 0)
            found = found->next;
        if (!found && (found = malloc(sizeof *found + strlen(text) + 1))) {
            memcpy(found->text, text, strlen(text) + 1);
            found->next = values;
            values = found;
        }
    }
    hn_mutex_unlock(&lock);
    return found ? found->text : NULL;
}

long hn_process_id(void)
{
    return (long)GetCurrentProcessId();
}

bool hn_process_has_ended(long id)
{
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)id);
    if (!process)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    const bool has_ended = WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return has_ended;
}

hn_host_name hn_this_host(void)
{
    hn_host_name host = {""};
    GetComputerNameA(host.text, &(DWORD){sizeof host.text});
    return host;
}

hn_process_space hn_this_process_space(void)
{
    return (hn_process_space){"windows", 0};
}

static void (*find_function(const char *library, const char *name))(void)
{
    HMODULE module = GetModuleHandleA(library);
    return module ? (void (*)(void))GetProcAddress(module, name) : NULL;
}

static void (*before_exit)(void);

/* Once libraries are being unloaded, all other threads have been killed, perhaps with locks held.
 */
static void call_unless_too_late(void)
{
    BOOLEAN(WINAPI * is_unloading)
    (void) = (BOOLEAN(WINAPI *)(void))find_function("ntdll.dll", "RtlDllShutdownInProgress");
    if (is_unloading && !is_unloading())
        before_exit();
}

/* A DLL's own atexit runs only as it is unloaded. So this goes to whichever C runtime the program
 * has, and the DLL stays loaded for it. */
void hn_call_before_exit(void (*function)(void))
{
    static const char *const runtimes[][2] = {{"ucrtbase.dll", "_crt_atexit"},
                                              {"msvcrt.dll", "_onexit"}};
    before_exit = function;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (const char *)&before_exit, &(HMODULE){NULL});
    for (int at = 0; at < 2; at++) {
        void (*add)(void) = find_function(runtimes[at][0], runtimes[at][1]);
        if (add)
            ((void (*)(void (*)(void)))add)(call_unless_too_late);
    }
}
