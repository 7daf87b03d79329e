#include "run/consent_hosts.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "egress/state.h"
#include "egress/symptom.h"
#include "mcp/own_error.h"
#include "secret/redact_hosts.h"

#define PASSING_MAX 256
#define LOOKED_UP_MAX 8

/* A name with a secret in it would show that to the client, and send it to whoever owns the name.
 */
static bool holds_secret(const struct consent *consent, const char *name) {
    AUTO_BUF struct buf masked = {0};
    redact_hosts(consent->recorder->redactor, span_of(name), &masked);
    return strcmp(buf_str(&masked), name) != 0;
}

static bool is_askable(const struct consent *consent, const char *name) {
    return consent->spec->asks && !host_is_local(name) &&
           !rules_is_telemetry(consent->spec, name) && !holds_secret(consent, name);
}

static void note_look_up(struct consent *consent, const char *name) {
    if (consent->looked_up.len < LOOKED_UP_MAX && !strv_has(&consent->looked_up, name))
        strv_add(&consent->looked_up, name);
}

static void note_connection(struct consent *consent, const char *name) {
    for (size_t i = 0; i < consent->looked_up.len; i++)
        if (strcmp(consent->looked_up.items[i], name) == 0)
            consent->looked_up.items[i][0] = '\0';
}

/* The name is not resolved on the host before it is allowed, as that alone would send it out. */
static void add_ports(void *context, const char *name, bool may_ask, uint16_t *ports,
                      size_t *count) {
    struct consent *consent = context;
    consent_refresh(consent);
    for (size_t i = 0; i < consent->stored.len; i++) {
        const struct stored_decision *decision = &consent->stored.items[i];
        bool is_relevant = decision->standing == STANDING_ALWAYS || may_ask;
        if (decision->subject == SUBJECT_HOST && is_relevant && !host_is_local(name) &&
            host_rule_matches(&decision->host, name))
            rules_add_ports(decision->host.port, ports, count);
    }
    if (may_ask && *count == 0 && is_askable(consent, name)) {
        rules_add_ports(0, ports, count);
        note_look_up(consent, name);
    }
}

static const struct passing_reply *find_passing(const struct consent *consent,
                                                const struct attempt *attempt) {
    for (size_t i = 0; i < consent->passing_len; i++)
        if (host_rule_covers(&consent->passing[i].host, attempt->name, attempt->port))
            return &consent->passing[i];
    return NULL;
}

static enum reply ask(struct consent *consent, const struct attempt *attempt,
                      const struct question *question) {
    if (consent->asker == NULL)
        return REPLY_CANNOT_ASK;
    if (consent->passing_len == PASSING_MAX)
        return REPLY_TOO_MANY;
    enum reply reply = asker_ask_about_host(consent->asker, question);
    if (reply == REPLY_PENDING)
        *ARRAY_ADD(consent->passing, consent->passing_len) =
            (struct passing_reply){.host = attempt->rule, .reply = reply, .at_ms = clock_ms()};
    return reply;
}

static struct question question_about(const struct host_rule *host) {
    struct question question = {.subject = SUBJECT_HOST};
    AUTO_BUF struct buf name = {0};
    host_rule_put(&name, host);
    snprintf(question.name, sizeof question.name, "%s", buf_str(&name));
    return question;
}

static enum unlisted_verdict verdict_for(const struct consent *consent, struct attempt *attempt,
                                         enum reply reply) {
    AUTO_BUF struct buf why = {0};
    struct question question = question_about(&attempt->rule);
    reply_put_refusal(&why, consent->spec, &question, reply);
    snprintf(attempt->trouble, sizeof attempt->trouble, "%s", buf_str(&why));
    return reply == REPLY_PENDING ? UNLISTED_WAITS : UNLISTED_REFUSED;
}

/* A connection that was allowed once may stay open; one that a stored decision allowed ends with
 * that decision. */
static enum unlisted_verdict judge(void *context, struct attempt *attempt,
                                   enum unlisted_stage stage) {
    struct consent *consent = context;
    if (stage == UNLISTED_IS_NEW) {
        consent_refresh(consent);
        note_connection(consent, attempt->name);
    }
    enum standing standing = decisions_judge(&consent->stored, attempt->name, attempt->port);
    if (standing == STANDING_ALWAYS)
        return UNLISTED_ALLOWED;
    if (standing == STANDING_NEVER)
        return verdict_for(consent, attempt, REPLY_NEVER);
    if (stage == UNLISTED_IS_OPEN)
        return verdict_for(consent, attempt, REPLY_ALWAYS);
    if (!is_askable(consent, attempt->name))
        return UNLISTED_REFUSED;
    const struct passing_reply *passing = find_passing(consent, attempt);
    struct question question = question_about(&attempt->rule);
    enum reply reply = REPLY_WITHDRAWN;
    if (passing != NULL)
        reply = passing->reply;
    else if (stage == UNLISTED_IS_NEW)
        reply = ask(consent, attempt, &question);
    return reply_allows(reply) ? UNLISTED_ALLOWED_ONCE : verdict_for(consent, attempt, reply);
}

struct unlisted_hosts consent_for_egress(struct consent *consent) {
    if (decisions_obstacle(consent->spec) != NULL)
        return (struct unlisted_hosts){0};
    return (struct unlisted_hosts){.add_ports = add_ports, .judge = judge, .context = consent};
}

void consent_explain(const struct consent *consent, struct span failure, struct buf *note) {
    for (size_t i = 0; i < consent->looked_up.len && symptom_is_of_network(failure); i++) {
        const char *name = consent->looked_up.items[i];
        if (name[0] == '\0')
            continue;
        AUTO_FREE char *rule = text_format("%s:PORT", name);
        buf_printf(note,
                   "%s" MCP_OWN_PREFIX "the box looked up %s, but did not connect on a port that "
                   "you are asked about; to allow another port, run: ",
                   note->len > 0 ? "\n" : "", name);
        decisions_put_command(note, consent->spec, SUBJECT_HOST, rule);
    }
}
