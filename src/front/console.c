#include "front/console.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"

int console_open(struct console *console, uv_loop_t *loop, const struct stream_events events[3],
                 void *context, struct error *err) {
    struct stream **streams[] = {&console->in, &console->out, &console->errors};
    /* All are noted first, since they may share one open file. */
    for (int fd = 0; fd < 3; fd++)
        console->was_blocking[fd] = (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
    for (int fd = 0; fd < 3; fd++) {
        *streams[fd] = stream_open(loop, fcntl(fd, F_DUPFD_CLOEXEC, 3), &events[fd], context, err);
        if (*streams[fd] == NULL)
            return -1;
    }
    return 0;
}

void console_close(struct console *console) {
    console_set_raw(console, false);
    stream_close(console->in);
    stream_close(console->out);
    stream_close(console->errors);
    for (int fd = 0; fd < 3; fd++)
        if (console->was_blocking[fd])
            (void)fd_set_nonblocking(fd, false);
    *console = (struct console){0};
}

bool console_reader_has_gone(int cause) {
    return cause == EPIPE || cause == ECONNRESET;
}

bool console_input_is_terminal(void) {
    return isatty(STDIN_FILENO);
}

bool console_is_interactive(void) {
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

uint32_t console_size(void) {
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        return 0;
    return (uint32_t)size.ws_row << 16 | size.ws_col;
}

void console_set_raw(struct console *console, bool raw) {
    if (raw == console->is_raw || (raw && tcgetattr(STDIN_FILENO, &console->cooked) < 0))
        return;
    struct termios mode = console->cooked;
    if (raw)
        cfmakeraw(&mode);
    if (tcsetattr(STDIN_FILENO, TCSADRAIN, &mode) == 0)
        console->is_raw = raw;
}
