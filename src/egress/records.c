#include "egress/records.h"

#include <netdb.h>
#include <resolv.h>
#include <stdio.h>

#include "base/text.h"
#include "egress/connection.h"
#include "egress/job.h"

#define HEADER_BYTES 12
#define TYPE_AND_CLASS_BYTES 4
#define RECORD_FIELDS_BYTES 10 /* type, class, time to live and length */
#define POINTER_MARK 0xC0
#define CLASS_INTERNET 1
#define SERVICE_MAX_BYTES 15 /* RFC 6335 */
#define PORT_MONGODB 27017

struct query {
    struct egress *egress;
    uint16_t slot;
    enum record_type type;
    char name[HOST_NAME_BYTES];
    struct buf payload; /* the thread's, until it has worked */
};

const char *records_host_of(enum record_type type, const char *name) {
    if (type != RECORD_SRV)
        return name;
    size_t len = strcspn(name, ".");
    if (name[0] != '_' || len > 1 + SERVICE_MAX_BYTES ||
        !span_starts(span_of(name + len), "._tcp."))
        return NULL;
    return name + len + strlen("._tcp.");
}

static size_t number_at(struct span packet, size_t at) {
    return (size_t)(unsigned char)packet.ptr[at] << 8 | (unsigned char)packet.ptr[at + 1];
}

/* Returns where the name at `at` ends, which is past the packet if it does not. */
static size_t skip_name(struct span packet, size_t at) {
    while (at < packet.len) {
        unsigned char len = (unsigned char)packet.ptr[at];
        if (len >= POINTER_MARK)
            return at + 2;
        at += 1 + (size_t)len;
        if (len == 0)
            return at;
    }
    return packet.len + 1;
}

static size_t skip_record(struct span packet, size_t at) {
    at = skip_name(packet, at) + RECORD_FIELDS_BYTES;
    return at <= packet.len ? at + number_at(packet, at - 2) : at;
}

static void put_outcome(struct buf *payload, enum dns_code code, size_t count) {
    char storage[4];
    buf_add_span(payload, frame_number(storage, (uint32_t)code << 16 | (uint32_t)count));
}

void records_put_answers(struct span response, const char *name, struct buf *payload) {
    size_t name_end = HEADER_BYTES + strlen(name) + 2;
    size_t start = name_end + TYPE_AND_CLASS_BYTES;
    if (response.len < start || number_at(response, 4) != 1 ||
        skip_name(response, HEADER_BYTES) != name_end) {
        put_outcome(payload, DNS_FAILED, 0);
        return;
    }
    size_t count = number_at(response, 6);
    size_t end = start;
    for (size_t i = 0; i < count && end <= response.len; i++)
        end = skip_record(response, end);
    if (end > response.len || end - start > RECORDS_MAX_BYTES) {
        put_outcome(payload, DNS_FAILED, 0);
        return;
    }
    put_outcome(payload, DNS_OK, count);
    buf_add(payload, response.ptr + start, end - start);
}

static enum dns_code code_of(int cause) {
    if (cause == NO_DATA)
        return DNS_OK;
    return cause == HOST_NOT_FOUND ? DNS_NO_SUCH_NAME : DNS_FAILED;
}

static void work(void *data) {
    struct query *query = data;
    struct __res_state resolver = {0};
    unsigned char response[2 * RECORDS_MAX_BYTES];
    if (res_ninit(&resolver) < 0) {
        put_outcome(&query->payload, DNS_FAILED, 0);
        return;
    }
    int len = res_nquery(&resolver, query->name, CLASS_INTERNET, (int)query->type, response,
                         sizeof response);
    if (len < 0)
        put_outcome(&query->payload, code_of(resolver.res_h_errno), 0);
    else
        records_put_answers((struct span){(char *)response, min_size((size_t)len, sizeof response)},
                            query->name, &query->payload);
#ifdef __APPLE__ /* where res_nclose leaves the state's memory */
    res_ndestroy(&resolver);
#else
    res_nclose(&resolver);
#endif
}

static void answer_without_records(struct egress *egress, uint16_t slot, enum dns_code code) {
    channel_send_number(egress->channel, FRAME_RECORDS, slot, (uint32_t)code << 16);
}

static void on_done(void *data, bool has_worked) {
    struct query *query = data;
    query->egress->queries[query->slot] = NULL;
    if (has_worked)
        channel_send(query->egress->channel, FRAME_RECORDS, query->slot, buf_view(&query->payload));
    else
        answer_without_records(query->egress, query->slot, DNS_FAILED);
}

static void release(void *data) {
    buf_free(&((struct query *)data)->payload);
    free(data);
}

static void start_query(struct egress *egress, uint16_t slot, enum record_type type,
                        const char *name) {
    static const struct job_ops ops = {.work = work, .done = on_done, .release = release};
    struct attempt contact = {.is_beginning = true};
    snprintf(contact.name, sizeof contact.name, "%s", name);
    egress->report(egress->context, &contact);
    struct query *query = NEW(struct query);
    *query = (struct query){.egress = egress, .slot = slot, .type = type};
    memcpy(query->name, contact.name, sizeof query->name);
    egress->queries[slot] = job_start(egress->loop, &ops, query, NULL);
    if (egress->queries[slot] == NULL)
        answer_without_records(egress, slot, DNS_FAILED);
}

/* MongoDB's drivers accept only targets under the name's parent, so one rule covers all of them. */
static struct host_rule rule_to_suggest(const char *name, const char *host) {
    const char *parent = strchr(host, '.');
    if (!span_starts(span_of(name), "_mongodb.") || parent == NULL || !strchr(parent + 1, '.'))
        return rules_suggest(host, 0, false);
    struct host_rule rule = rules_suggest(parent + 1, PORT_MONGODB, false);
    rule.subdomains = true;
    return rule;
}

static void refuse(struct egress *egress, const char *name, const char *host) {
    struct attempt refusal = {0};
    snprintf(refusal.name, sizeof refusal.name, "%s", host);
    connection_blame_rules(egress->spec, &refusal, rule_to_suggest(name, host));
    egress->report(egress->context, &refusal);
}

int records_take_query(struct egress *egress, const struct frame *frame, struct error *err) {
    uint32_t type;
    if (frame->stream >= LOOKUPS_MAX || egress->queries[frame->stream] != NULL ||
        !frame_read_number(span_head(frame->payload, 4), &type) ||
        (type != RECORD_SRV && type != RECORD_TXT))
        return error_set(err, "it sent a frame out of turn");
    char name[HOST_NAME_BYTES];
    uint16_t ports[ANSWER_PORTS_MAX];
    bool is_name = host_name_read(span_skip(frame->payload, 4), name);
    const char *host = is_name ? records_host_of(type, name) : NULL;
    if (host == NULL || host_is_this_machine(host)) {
        answer_without_records(egress, frame->stream, DNS_OK);
    } else if (connection_ports(egress, host, false, ports) == 0) {
        refuse(egress, name, host);
        answer_without_records(egress, frame->stream, DNS_NO_SUCH_NAME);
    } else {
        start_query(egress, frame->stream, type, name);
    }
    return 0;
}

void records_cancel(struct egress *egress) {
    for (size_t i = 0; i < LOOKUPS_MAX; i++) {
        if (egress->queries[i] != NULL)
            job_cancel(egress->queries[i]);
        egress->queries[i] = NULL;
    }
}
