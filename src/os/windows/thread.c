#include "../thread.h"

#include "../clock.h"
#include "wide.h"

#include <math.h>
#include <process.h>

void hn_mutex_init(hn_mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)&mutex->native);
}

void hn_mutex_destroy(hn_mutex *mutex)
{
}

void hn_mutex_lock(hn_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)&mutex->native);
}

void hn_mutex_unlock(hn_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)&mutex->native);
}

_Static_assert(sizeof(hn_recursive_mutex) >= sizeof(CRITICAL_SECTION), "see thread.h");

void hn_recursive_mutex_init(hn_recursive_mutex *mutex)
{
    InitializeCriticalSection((CRITICAL_SECTION *)&mutex->native);
}

void hn_recursive_mutex_destroy(hn_recursive_mutex *mutex)
{
    DeleteCriticalSection((CRITICAL_SECTION *)&mutex->native);
}

void hn_recursive_mutex_lock(hn_recursive_mutex *mutex)
{
    EnterCriticalSection((CRITICAL_SECTION *)&mutex->native);
}

void hn_recursive_mutex_unlock(hn_recursive_mutex *mutex)
{
    LeaveCriticalSection((CRITICAL_SECTION *)&mutex->native);
}

void hn_condition_init(hn_condition *condition)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)&condition->native);
}

void hn_condition_destroy(hn_condition *condition)
{
}

void hn_condition_broadcast(hn_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)&condition->native);
}

void hn_condition_wait(hn_condition *condition, hn_mutex *mutex)
{
    hn_condition_wait_until(condition, mutex, INFINITY);
}

void hn_condition_wait_until(hn_condition *condition, hn_mutex *mutex, double deadline)
{
    const double seconds = fmin(fmax(deadline - hn_seconds(), 0), HN_LONGEST_WAIT_SECONDS);
    SleepConditionVariableSRW((CONDITION_VARIABLE *)&condition->native, (SRWLOCK *)&mutex->native,
                              (DWORD)ceil(seconds * 1000), 0);
}

static unsigned __stdcall enter(void *argument)
{
    const hn_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool hn_thread_start(hn_thread *thread, void (*run)(void *argument), void *argument)
{
    thread->run = run;
    thread->argument = argument;
    thread->native = _beginthreadex(NULL, HN_THREAD_STACK_BYTES, enter, thread,
                                    STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->native != 0;
}

void hn_thread_join(hn_thread *thread)
{
    WaitForSingleObject((HANDLE)thread->native, INFINITE);
    CloseHandle((HANDLE)thread->native);
}

int hn_processor_count(void)
{
    DWORD_PTR own = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
    return own ? __builtin_popcountll(own) : 1;
}
