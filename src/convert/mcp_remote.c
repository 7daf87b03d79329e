/* mcp-remote, the bridge from stdio to a URL. mcp-box reaches a remote server by itself. */
#include "convert/reading.h"

#include "base/text.h"
#include "convert/moved_secrets.h"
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

/* mcp-remote puts a variable's value in place of ${NAME}. */
static int put_variables(struct reading *reading, struct span value, struct buf *header,
                         struct error *err) {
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
    }
    return 0;
}

/* The value moves to a variable, such as HEADER_X_API_KEY. */
static int move_value(struct reading *reading, struct span name, struct span value,
                      struct buf *header, struct error *err) {
    size_t kept = span_starts(value, "Bearer ") ? strlen("Bearer ") : 0;
    buf_add_span(header, span_head(value, kept));
    return moved_secrets_add(reading, "HEADER", name, span_skip(value, kept), header, err);
}

/* Whether the client fills in the value, rather than mcp-remote from the line's own variables. */
static bool is_the_clients(const struct reading *reading, const char *value) {
    const char *start = strstr(value, "${");
    struct span name = SPAN_NONE;
    if (start != NULL)
        name = (struct span){start + strlen("${"), strcspn(start + strlen("${"), "}")};
    return is_filled_in(&reading->line, value) &&
           variables_find(reading->line.variables, name) == NULL &&
           variables_find(&reading->assigned, name) == NULL;
}

static int add_header(struct reading *reading, const char *text, struct error *err) {
    const char *colon = strchr(text, ':');
    if (colon == NULL)
        return error_set(err, "its --header is not NAME: VALUE");
    struct span name = text_trim(span_between(text, colon));
    struct span value = text_trim(span_of(colon + 1));
    bool is_written_out = redact_name_is_secret(name) && !span_contains(value, "${") &&
                          !span_contains(value, "[secret:");
    AUTO_BUF struct buf header = {.secret = true};
    buf_printf(&header, "%.*s: ", SPAN_ARG(name));
    int result = is_written_out || is_the_clients(reading, colon + 1)
                     ? move_value(reading, name, value, &header, err)
                     : put_variables(reading, value, &header, err);
    return result < 0 ? -1 : conversion_set(reading->conversion, "headers", buf_str(&header), err);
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

static int set_url(struct reading *reading, const char *typed, struct error *err) {
    const struct command_line *line = &reading->line;
    AUTO_BUF struct buf url = {.secret = true};
    AUTO_BUF struct buf filled = {.secret = true};
    if (moved_secrets_from_url(reading, typed, &url, err) < 0)
        return -1;
    bool is_known = true;
    if (is_filled_in(line, buf_str(&url))) {
        reading->conversion->spelled_source = text_copy(buf_view(&url));
        is_known = line->fill_in(line->client, buf_str(&url), &filled);
    } else {
        buf_add_span(&filled, buf_view(&url));
    }
    if (span_starts(buf_view(&filled), "https://") || span_starts(buf_view(&filled), "http://"))
        return source_parse(buf_str(&filled), "/", &reading->conversion->source, err);
    if (!is_known)
        return error_set(err, "only the client knows its URL");
    return error_set(err, "it has no URL that starts with https://");
}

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
    return set_url(reading, url, err);
}
