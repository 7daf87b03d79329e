#include "cli/tool_list.h"

#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/output.h"

#define SUMMARY_MAX_BYTES 80 /* where there is no terminal to fit */
#define SUMMARY_MIN_BYTES 30 /* with less room, it gets a line of its own */
#define GAP_BYTES 2          /* between a table's columns */
#define INDENT "    "
#define ELLIPSIS "..."

enum {
    NAME,
    ARGUMENTS,
    SUMMARY,
    COLUMNS
};

struct span tool_list_find(struct span tools, const char *name, struct error *err) {
    AUTO_STRV struct strv names = {0};
    struct suggestion near = {.word = name};
    struct span tool;
    for (struct json_cursor at = json_items(tools); json_next_item(&at, &tool);) {
        AUTO_BUF struct buf other = {0};
        if (json_string_is(json_get(tool, "name"), name))
            return tool;
        json_string(json_get(tool, "name"), &other);
        strv_add(&names, buf_str(&other));
        suggestion_consider(&near, names.items[names.len - 1]);
    }
    if (near.best != NULL)
        error_format(err, "there is no tool '%s'; did you mean '%s'?", name, near.best);
    else
        error_format(err, "there is no tool '%s'; leave the name out to list them all", name);
    return SPAN_NONE;
}

static bool is_required(struct span schema, const char *name) {
    struct span item;
    for (struct json_cursor at = json_items(json_get(schema, "required"));
         json_next_item(&at, &item);)
        if (json_string_is(item, name))
            return true;
    return false;
}

static void describe_arguments(struct span schema, struct buf *out) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(schema, "properties"));
    while (json_next_member(&at, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        json_string(key, &name);
        buf_printf(out, "%s%s%s", out->len > 0 ? " " : "", buf_str(&name),
                   is_required(schema, buf_str(&name)) ? "" : "?");
    }
}

static void put_first_sentence(struct span description, struct buf *out) {
    AUTO_BUF struct buf whole = {0};
    json_string(description, &whole);
    buf_add_span(out, text_trim(buf_view(&whole)));
    buf_truncate(out, strcspn(buf_str(out), "\r\n"));
    const char *stop = strstr(buf_str(out), ". ");
    if (stop != NULL)
        buf_truncate(out, (size_t)(stop - out->data) + 1);
}

/* Cuts the text in place. No character takes more columns than bytes. */
static void shorten(char *text, size_t max_bytes) {
    if (strlen(text) > max_bytes)
        memcpy(text + utf8_head(span_of(text), max_bytes - strlen(ELLIPSIS)).len, ELLIPSIS,
               sizeof ELLIPSIS);
}

static void fill_table(struct span tools, struct table *table) {
    table_add(table, (const char *[]){"TOOL", "ARGUMENTS", "DESCRIPTION"});
    struct span tool;
    for (struct json_cursor at = json_items(tools); json_next_item(&at, &tool);) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf arguments = {0};
        AUTO_BUF struct buf summary = {0};
        json_string(json_get(tool, "name"), &name);
        describe_arguments(json_get(tool, "inputSchema"), &arguments);
        put_first_sentence(json_get(tool, "description"), &summary);
        table_add(table, (const char *[]){buf_str(&name), buf_str(&arguments), buf_str(&summary)});
    }
}

/* A name is never cut, as it has to be typed. */
static void print_stacked(struct table *table, size_t width) {
    for (size_t i = COLUMNS; i < table->cells.len; i += COLUMNS) {
        char **row = table->cells.items + i;
        size_t used = strlen(row[NAME]) + GAP_BYTES;
        fputs(row[NAME], stdout);
        if (row[ARGUMENTS][0] != '\0' && used + strlen(ELLIPSIS) <= width) {
            shorten(row[ARGUMENTS], width - used);
            printf("%*s%s", GAP_BYTES, "", row[ARGUMENTS]);
        }
        putchar('\n');
        shorten(row[SUMMARY], width - strlen(INDENT));
        if (row[SUMMARY][0] != '\0')
            printf(INDENT "%s\n", row[SUMMARY]);
    }
}

void tool_list_print(struct span tools) {
    AUTO_TABLE struct table table = {.columns = COLUMNS};
    fill_table(tools, &table);
    size_t width = output_width();
    size_t used =
        table_width_of(&table, NAME) + GAP_BYTES + table_width_of(&table, ARGUMENTS) + GAP_BYTES;
    if (width > 0 && used + SUMMARY_MIN_BYTES > width) {
        print_stacked(&table, width);
        return;
    }
    for (size_t i = SUMMARY; i < table.cells.len; i += COLUMNS)
        shorten(table.cells.items[i], width > 0 ? width - used : SUMMARY_MAX_BYTES);
    table_print(&table);
}

static int print_schema(const char *title, struct span schema, struct error *err) {
    if (schema.ptr == NULL)
        return 0;
    AUTO_JTREE cJSON *parsed = cJSON_ParseWithLength(schema.ptr, schema.len);
    printf("\n%s:\n", title);
    return parsed != NULL ? output_jtree(parsed, err) : output_json(schema, err);
}

int tool_list_print_one(struct span tool, struct error *err) {
    AUTO_BUF struct buf name = {0};
    AUTO_BUF struct buf arguments = {0};
    AUTO_BUF struct buf description = {0};
    json_string(json_get(tool, "name"), &name);
    describe_arguments(json_get(tool, "inputSchema"), &arguments);
    output_line("%s%s%s", buf_str(&name), arguments.len > 0 ? "  " : "", buf_str(&arguments));
    if (json_string(json_get(tool, "description"), &description)) {
        putchar('\n');
        output_text(text_trim(buf_view(&description)));
        putchar('\n');
    }
    if (print_schema("Arguments", json_get(tool, "inputSchema"), err) < 0)
        return -1;
    return print_schema("Result", json_get(tool, "outputSchema"), err);
}
