/* Child processes that run this same program, each with a channel to its parent. Only the commands
 * use these: the library starts no process, and leaves the application's signals alone. */
#ifndef HN_OS_CHILD_H
#define HN_OS_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Carries whole messages, both ways. Several threads may send at once. */
typedef struct hn_channel {
    intptr_t reading, writing;
} hn_channel;

/* These give false, or a size of 0, once the other side has gone. */
bool hn_channel_send(hn_channel channel, const void *message, size_t size);
size_t hn_channel_receive(hn_channel channel, void *message, size_t room);

/* ---- In the parent ---- */

typedef struct hn_child {
    long id;      /* 0 when there is none */
    void *handle; /* on Windows */
    hn_channel channel;
    bool has_news; /* a message, or its end: see hn_wait_for_news */
} hn_child;

/* Copies the environment that children get. Call it first. False when out of memory. */
bool hn_keep_environment(void);

/* Executes this program afresh. `arguments` ends in NULL, and `setting` is one more NAME=value for
 * its environment, or NULL. Its standard output is our standard error. It ends when we do, or on
 * Linux with the thread that started it. Returns 0 or an errno. */
int hn_child_start(hn_child *child, char *const *arguments, char *setting);

/* Sets each child's `has_news`, as soon as one has any, or when the time is up. */
void hn_wait_for_news(hn_child *const *children, size_t count, double seconds);

typedef struct hn_ending {
    bool from_outside; /* such as Ctrl-C, a scheduler's time limit, or a lack of memory */
    char cause[64];    /* such as "Segmentation fault" or "exit status 1" */
} hn_ending;

/* Hangs up, gives the child this long to leave, and kills it. */
hn_ending hn_child_end(hn_child *child, double grace_seconds);

/* From now on, Ctrl-C and requests to terminate are only noted. */
void hn_defer_stop_requests(void);
bool hn_stop_is_requested(void);
/* Ends the process as the request would have. */
void hn_obey_stop_request(void);

/* ---- In the child ---- */

/* Call it first. `name` is for lists of processes. */
hn_channel hn_join_parent(const char *name);

#endif
