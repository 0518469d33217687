/* Messages over a stream of bytes: each follows its size. */
#include "pipe.h"
#include "thread.h"

static bool write_all(hn_channel channel, const void *bytes, size_t size)
{
    for (size_t done = 0, step; done < size; done += step)
        if (!(step = hn_pipe_write(channel, (const char *)bytes + done, size - done)))
            return false;
    return true;
}

static bool read_all(hn_channel channel, void *bytes, size_t size)
{
    for (size_t done = 0, step; done < size; done += step)
        if (!(step = hn_pipe_read(channel, (char *)bytes + done, size - done)))
            return false;
    return true;
}

bool hn_channel_send(hn_channel channel, const void *message, size_t size)
{
    static hn_mutex sending = HN_MUTEX_INIT;
    hn_mutex_lock(&sending);
    const bool sent = write_all(channel, &size, sizeof size) && write_all(channel, message, size);
    hn_mutex_unlock(&sending);
    return sent;
}

size_t hn_channel_receive(hn_channel channel, void *message, size_t room)
{
    size_t size;
    return read_all(channel, &size, sizeof size) && size <= room && read_all(channel, message, size)
               ? size
               : 0;
}
