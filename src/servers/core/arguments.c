#include "servers/core/arguments.h"

#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"

#define QUOTE_MAX_BYTES 60 /* of the caller's own text, in a message */

static const char *const type_names[] = {
    [MCP_STRING] = "string",
    [MCP_INTEGER] = "integer",
    [MCP_NUMBER] = "number",
    [MCP_BOOLEAN] = "boolean",
};

static size_t param_count(const struct mcp_tool *tool) {
    size_t count = 0;
    while (count < MCP_MAX_PARAMS && tool->params[count].name != NULL)
        count++;
    return count;
}

static void put_property(struct buf *out, const struct mcp_param *param) {
    buf_printf(out, "\"%s\":{\"type\":\"%s\",\"description\":", param->name,
               type_names[param->type]);
    json_put_str(out, param->description);
    if (param->type == MCP_INTEGER || param->type == MCP_NUMBER)
        buf_printf(out, ",\"minimum\":%.15g,\"maximum\":%.15g,\"default\":%.15g", param->min,
                   param->max, param->fallback);
    if (param->type == MCP_BOOLEAN)
        buf_add_str(out, ",\"default\":false");
    buf_add_char(out, '}');
}

void mcp_put_input_schema(struct buf *out, const struct mcp_tool *tool) {
    buf_add_str(out, "{\"type\":\"object\",\"properties\":{");
    for (size_t i = 0; i < param_count(tool); i++) {
        buf_add_str(out, i > 0 ? "," : "");
        put_property(out, &tool->params[i]);
    }
    buf_add_char(out, '}');
    size_t required = 0;
    for (size_t i = 0; i < param_count(tool); i++)
        if (tool->params[i].required)
            buf_printf(out, "%s\"%s\"", required++ > 0 ? "," : ",\"required\":[",
                       tool->params[i].name);
    buf_add_str(out, required > 0 ? "]}" : "}");
}

static int read_string(const struct mcp_param *param, struct span json, struct mcp_value *value,
                       struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (!json_string(json, &text))
        return error_set(err, "`%s` must be a string, not %.*s", param->name,
                         SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
    if (span_find(buf_view(&text), '\0') != NULL)
        return error_set(err, "`%s` holds a NUL character (\\u0000); leave it out", param->name);
    value->text = buf_take(&text);
    return value->text != NULL ? 0 : error_no_memory(err);
}

static int read_number(const struct mcp_param *param, struct span json, struct mcp_value *value,
                       struct error *err) {
    char digits[64];
    if (json_type(json) == JSON_NUMBER && json.len < sizeof digits) {
        snprintf(digits, sizeof digits, "%.*s", SPAN_ARG(json));
        double number = value->number = strtod(digits, NULL);
        if (number >= param->min && number <= param->max &&
            (param->type == MCP_NUMBER || number == (double)(int64_t)number))
            return 0;
    }
    return error_set(err, "`%s` must be a %snumber from %.15g to %.15g, not %.*s", param->name,
                     param->type == MCP_INTEGER ? "whole " : "", param->min, param->max,
                     SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
}

static int read_value(const struct mcp_param *param, struct span json, struct mcp_value *value,
                      struct error *err) {
    value->number = param->fallback;
    if (json_type(json) == JSON_ABSENT && param->required)
        return error_set(err, "`%s` is missing; pass it as a %s", param->name,
                         type_names[param->type]);
    if (json_type(json) == JSON_ABSENT)
        return 0;
    if (param->type == MCP_STRING)
        return read_string(param, json, value, err);
    if (param->type != MCP_BOOLEAN)
        return read_number(param, json, value, err);
    if (json_type(json) != JSON_BOOL)
        return error_set(err, "`%s` must be true or false, not %.*s", param->name,
                         SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
    value->flag = json_is_true(json);
    return 0;
}

static int refuse_unknown(const struct mcp_tool *tool, struct span key, struct error *err) {
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < param_count(tool); i++)
        buf_printf(&names, "%s`%s`", i > 0 ? ", " : "", tool->params[i].name);
    return error_set(err, "%s has no argument `%.*s`; it takes %s", tool->name,
                     SPAN_ARG(utf8_head(json_string_inside(key), QUOTE_MAX_BYTES)),
                     names.len > 0 ? buf_str(&names) : "none");
}

static bool is_named(const struct mcp_param *param, struct span key) {
    return json_string_is(key, param->name) ||
           (param->alias != NULL && json_string_is(key, param->alias));
}

int mcp_arguments_read(const struct mcp_tool *tool, struct span object,
                       struct mcp_value values[MCP_MAX_PARAMS], struct error *err) {
    size_t count = param_count(tool);
    struct span given[MCP_MAX_PARAMS] = {0};
    struct span key;
    struct span json;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &json);) {
        if (json_type(json) == JSON_NULL) /* how many models leave an argument out */
            continue;
        size_t i = 0;
        while (i < count && !is_named(&tool->params[i], key))
            i++;
        if (i == count)
            return refuse_unknown(tool, key, err);
        if (given[i].ptr != NULL)
            return error_set(err, "`%s` is given twice; pass it once", tool->params[i].name);
        given[i] = json;
    }
    for (size_t i = 0; i < count; i++)
        if (read_value(&tool->params[i], given[i], &values[i], err) < 0)
            return -1;
    return 0;
}

void mcp_arguments_free(struct mcp_value values[MCP_MAX_PARAMS]) {
    for (size_t i = 0; i < MCP_MAX_PARAMS; i++) {
        free(values[i].text);
        values[i].text = NULL;
    }
}
