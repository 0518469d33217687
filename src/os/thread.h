/* Threads, mutexes and condition variables. */
#ifndef HN_OS_THREAD_H
#define HN_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

typedef struct hn_mutex {
    pthread_mutex_t native;
} hn_mutex;

/* For a static mutex, which needs neither hn_mutex_init nor hn_mutex_destroy. */
#define HN_MUTEX_INIT                                                                              \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER                                                                  \
    }

void hn_mutex_init(hn_mutex *mutex);
void hn_mutex_destroy(hn_mutex *mutex);

/* Inline, since a cache hit takes a lock to launch its kernel. */
static inline void hn_mutex_lock(hn_mutex *mutex)
{
    pthread_mutex_lock(&mutex->native);
}

static inline void hn_mutex_unlock(hn_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

/* The thread that holds it may lock it again. */
typedef struct hn_recursive_mutex {
    pthread_mutex_t native;
} hn_recursive_mutex;

void hn_recursive_mutex_init(hn_recursive_mutex *mutex);
void hn_recursive_mutex_destroy(hn_recursive_mutex *mutex);
void hn_recursive_mutex_lock(hn_recursive_mutex *mutex);
void hn_recursive_mutex_unlock(hn_recursive_mutex *mutex);

typedef struct hn_condition {
    pthread_cond_t native;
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
    pthread_t native;
    void (*run)(void *argument);
    void *argument;
} hn_thread;

/* False if there is no thread to be had. It takes none of the application's signals. */
bool hn_thread_start(hn_thread *thread, void (*run)(void *argument), void *argument);
void hn_thread_join(hn_thread *thread);

/* How many processors this process may run on: at least 1. */
int hn_processor_count(void);

#endif
