#include "front/refusal.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "mcp/own_error.h"
#include "mcp/reader.h"
#include "os/say.h"

#define WAIT_MS 1000 /* a client writes its handshake as soon as it has started us */
#define READ_BYTES (4 * KIB)

/* Returns whether more is worth reading. A client whose `server/discover` fails may go on to try
 * `initialize`. */
static bool answer(const struct mcp_message *message, const struct error *why) {
    if (message->kind != MCP_REQUEST)
        return message->kind != MCP_UNREADABLE;
    AUTO_DRAFT struct mcp_draft draft = {0};
    AUTO_BUF struct buf line = {0};
    buf_add_span(&line,
                 mcp_write_own_error(&draft, message->id, MCP_INTERNAL_ERROR, why->text)->line);
    buf_add_char(&line, '\n');
    return fd_write_all(STDOUT_FILENO, buf_view(&line), WAIT_MS) == 0 &&
           message->method != MCP_INITIALIZE;
}

/* Empty at the end of input, and once the time is up. */
static struct span read_until(int64_t deadline_ms, char bytes[READ_BYTES]) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    int left_ms = clock_left_ms(deadline_ms);
    if (left_ms == 0 || poll(&input, 1, left_ms) <= 0)
        return SPAN_NONE;
    ssize_t count = read(STDIN_FILENO, bytes, READ_BYTES);
    return count > 0 ? (struct span){bytes, (size_t)count} : SPAN_NONE;
}

void front_refuse(const struct error *why) {
    say("%s", why->text);
    if (isatty(STDIN_FILENO))
        return;
    AUTO(mcp_reader_free) struct mcp_reader reader = {0};
    char bytes[READ_BYTES];
    int64_t deadline_ms = clock_ms() + WAIT_MS;
    for (struct span input; (input = read_until(deadline_ms, bytes)).len > 0;)
        for (struct mcp_message message; mcp_read(&reader, &input, &message);)
            if (!answer(&message, why))
                return;
}
