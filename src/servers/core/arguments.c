#include "servers/core/arguments.h"

#include <ctype.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

#define QUOTE_MAX_BYTES 60 /* of the caller's own text, in a message */

static const char *const type_names[] = {
    [PARAM_STRING] = "string",
    [PARAM_INTEGER] = "integer",
    [PARAM_NUMBER] = "number",
    [PARAM_BOOLEAN] = "boolean",
};

static size_t param_count(const struct builtin_tool *tool) {
    size_t count = 0;
    while (count < PARAMS_MAX && tool->params[count].name != NULL)
        count++;
    return count;
}

static void put_property(struct buf *out, const struct builtin_param *param) {
    buf_printf(out, "\"%s\":{\"type\":\"%s\",\"description\":", param->name,
               type_names[param->type]);
    json_put_str(out, param->description);
    if (param->type == PARAM_INTEGER || param->type == PARAM_NUMBER)
        buf_printf(out, ",\"minimum\":%.15g,\"maximum\":%.15g,\"default\":%.15g", param->min,
                   param->max, param->fallback);
    if (param->type == PARAM_BOOLEAN)
        buf_add_str(out, ",\"default\":false");
    buf_add_char(out, '}');
}

void arguments_put_schema(struct buf *out, const struct builtin_tool *tool) {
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

static int read_string(const struct builtin_param *param, struct span json,
                       struct builtin_value *value, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (!json_string(json, &text))
        return error_set(err, "`%s` must be a string, not %.*s", param->name,
                         SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
    if (span_find(buf_view(&text), '\0') != NULL)
        return error_set(err, "`%s` holds a NUL character (\\u0000); leave it out", param->name);
    value->text = buf_take(&text);
    return 0;
}

/* Some clients send every value as a string. Gives the number or truth value that a string spells,
 * and any other value as it is. */
static struct span unquoted(struct span json) {
    if (json_type(json) != JSON_STRING)
        return json;
    struct span inside = text_trim(json_string_inside(json));
    if (span_is(inside, "True") || span_is(inside, "False"))
        return span_of(inside.ptr[0] == 'T' ? "true" : "false");
    struct span value;
    return json_parse(inside, &value, NULL) == 0 ? value : json;
}

static int read_number(const struct builtin_param *param, struct span json,
                       struct builtin_value *value, struct error *err) {
    char digits[64];
    struct span spelled = unquoted(json);
    if (json_type(spelled) == JSON_NUMBER && spelled.len < sizeof digits) {
        snprintf(digits, sizeof digits, "%.*s", SPAN_ARG(spelled));
        double number = value->number = strtod(digits, NULL);
        if (number >= param->min && number <= param->max &&
            (param->type == PARAM_NUMBER || number == (double)(int64_t)number))
            return 0;
    }
    return error_set(err, "`%s` must be a %snumber from %.15g to %.15g, not %.*s", param->name,
                     param->type == PARAM_INTEGER ? "whole " : "", param->min, param->max,
                     SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
}

static int read_value(const struct builtin_param *param, struct span json,
                      struct builtin_value *value, struct error *err) {
    value->number = param->fallback;
    if (json_type(json) == JSON_ABSENT && param->required)
        return error_set(err, "`%s` is missing; pass it as a %s", param->name,
                         type_names[param->type]);
    if (json_type(json) == JSON_ABSENT)
        return 0;
    if (param->type == PARAM_STRING)
        return read_string(param, json, value, err);
    if (span_is(json, "\"\"") && !param->required) /* a form's field that was left blank */
        return 0;
    if (param->type != PARAM_BOOLEAN)
        return read_number(param, json, value, err);
    if (json_type(unquoted(json)) != JSON_BOOL)
        return error_set(err, "`%s` must be true or false, not %.*s", param->name,
                         SPAN_ARG(utf8_head(json, QUOTE_MAX_BYTES)));
    value->flag = json_is_true(unquoted(json));
    return 0;
}

static int refuse_unknown(const struct builtin_tool *tool, struct span key, struct error *err) {
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < param_count(tool); i++)
        buf_printf(&names, "%s`%s`", i > 0 ? ", " : "", tool->params[i].name);
    return error_set(err, "%s has no argument `%.*s`; it takes %s", tool->name,
                     SPAN_ARG(utf8_head(json_string_inside(key), QUOTE_MAX_BYTES)),
                     names.len > 0 ? buf_str(&names) : "none");
}

static bool is_named(const struct builtin_param *param, struct span key) {
    return json_string_is(key, param->name) ||
           (param->alias != NULL && json_string_is(key, param->alias));
}

/* The index of the parameter, or param_count if there is none. */
static size_t find_param(const struct builtin_tool *tool, struct span key) {
    size_t i = 0;
    while (i < param_count(tool) && !is_named(&tool->params[i], key))
        i++;
    return i;
}

/* A name in lower case and without separators: maxLength and max_length give the same. */
struct plain_name {
    char text[QUOTE_MAX_BYTES + 1];
};

static struct plain_name plain_name(struct span name) {
    struct plain_name plain = {0};
    for (size_t i = 0, len = 0; i < name.len && len < QUOTE_MAX_BYTES; i++)
        if (isalnum((unsigned char)name.ptr[i]))
            plain.text[len++] = (char)tolower((unsigned char)name.ptr[i]);
    return plain;
}

/* Other tools have these. A call that went on without one would not do what it was meant to. */
static bool asks_for_more(const char *name) {
    static const char *const names[] = {"args",       "arguments",
                                        "background", "body",
                                        "cmd",        "data",
                                        "database",   "db",
                                        "dbpath",     "dir",
                                        "directory",  "dirpath",
                                        "dryrun",     "env",
                                        "folder",     "headers",
                                        "method",     "parameters",
                                        "params",     "path",
                                        "readonly",   "stdin",
                                        "values",     "workdir",
                                        "workingdir", "workingdirectory"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* A misspelling, or a longer or shorter name (timeout_ms, start) for one that was not given. */
static bool resembles(const char *name, const char *real_name, bool is_given) {
    struct plain_name real = plain_name(span_of(real_name));
    struct suggestion suggestion = {.word = name};
    suggestion_consider(&suggestion, real.text);
    bool is_misspelt =
        suggestion.best != NULL && (suggestion.distance < 2 || name[0] == real.text[0]);
    bool overlaps =
        strstr(name, real.text) != NULL || (strlen(name) > 2 && strstr(real.text, name) != NULL);
    return is_misspelt || (overlaps && !is_given);
}

static bool is_near_miss(const struct builtin_tool *tool, struct span key,
                         const struct span *given) {
    struct plain_name name = plain_name(json_string_inside(key));
    for (size_t i = 0; i < param_count(tool); i++)
        if (resembles(name.text, tool->params[i].name, given[i].ptr != NULL))
            return true;
    return asks_for_more(name.text);
}

/* Clients add members of their own, such as toolCallId, which are passed over. */
static int check_unknown(const struct builtin_tool *tool, struct span object,
                         const struct span *given, struct error *err) {
    struct span key;
    struct span json;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &json);)
        if (json_type(json) != JSON_NULL && find_param(tool, key) == param_count(tool) &&
            is_near_miss(tool, key, given))
            return refuse_unknown(tool, key, err);
    return 0;
}

int arguments_read(const struct builtin_tool *tool, struct span object,
                   struct builtin_value values[PARAMS_MAX], struct error *err) {
    size_t count = param_count(tool);
    struct span given[PARAMS_MAX] = {0};
    struct span key;
    struct span json;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &json);) {
        size_t i = find_param(tool, key);
        if (i == count || json_type(json) == JSON_NULL) /* how many models leave an argument out */
            continue;
        if (given[i].ptr != NULL)
            return error_set(err, "`%s` is given twice; pass it once", tool->params[i].name);
        given[i] = json;
    }
    if (check_unknown(tool, object, given, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (read_value(&tool->params[i], given[i], &values[i], err) < 0)
            return -1;
    return 0;
}

void arguments_free(struct builtin_value values[PARAMS_MAX]) {
    for (size_t i = 0; i < PARAMS_MAX; i++) {
        free(values[i].text);
        values[i].text = NULL;
    }
}
