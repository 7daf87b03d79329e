#include "adopt/refused_hosts.h"

#include "base/text.h"

#define REFUSAL "mcp-box: refused a connection to "

/* Reads the "HOST[:PORT]:" that `rest` begins with. */
static bool read_host(const char *rest, struct host_rule *rule) {
    struct span word = text_before(rest, " ");
    AUTO_FREE char *host = text_copy(span_head(word, word.len > 0 ? word.len - 1 : 0));
    return host_rule_parse(host, false, rule, NULL) == 0;
}

static void note_private(struct adopt_plan *plan, struct host_rule rule) {
    AUTO_BUF struct buf host = {0};
    host_rule_put(&host, &rule);
    adopt_plan_add_need(plan, "--allow-private-host %s", buf_str(&host));
}

static void note_unlisted(struct adopt_plan *plan, struct host_rule rule) {
    AUTO_BUF struct buf host = {0};
    if (!host_rule_is_this_machine(&rule) && (rule.port == PORT_HTTP || rule.port == PORT_HTTPS))
        rule.port = 0;
    host_rule_put(&host, &rule);
    if (!strv_has(&plan->refused, buf_str(&host)))
        strv_add(&plan->refused, buf_str(&host));
    adopt_plan_add_need(plan, "--allow-host %s", buf_str(&host));
}

/* A server could print such a line too, but then it could as well try to connect. */
void refused_hosts_note(struct adopt_plan *plan, const struct strv *said) {
    for (size_t i = 0; i < said->len; i++) {
        const char *line = said->items[i];
        struct host_rule rule;
        if (!span_starts(span_of(line), REFUSAL) || !read_host(line + strlen(REFUSAL), &rule))
            continue;
        if (strstr(line, "add --allow-private-host ") != NULL)
            note_private(plan, rule);
        else if (strstr(line, "; to allow it, ") != NULL)
            note_unlisted(plan, rule);
    }
}
