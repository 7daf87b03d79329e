#include "relay/tool_policy.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"
#include "relay/tool_rule.h"

/* What stays open beside an allow-list. Anything else could do a hidden tool's work. */
static const char *const plumbing[] = {"initialize",
                                       "ping",
                                       "server/discover",
                                       "tools/list",
                                       "logging/setLevel",
                                       "subscriptions/listen",
                                       "tasks/get",
                                       "tasks/list",
                                       "tasks/result",
                                       "tasks/update",
                                       "tasks/cancel",
                                       "notifications/initialized",
                                       "notifications/cancelled",
                                       "notifications/progress",
                                       "notifications/roots/list_changed",
                                       "notifications/tasks/status"};

/* A closed list is answered as empty: the server has advertised it, and clients ask at once. */
static const struct {
    const char *method;
    const char *key;
} lists[] = {
    {"prompts/list", "prompts"},
    {"resources/list", "resources"},
    {"resources/templates/list", "resourceTemplates"},
};

static bool is_plain(const char *name) {
    for (; *name != '\0'; name++)
        if ((unsigned char)*name <= ' ' || (unsigned char)*name > '~')
            return false;
    return true;
}

static bool is_writing(const struct tool_rules *rules, const char *name) {
    for (size_t i = 0; i < rules->writing.len; i++)
        if (fnmatch(rules->writing.items[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_denials(const struct spec *spec) {
    return spec->tools.deny.len > 0 || (spec->read_only && spec->tools.writing.len > 0);
}

/* A server may ignore case, or trim and normalise a name, so denials are read generously. */
int tool_policy_check_tool(const struct spec *spec, const char *name, struct error *err) {
    const struct tool_rules *rules = &spec->tools;
    const char *pattern = tool_rule_denying(spec, name);
    if (pattern != NULL)
        return error_set(err, "it matches --deny-tool '%s'", pattern);
    if (spec->read_only && is_writing(rules, name))
        return error_set(err,
                         "it writes, and the box is read-only; drop the readonly policy to use it");
    if (has_denials(spec) && !is_plain(name))
        return error_set(err, "beside --deny-tool, a name has to be ASCII with no spaces");
    if (rules->has_allow_list && tool_rule_allowing(spec, name) == NULL)
        return error_set(err, "it is not on the allow-list; --allow-tool adds it");
    return 0;
}

static enum decision judge_call(const struct spec *spec, const struct message *message,
                                struct verdict *verdict) {
    static const char *const names[] = {"name", "arguments"};
    struct span members[COUNT_OF(names)];
    if (message_pick(message->params, names, members, COUNT_OF(names), &verdict->why) < 0)
        return DECISION_MALFORMED;
    if (message->kind != MESSAGE_REQUEST || !message_read_name(members[0], verdict->tool)) {
        error_format(&verdict->why, "a tool call needs an id, and a name of at most %d bytes",
                     MESSAGE_NAME_MAX_BYTES);
        return DECISION_MALFORMED;
    }
    verdict->arguments = members[1];
    return tool_policy_check_tool(spec, verdict->tool, &verdict->why) < 0 ? DECISION_TOOL_DENIED
                                                                          : DECISION_TOOL_CALL;
}

static bool starts_with(const char *method, const char *prefix) {
    return strncasecmp(method, prefix, strlen(prefix)) == 0;
}

static int check_method(const struct spec *spec, const char *method, struct error *err) {
    bool prompts = spec_is_open(spec, spec->prompts);
    bool resources = spec_is_open(spec, spec->resources);
    if (starts_with(method, "prompts/"))
        return prompts ? 0 : error_set(err, "prompts are closed; --allow-prompts opens them");
    if (starts_with(method, "resources/"))
        return resources ? 0 : error_set(err, "resources are closed; --allow-resources opens them");
    if (starts_with(method, "completion/"))
        return prompts || resources ? 0 : error_set(err, "prompts and resources are closed");
    for (size_t i = 0; i < COUNT_OF(plumbing); i++)
        if (strcmp(method, plumbing[i]) == 0)
            return 0;
    if (spec->tools.has_allow_list)
        return error_set(err, "beside an allow-list of tools, only the standard methods are open");
    return 0;
}

/* "Tools/Call" or "tools/call/" may well be a tool call to a lenient server. */
static bool is_misspelled(const char *method) {
    static const char *const guarded[] = {"tools/call", "tools/list"};
    for (size_t i = 0; i < COUNT_OF(guarded); i++)
        if (strcasestr(method, guarded[i]) != NULL && strcmp(method, guarded[i]) != 0 &&
            strcmp(method, "notifications/tools/list_changed") != 0)
            return true;
    return !is_plain(method);
}

void tool_policy_judge(const struct spec *spec, const struct message *message,
                       struct verdict *verdict) {
    verdict->tool[0] = '\0';
    verdict->arguments = SPAN_NONE;
    if (strcmp(message->method, "tools/call") == 0) {
        verdict->ruling = judge_call(spec, message, verdict);
    } else if (is_misspelled(message->method)) {
        error_format(&verdict->why, "its method could be mistaken for another");
        verdict->ruling = DECISION_MALFORMED;
    } else {
        bool is_open = check_method(spec, message->method, &verdict->why) == 0;
        verdict->ruling = is_open ? DECISION_PASS : DECISION_METHOD_DENIED;
    }
}

struct filter {
    const struct spec *spec;
    const struct redactor *redactor;
};

static bool has_rules(const struct spec *spec) {
    return spec->tools.has_allow_list || has_denials(spec);
}

static bool keep_tool(void *context, struct span tool) {
    const struct spec *spec = ((const struct filter *)context)->spec;
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    struct span written;
    struct error ignored;
    return !has_rules(spec) ||
           (message_pick(tool, (const char *[]){"name"}, &written, 1, &ignored) == 0 &&
            message_read_name(written, name) && tool_policy_check_tool(spec, name, &ignored) == 0);
}

/* A password such as "postgres" must not make postgres_query impossible to call. */
void tool_policy_redact_tool(const struct redactor *redactor, struct splice *splice,
                             struct span tool) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(tool); json_next_member(&at, &key, &value);)
        if (!json_string_is(key, "name"))
            redact_json(redactor, splice, value);
}

static void redact_tool(void *context, struct splice *splice, struct span tool) {
    tool_policy_redact_tool(((const struct filter *)context)->redactor, splice, tool);
}

bool tool_policy_lists_tools(struct span result) {
    struct span tools;
    struct error ignored;
    return message_pick(result, (const char *[]){"tools"}, &tools, 1, &ignored) < 0 ||
           json_type(tools) == JSON_ARRAY;
}

static int filter_tools(const struct spec *spec, const struct redactor *redactor,
                        struct splice *splice, struct span result, struct error *err) {
    struct span tools = json_get(result, "tools");
    if ((has_rules(spec) || redactor->values.len > 0) &&
        message_pick(result, (const char *[]){"tools"}, &tools, 1, err) < 0)
        return -1;
    if (json_type(tools) != JSON_ARRAY)
        tools = span_head(result, 0);
    redact_json(redactor, splice, span_between(result.ptr, tools.ptr));
    splice_filter(splice, tools, keep_tool, redact_tool, &(struct filter){spec, redactor});
    redact_json(redactor, splice, span_between(span_end(tools), span_end(result)));
    return 0;
}

static bool is_routing_key(struct span key) {
    return json_string_is(key, "jsonrpc") || json_string_is(key, "id") ||
           json_string_is(key, "method");
}

int tool_policy_redact_message(const struct spec *spec, const struct redactor *redactor,
                               struct splice *splice, const struct message *message,
                               bool filters_tools, struct error *err) {
    if (redactor->values.len == 0)
        return filters_tools ? filter_tools(spec, redactor, splice, message->result, err) : 0;
    struct span key;
    struct span value;
    struct json_cursor at = json_members(text_trim(message->line));
    while (json_next_member(&at, &key, &value)) {
        if (filters_tools && value.ptr == message->result.ptr) {
            if (filter_tools(spec, redactor, splice, value, err) < 0)
                return -1;
        } else if (value.ptr == message->result.ptr || value.ptr == message->error.ptr ||
                   value.ptr == message->params.ptr) {
            redact_json(redactor, splice, value);
        } else if (!is_routing_key(key)) {
            redact_json(redactor, splice, span_between(key.ptr, span_end(value)));
        }
    }
    return 0;
}

static bool is_modern(const struct message *request) {
    return json_get(json_get(request->params, "_meta"), META_PREFIX "protocolVersion").ptr != NULL;
}

static void begin_result(struct buf *out, const struct message *request) {
    buf_printf(out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"result\":{%s", SPAN_ARG(request->id),
               is_modern(request) ? "\"resultType\":\"complete\"," : "");
}

void tool_policy_put_denial(struct buf *out, const struct message *request,
                            const struct verdict *verdict) {
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (strcmp(request->method, lists[i].method) != 0)
            continue;
        begin_result(out, request);
        buf_printf(out, "\"%s\":[]%s}}", lists[i].key,
                   is_modern(request) ? ",\"ttlMs\":0,\"cacheScope\":\"private\"" : "");
        return;
    }
    bool is_tool = verdict->ruling == DECISION_TOOL_DENIED;
    struct error text;
    error_format(&text, "%s%s is denied: %s", is_tool ? "the tool " : "",
                 is_tool ? verdict->tool : request->method, verdict->why.text);
    message_put_error(out, request->id, is_tool ? RPC_INVALID_PARAMS : RPC_METHOD_NOT_FOUND,
                      text.text);
}

void tool_policy_put_failure(struct buf *out, const struct message *request, const char *why) {
    begin_result(out, request);
    buf_add_str(out,
                "\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"" MESSAGE_OWN_PREFIX);
    json_put_escaped(out, span_of(why));
    buf_add_str(out, "\"}]}}");
}
