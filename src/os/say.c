#include "os/say.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/env.h"

#define STALL_MAX_MS 100

void say_raw(struct span bytes) {
    (void)fd_write_all(STDERR_FILENO, bytes, STALL_MAX_MS);
}

void say(const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);

    AUTO_BUF struct buf line = {0};
    buf_add_str(&line, "mcp-box: ");
    text_put_safe(&line, buf_view(&text));
    buf_add_char(&line, '\n');
    say_raw(buf_view(&line));
}

void say_each(const struct strv *lines) {
    for (size_t i = 0; i < lines->len; i++)
        say("%s", lines->items[i]);
}

bool say_may_decorate(int fd) {
    return isatty(fd) && env_get("NO_COLOR") == NULL && strcmp(env_or("TERM", "dumb"), "dumb") != 0;
}
