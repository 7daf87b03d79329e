/* Our stdin, stdout and stderr on the event loop, put back as they were afterwards. */
#pragma once

#include <termios.h>

#include "loop/stream.h"

struct console {
    struct stream *in;
    struct stream *out;
    struct stream *errors;
    bool was_blocking[3];
    bool is_raw;
    struct termios cooked;
};

/* `events` are for stdin, stdout and stderr. Call console_close, also after a failure. */
int console_open(struct console *console, uv_loop_t *loop, const struct stream_events events[3],
                 void *context, struct error *err);
void console_close(struct console *console);

/* Whether the errno that broke stdout means only that its reader has gone, which is no fault. */
bool console_reader_has_gone(int cause);

bool console_input_is_terminal(void);
/* Whether a person is at both stdin and stdout. */
bool console_is_interactive(void);
/* As in FRAME_RESIZE. */
uint32_t console_size(void);
/* While raw, every key goes to the box, Ctrl-C included. */
void console_set_raw(struct console *console, bool raw);
