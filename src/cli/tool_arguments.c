#include "cli/tool_arguments.h"

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

#define NESTING_MAX 8   /* of anyOf, oneOf, allOf and $ref, which may refer to itself */
#define VISITS_MAX 1000 /* the schema is the server's, and could branch without end */

enum {
    TYPE_STRING = 1 << 0,
    TYPE_INTEGER = 1 << 1,
    TYPE_NUMBER = 1 << 2,
    TYPE_BOOLEAN = 1 << 3,
    TYPE_ARRAY = 1 << 4,
    TYPE_OBJECT = 1 << 5,
    TYPE_NULL = 1 << 6,
};

static const struct {
    unsigned type;
    const char *name;
    const char *wanted;
} types[] = {
    {TYPE_STRING, "string", "text"},       {TYPE_INTEGER, "integer", "a whole number"},
    {TYPE_NUMBER, "number", "a number"},   {TYPE_BOOLEAN, "boolean", "true or false"},
    {TYPE_ARRAY, "array", "a JSON array"}, {TYPE_OBJECT, "object", "a JSON object"},
    {TYPE_NULL, "null", "null"},
};

/* What a part of the schema `root` accepts. */
struct accepted {
    struct span root;
    unsigned types;    /* 0 if it does not say */
    struct span items; /* the schema of an array's */
    size_t visits;
};

bool tool_arguments_is_pair(const char *word) {
    return word[0] != '=' && word[strcspn(word, "={[\"")] == '=';
}

static unsigned type_named(struct span name) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (json_string_is(name, types[i].name))
            return types[i].type;
    return 0;
}

/* The types that a value is of. */
static unsigned types_of(struct span value) {
    static const unsigned by_json_type[] = {
        [JSON_NULL] = TYPE_NULL,     [JSON_BOOL] = TYPE_BOOLEAN, [JSON_NUMBER] = TYPE_NUMBER,
        [JSON_STRING] = TYPE_STRING, [JSON_ARRAY] = TYPE_ARRAY,  [JSON_OBJECT] = TYPE_OBJECT};
    unsigned found = by_json_type[json_type(value)];
    return found == TYPE_NUMBER && span_find(value, '.') == NULL ? found | TYPE_INTEGER : found;
}

/* Only a reference within the schema, such as "#/$defs/Mode". */
static struct span follow(struct span root, struct span reference) {
    struct span path =
        json_type(reference) == JSON_STRING ? json_string_inside(reference) : SPAN_NONE;
    if (!span_starts(path, "#/"))
        return SPAN_NONE;
    path = span_skip(path, strlen("#/"));
    for (struct span part; text_split(&path, '/', &part);) {
        AUTO_FREE char *key = text_copy(part);
        root = json_get(root, key);
    }
    return root;
}

static void gather(struct accepted *accepted, struct span schema, int depth) {
    static const char *const branches[] = {"anyOf", "oneOf", "allOf"};
    if (json_type(schema) != JSON_OBJECT || depth > NESTING_MAX || ++accepted->visits > VISITS_MAX)
        return;
    struct span item;
    accepted->types |= type_named(json_get(schema, "type")) | types_of(json_get(schema, "const"));
    for (struct json_cursor at = json_items(json_get(schema, "type")); json_next_item(&at, &item);)
        accepted->types |= type_named(item);
    for (struct json_cursor at = json_items(json_get(schema, "enum")); json_next_item(&at, &item);)
        accepted->types |= types_of(item);
    if (accepted->items.ptr == NULL)
        accepted->items = json_get(schema, "items");
    gather(accepted, follow(accepted->root, json_get(schema, "$ref")), depth + 1);
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        for (struct json_cursor at = json_items(json_get(schema, branches[i]));
             json_next_item(&at, &item);)
            gather(accepted, item, depth + 1);
}

static struct accepted accepted_by(struct span root, struct span schema) {
    struct accepted accepted = {.root = root};
    gather(&accepted, schema, 0);
    return accepted;
}

/* SPAN_NONE unless the text is JSON. */
static struct span as_json(const char *text) {
    struct span value;
    return json_parse(span_of(text), &value, NULL) == 0 ? value : SPAN_NONE;
}

/* In valid JSON, a line break can only be white space. */
static void put_on_one_line(struct span json, struct buf *out) {
    for (size_t i = 0; i < json.len; i++)
        if (json.ptr[i] != '\r' && json.ptr[i] != '\n')
            buf_add_char(out, json.ptr[i]);
}

/* Text keeps any quotes that it has, and "null" is a word wherever text will do. */
static int put_value(unsigned allowed, const char *text, struct buf *out, struct error *err) {
    struct span value = as_json(text);
    unsigned as_written = allowed == 0 ? ~0U : allowed;
    if ((allowed & TYPE_STRING) != 0)
        as_written &= ~(unsigned)(TYPE_STRING | TYPE_NULL);
    if ((types_of(value) & as_written) != 0) {
        put_on_one_line(value, out);
        return 0;
    }
    if (allowed == 0 || (allowed & TYPE_STRING) != 0) {
        json_put_str(out, text);
        return 0;
    }
    size_t first = 0;
    while (first + 1 < COUNT_OF(types) && (types[first].type & allowed) == 0)
        first++;
    return error_set(err, "takes %s, and not '%.100s'", types[first].wanted, text);
}

static int put_values(const struct accepted *accepted, const struct strv *values, struct buf *out,
                      struct error *err) {
    bool takes_array = (accepted->types & TYPE_ARRAY) != 0;
    if (values->len > 1 && !takes_array && accepted->types != 0)
        return error_set(err, "is given twice; keep one");
    if (values->len == 1) {
        unsigned written = types_of(as_json(values->items[0])) | TYPE_STRING;
        if (!takes_array || (written & accepted->types) != 0)
            return put_value(accepted->types, values->items[0], out, err);
    }
    unsigned item_types = accepted_by(accepted->root, accepted->items).types;
    for (size_t i = 0; i < values->len; i++) {
        buf_add_char(out, i == 0 ? '[' : ',');
        if (put_value(item_types, values->items[i], out, err) < 0)
            return -1;
    }
    buf_add_char(out, ']');
    return 0;
}

/* A schema need not list every argument, so only a near miss is refused. */
static int check_key(struct span schema, const char *key, struct error *err) {
    AUTO_STRV struct strv names = {0};
    struct suggestion near = {.word = key};
    struct span name;
    struct span property;
    for (struct json_cursor at = json_members(json_get(schema, "properties"));
         json_next_member(&at, &name, &property);) {
        if (json_string_is(name, key))
            return 0;
        strv_addf(&names, "%.*s", SPAN_ARG(json_string_inside(name)));
        suggestion_consider(&near, names.items[names.len - 1]);
    }
    struct span others = json_get(schema, "additionalProperties");
    if (near.best == NULL || json_is_true(others) || json_type(others) == JSON_OBJECT)
        return 0;
    return error_set(err, "the tool has no argument '%s'; did you mean '%s'?", key, near.best);
}

static void find_values(const struct strv *pairs, const char *key, struct strv *values) {
    size_t len = strlen(key);
    for (size_t i = 0; i < pairs->len; i++)
        if (strncmp(pairs->items[i], key, len) == 0 && pairs->items[i][len] == '=')
            strv_add(values, pairs->items[i] + len + 1);
}

int tool_arguments_put(const struct strv *pairs, struct span schema, struct buf *out,
                       struct error *err) {
    AUTO_STRV struct strv done = {0};
    buf_add_char(out, '{');
    for (size_t i = 0; i < pairs->len; i++) {
        AUTO_FREE char *key = text_copy(text_before(pairs->items[i], "="));
        AUTO_STRV struct strv values = {0};
        if (!utf8_is_valid(span_of(pairs->items[i])))
            return error_set(err, "%s holds bytes that are not UTF-8, which JSON cannot carry",
                             key);
        if (strv_has(&done, key))
            continue;
        if (check_key(schema, key, err) < 0)
            return -1;
        buf_add_str(out, done.len > 0 ? "," : "");
        strv_add(&done, key);
        json_put_str(out, key);
        buf_add_char(out, ':');
        find_values(pairs, key, &values);
        struct accepted accepted =
            accepted_by(schema, json_get(json_get(schema, "properties"), key));
        if (put_values(&accepted, &values, out, err) < 0)
            return error_set(err, "%s %s", key, error_text(err));
    }
    buf_add_char(out, '}');
    return buf_check(out, err);
}
