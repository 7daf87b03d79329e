#include "relay/answer_filter.h"

#include "mcp/own_error.h"
#include "relay/csp.h"
#include "relay/redact_message.h"

static int hold_to_lock(struct lock_filter *lock, struct mcp_draft *answer, struct error *err) {
    AUTO_SPLICE struct splice splice = {.original = answer->message.line};
    if (lock_filter_vet(lock, &splice, answer->message.result, err) < 0)
        return -1;
    return mcp_apply_edit(answer, &splice, err);
}

static int narrow_apps(const struct spec *spec, struct mcp_draft *answer, struct strv *warnings,
                       struct error *err) {
    AUTO_SPLICE struct splice splice = {.original = answer->message.line};
    csp_narrow(spec, &splice, answer->message.result, answer->message.longest_string, warnings);
    return mcp_apply_edit(answer, &splice, err);
}

static int label_imitations(struct mcp_draft *answer, struct error *err) {
    AUTO_SPLICE struct splice splice = {.original = answer->message.line};
    mcp_label_imitations(&splice, &answer->message);
    return mcp_apply_edit(answer, &splice, err);
}

/* Tools are filtered in the answer to any request but a tool call, whatever was asked for. */
int answer_filter_apply(struct answer_filter *filter, enum mcp_method asked, bool has_failed,
                        struct mcp_draft *answer, struct strv *warnings, struct error *err) {
    bool may_list_tools = asked != MCP_TOOLS_CALL;
    if (asked == MCP_TOOLS_LIST && answer->message.result.ptr != NULL)
        rule_check_take_page(&filter->rule_check, filter->spec, answer->message.result, warnings);
    if (may_list_tools && hold_to_lock(&filter->lock, answer, err) < 0)
        return -1;
    if (narrow_apps(filter->spec, answer, warnings, err) < 0)
        return -1;
    if (has_failed && label_imitations(answer, err) < 0)
        return -1;
    return redact_message(filter->spec, filter->redactor, may_list_tools, answer, err);
}

void answer_filter_free(struct answer_filter *filter) {
    lock_filter_free(&filter->lock);
    rule_check_free(&filter->rule_check);
}
