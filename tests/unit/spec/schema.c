/* The schema and the manual are written apart from the table of options, and have to match it. */
#include "base/file.h"
#include "base/json.h"
#include "spec/options.h"
#include "unit/unit.h"

static void read_from_checkout(const char *path, struct buf *text) {
    struct error err;
    ck_assert_msg(file_read(path, MIB, text, &err) == 0, "%s; run from the checkout", err.text);
}

static size_t count_keys(struct span schema) {
    size_t count = 0;
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(schema, "properties"));
    while (json_next_member(&at, &key, &value))
        count += count_keys(value);
    return count > 0 ? count : 1;
}

static struct span find_key(struct span schema, const char *key) {
    AUTO_BUF struct buf group = {0};
    buf_add(&group, key, strcspn(key, "."));
    struct span found = json_get(json_get(schema, "properties"), buf_str(&group));
    return key[group.len] == '.' ? find_key(found, key + group.len + 1) : found;
}

static bool holds(struct span array, const char *text) {
    struct span item;
    for (struct json_cursor at = json_items(array); json_next_item(&at, &item);)
        if (json_string_is(item, text))
            return true;
    return false;
}

/* Of several forms, the first is the option's own. */
static struct span shape_of(struct span property) {
    struct span first;
    struct json_cursor forms = json_items(json_get(property, "anyOf"));
    return json_get(json_next_item(&forms, &first) ? first : property, "$ref");
}

TEST(the_schema_has_the_keys_and_shapes_of_the_options) {
    AUTO_BUF struct buf text = {0};
    struct span schema;
    struct error err;
    read_from_checkout("schema/mcp-box.schema.json", &text);
    ck_assert_int_eq(json_parse(buf_view(&text), &schema, &err), 0);
    struct span server = json_get(json_get(schema, "definitions"), "server");
    struct span policy = json_get(json_get(schema, "definitions"), "policy");
    struct span barred = json_get(json_get(json_get(policy, "propertyNames"), "not"), "enum");
    for (const struct option *option = options; option < options + option_count; option++) {
        AUTO_BUF struct buf group = {0};
        buf_add(&group, option->key, strcspn(option->key, "."));
        struct span property = find_key(server, option->key);
        struct span shape = shape_of(property);
        bool is_map = json_string_is(shape, "#/definitions/variables") ||
                      json_string_is(shape, "#/definitions/headers");
        ck_assert_msg(json_get(property, "description").ptr != NULL &&
                          json_string_is(shape, "#/definitions/list") ==
                              (option->shape == SHAPE_LIST) &&
                          is_map == (option->shape == SHAPE_MAP) &&
                          holds(barred, buf_str(&group)) == option->is_for_servers,
                      "schema/mcp-box.schema.json lacks %s, or has it wrong", option->key);
    }
    ck_assert_uint_eq(count_keys(server), option_count);
}

TEST(the_manual_says_which_keys_a_policy_takes) {
    AUTO_BUF struct buf text = {0};
    read_from_checkout("docs/spec.md", &text);
    const char *second_table = strstr(buf_str(&text), "a policy takes them too");
    ck_assert_ptr_nonnull(second_table);
    for (const struct option *option = options; option < options + option_count; option++) {
        AUTO_BUF struct buf start = {0};
        buf_printf(&start, "\n| `%s` |", option->key);
        const char *row = strstr(buf_str(&text), buf_str(&start));
        ck_assert_msg(row != NULL && (row < second_table) == option->is_for_servers,
                      "docs/spec.md has %s in the wrong table", option->key);
    }
}

TEST(the_manual_has_a_row_for_every_key) {
    AUTO_BUF struct buf text = {0};
    read_from_checkout("docs/spec.md", &text);
    for (const struct option *option = options; option < options + option_count; option++) {
        AUTO_BUF struct buf row = {0};
        buf_printf(&row, "\n| `%s` |", option->key);
        if (option->flag != NULL)
            buf_printf(&row, " `--%s` |", option->flag);
        ck_assert_msg(strstr(buf_str(&text), buf_str(&row)) != NULL, "docs/spec.md lacks%s",
                      buf_str(&row));
    }
}
