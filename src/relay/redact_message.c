#include "relay/redact_message.h"

#include "base/text.h"
#include "relay/tool_policy.h"

struct rules {
    const struct spec *spec;
    const struct redactor *redactor;
};

static bool has_secrets(const struct rules *rules) {
    return rules->redactor->values.len > 0;
}

/* A password such as "postgres" must not make postgres_query impossible to call. */
void redact_tool_definition(const struct redactor *redactor, struct splice *splice,
                            struct span tool) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(tool); json_next_member(&at, &key, &value);)
        if (!json_string_is(key, "name"))
            redact_json(redactor, splice, value);
}

static bool keep_tool(void *context, struct span tool) {
    const struct rules *rules = context;
    char name[MCP_NAME_MAX_BYTES + 1];
    struct span written;
    if (!tool_policy_has_rules(rules->spec))
        return true;
    if (mcp_pick(tool, KEYS("name"), &written, 1, NULL) < 0)
        return false;
    return mcp_read_name(written, name) && tool_policy_check_tool(rules->spec, name, NULL) == 0;
}

static void edit_tool(void *context, struct splice *splice, struct span tool) {
    const struct rules *rules = context;
    redact_tool_definition(rules->redactor, splice, tool);
}

/* `tools` is an array that lies in the result. */
static void edit_list(struct rules *rules, struct splice *splice, struct span result,
                      struct span tools) {
    redact_json(rules->redactor, splice, span_between(result.ptr, tools.ptr));
    splice_filter(splice, tools, keep_tool, edit_tool, rules);
    redact_json(rules->redactor, splice, span_between(span_end(tools), span_end(result)));
}

/* `tools` is the list in the result, or absent. A member outside the protocol has its key redacted
 * too. */
static void edit_members(struct rules *rules, struct splice *splice,
                         const struct mcp_message *message, struct span tools) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(text_trim(message->line));
    while (json_next_member(&at, &key, &value)) {
        bool is_result = value.ptr == message->result.ptr;
        if (is_result && json_type(tools) == JSON_ARRAY)
            edit_list(rules, splice, value, tools);
        else if (is_result || value.ptr == message->error.ptr || value.ptr == message->params.ptr)
            redact_json(rules->redactor, splice, value);
        else if (!mcp_is_routing_key(key))
            redact_json(rules->redactor, splice, span_between(key.ptr, span_end(value)));
    }
}

int redact_message(const struct spec *spec, const struct redactor *redactor, bool may_list_tools,
                   struct mcp_draft *draft, struct error *err) {
    struct rules rules = {.spec = spec, .redactor = redactor};
    struct span tools = SPAN_NONE;
    if (!has_secrets(&rules) && !(may_list_tools && tool_policy_has_rules(spec)))
        return 0;
    if (may_list_tools && mcp_pick(draft->message.result, KEYS("tools"), &tools, 1, err) < 0)
        return -1;
    if (!has_secrets(&rules) && json_type(tools) != JSON_ARRAY)
        return 0;
    AUTO_SPLICE struct splice splice = {.original = draft->message.line};
    edit_members(&rules, &splice, &draft->message, tools);
    return mcp_apply_edit(draft, &splice, err);
}
