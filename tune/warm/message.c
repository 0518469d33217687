#include "message.h"

#include <string.h>

bool warm_send(hn_channel channel, const warm_message *message)
{
    return hn_channel_send(channel, message,
                           offsetof(warm_message, problem) + strlen(message->problem) + 1);
}

bool warm_receive(hn_channel channel, warm_message *message)
{
    return hn_channel_receive(channel, message, sizeof *message) > offsetof(warm_message, problem);
}
