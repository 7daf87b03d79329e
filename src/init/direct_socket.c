#include "init/direct_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "wire/paths.h"

#define WRITE_LIMIT_MS 30000

/* Does not wait: a host on our kernel has room for the connection and the token. */
static int connect_with_token(struct span token) {
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SOCKET_DIR "/" SOCKET_NAME};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int result = fd >= 0 ? connect(fd, (struct sockaddr *)&address, sizeof address) : -1;
    if (result == 0)
        result = fd_write_all(fd, token, 0);
    if (result < 0)
        fd_close(&fd);
    else
        (void)setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    return fd;
}

void direct_socket_take_offer(struct init_channel *channel, struct span token) {
    int fd = connect_with_token(token);
    init_channel_send_number(channel, FRAME_OFFER_ANSWER, STREAM_NONE, fd >= 0);
    if (fd < 0)
        return;
    /* The answer is the last frame that goes through the engine. If it is lost, the host gives up.
     */
    (void)fd_write_all(channel->output, queue_view(&channel->outgoing), WRITE_LIMIT_MS);
    queue_free(&channel->outgoing);
    channel->input = channel->output = fd;
}
