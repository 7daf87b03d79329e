/* The edits that a server's response goes through on its way to the client, in order: the lock,
 * an app's origins, imitations of our errors, and then hidden tools and secrets. */
#pragma once

#include "mcp/write.h"
#include "relay/lock_filter.h"
#include "relay/tool_rule.h"

/* The owner sets the first three members. */
struct answer_filter {
    const struct spec *spec;
    const struct redactor *redactor;
    struct lock_filter lock;
    struct rule_check rule_check;
};

/* `asked` is the method of the request. Appends lines for a person, not redacted, to `warnings`.
 * After a failure the answer must not be sent. */
int answer_filter_apply(struct answer_filter *filter, enum mcp_method asked, bool has_failed,
                        struct mcp_draft *answer, struct strv *warnings, struct error *err);
void answer_filter_free(struct answer_filter *filter);
