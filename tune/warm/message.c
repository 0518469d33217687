#include "message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

bool warm_send(int socket, const warm_message *message)
{
    const size_t size = offsetof(warm_message, problem) + strlen(message->problem) + 1;
    ssize_t sent = 0;
    do {
        sent = send(socket, message, size, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EINTR);
    return sent == (ssize_t)size;
}

bool warm_receive(int socket, warm_message *message)
{
    ssize_t size = 0;
    do {
        size = recv(socket, message, sizeof *message, 0);
    } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    return size > (ssize_t)offsetof(warm_message, problem);
}
