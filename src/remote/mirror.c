#include "remote/mirror.h"

#include "base/text.h"
#include "http/head.h"
#include "os/base64.h"

#define KEYWORD "x-mcp-header"
#define ENCODED_START "=?base64?"
#define ENCODED_END "?="
#define TOOLS_MAX 4096
#define SCHEMAS_MAX_BYTES (8 * MIB)
#define HEADERS_MAX 64 /* of one tool */
#define DEPTH_MAX 32   /* bounds how often a schema's bytes are read */

/* Checking a schema. Each function returns the rule that is broken, or NULL. */

static bool is_primitive(struct span type) {
    return json_string_is(type, "string") || json_string_is(type, "integer") ||
           json_string_is(type, "boolean");
}

/* A list of types is allowed for the sake of ["string", "null"]. */
static bool has_primitive_type(struct span schema) {
    struct span type = json_get(schema, "type");
    bool has_one = is_primitive(type);
    struct span item;
    for (struct json_cursor at = json_items(type); json_next_item(&at, &item);) {
        if (!is_primitive(item) && !json_string_is(item, "null"))
            return false;
        has_one |= is_primitive(item);
    }
    return has_one;
}

static const char *check_header(struct span schema, struct span value, struct strv *names) {
    AUTO_BUF struct buf name = {0};
    if (!json_string(value, &name) || !http_is_token(buf_view(&name)))
        return "is no header's name";
    if (!has_primitive_type(schema))
        return "is not on a string, an integer or a boolean";
    for (size_t i = 0; i < names->len; i++)
        if (text_is_in_any_case(buf_view(&name), names->items[i]))
            return "names one header twice";
    strv_add(names, buf_str(&name));
    return names->len > HEADERS_MAX ? "is used too often" : NULL;
}

/* What a value is to the schema that it lies in. */
enum role {
    ROLE_ROOT,
    ROLE_PROPERTIES, /* a map of schemas, reached through `properties` alone */
    ROLE_PROPERTY,
    ROLE_OTHER_MAP, /* any other map of schemas */
    ROLE_OTHER,
    ROLE_DATA, /* an example or a default, in which the keyword means nothing */
};

static enum role role_of_member(enum role parent, struct span key) {
    if (parent == ROLE_PROPERTIES || parent == ROLE_OTHER_MAP)
        return parent == ROLE_PROPERTIES ? ROLE_PROPERTY : ROLE_OTHER;
    if (json_string_is(key, "properties"))
        return parent == ROLE_OTHER ? ROLE_OTHER_MAP : ROLE_PROPERTIES;
    if (json_build_key_is_among(key, KEYS("$defs", "definitions", "patternProperties")))
        return ROLE_OTHER_MAP;
    return json_build_key_is_among(key, KEYS("default", "const", "enum", "examples")) ? ROLE_DATA
                                                                                      : ROLE_OTHER;
}

static const char *check_schema(struct span value, enum role role, int depth, struct strv *names) {
    if (role == ROLE_DATA || !span_contains(value, KEYWORD))
        return NULL;
    if (depth == DEPTH_MAX)
        return "lies too deep";
    bool is_map = role == ROLE_PROPERTIES || role == ROLE_OTHER_MAP;
    const char *fault = NULL;
    struct span key;
    struct span inner;
    for (struct json_cursor at = json_items(value); fault == NULL && json_next_item(&at, &inner);)
        fault = check_schema(inner, ROLE_OTHER, depth + 1, names);
    for (struct json_cursor at = json_members(value);
         fault == NULL && json_next_member(&at, &key, &inner);) {
        if (is_map || !json_string_is(key, KEYWORD))
            fault = check_schema(inner, role_of_member(role, key), depth + 1, names);
        else if (role == ROLE_PROPERTY)
            fault = check_header(value, inner, names);
        else
            fault = "is not reached through `properties` alone";
    }
    return fault;
}

/* Remembering schemas. */

static size_t find_tool(const struct mirror *mirror, const char *name) {
    size_t i = 0;
    while (i < mirror->tools.len && strcmp(mirror->tools.items[i], name) != 0)
        i++;
    return i;
}

/* A tool that does not fit is called without its headers, and its server says so. */
static void remember(struct mirror *mirror, const char *name, struct span schema) {
    size_t at = find_tool(mirror, name);
    if (at == mirror->tools.len) {
        if (schema.len == 0 || at == TOOLS_MAX)
            return;
        strv_add(&mirror->tools, name);
        strv_add(&mirror->schemas, "");
    }
    mirror->bytes -= strlen(mirror->schemas.items[at]);
    if (schema.len > SCHEMAS_MAX_BYTES - mirror->bytes)
        schema = span_of("");
    free(mirror->schemas.items[at]);
    mirror->schemas.items[at] = text_copy(schema);
    mirror->bytes += schema.len;
}

struct learning {
    struct mirror *mirror;
    struct strv *dropped;
};

static bool learn_tool(void *context, struct span tool) {
    struct learning *learning = context;
    struct span schema = json_get(tool, "inputSchema");
    AUTO_STRV struct strv names = {0};
    char name[MCP_NAME_MAX_BYTES + 1];
    const char *fault = check_schema(schema, ROLE_ROOT, 0, &names);
    if (!mcp_read_name(json_get(tool, "name"), name))
        return fault == NULL;
    remember(learning->mirror, name, fault == NULL && names.len > 0 ? schema : span_of(""));
    if (fault != NULL && learning->dropped->len < TOOLS_MAX)
        strv_addf(learning->dropped, "the tool %s is left out, as its " KEYWORD " %s", name, fault);
    return fault == NULL;
}

void mirror_learn(struct mirror *mirror, struct mcp_draft *response, struct strv *dropped) {
    AUTO_SPLICE struct splice splice = {.original = response->message.line};
    struct learning learning = {.mirror = mirror, .dropped = dropped};
    splice_filter(&splice, json_get(response->message.result, "tools"), learn_tool, NULL,
                  &learning);
    (void)mcp_apply_edit(response, &splice, NULL); /* it only got shorter */
}

/* Writing headers. */

bool mirror_looks_encoded(struct span text) {
    return span_starts(text, ENCODED_START) &&
           span_is(span_skip(text, text.len - strlen(ENCODED_END)), ENCODED_END);
}

static bool can_go_as_it_is(struct span text) {
    for (size_t i = 0; i < text.len; i++)
        if ((unsigned char)text.ptr[i] < ' ' || (unsigned char)text.ptr[i] > '~')
            return false;
    return !mirror_looks_encoded(text) && text_trim(text).len == text.len;
}

void mirror_put_encoded(struct buf *out, struct span text) {
    buf_add_str(out, ENCODED_START);
    base64_put(out, text);
    buf_add_str(out, ENCODED_END);
}

void mirror_put_value(struct buf *out, struct span text) {
    if (can_go_as_it_is(text))
        buf_add_span(out, text);
    else
        mirror_put_encoded(out, text);
}

/* Some languages write the integer 42 as 42.0, and the header has it without the fraction. */
static struct span without_zero_fraction(struct span number) {
    const char *point = span_find(number, '.');
    if (point == NULL)
        return number;
    for (const char *digit = point + 1; digit < span_end(number); digit++)
        if (*digit != '0')
            return number;
    return span_between(number.ptr, point);
}

static void put_header(struct buf *headers, const char *name, struct span value) {
    AUTO_BUF struct buf text = {0};
    if (json_type(value) == JSON_NUMBER || json_type(value) == JSON_BOOL)
        buf_add_span(&text, without_zero_fraction(value));
    else if (!json_string(value, &text))
        return;
    buf_printf(headers, "%s: ", name);
    mirror_put_value(headers, buf_view(&text));
    buf_add_char(headers, '\n');
}

static void put_params(struct buf *headers, struct span schema, struct span arguments) {
    struct span key;
    struct span property;
    for (struct json_cursor at = json_members(json_get(schema, "properties"));
         json_next_member(&at, &key, &property);) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf header = {0};
        if (!span_contains(property, KEYWORD))
            continue;
        json_string(key, &name);
        buf_add_str(&header, "Mcp-Param-");
        struct span value = json_get(arguments, buf_str(&name));
        if (json_string(json_get(property, KEYWORD), &header) && http_is_token(buf_view(&header)))
            put_header(headers, buf_str(&header), value);
        put_params(headers, property, value);
    }
}

/* The member of the params that Mcp-Name repeats, or NULL. */
static const char *naming_member(enum mcp_method method) {
    if (method == MCP_TOOLS_CALL || method == MCP_PROMPTS_GET)
        return "name";
    if (method == MCP_TASKS_GET || method == MCP_TASKS_UPDATE || method == MCP_TASKS_CANCEL)
        return "taskId";
    return method == MCP_RESOURCES_READ ? "uri" : NULL;
}

void mirror_put_headers(const struct mirror *mirror, const struct mcp_message *message,
                        struct buf *headers) {
    const char *member = naming_member(message->method);
    char tool[MCP_NAME_MAX_BYTES + 1];
    buf_add_str(headers, "Mcp-Method: ");
    mirror_put_value(headers, span_of(message->method_name));
    buf_add_char(headers, '\n');
    if (member != NULL)
        put_header(headers, "Mcp-Name", json_get(message->params, member));
    if (message->method != MCP_TOOLS_CALL ||
        !mcp_read_name(json_get(message->params, "name"), tool))
        return;
    size_t at = find_tool(mirror, tool);
    if (at < mirror->tools.len && mirror->schemas.items[at][0] != '\0')
        put_params(headers, span_of(mirror->schemas.items[at]),
                   json_get(message->params, "arguments"));
}

void mirror_free(struct mirror *mirror) {
    strv_free(&mirror->tools);
    strv_free(&mirror->schemas);
    mirror->bytes = 0;
}
