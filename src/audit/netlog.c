#include "audit/netlog.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "egress/symptom.h"
#include "secret/redact_hosts.h"

#define BURST_RECORDS 500 /* written one by one before coalescing begins */
#define REFILL_RECORDS 10 /* more for each interval */
#define INTERVAL_MS 10000
#define TALLIES_MAX 64
#define TROUBLES_MAX 8
#define ANNOUNCED_MAX 256
#define DESTINATIONS_MAX 4096

/* Attempts that are alike and have not been recorded yet, added up. */
struct tally {
    struct attempt sum;
    uint64_t count;
};

/* A recent refusal or failure, kept to explain a failed call. */
struct trouble {
    uint64_t at_ns;
    char name[HOST_NAME_BYTES];
    uint16_t port;
    struct error line;
};

/* How many records have been written one by one, and what has been added up since they ran out.
 * Refusals cost a box nothing, so they have their own quota, and cannot crowd connections out. */
struct quota {
    uint64_t spent;
    size_t count;
    struct tally tallies[TALLIES_MAX];
    struct tally rest; /* when there are too many kinds */
};

struct netlog_memory {
    int64_t flushed_ms;
    struct strv announced;
    struct strv destinations;
    struct trouble troubles[TROUBLES_MAX];
    struct quota quotas[2]; /* by `is_refusal` */
};

static void add_text(struct buf *fields, const char *name, const char *text) {
    if (text[0] == '\0')
        return;
    buf_printf(fields, ",\"%s\":", name);
    json_put_str(fields, text);
}

static const char *event_of(const struct attempt *attempt) {
    if (attempt->is_refusal)
        return "denied";
    if (attempt->is_inbound)
        return "inbound";
    return attempt->is_beginning ? "contact" : "connection";
}

static void record(struct netlog *netlog, const struct attempt *attempt, uint64_t count) {
    AUTO_BUF struct buf fields = {0};
    AUTO_BUF struct buf rule = {0};
    buf_printf(&fields, "{%s\"name\":", attempt->is_refusal ? "\"kind\":\"network\"," : "");
    json_put_str(&fields, attempt->name);
    if (attempt->port != 0)
        buf_printf(&fields, ",\"port\":%u", attempt->port);
    add_text(&fields, attempt->used_proxy ? "proxy" : "address", attempt->address);
    if (!attempt->is_refusal && !attempt->is_beginning)
        buf_printf(&fields, ",\"sent\":%" PRIu64 ",\"received\":%" PRIu64 ",\"ms\":%" PRIu64,
                   attempt->sent, attempt->received, attempt->ms);
    if (count > 1)
        buf_printf(&fields, ",\"count\":%" PRIu64, count);
    add_text(&fields, attempt->is_refusal ? "rule" : "failure", attempt->trouble);
    if (attempt->is_telemetry)
        buf_add_str(&fields, ",\"telemetry\":true");
    host_rule_put(&rule, &attempt->rule);
    add_text(&fields, attempt->rule.may_be_private ? "allow_private_host" : "allow_host",
             buf_str(&rule));
    buf_add_char(&fields, '}');
    /* A record that cannot be written is counted in the next that can. */
    (void)recorder_write(netlog->recorder, event_of(attempt), &fields, NULL);
}

static struct tally *tally_for(struct quota *quota, const struct attempt *attempt) {
    for (size_t i = 0; i < quota->count; i++) {
        const struct attempt *sum = &quota->tallies[i].sum;
        if (sum->port == attempt->port && sum->is_inbound == attempt->is_inbound &&
            strcmp(sum->name, attempt->name) == 0 && strcmp(sum->address, attempt->address) == 0 &&
            strcmp(sum->trouble, attempt->trouble) == 0)
            return &quota->tallies[i];
    }
    if (quota->count == TALLIES_MAX)
        return &quota->rest;
    struct tally *tally = &quota->tallies[quota->count++];
    *tally = (struct tally){.sum = *attempt};
    tally->sum.sent = tally->sum.received = tally->sum.ms = 0;
    return tally;
}

static void coalesce(struct quota *quota, const struct attempt *attempt) {
    struct tally *tally = tally_for(quota, attempt);
    tally->count++;
    tally->sum.sent += attempt->sent;
    tally->sum.received += attempt->received;
    tally->sum.ms += attempt->ms;
}

/* A name's later look-up takes the place of its earlier one. MongoDB's driver asks for TXT and then
 * for SRV, and only the second shows which rule it needs. */
static bool is_replaced_by(const struct trouble *trouble, const struct attempt *attempt,
                           const struct error *line) {
    bool are_lookups = trouble->port == 0 && attempt->port == 0;
    return strcmp(trouble->line.text, line->text) == 0 ||
           (are_lookups && strcmp(trouble->name, attempt->name) == 0);
}

static void remember(struct netlog_memory *memory, const struct attempt *attempt,
                     const struct error *line) {
    struct trouble *slot = memory->troubles;
    for (struct trouble *at = memory->troubles; at < memory->troubles + TROUBLES_MAX; at++) {
        if (is_replaced_by(at, attempt, line)) {
            slot = at;
            break;
        }
        if (at->at_ns < slot->at_ns)
            slot = at;
    }
    *slot = (struct trouble){.at_ns = uv_hrtime(), .port = attempt->port, .line = *line};
    snprintf(slot->name, sizeof slot->name, "%s", attempt->name);
}

/* The words that go before the host's name in a message. */
static const char *what_happened(const struct attempt *attempt) {
    if (attempt->broker_verdict != NULL)
        return attempt->broker_verdict;
    if (attempt->is_refusal)
        return "refused a connection to";
    return attempt->received > 0 ? "lost the connection to" : "could not connect to";
}

/* Returns whether this very trouble has been seen before. */
static bool tell_user(struct netlog *netlog, const struct attempt *attempt) {
    struct netlog_memory *memory = netlog->memory;
    char port[8] = "";
    struct error plain;
    struct error line;
    AUTO_BUF struct buf redacted = {0};
    if (attempt->port != 0)
        snprintf(port, sizeof port, ":%u", attempt->port);
    error_format(&plain, "%s %s%s: %s", what_happened(attempt), attempt->name, port,
                 attempt->trouble);
    redact_text(netlog->recorder->redactor, span_of(plain.text), true, &redacted);
    error_format(&line, "%s", buf_str(&redacted));
    if (!attempt->is_telemetry)
        remember(memory, attempt, &line);
    if (strv_has(&memory->announced, line.text))
        return true;
    /* A peer's reset in mid-stream is the program's own business. */
    if (memory->announced.len < ANNOUNCED_MAX && (attempt->is_refusal || attempt->received == 0)) {
        strv_add(&memory->announced, line.text);
        if (!attempt->is_telemetry)
            stderr_writer_line(netlog->recorder->errors, "mcp-box: ", span_of(line.text));
    }
    return false;
}

static void tell_of_closed_port(struct netlog *netlog, uint16_t port) {
    struct error line;
    error_format(&line,
                 "a connection came for port %u of the box, where nothing listens; start the "
                 "program on that port, or publish the one that it uses",
                 port);
    if (strv_has(&netlog->memory->announced, line.text))
        return;
    strv_add(&netlog->memory->announced, line.text);
    stderr_writer_line(netlog->recorder->errors, "mcp-box: ", span_of(line.text));
}

/* A connection is recorded when it ends, which may be long after, or after we are killed. So the
 * first to each destination is also recorded before it is made. */
static void note_contact(struct netlog *netlog, const struct attempt *attempt) {
    struct strv *destinations = &netlog->memory->destinations;
    char destination[HOST_NAME_BYTES + 8];
    snprintf(destination, sizeof destination, "%s:%u", attempt->name, attempt->port);
    if (destinations->len == DESTINATIONS_MAX || strv_has(destinations, destination))
        return;
    strv_add(destinations, destination);
    record(netlog, attempt, 1);
}

static void add_redacted(struct netlog *netlog, const struct attempt *attempt) {
    if (netlog->memory == NULL) {
        netlog->memory = NEW(struct netlog_memory);
        netlog->memory->flushed_ms = clock_ms();
    }
    struct netlog_memory *memory = netlog->memory;
    if (attempt->is_beginning) {
        note_contact(netlog, attempt);
        return;
    }
    if (attempt->found_no_listener)
        tell_of_closed_port(netlog, attempt->port);
    struct quota *quota = &memory->quotas[attempt->is_refusal];
    bool is_repeat =
        attempt->trouble[0] != '\0' && !attempt->is_inbound && tell_user(netlog, attempt);
    if (quota->spent >= BURST_RECORDS || (is_repeat && attempt->is_refusal)) {
        coalesce(quota, attempt);
        return;
    }
    quota->spent++;
    record(netlog, attempt, 1);
}

static void redact_in_place(const struct redactor *redactor, char *text, size_t size) {
    AUTO_BUF struct buf redacted = {0};
    redact_hosts(redactor, span_of(text), &redacted);
    snprintf(text, size, "%s", buf_str(&redacted));
}

void netlog_add(struct netlog *netlog, const struct attempt *attempt) {
    const struct redactor *redactor = netlog->recorder->redactor;
    struct attempt redacted = *attempt;
    redact_in_place(redactor, redacted.name, sizeof redacted.name);
    redact_in_place(redactor, redacted.rule.name, sizeof redacted.rule.name);
    redact_in_place(redactor, redacted.trouble, sizeof redacted.trouble);
    add_redacted(netlog, &redacted);
}

static void flush_quota(struct netlog *netlog, bool of_refusals) {
    struct quota *quota = &netlog->memory->quotas[of_refusals];
    for (size_t i = 0; i < quota->count; i++)
        record(netlog, &quota->tallies[i].sum, quota->tallies[i].count);
    struct attempt *sum = &quota->rest.sum;
    sum->is_refusal = of_refusals;
    snprintf(sum->name, sizeof sum->name, "*");
    snprintf(sum->trouble, sizeof sum->trouble, "%s", of_refusals ? "too many names to list" : "");
    if (quota->rest.count > 0)
        record(netlog, sum, quota->rest.count);
    quota->rest = (struct tally){0};
    quota->count = 0;
    quota->spent -= quota->spent < REFILL_RECORDS ? quota->spent : REFILL_RECORDS;
}

void netlog_flush(struct netlog *netlog, bool now) {
    if (netlog->memory == NULL || (!now && clock_ms() - netlog->memory->flushed_ms < INTERVAL_MS))
        return;
    flush_quota(netlog, false);
    flush_quota(netlog, true);
    netlog->memory->flushed_ms = clock_ms();
}

void netlog_explain(const struct netlog *netlog, uint64_t since_ns, struct span failure,
                    struct buf *note) {
    if (netlog->memory == NULL)
        return;
    const struct trouble *troubles = netlog->memory->troubles;
    bool is_named[TROUBLES_MAX];
    bool names_any = false;
    for (size_t i = 0; i < TROUBLES_MAX; i++) {
        is_named[i] =
            troubles[i].at_ns >= since_ns && symptom_names_host(failure, troubles[i].name);
        names_any |= is_named[i];
    }
    bool fits_all = !names_any && symptom_is_of_network(failure);
    for (size_t i = 0; i < TROUBLES_MAX; i++)
        if (is_named[i] || (fits_all && troubles[i].at_ns >= since_ns))
            buf_printf(note, "%smcp-box: %s", note->len > 0 ? "\n" : "", troubles[i].line.text);
}

void netlog_free(struct netlog *netlog) {
    if (netlog->memory == NULL)
        return;
    strv_free(&netlog->memory->announced);
    strv_free(&netlog->memory->destinations);
    free(netlog->memory);
    netlog->memory = NULL;
}
