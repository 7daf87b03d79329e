#include "relay/tool_policy.h"

#include <fnmatch.h>

#include "base/text.h"
#include "mcp/era.h"
#include "mcp/own_error.h"
#include "relay/tool_rule.h"

static bool is_writing(const struct tool_rules *rules, const char *name) {
    for (size_t i = 0; i < rules->writing.len; i++)
        if (fnmatch(rules->writing.items[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_denials(const struct spec *spec) {
    return spec->tools.deny.len > 0 || (spec->read_only && spec->tools.writing.len > 0);
}

bool tool_policy_has_rules(const struct spec *spec) {
    return spec->tools.has_allow_list || has_denials(spec);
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
    if (has_denials(spec) && !text_is_visible_ascii(span_of(name), ""))
        return error_set(err, "when tools are denied, a name has to be ASCII with no spaces");
    if (rules->has_allow_list && tool_rule_allowing(spec, name) == NULL)
        return error_set(err, "it is not on the allow-list; --allow-tool adds it");
    return 0;
}

static enum decision judge_call(const struct spec *spec, const struct mcp_message *message,
                                struct verdict *verdict) {
    static const char *const names[] = {"name", "arguments"};
    struct span members[COUNT_OF(names)];
    if (mcp_pick(message->params, names, members, COUNT_OF(names), &verdict->why) < 0)
        return DECISION_MALFORMED;
    if (message->kind != MCP_REQUEST || !mcp_read_name(members[0], verdict->tool)) {
        error_format(&verdict->why, "a tool call needs an id, and a name of at most %d bytes",
                     MCP_NAME_MAX_BYTES);
        return DECISION_MALFORMED;
    }
    verdict->arguments = members[1];
    if (tool_policy_check_tool(spec, verdict->tool, &verdict->why) < 0)
        return DECISION_TOOL_DENIED;
    return DECISION_PASS;
}

/* Prompts and resources are closed by prefix, which covers methods that we do not know. When tools
 * have an allow-list, any method but housekeeping could do a hidden tool's work. */
static int check_method(const struct spec *spec, const struct mcp_message *message,
                        struct error *err) {
    struct span name = span_of(message->method_name);
    bool prompts = spec_is_open(spec, spec->prompts);
    bool resources = spec_is_open(spec, spec->resources);
    if (text_starts_in_any_case(name, "prompts/"))
        return prompts ? 0 : error_set(err, "prompts are closed; --allow-prompts opens them");
    if (text_starts_in_any_case(name, "resources/"))
        return resources ? 0 : error_set(err, "resources are closed; --allow-resources opens them");
    if (text_starts_in_any_case(name, "completion/"))
        return prompts || resources ? 0 : error_set(err, "prompts and resources are closed");
    if (spec->tools.has_allow_list && !mcp_method_is(message->method, MCP_HOUSEKEEPING))
        return error_set(err, "when tools have an allow-list, only the standard methods are open");
    return 0;
}

/* "Tools/Call" or "tools/call/" may well be a tool call to a lenient server. */
static bool is_misspelled(const struct mcp_message *message) {
    const char *name = message->method_name;
    if (message->method != MCP_UNKNOWN)
        return false;
    return !text_is_visible_ascii(span_of(name), "") ||
           strcasestr(name, mcp_method_name(MCP_TOOLS_CALL)) != NULL ||
           strcasestr(name, mcp_method_name(MCP_TOOLS_LIST)) != NULL;
}

void tool_policy_judge(const struct spec *spec, const struct mcp_message *message,
                       struct verdict *verdict) {
    verdict->tool[0] = '\0';
    verdict->arguments = SPAN_NONE;
    if (message->method == MCP_TOOLS_CALL) {
        verdict->decision = judge_call(spec, message, verdict);
    } else if (is_misspelled(message)) {
        error_format(&verdict->why, "its method could be mistaken for another");
        verdict->decision = DECISION_MALFORMED;
    } else {
        bool is_open = check_method(spec, message, &verdict->why) == 0;
        verdict->decision = is_open ? DECISION_PASS : DECISION_METHOD_DENIED;
    }
}

/* A server may trim or normalise a name into one that matches. */
bool tool_policy_needs_consent(const struct spec *spec, const struct mcp_message *request,
                               struct verdict *verdict) {
    if (spec->tools.ask.len == 0 || request->method != MCP_TOOLS_CALL)
        return false;
    tool_policy_judge(spec, request, verdict);
    return verdict->decision == DECISION_PASS &&
           (tool_rule_asking(spec, verdict->tool) != NULL ||
            !text_is_visible_ascii(span_of(verdict->tool), ""));
}

static struct buf *begin_result(struct mcp_draft *draft, const struct mcp_message *request) {
    struct buf *out = mcp_begin_result(draft, request->id);
    if (mcp_is_modern(request))
        mcp_put_complete(out, NULL);
    return out;
}

/* A closed list is answered as empty: the server has advertised it, and clients ask at once. */
const struct mcp_message *tool_policy_write_denial(struct mcp_draft *draft,
                                                   const struct mcp_message *request,
                                                   const struct verdict *verdict) {
    enum mcp_list list;
    if (mcp_list_of(request->method, &list)) {
        buf_printf(begin_result(draft, request), "\"%s\":[],%s", mcp_lists[list].array,
                   mcp_is_modern(request) ? MCP_DO_NOT_CACHE : "");
        return mcp_end(draft);
    }
    struct error denial = verdict->why;
    if (verdict->decision == DECISION_TOOL_DENIED) {
        error_format_context(&denial, "the tool %s is denied", verdict->tool);
        return mcp_write_own_error(draft, request->id, MCP_INVALID_PARAMS, denial.text);
    }
    error_format_context(&denial, "%s is denied", request->method_name);
    return mcp_write_own_error(draft, request->id, MCP_METHOD_NOT_FOUND, denial.text);
}

const struct mcp_message *tool_policy_write_failure(struct mcp_draft *draft,
                                                    const struct mcp_message *request,
                                                    const char *why) {
    struct buf *out = begin_result(draft, request);
    buf_add_str(out, "\"isError\":true,\"content\":[{\"type\":\"text\",\"text\":\"" MCP_OWN_PREFIX);
    json_put_escaped(out, span_of(why));
    buf_add_str(out, "\"}]");
    return mcp_end(draft);
}
