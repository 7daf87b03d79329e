/* TOML's structure: builds the tree of values, and notes where each statement stands. */
#include "confedit/toml.h"

#include "os/jtree.h"

#define TOML_MAX_KEYS 20000 /* each is looked up in a list, so the time is quadratic */
#define TOML_MAX_PATH 32
#define TOML_MAX_KEY_BYTES 4096 /* a table's path is copied for each pair in it */
#define TOML_MAX_NESTING 8 /* of arrays and inline tables, each of which can add a dotted key */

#define DEFINED_TWICE "this key or table is defined twice"

/* How a table or an array came to be, which decides what may add to it. Kept in `valueint`. */
enum toml_origin {
    FROM_VALUE,
    FROM_PASSING, /* named on the way to another header */
    FROM_HEADER,
    FROM_DOTS,
};

struct toml_parser {
    struct scan scan;
    struct toml_statements *statements;
    size_t key_count;
};

static void skip_comment(struct scan *scan) {
    scan_run(scan, " \t");
    if (scan_accept(scan, "#"))
        while (scan_peek(scan) >= ' ' || scan_peek(scan) == '\t')
            scan->at++;
}

static bool accept_newline(struct scan *scan) {
    return scan_accept(scan, "\n") || scan_accept(scan, "\r\n");
}

static void skip_lines(struct scan *scan) {
    do
        skip_comment(scan);
    while (accept_newline(scan));
}

static size_t path_bytes(const struct strv *path) {
    size_t bytes = 0;
    for (size_t i = 0; i < path->len; i++)
        bytes += strlen(path->items[i]);
    return bytes;
}

/* Appends each part of a dotted key. */
static bool parse_key(struct toml_parser *parser, struct strv *path) {
    struct scan *scan = &parser->scan;
    do {
        AUTO_BUF struct buf quoted = {0};
        AUTO_BUF struct buf name = {0};
        scan_run(scan, " \t");
        if (scan_sees(scan, "\"") || scan_sees(scan, "'")) {
            if (!toml_string(scan, false, &quoted))
                return false;
            json_string(buf_view(&quoted), &name);
        } else {
            buf_add_span(&name, scan_run(scan, TOML_BARE_KEY));
        }
        if (name.len == 0 && quoted.len == 0)
            return scan_fail(scan, scan_sees(scan, "\r") ? "a line ends in CR alone"
                                                         : "a key is missing");
        if (strlen(buf_str(&name)) != name.len)
            return scan_fail(scan, "a key holds a NUL");
        strv_add(path, buf_str(&name));
        if (++parser->key_count > TOML_MAX_KEYS || path->len > TOML_MAX_PATH ||
            path_bytes(path) > TOML_MAX_KEY_BYTES)
            return scan_fail(scan, "there are too many keys, or this one is too long");
        scan_run(scan, " \t");
    } while (scan_accept(scan, "."));
    return true;
}

/* Takes `node` over. `name` is NULL in an array. */
static cJSON *attach(cJSON *parent, const char *name, cJSON *node, enum toml_origin origin) {
    node->valueint = (int)origin;
    if (name != NULL)
        cJSON_AddItemToObject(parent, name, node);
    else
        cJSON_AddItemToArray(parent, node);
    return node;
}

static cJSON *fail_as_defined_twice(struct toml_parser *parser) {
    scan_fail(&parser->scan, DEFINED_TWICE);
    return NULL;
}

/* Follows a path from its part `first` to the one before its last, and makes missing tables. */
static cJSON *descend(struct toml_parser *parser, cJSON *table, const struct strv *path,
                      size_t first, enum toml_origin origin) {
    for (size_t i = first; table != NULL && i + 1 < path->len; i++) {
        cJSON *child = cJSON_GetObjectItemCaseSensitive(table, path->items[i]);
        if (child == NULL)
            table = attach(table, path->items[i], cJSON_CreateObject(), origin);
        else if (child->valueint == FROM_VALUE ||
                 (origin == FROM_DOTS && child->valueint == FROM_HEADER))
            table = fail_as_defined_twice(parser);
        else
            table = cJSON_IsArray(child) ? child->child->prev : child;
    }
    return table;
}

/* Returns the statement's index, since parsing its value may move the array. */
static size_t add_statement(struct toml_parser *parser, enum toml_kind kind,
                            const struct strv *path) {
    struct toml_statement *statement =
        ARRAY_ADD(parser->statements->items, parser->statements->len);
    statement->kind = kind;
    strv_add_all(&statement->path, path);
    return parser->statements->len - 1;
}

static bool parse_pair(struct toml_parser *parser, cJSON *table, const struct strv *above,
                       int depth);

/* `path` is NULL inside an array. */
static bool parse_value(struct toml_parser *parser, cJSON *parent, const char *name,
                        const struct strv *path, int depth) {
    struct scan *scan = &parser->scan;
    bool is_table = scan_sees(scan, "{");
    if (!is_table && !scan_sees(scan, "[")) {
        AUTO_BUF struct buf json = {.secret = true};
        bool is_string = scan_sees(scan, "\"") || scan_sees(scan, "'");
        if (!(is_string ? toml_string(scan, true, &json) : toml_word(scan, &json)))
            return false;
        attach(parent, name, cJSON_CreateRaw(buf_str(&json)), FROM_VALUE);
        return true;
    }
    if (depth >= TOML_MAX_NESTING)
        return scan_fail(scan, "the nesting is too deep");
    cJSON *node =
        attach(parent, name, is_table ? cJSON_CreateObject() : cJSON_CreateArray(), FROM_VALUE);
    const char *closer = is_table ? "}" : "]";
    scan->at++;
    for (skip_lines(scan); !scan_accept(scan, closer); skip_lines(scan)) {
        struct toml_statements *noted = parser->statements;
        const char *start = scan->at;
        if (!(is_table ? parse_pair(parser, node, path, depth + 1)
                       : parse_value(parser, node, NULL, NULL, depth + 1)))
            return false;
        if (!is_table && depth == 0)
            *ARRAY_ADD(noted->array_items, noted->array_item_count) = span_between(start, scan->at);
        skip_lines(scan);
        if (!scan_accept(scan, ",") && !scan_sees(scan, closer))
            return scan_fail(scan, "a comma or a closing bracket is missing");
    }
    return true;
}

static bool parse_pair(struct toml_parser *parser, cJSON *table, const struct strv *above,
                       int depth) {
    struct scan *scan = &parser->scan;
    const char *start = scan->at;
    AUTO_STRV struct strv path = {0};
    if (above != NULL)
        strv_add_all(&path, above);
    size_t table_depth = path.len;
    if (!parse_key(parser, &path))
        return false;
    if (!scan_accept(scan, "="))
        return scan_fail(scan, "an = is missing");
    const char *name = path.items[path.len - 1];
    table = descend(parser, table, &path, table_depth, FROM_DOTS);
    if (table == NULL || cJSON_GetObjectItemCaseSensitive(table, name) != NULL)
        return scan_fail(scan, DEFINED_TWICE);
    const char *value = span_end(scan_run(scan, " \t"));
    if (above == NULL)
        return parse_value(parser, table, name, NULL, depth);
    size_t index = add_statement(parser, depth > 0 ? TOML_INLINE_PAIR : TOML_PAIR, &path);
    if (!parse_value(parser, table, name, &path, depth))
        return false;
    struct toml_statement *pair = &parser->statements->items[index];
    pair->table_depth = table_depth;
    pair->value = span_between(value, scan->at);
    if (depth == 0)
        skip_comment(scan);
    pair->whole = span_between(start, scan->at);
    return true;
}

static cJSON *open_table(struct toml_parser *parser, cJSON *root, const struct strv *path,
                         bool repeats) {
    cJSON *parent = descend(parser, root, path, 0, FROM_PASSING);
    if (parent == NULL)
        return NULL;
    const char *name = path->items[path->len - 1];
    cJSON *node = cJSON_GetObjectItemCaseSensitive(parent, name);
    if (node == NULL && !repeats)
        return attach(parent, name, cJSON_CreateObject(), FROM_HEADER);
    if (node == NULL)
        node = attach(parent, name, cJSON_CreateArray(), FROM_HEADER);
    if (repeats && cJSON_IsArray(node) && node->valueint == FROM_HEADER)
        return attach(node, NULL, cJSON_CreateObject(), FROM_HEADER);
    if (repeats || node->valueint != FROM_PASSING)
        return fail_as_defined_twice(parser);
    node->valueint = FROM_HEADER;
    return node;
}

static cJSON *parse_header(struct toml_parser *parser, cJSON *root, struct strv *path) {
    struct scan *scan = &parser->scan;
    const char *start = scan->at++;
    bool repeats = scan_accept(scan, "[");
    strv_free(path);
    if (!parse_key(parser, path))
        return NULL;
    if (!scan_accept(scan, repeats ? "]]" : "]")) {
        scan_fail(scan, "a ] is missing");
        return NULL;
    }
    size_t index = add_statement(parser, TOML_HEADER, path);
    cJSON *table = open_table(parser, root, path, repeats);
    skip_comment(scan);
    parser->statements->items[index].whole = span_between(start, scan->at);
    return table;
}

int toml_parse(struct span text, struct toml_statements *statements, struct buf *json,
               struct error *err) {
    struct toml_parser parser = {scan_begin(text), statements, 0};
    struct scan *scan = &parser.scan;
    AUTO_STRV struct strv path = {0};
    AUTO_JTREE cJSON *root = cJSON_CreateObject();
    cJSON *table = root;
    for (skip_lines(scan); scan_peek(scan) >= 0; skip_lines(scan)) {
        bool parsed = scan_sees(scan, "[") ? (table = parse_header(&parser, root, &path)) != NULL
                                           : parse_pair(&parser, table, &path, 0);
        if (parsed && scan_peek(scan) >= 0 && !accept_newline(scan))
            scan_fail(scan, "the line should end here");
        if (scan->problem != NULL)
            return scan_blame(scan, text, err);
    }
    return json != NULL ? jtree_print(root, false, json, err) : 0;
}

void toml_statements_free(struct toml_statements *statements) {
    for (size_t i = 0; i < statements->len; i++)
        strv_free(&statements->items[i].path);
    free(statements->items);
    free(statements->array_items);
    *statements = (struct toml_statements){0};
}

int toml_read(struct span text, struct buf *json, struct error *err) {
    AUTO(toml_statements_free) struct toml_statements statements = {0};
    return toml_parse(text, &statements, json, err);
}
