#include "spec/remote_spec.h"

#include "base/secret_mark.h"
#include "base/text.h"
#include "http/head.h"

#define HEADERS_MAX 64
#define HEADER_MAX_BYTES (16 * KIB)
#define SEPARATOR ": "

static bool is_among(struct span name, const char *const *names) {
    while (*names != NULL && !text_is_in_any_case(name, *names))
        names++;
    return *names != NULL;
}

bool remote_spec_takes(const struct option *option) {
    static const char *const keys[] = {
        "from",      "description", "policy",  "headers",   "secrets", "allow_private_hosts",
        "read_only", "offline",     "prompts", "resources", "lazy",    "audit",
        "label",     NULL};
    return is_among(span_of(option->key), keys) || span_starts(span_of(option->key), "tools.");
}

bool remote_spec_grants(enum grant_kind kind) {
    return kind == GRANT_SOURCE || kind == GRANT_SECRET || kind == GRANT_HEADER ||
           kind == GRANT_HOST || kind == GRANT_NO_AUDIT || kind == GRANT_TOOL ||
           kind == GRANT_PROMPTS || kind == GRANT_RESOURCES;
}

struct span header_name(const char *header) {
    return text_before(header, ":");
}

const char *header_value(const char *header) {
    return header + header_name(header).len + strlen(SEPARATOR);
}

static size_t find_header(const struct spec *spec, const char *name) {
    size_t i = 0;
    while (i < spec->headers.len && !text_is_in_any_case(header_name(spec->headers.items[i]), name))
        i++;
    return i;
}

bool remote_spec_has_header(const struct spec *spec, const char *name) {
    return find_header(spec, name) < spec->headers.len;
}

static int check_header(struct span name, struct span value, struct error *err) {
    static const char *const reserved[] = {"Host",
                                           "Connection",
                                           "Content-Length",
                                           "Transfer-Encoding",
                                           "Upgrade",
                                           "Expect",
                                           "Last-Event-ID",
                                           "Mcp-Session-Id",
                                           "MCP-Protocol-Version",
                                           "Mcp-Method",
                                           "Mcp-Name",
                                           "Accept-Encoding",
                                           NULL};
    if (!http_is_token(name))
        return error_set(err, "that is no header; the form is 'NAME: VALUE'");
    if (is_among(name, reserved))
        return error_set(err, "mcp-box sets %.*s itself; drop it", SPAN_ARG(name));
    if (name.len + value.len > HEADER_MAX_BYTES)
        return error_set(err, "a header is at most %zu KiB", HEADER_MAX_BYTES / KIB);
    if (!http_is_value(value))
        return error_set(err, "a header's value cannot hold a line break or a control character");
    return 0;
}

int add_header(struct spec *spec, const struct choice *choice, struct error *err) {
    /* Clients' entries often have these, with the values that the protocol fixes anyway. */
    static const char *const needless[] = {"Accept", "Content-Type", NULL};
    size_t name_len = strcspn(choice->text, ":=");
    struct span name = text_trim((struct span){choice->text, name_len});
    struct span value = text_trim(span_skip(span_of(choice->text), name_len + 1));
    if (check_header(choice->text[name_len] != '\0' ? name : SPAN_NONE, value, err) < 0)
        return -1;
    if (is_among(name, needless))
        return 0;
    AUTO_FREE char *terminated = text_copy(name);
    size_t at = find_header(spec, terminated);
    if (at == HEADERS_MAX)
        return error_set(err, "a server takes at most %d headers", HEADERS_MAX);
    if (at == spec->headers.len)
        strv_add(&spec->headers, "");
    free(spec->headers.items[at]);
    spec->headers.items[at] = text_format("%s" SEPARATOR "%.*s", terminated, SPAN_ARG(value));
    return 0;
}

/* Marks are only checked here, so every secret that exists has an empty value. */
static struct span find_secret(const void *secrets, struct span name) {
    return secret_refs_have_name(secrets, name) ? span_of("") : SPAN_NONE;
}

static int check_marks(const struct spec *spec, const char *text, struct error *err) {
    AUTO_BUF struct buf filled = {0};
    return secret_marks_fill(span_of(text), find_secret, &spec->secrets, &filled, err);
}

int remote_spec_check(const struct spec *spec, struct error *err) {
    if (!spec_is_remote(spec) && spec->headers.len > 0)
        return error_set(err, "headers are for a remote server, and '%s' runs in a box; drop them",
                         spec->label);
    if (!spec_is_remote(spec))
        return 0;
    if (spec->command.len > 0 || spec->args.len > 0)
        return error_set(err, "'%s' is a remote server, which takes no words after --; drop them",
                         spec->label);
    if (check_marks(spec, spec->source.text, err) < 0)
        return error_wrap(err, "the server's URL");
    for (size_t i = 0; i < spec->headers.len; i++)
        if (check_marks(spec, spec->headers.items[i], err) < 0)
            return error_wrap(err, "the header %.*s",
                              SPAN_ARG(header_name(spec->headers.items[i])));
    return 0;
}
