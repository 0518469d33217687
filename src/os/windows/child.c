/* A child's channel is the pipes that it starts with as its standard input and output. */
#include "../clock.h"
#include "../pipe.h"
#include "wide.h"

#include <errno.h>
#include <io.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { LONGEST_LINE = 32768, PIPE_BYTES = 1 << 17, KILLED = 0x4B494C4C };

static const double POLL_SECONDS = 0.002;

size_t hn_pipe_write(hn_channel channel, const char *bytes, size_t size)
{
    DWORD done;
    return WriteFile((HANDLE)channel.writing, bytes, (DWORD)size, &done, NULL) ? done : 0;
}

size_t hn_pipe_read(hn_channel channel, char *bytes, size_t size)
{
    DWORD done;
    return ReadFile((HANDLE)channel.reading, bytes, (DWORD)size, &done, NULL) ? done : 0;
}

static wchar_t *environment;
static HANDLE job; /* closed only as this process ends, which then ends its children */

bool hn_keep_environment(void)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    job = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    environment = GetEnvironmentStringsW();
    return environment != NULL;
}

/* The setting comes first, since the first of two is the one that counts. The caller frees it. */
static wchar_t *environment_with(const char *setting)
{
    const hn_wide_path first = hn_widen(setting ? setting : "");
    const size_t start = setting ? wcslen(first.text) + 1 : 0;
    size_t length = 0;
    while (environment[length])
        length += wcslen(environment + length) + 1;
    wchar_t *block = calloc(start + length + 2, sizeof *block);
    if (block) {
        wmemcpy(block, first.text, start);
        wmemcpy(block + start, environment, length);
    }
    return block;
}

/* As the C runtime will split it: in quotes, where backslashes count double only before a quote. */
static bool quote_arguments(char *const *arguments, wchar_t line[LONGEST_LINE])
{
    size_t length = 0;
    for (; *arguments; arguments++) {
        const hn_wide_path word = hn_widen(*arguments);
        if (length + 2 * wcslen(word.text) + 4 > LONGEST_LINE || (**arguments && !word.text[0]))
            return false;
        line[length++] = L'"';
        for (const wchar_t *at = word.text; *at; at++) {
            const wchar_t after = at[wcsspn(at, L"\\")];
            if (after == L'"' || !after)
                line[length++] = L'\\';
            line[length++] = *at;
        }
        line[length++] = L'"';
        line[length++] = L' ';
    }
    line[length] = 0;
    return true;
}

static int spawn(char *const *arguments, const char *setting, STARTUPINFOW *start,
                 PROCESS_INFORMATION *made)
{
    wchar_t line[LONGEST_LINE];
    hn_wide_path program;
    if (!quote_arguments(arguments, line) || !GetModuleFileNameW(NULL, program.text, HN_PATH_BYTES))
        return E2BIG;
    wchar_t *variables = environment_with(setting);
    if (!variables)
        return ENOMEM;
    SetHandleInformation(start->hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SetHandleInformation(start->hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    const int error = CreateProcessW(program.text, line, NULL, NULL, TRUE,
                                     CREATE_UNICODE_ENVIRONMENT, variables, NULL, start, made)
                          ? 0
                          : hn_last_errno();
    free(variables);
    return error;
}

int hn_child_start(hn_child *child, char *const *arguments, char *setting)
{
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION made = {0};
    HANDLE reading = NULL, writing = NULL;
    const int error = CreatePipe(&start.hStdInput, &writing, NULL, PIPE_BYTES) &&
                              CreatePipe(&reading, &start.hStdOutput, NULL, PIPE_BYTES)
                          ? spawn(arguments, setting, &start, &made)
                          : hn_last_errno();
    CloseHandle(start.hStdInput);
    CloseHandle(start.hStdOutput);
    if (error) {
        CloseHandle(reading);
        CloseHandle(writing);
        return error;
    }
    AssignProcessToJobObject(job, made.hProcess);
    CloseHandle(made.hThread);
    *child = (hn_child){.id = (long)made.dwProcessId,
                        .handle = made.hProcess,
                        .channel = {(intptr_t)reading, (intptr_t)writing}};
    return 0;
}

/* Such pipes cannot be waited for. */
void hn_wait_for_news(hn_child *const *children, size_t count, double seconds)
{
    for (const double deadline = hn_seconds() + seconds;; hn_sleep(POLL_SECONDS)) {
        bool has_any = false;
        for (size_t i = 0; i < count; i++) {
            DWORD waiting = 0;
            children[i]->has_news =
                children[i]->id && (!PeekNamedPipe((HANDLE)children[i]->channel.reading, NULL, 0,
                                                   NULL, &waiting, NULL) ||
                                    waiting > 0);
            has_any |= children[i]->has_news;
        }
        if (has_any || hn_stop_is_requested() || hn_seconds() >= deadline)
            return;
    }
}

hn_ending hn_child_end(hn_child *child, double grace_seconds)
{
    HANDLE process = child->handle;
    CloseHandle((HANDLE)child->channel.reading);
    CloseHandle((HANDLE)child->channel.writing);
    *child = (hn_child){0};

    DWORD code = KILLED;
    if (WaitForSingleObject(process, (DWORD)(grace_seconds * 1000)) != WAIT_OBJECT_0) {
        TerminateProcess(process, KILLED);
        WaitForSingleObject(process, INFINITE);
    }
    GetExitCodeProcess(process, &code);
    CloseHandle(process);
    hn_ending ending = {.from_outside = code == KILLED || code == CONTROL_C_EXIT};
    (void)snprintf(ending.cause, sizeof ending.cause,
                   code == KILLED                       ? "Killed"
                   : code == EXCEPTION_ACCESS_VIOLATION ? "Access violation"
                   : code >> 31                         ? "exception 0x%lX"
                                                        : "exit status %lu",
                   code);
    return ending;
}

static atomic_bool is_stopping;

static BOOL WINAPI note_request(DWORD kind)
{
    is_stopping = true;
    return TRUE;
}

void hn_defer_stop_requests(void)
{
    SetConsoleCtrlHandler(note_request, TRUE);
}

bool hn_stop_is_requested(void)
{
    return is_stopping;
}

void hn_obey_stop_request(void)
{
    (void)fflush(NULL);
    TerminateProcess(GetCurrentProcess(), CONTROL_C_EXIT);
}

/* In place of a dialog, or of a debugger that would wait for the user. */
static LONG WINAPI end_at_once(EXCEPTION_POINTERS *fault)
{
    TerminateProcess(GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

static intptr_t take_handle(DWORD standard)
{
    HANDLE self = GetCurrentProcess(), own = NULL;
    DuplicateHandle(self, GetStdHandle(standard), self, &own, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return (intptr_t)own;
}

hn_channel hn_join_parent(const char *name)
{
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(end_at_once);
    const hn_channel channel = {take_handle(STD_INPUT_HANDLE), take_handle(STD_OUTPUT_HANDLE)};
    (void)!freopen("NUL", "r", stdin);
    _dup2(_fileno(stderr), _fileno(stdout));
    return channel;
}
