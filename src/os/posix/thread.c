#include "../thread.h"

#include "../clock.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

void hn_mutex_init(hn_mutex *mutex)
{
    pthread_mutex_init(&mutex->native, NULL);
}

void hn_mutex_destroy(hn_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->native);
}

void hn_recursive_mutex_init(hn_recursive_mutex *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&mutex->native, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void hn_recursive_mutex_destroy(hn_recursive_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->native);
}

void hn_recursive_mutex_lock(hn_recursive_mutex *mutex)
{
    pthread_mutex_lock(&mutex->native);
}

void hn_recursive_mutex_unlock(hn_recursive_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

void hn_condition_init(hn_condition *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&condition->native, &attributes);
    pthread_condattr_destroy(&attributes);
}

void hn_condition_destroy(hn_condition *condition)
{
    pthread_cond_destroy(&condition->native);
}

void hn_condition_broadcast(hn_condition *condition)
{
    pthread_cond_broadcast(&condition->native);
}

void hn_condition_wait(hn_condition *condition, hn_mutex *mutex)
{
    pthread_cond_wait(&condition->native, &mutex->native);
}

void hn_condition_wait_until(hn_condition *condition, hn_mutex *mutex, double deadline)
{
    deadline = fmin(deadline, hn_seconds() + HN_LONGEST_WAIT_SECONDS);
#ifdef __APPLE__
    deadline += hn_wall_seconds() - hn_seconds();
#endif
    const struct timespec until = {(time_t)deadline, (long)((deadline - floor(deadline)) * 1e9)};
    pthread_cond_timedwait(&condition->native, &mutex->native, &until);
}

static void *enter(void *argument)
{
    const hn_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

bool hn_thread_start(hn_thread *thread, void (*run)(void *argument), void *argument)
{
    thread->run = run;
    thread->argument = argument;

    /* A thread inherits its creator's mask. Its own faults must still reach it. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HN_THREAD_STACK_BYTES);
    const bool started = pthread_create(&thread->native, &attributes, enter, thread) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void hn_thread_join(hn_thread *thread)
{
    pthread_join(thread->native, NULL);
}

int hn_processor_count(void)
{
#ifdef __APPLE__
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
#else
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
#endif
}
