#include "session/netlog.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"

#define BURST_RECORDS 500 /* written one by one before coalescing begins */
#define REFILL_RECORDS 10 /* more for each interval */
#define INTERVAL_MS 10000
#define TALLIES_MAX 64
#define TROUBLES_MAX 8
#define ANNOUNCED_MAX 256

/* Like attempts that have not been recorded yet, added up. */
struct tally {
    struct attempt sum;
    uint64_t count;
};

struct trouble {
    uint64_t at_ns;
    struct error line;
};

struct netlog_memory {
    uint64_t spent;
    int64_t flushed_ms;
    struct strv announced;
    struct trouble troubles[TROUBLES_MAX];
    size_t tally_count;
    struct tally tallies[TALLIES_MAX];
    struct tally rest[2]; /* of connections and of refusals, when there are too many kinds */
};

static void add_text(struct buf *fields, const char *name, const char *text) {
    if (text[0] == '\0')
        return;
    buf_printf(fields, ",\"%s\":", name);
    json_put_str(fields, text);
}

static void record(struct netlog *netlog, const struct attempt *attempt, uint64_t count) {
    AUTO_BUF struct buf fields = {0};
    AUTO_BUF struct buf rule = {0};
    buf_printf(&fields, "{%s\"name\":", attempt->is_refusal ? "\"kind\":\"network\"," : "");
    json_put_str(&fields, attempt->name);
    if (attempt->port != 0)
        buf_printf(&fields, ",\"port\":%u", attempt->port);
    add_text(&fields, attempt->used_proxy ? "proxy" : "address", attempt->address);
    if (!attempt->is_refusal)
        buf_printf(&fields, ",\"sent\":%" PRIu64 ",\"received\":%" PRIu64 ",\"ms\":%" PRIu64,
                   attempt->sent, attempt->received, attempt->ms);
    if (count > 1)
        buf_printf(&fields, ",\"count\":%" PRIu64, count);
    add_text(&fields, attempt->is_refusal ? "rule" : "failure", attempt->trouble);
    host_rule_put(&rule, &attempt->rule);
    add_text(&fields, attempt->rule.may_be_private ? "allow_private_host" : "allow_host",
             buf_str(&rule));
    buf_add_char(&fields, '}');
    struct error counted_in_the_next;
    (void)recorder_write(netlog->recorder, attempt->is_refusal ? "denied" : "connection", &fields,
                         &counted_in_the_next);
}

static struct tally *tally_for(struct netlog_memory *memory, const struct attempt *attempt) {
    for (size_t i = 0; i < memory->tally_count; i++) {
        const struct attempt *sum = &memory->tallies[i].sum;
        if (sum->port == attempt->port && sum->is_refusal == attempt->is_refusal &&
            strcmp(sum->name, attempt->name) == 0 && strcmp(sum->address, attempt->address) == 0 &&
            strcmp(sum->trouble, attempt->trouble) == 0)
            return &memory->tallies[i];
    }
    if (memory->tally_count == TALLIES_MAX)
        return &memory->rest[attempt->is_refusal];
    struct tally *tally = &memory->tallies[memory->tally_count++];
    *tally = (struct tally){.sum = *attempt};
    tally->sum.sent = tally->sum.received = tally->sum.ms = 0;
    return tally;
}

static void coalesce(struct netlog_memory *memory, const struct attempt *attempt) {
    struct tally *tally = tally_for(memory, attempt);
    tally->count++;
    tally->sum.sent += attempt->sent;
    tally->sum.received += attempt->received;
    tally->sum.ms += attempt->ms;
}

static void remember(struct netlog_memory *memory, const struct error *line) {
    struct trouble *slot = memory->troubles;
    for (struct trouble *at = memory->troubles; at < memory->troubles + TROUBLES_MAX; at++) {
        if (strcmp(at->line.text, line->text) == 0) {
            slot = at;
            break;
        }
        if (at->at_ns < slot->at_ns)
            slot = at;
    }
    *slot = (struct trouble){uv_hrtime(), *line};
}

/* Returns whether this very trouble has been seen before. */
static bool tell_user(struct netlog *netlog, const struct attempt *attempt) {
    struct netlog_memory *memory = netlog->memory;
    char port[8] = "";
    struct error plain;
    struct error line;
    AUTO_BUF struct buf masked = {0};
    if (attempt->port != 0)
        snprintf(port, sizeof port, ":%u", attempt->port);
    error_format(&plain, "%s %s%s: %s",
                 attempt->is_refusal     ? "refused a connection to"
                 : attempt->received > 0 ? "lost the connection to"
                                         : "could not connect to",
                 attempt->name, port, attempt->trouble);
    mask_text(netlog->recorder->masks, span_of(plain.text), true, &masked);
    error_format(&line, "%s", buf_str(&masked));
    remember(memory, &line);
    if (strv_has(&memory->announced, line.text))
        return true;
    /* A peer's reset in mid-stream is the program's own business. */
    if (memory->announced.len < ANNOUNCED_MAX && (attempt->is_refusal || attempt->received == 0)) {
        strv_add(&memory->announced, line.text);
        chatter_line(netlog->recorder->chatter, "mcp-box: ", span_of(line.text));
    }
    return false;
}

void netlog_add(struct netlog *netlog, const struct attempt *attempt) {
    if (netlog->memory == NULL && (netlog->memory = calloc(1, sizeof *netlog->memory)) != NULL)
        netlog->memory->flushed_ms = clock_ms();
    struct netlog_memory *memory = netlog->memory;
    if (memory == NULL) {
        record(netlog, attempt, 1);
        return;
    }
    bool is_repeat = attempt->trouble[0] != '\0' && tell_user(netlog, attempt);
    if (memory->spent >= BURST_RECORDS || (is_repeat && attempt->is_refusal)) {
        coalesce(memory, attempt);
        return;
    }
    memory->spent++;
    record(netlog, attempt, 1);
}

void netlog_flush(struct netlog *netlog, bool now) {
    struct netlog_memory *memory = netlog->memory;
    if (memory == NULL || (!now && clock_ms() - memory->flushed_ms < INTERVAL_MS))
        return;
    for (size_t i = 0; i < memory->tally_count; i++)
        record(netlog, &memory->tallies[i].sum, memory->tallies[i].count);
    for (size_t i = 0; i < COUNT_OF(memory->rest); i++) {
        struct attempt *sum = &memory->rest[i].sum;
        sum->is_refusal = i == 1;
        snprintf(sum->name, sizeof sum->name, "*");
        snprintf(sum->trouble, sizeof sum->trouble, "%s",
                 sum->is_refusal ? "too many names to list" : "");
        if (memory->rest[i].count > 0)
            record(netlog, sum, memory->rest[i].count);
        memory->rest[i] = (struct tally){0};
    }
    memory->tally_count = 0;
    memory->spent -= memory->spent < REFILL_RECORDS ? memory->spent : REFILL_RECORDS;
    memory->flushed_ms = clock_ms();
}

void netlog_explain(const struct netlog *netlog, uint64_t since_ns, struct buf *note) {
    for (size_t i = 0; netlog->memory != NULL && i < TROUBLES_MAX; i++) {
        const struct trouble *trouble = &netlog->memory->troubles[i];
        if (trouble->at_ns >= since_ns)
            buf_printf(note, "%smcp-box: %s", note->len > 0 ? "\n" : "", trouble->line.text);
    }
}

void netlog_free(struct netlog *netlog) {
    if (netlog->memory != NULL)
        strv_free(&netlog->memory->announced);
    free(netlog->memory);
    netlog->memory = NULL;
}
