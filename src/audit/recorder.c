#include "audit/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/utf8.h"
#include "os/settings.h"
#include "spec/describe.h"
#include "spec/redact_args.h"

#define ARGUMENTS_MAX_BYTES (4 * KIB)
#define STDERR_LINE_MAX_BYTES (2 * KIB)
/* More is kept until the line is redacted, so that the cut does not leave part of a password. */
#define STDERR_LINE_KEPT_BYTES (2 * STDERR_LINE_MAX_BYTES)
#define BOX_TEXT_MAX_BYTES MIB /* of log, for one box's stderr and refused messages */
#define RECORD_OVERHEAD_BYTES 256
#define NAMING_ATTEMPTS 16

int recorder_write(struct recorder *recorder, const char *event, const struct buf *fields,
                   struct error *err) {
    if (recorder->log.fd < 0)
        return 0;
    if (buf_check(fields, err) < 0)
        return -1;
    AUTO_SPLICE struct splice splice = {.original = buf_view(fields)};
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(splice.original);
         json_next_member(&at, &key, &value);)
        if (json_type(value) != JSON_NUMBER)
            redact_json(recorder->redactor, &splice, value);
    if (splice_finish(&splice, &value, err) < 0)
        return -1;
    return audit_write(&recorder->log, event, value, err);
}

/* Closes the object. A record that cannot be written is counted in the next that can. */
static void write_or_lose(struct recorder *recorder, const char *event, struct buf *fields) {
    buf_add_char(fields, '}');
    (void)recorder_write(recorder, event, fields, NULL);
}

static void add_text(struct buf *fields, const char *name, struct span text) {
    buf_printf(fields, "%c\"%s\":", fields->len > 0 ? ',' : '{', name);
    json_put_string(fields, text);
}

/* A box whose random ID already has a log gets another ID. */
static int open_log(struct recorder *recorder, struct error *err) {
    for (int attempt = 1; audit_open(&recorder->log, recorder->plan->id, err) < 0; attempt++) {
        if (errno != EEXIST || attempt == NAMING_ATTEMPTS)
            return -1;
        if (plan_name_box(recorder->plan, err) < 0)
            return -1;
    }
    return 0;
}

/* cJSON copies bytes that are not UTF-8, and an argument may hold such. */
static void replace_bad_utf8(struct buf *text) {
    size_t at = 0;
    while (at < text->len) {
        uint32_t code_point;
        size_t count = utf8_decode(span_skip(buf_view(text), at), &code_point);
        if (count == 0)
            text->data[at++] = '?';
        at += count;
    }
}

int recorder_open(struct recorder *recorder, struct error *err) {
    const struct plan *plan = recorder->plan;
    recorder->started_ms = clock_ms();
    if (!plan->spec->audits)
        return 0;
    spec_find_credentials(plan->spec, &recorder->typed_secrets);
    AUTO_JTREE cJSON *start = plan_describe(plan);
    AUTO_BUF struct buf fields = {0};
    cJSON_AddStringToObject(start, "mcp_box", MCP_BOX_VERSION);
    cJSON_AddNumberToObject(start, "pid", getpid());
    if (setting_is_set(SETTING_CALLER))
        cJSON_AddStringToObject(start, "caller", setting_text(SETTING_CALLER));
    if (plan->spec->project[0] != '\0')
        cJSON_AddStringToObject(start, "project", plan->spec->project);
    if (jtree_print(start, false, &fields, err) < 0)
        return -1;
    replace_bad_utf8(&fields);
    if (open_log(recorder, err) < 0)
        return -1;
    if (recorder_write(recorder, "start", &fields, err) == 0)
        return 0;
    audit_close(&recorder->log); /* a log that lacks its start must get no other record */
    return -1;
}

/* Long arguments are redacted before they are cut, or a cut could leave most of a secret. */
static void add_arguments(const struct recorder *recorder, struct span arguments,
                          struct buf *fields) {
    if (arguments.len == 0)
        return;
    bool is_short = arguments.len <= ARGUMENTS_MAX_BYTES;
    if (is_short && utf8_is_valid(arguments)) {
        buf_printf(fields, ",\"arguments\":%.*s", SPAN_ARG(arguments));
        return;
    }
    AUTO_BUF struct buf head = {0};
    redact_text(recorder->redactor, utf8_head(arguments, ARGUMENTS_MAX_BYTES), is_short, &head);
    add_text(fields, "arguments_head", buf_view(&head));
    buf_printf(fields, ",\"arguments_bytes\":%zu", arguments.len);
}

static void begin_call_record(uint64_t number, const char *tool, struct buf *fields) {
    buf_printf(fields, "{\"call\":%" PRIu64, number);
    add_text(fields, "tool", span_of(tool));
}

int recorder_call_begins(struct recorder *recorder, const char *tool, struct span arguments,
                         struct error *err) {
    AUTO_BUF struct buf fields = {0};
    uint64_t number = recorder->calls + 1;
    if (checkpoint_hooks_call_begins(recorder->tracker, number, err) < 0)
        return -1;
    begin_call_record(number, tool, &fields);
    if (setting_is_set(SETTING_CALLER))
        add_text(&fields, "caller", span_of(setting_text(SETTING_CALLER)));
    add_arguments(recorder, arguments, &fields);
    buf_add_char(&fields, '}');
    if (recorder_write(recorder, "call", &fields, err) < 0) {
        /* The call is not made, so its checkpoint is closed again, with no record. */
        checkpoint_hooks_call_ends(recorder->tracker, recorder->errors, &fields);
        return -1;
    }
    recorder->calls = number;
    return 0;
}

void recorder_warn(struct recorder *recorder, struct span text) {
    AUTO_BUF struct buf fields = {0};
    add_text(&fields, "text", text);
    write_or_lose(recorder, "warning", &fields);
    stderr_writer_line(recorder->errors, "mcp-box: warning: ", text);
}

void recorder_call_ends(struct recorder *recorder, const struct ended_call *call) {
    AUTO_BUF struct buf fields = {0};
    uint64_t micros = call->took_ns / 1000;
    begin_call_record(call->number, call->tool, &fields);
    buf_printf(&fields, ",\"outcome\":\"%s\",\"ms\":%" PRIu64 ".%03" PRIu64, call->outcome,
               micros / 1000, micros % 1000);
    if (recorder->tracker != NULL && call->goes_on) {
        recorder->task_call = call->number;
        checkpoint_hooks_call_goes_on(recorder->tracker, recorder->errors, &fields);
    } else {
        checkpoint_hooks_call_ends(recorder->tracker, recorder->errors, &fields);
    }
    write_or_lose(recorder, "result", &fields);
}

static void end_task(struct recorder *recorder, uint64_t call) {
    AUTO_BUF struct buf fields = {0};
    buf_printf(&fields, "{\"call\":%" PRIu64, call);
    checkpoint_hooks_call_ends(recorder->tracker, recorder->errors, &fields);
    write_or_lose(recorder, "task", &fields);
}

void recorder_follow_tasks(struct recorder *recorder, const struct mcp_message *message) {
    uint64_t call = recorder->task_call;
    recorder->task_call = 0;
    if (call != 0 && recorder->tasks == NULL)
        recorder->tasks = NEW(struct tasks);
    if (call != 0 && !tasks_add(recorder->tasks, call, message))
        end_task(recorder, call);
    while (recorder->tasks != NULL && (call = tasks_take_ended(recorder->tasks, message)) != 0)
        end_task(recorder, call);
}

/* False once the box has caused as much log as it may. */
static bool spend_on_box(struct recorder *recorder, size_t bytes) {
    if (recorder->box_text_bytes > BOX_TEXT_MAX_BYTES)
        return false;
    recorder->box_text_bytes += bytes + RECORD_OVERHEAD_BYTES;
    if (recorder->box_text_bytes <= BOX_TEXT_MAX_BYTES)
        return true;
    if (recorder->log.fd >= 0)
        recorder_warn(recorder,
                      span_of("the server's stderr has filled its share of the audit log; "
                              "no more of it is recorded"));
    return false;
}

void recorder_denied(struct recorder *recorder, bool is_from_box, const char *kind,
                     const char *name, const char *rule) {
    AUTO_BUF struct buf fields = {0};
    add_text(&fields, "kind", span_of(kind));
    add_text(&fields, "name", span_of(name));
    add_text(&fields, "rule", span_of(rule));
    if (!is_from_box || spend_on_box(recorder, fields.len))
        write_or_lose(recorder, "denied", &fields);
    if (name[0] != '\0')
        stderr_writer_say(recorder->errors, "denied the %s %s: %s", kind, name, rule);
    else
        stderr_writer_say(recorder->errors, "%s", rule);
}

static void end_stderr_line(struct recorder *recorder) {
    AUTO_BUF struct buf redacted = {0};
    redact_known(&recorder->typed_secrets, buf_view(&recorder->stderr_line), &redacted);
    buf_clear(&recorder->stderr_line);
    struct span line = utf8_head(buf_view(&redacted), STDERR_LINE_MAX_BYTES);
    if (line.len == 0)
        return;
    AUTO_BUF struct buf fields = {0};
    add_text(&fields, "text", line);
    if (spend_on_box(recorder, fields.len))
        write_or_lose(recorder, "stderr", &fields);
}

void recorder_stderr(struct recorder *recorder, struct span text) {
    struct buf *line = &recorder->stderr_line;
    while (text.len > 0 && recorder->box_text_bytes <= BOX_TEXT_MAX_BYTES) {
        const char *newline = span_find(text, '\n');
        struct span piece = newline != NULL ? span_between(text.ptr, newline) : text;
        buf_add_span(line, utf8_head(piece, STDERR_LINE_KEPT_BYTES - line->len));
        text = span_skip(text, piece.len + 1);
        if (newline != NULL)
            end_stderr_line(recorder);
    }
}

void recorder_exit(struct recorder *recorder, const struct box_end *end, const char *stopped_by) {
    static const char *const causes[] = {[BOX_EXITED] = "exited",
                                         [BOX_SIGNALLED] = "signal",
                                         [BOX_OUT_OF_MEMORY] = "out-of-memory",
                                         [BOX_NOT_STARTED] = "not-started",
                                         [BOX_LOST] = "lost"};
    end_stderr_line(recorder);
    AUTO_BUF struct buf fields = {0};
    buf_printf(&fields, "{\"status\":%d,\"cause\":\"%s\",\"calls\":%" PRIu64 ",\"ms\":%" PRId64,
               end->status, causes[end->cause], recorder->calls, clock_ms() - recorder->started_ms);
    add_text(&fields, "reason", span_of(end->why.text));
    if (stopped_by != NULL)
        add_text(&fields, "stopped_by", span_of(stopped_by));
    checkpoint_hooks_exit(recorder->tracker, recorder->plan->id, recorder->errors, &fields);
    write_or_lose(recorder, "exit", &fields);
    audit_close(&recorder->log);
}

void recorder_close(struct recorder *recorder) {
    audit_close(&recorder->log);
    tracker_close(recorder->tracker);
    free(recorder->tasks);
    buf_free(&recorder->stderr_line);
    strv_free(&recorder->typed_secrets);
}
