#include "remote/target.h"

#include "base/secret_mark.h"
#include "base/text.h"
#include "http/head.h"
#include "spec/remote_spec.h"

static struct span find_value(const void *context, struct span name) {
    const struct secrets *secrets = context;
    for (size_t i = 0; i < secrets->len; i++)
        if (span_is(name, secrets->items[i].name))
            return buf_view(&secrets->items[i].value);
    return SPAN_NONE;
}

struct escaping {
    const struct secrets *secrets;
    struct buf *escaped; /* holds the value that was last looked up */
};

static struct span find_escaped_value(const void *context, struct span name) {
    const struct escaping *escaping = context;
    struct span value = find_value(escaping->secrets, name);
    buf_clear(escaping->escaped);
    url_put_escaped(escaping->escaped, value);
    return value.ptr != NULL ? buf_view(escaping->escaped) : SPAN_NONE;
}

static int make_url(const struct spec *spec, const struct secrets *secrets, struct url *url,
                    struct error *err) {
    AUTO_BUF struct buf escaped = {.secret = true};
    AUTO_BUF struct buf text = {.secret = true};
    struct escaping escaping = {.secrets = secrets, .escaped = &escaped};
    if (secret_marks_fill(span_of(spec->source.text), find_escaped_value, &escaping, &text, err) <
        0)
        return -1;
    return url_parse(buf_view(&text), NULL, url, err);
}

static int put_header(const char *header, const struct secrets *secrets, struct buf *out,
                      struct error *err) {
    AUTO_BUF struct buf line = {.secret = true};
    if (secret_marks_fill(span_of(header), find_value, secrets, &line, err) < 0)
        return -1;
    if (!http_is_value(buf_view(&line)))
        return error_set(err, "its secret holds a line break or a control character, which no "
                              "header can");
    buf_printf(out, "%s\n", buf_str(&line));
    return buf_check(out, err);
}

int remote_target_make(const struct spec *spec, const struct secrets *secrets,
                       struct remote_target *target, struct error *err) {
    target->headers.secret = true;
    if (make_url(spec, secrets, &target->url, err) < 0)
        return error_wrap(err, "the server's URL");
    for (size_t i = 0; i < spec->headers.len; i++)
        if (put_header(spec->headers.items[i], secrets, &target->headers, err) < 0)
            return error_wrap(err, "the header %.*s",
                              SPAN_ARG(header_name(spec->headers.items[i])));
    return 0;
}

void remote_target_add_escaped(const struct spec *spec, struct secrets *secrets) {
    for (size_t i = 0, count = secrets->len; i < count; i++) {
        if (strstr(spec->source.text, secrets->items[i].name) == NULL)
            continue;
        struct secret escaped = {.name = text_copy(span_of(secrets->items[i].name)),
                                 .value.secret = true};
        url_put_escaped(&escaped.value, buf_view(&secrets->items[i].value));
        *ARRAY_ADD(secrets->items, secrets->len) = escaped;
    }
}

void remote_target_free(struct remote_target *target) {
    url_free(&target->url);
    buf_free(&target->headers);
}
