/* Threads, mutexes and condition variables. */
#ifndef HN_OS_THREAD_H
#define HN_OS_THREAD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef _WIN32
/* Room for Windows's own types, whose header takes too many names. */
typedef void *hn_native_mutex, *hn_native_condition, *hn_native_recursive_mutex[6];
typedef uintptr_t hn_native_thread;
#define HN_NATIVE_MUTEX_INIT 0
#else
#include <pthread.h>
typedef pthread_mutex_t hn_native_mutex, hn_native_recursive_mutex;
typedef pthread_cond_t hn_native_condition;
typedef pthread_t hn_native_thread;
#define HN_NATIVE_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#endif

/* Drivers' compilers need deep stacks, and only Linux gives threads those by default. */
enum { HN_THREAD_STACK_BYTES = 8 << 20, HN_LONGEST_WAIT_SECONDS = 3600 };

typedef struct hn_mutex {
    hn_native_mutex native;
} hn_mutex;

/* For a static mutex, which needs neither hn_mutex_init nor hn_mutex_destroy. */
#define HN_MUTEX_INIT                                                                              \
    {                                                                                              \
        HN_NATIVE_MUTEX_INIT                                                                       \
    }

void hn_mutex_init(hn_mutex *mutex);
void hn_mutex_destroy(hn_mutex *mutex);

#ifdef _WIN32
void hn_mutex_lock(hn_mutex *mutex);
void hn_mutex_unlock(hn_mutex *mutex);
#else
/* Inline, since a cache hit takes a lock to launch its kernel. */
static inline void hn_mutex_lock(hn_mutex *mutex)
{
    pthread_mutex_lock(&mutex->native);
}

static inline void hn_mutex_unlock(hn_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}
#endif

/* The thread that holds it may lock it again. */
typedef struct hn_recursive_mutex {
    hn_native_recursive_mutex native;
} hn_recursive_mutex;

void hn_recursive_mutex_init(hn_recursive_mutex *mutex);
void hn_recursive_mutex_destroy(hn_recursive_mutex *mutex);
void hn_recursive_mutex_lock(hn_recursive_mutex *mutex);
void hn_recursive_mutex_unlock(hn_recursive_mutex *mutex);

typedef struct hn_condition {
    hn_native_condition native;
} hn_condition;

void hn_condition_init(hn_condition *condition);
void hn_condition_destroy(hn_condition *condition);
void hn_condition_broadcast(hn_condition *condition);
/* Both may return early, so call them in a loop. `deadline` is a time of hn_seconds, and may be
 * infinite. */
void hn_condition_wait(hn_condition *condition, hn_mutex *mutex);
void hn_condition_wait_until(hn_condition *condition, hn_mutex *mutex, double deadline);

/* It must stay where it is until it is joined. */
typedef struct hn_thread {
    hn_native_thread native;
    void (*run)(void *argument);
    void *argument;
} hn_thread;

/* False if there is no thread to be had. It takes none of the application's signals. */
bool hn_thread_start(hn_thread *thread, void (*run)(void *argument), void *argument);
void hn_thread_join(hn_thread *thread);

/* How many processors this process may run on: at least 1. */
int hn_processor_count(void);

#endif
