/* mcp-remote, the bridge from stdio to a URL. mcp-box reaches a remote server by itself. */
#include "convert/reading.h"

#include <ctype.h>

#include "base/text.h"
#include "convert/variables.h"
#include "spec/redact_args.h"

/* Passes a variable of the line's as a secret, whatever its name. */
static int add_secret(struct reading *reading, const char *name, struct error *err) {
    struct conversion *conversion = reading->conversion;
    const char *assigned = variables_find(&reading->assigned, span_of(name));
    const char *given = variables_find(reading->line.variables, span_of(name));
    if (assigned != NULL)
        strv_add(&conversion->moved, assigned);
    strv_add(&conversion->variables, assigned != NULL ? assigned : given != NULL ? given : name);
    return conversion_set(conversion, "secrets", name, err);
}

/* mcp-remote puts a variable's value in place of ${NAME}. Returns 1 if there was one, 0, or -1. */
static int put_variables(struct reading *reading, struct span value, struct buf *header,
                         struct error *err) {
    int found = 0;
    while (value.ptr != NULL && value.len > 0) {
        const char *end = span_starts(value, "${") ? span_find(value, '}') : NULL;
        struct span name = end != NULL ? span_between(value.ptr + strlen("${"), end) : SPAN_NONE;
        if (!variables_is_name(name)) {
            buf_add_span(header, span_head(value, 1));
            value = span_skip(value, 1);
            continue;
        }
        AUTO_FREE char *copy = text_copy(name);
        if (add_secret(reading, copy, err) < 0)
            return -1;
        buf_printf(header, "[secret:%s]", copy);
        value = span_between(end + 1, span_end(value));
        found = 1;
    }
    return found;
}

/* A credential that is written out moves to a variable, such as HEADER_X_API_KEY. */
static int move_value(struct reading *reading, struct span name, struct span value,
                      struct buf *header, struct error *err) {
    AUTO_BUF struct buf variable = {0};
    buf_add_str(&variable, "HEADER_");
    for (size_t i = 0; i < name.len; i++)
        buf_add_char(&variable, isalnum((unsigned char)name.ptr[i])
                                    ? (char)toupper((unsigned char)name.ptr[i])
                                    : '_');
    size_t kept = span_starts(value, "Bearer ") ? strlen("Bearer ") : 0;
    strv_addf(&reading->assigned, "%s=%.*s", buf_str(&variable), SPAN_ARG(span_skip(value, kept)));
    buf_clear(header);
    buf_printf(header, "%.*s: %.*s[secret:%s]", SPAN_ARG(name), SPAN_ARG(span_head(value, kept)),
               buf_str(&variable));
    return add_secret(reading, buf_str(&variable), err);
}

static int add_header(struct reading *reading, const char *text, struct error *err) {
    const char *colon = strchr(text, ':');
    if (colon == NULL)
        return error_set(err, "its --header is not NAME: VALUE");
    struct span name = text_trim(span_between(text, colon));
    struct span value = text_trim(span_of(colon + 1));
    AUTO_BUF struct buf header = {.secret = true};
    buf_printf(&header, "%.*s: ", SPAN_ARG(name));
    int found = put_variables(reading, value, &header, err);
    if (found < 0)
        return -1;
    bool is_written_out =
        found == 0 && redact_name_is_secret(name) && !span_contains(value, "[secret:");
    if (is_written_out && move_value(reading, name, value, &header, err) < 0)
        return -1;
    return conversion_set(reading->conversion, "headers", buf_str(&header), err);
}

static int deny_tool(struct reading *reading, const char *value, struct error *err) {
    return conversion_set(reading->conversion, "tools.deny", value, err);
}

static int note_client(struct reading *reading, const char *value, struct error *err) {
    (void)value;
    (void)err;
    strv_add(&reading->conversion->notes,
             "it has an OAuth client of its own; give that to `mcp-box login`");
    return 0;
}

static const struct known_flag flags[] = {
    {" --allow-http --debug --silent --enable-proxy ", false, NULL},
    {" --transport --host --auth-timeout ", true, NULL},
    {" --header ", true, add_header},
    {" --ignore-tool ", true, deny_tool},
    {" --static-oauth-client-info --static-oauth-client-metadata ", true, note_client},
    {0},
};

int read_mcp_remote(struct reading *reading, char *const *args, struct error *err) {
    reading->names_variables = true;
    if (take_flags_before_word(reading, flags, &args, err) < 0)
        return -1;
    const char *url = *args++;
    uint64_t port; /* for its own login page */
    args += *args != NULL && text_to_uint(span_of(*args), UINT16_MAX, &port);
    if (take_flags(reading, flags, &args, err) < 0)
        return -1;
    if (*args != NULL)
        return error_set(err, "it gives mcp-remote more than a URL and flags");
    if (!span_starts(span_of(url), "https://") && !span_starts(span_of(url), "http://"))
        return error_set(err, "it gives mcp-remote no URL that starts with https://");
    return source_parse(url, "/", &reading->conversion->source, err);
}
