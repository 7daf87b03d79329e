#include "audit/request_log.h"

#include "base/json.h"
#include "secret/redact_hosts.h"

#define TEXT_MAX_BYTES 512
#define LOG_MAX_BYTES (64 * MIB) /* some 200,000 requests; a box must not fill the disk */
#define RECORD_OVERHEAD_BYTES 200

/* It is redacted before it is cut, so that no part of a secret is left. */
static void add_text(const struct request_log *log, struct buf *fields, const char *name,
                     struct span text) {
    AUTO_BUF struct buf redacted = {0};
    redact_hosts(log->recorder->redactor, text, &redacted);
    buf_printf(fields, "%c\"%s\":", fields->len > 0 ? ',' : '{', name);
    json_put_string(fields, span_head(buf_view(&redacted), TEXT_MAX_BYTES));
}

static void add_keys(const struct swap *swap, struct buf *fields) {
    if (swap == NULL || swap->carried_count == 0)
        return;
    for (size_t i = 0; i < swap->carried_count; i++) {
        buf_add_str(fields, i == 0 ? ",\"secrets\":[" : ",");
        json_put_str(fields, swap->carried[i].key->name);
    }
    buf_add_char(fields, ']');
}

int request_log_add(struct request_log *log, const struct broker_request *request,
                    struct error *err) {
    AUTO_BUF struct buf fields = {0};
    if (log->written_bytes > LOG_MAX_BYTES || log->recorder->log.fd < 0)
        return 0;
    add_text(log, &fields, "name", span_of(request->route->name));
    buf_printf(&fields, ",\"port\":%u", request->route->port);
    add_text(log, &fields, "method", request->method);
    add_text(log, &fields, "path", request->path);
    add_keys(request->swap, &fields);
    if (request->refusal != NULL)
        add_text(log, &fields, "refused", span_of(request->refusal));
    buf_add_char(&fields, '}');
    if (recorder_write(log->recorder, "request", &fields, err) < 0)
        return error_wrap(err, "it cannot be written to the audit log");
    log->written_bytes += fields.len + RECORD_OVERHEAD_BYTES;
    if (log->written_bytes > LOG_MAX_BYTES)
        recorder_warn(log->recorder,
                      span_of("the log has too many of this box's requests; from now "
                              "on it has only connections and refusals"));
    return 0;
}
