/* This process, its machine, and the machine's other processes. */
#ifndef HN_OS_PROCESS_H
#define HN_OS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* As getenv, for a value that may be a path. */
const char *hn_variable(const char *name);

long hn_process_id(void);
/* True only if that is known. */
bool hn_process_has_ended(long id);

/* As atexit, but where the system allows it runs before all other handlers, and so before a driver
 * is torn down. It may be called twice. There is one such function. */
void hn_call_before_exit(void (*function)(void));

typedef struct hn_host_name {
    char text[256];
} hn_host_name;

hn_host_name hn_this_host(void);

/* Containers may share a host name, and yet number their processes apart. A process id means the
 * same to all on a host who agree on this. What the system does not tell is empty or 0. */
typedef struct hn_process_space {
    char boot[64];
    uint64_t container;
} hn_process_space;

hn_process_space hn_this_process_space(void);

#endif
