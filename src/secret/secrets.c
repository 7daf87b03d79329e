#include "secret/secrets.h"

#include "base/file.h"
#include "base/text.h"
#include "mounts/symlinks.h"
#include "os/process.h"
#include "os/say.h"

#define COMMAND_TIMEOUT_S 60 /* a password manager may ask for a fingerprint */

static int run_command(const char *command, struct buf *value, struct error *err) {
    char *const argv[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, (char *)command, NULL};
    struct process_request request = {.argv = argv, .timeout_s = COMMAND_TIMEOUT_S};
    int status = process_run(&request, SECRET_MAX_BYTES, value, err);
    if (status > 0)
        return error_set(err, "its command exited with status %d%s", status,
                         status == 127 ? "; desktop clients pass a short PATH, so use a full path"
                                       : "");
    return status < 0 ? error_wrap(err, "its command failed") : 0;
}

static int read_source(const char *source, const struct mounts *mounts, struct buf *value,
                       struct error *err) {
    const char *place = strchr(source, ':') + 1;
    if (span_starts(span_of(source), "cmd:"))
        return run_command(place, value, err);
    if (span_starts(span_of(source), "file:"))
        return symlinks_check(mounts, place, err) < 0
                   ? -1
                   : file_read(place, SECRET_MAX_BYTES, value, err);
    if (getenv(place) == NULL)
        return error_set(
            err, "%s is not set here; set it in the client's `env`, or use file: or cmd:", place);
    buf_add_str(value, getenv(place));
    return buf_check(value, err);
}

/* Editors and commands add a line end, and Windows a byte order mark. */
static struct span without_wrapping(struct span text) {
    if (span_starts(text, "\xEF\xBB\xBF"))
        text = span_skip(text, 3);
    while (text.len > 0 && (text.ptr[text.len - 1] == '\n' || text.ptr[text.len - 1] == '\r'))
        text.len--;
    return text;
}

static int fetch(struct span name, const char *source, const struct mounts *mounts,
                 struct buf *values, struct error *err) {
    AUTO_BUF struct buf read = {.secret = true};
    if (read_source(source, mounts, &read, err) < 0)
        return -1;
    bool is_exact = span_starts(span_of(source), "env:");
    struct span value = is_exact ? buf_view(&read) : without_wrapping(buf_view(&read));
    if (value.len == 0 && !is_exact)
        return error_set(err, "its value is empty");
    if (value.len > SECRET_MAX_BYTES)
        return error_set(err, "its value is over %zu KiB", SECRET_MAX_BYTES / KIB);
    if (span_find(value, '\0') != NULL)
        return error_set(err,
                         "its value holds a NUL byte, which no variable can; save it as UTF-8");
    if (!is_exact && text_trim(value).len < value.len)
        say("warning: the secret %.*s begins or ends with white space, and the server gets it so; "
            "remove that unless it is part of the value",
            SPAN_ARG(name));
    buf_add_span(values, value);
    buf_add_char(values, '\0');
    return buf_check(values, err);
}

int secrets_fetch(const struct spec *spec, const struct mounts *mounts, struct buf *values,
                  struct error *err) {
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *secret = spec->secrets.items[i];
        struct span name = {secret, strcspn(secret, "=")};
        buf_add(values, secret, name.len + 1);
        if (fetch(name, secret + name.len + 1, mounts, values, err) < 0)
            return error_wrap(err, "the secret %.*s", SPAN_ARG(name));
    }
    return 0;
}
