#include "relay/relay.h"

#include "base/text.h"
#include "base/utf8.h"
#include "relay/outcome.h"
#include "relay/response.h"
#include "relay/roots.h"
#include "relay/tool_policy.h"
#include "secret/redact_hosts.h"

#define BATCH_REFUSALS_MAX 1024
#define WARNINGS_MAX 256
#define WARNING_MAX_BYTES KIB

static const char *const side_names[] = {[CLIENT] = "client", [SERVER] = "server"};

static enum side other(enum side side) {
    return side == CLIENT ? SERVER : CLIENT;
}

static void on_withheld(void *context, const char *kind, const char *name, const char *why) {
    struct relay *relay = context;
    relay->hooks->denied(relay->context, SERVER, kind, name, why);
}

void relay_init(struct relay *relay) {
    relay->lock_filter = (struct lock_filter){.spec = relay->spec,
                                              .redactor = relay->redactor,
                                              .withheld = on_withheld,
                                              .context = relay};
    relay->lines[CLIENT].max_bytes = relay->lines[SERVER].max_bytes = MESSAGE_MAX_BYTES;
}

/* `text` may quote the server. It is masked before it is cut, or a cut could leave most of a
 * secret. */
static void warn(struct relay *relay, struct span text) {
    AUTO_BUF struct buf masked = {0};
    AUTO_BUF struct buf line = {0};
    if (relay->hooks->warn == NULL || relay->warned.len >= WARNINGS_MAX)
        return;
    redact_hosts(relay->redactor, text, &masked);
    text_put_safe_line(&line, utf8_head(buf_view(&masked), WARNING_MAX_BYTES));
    if (strv_has(&relay->warned, buf_str(&line)))
        return;
    strv_add(&relay->warned, buf_str(&line));
    relay->hooks->warn(relay->context, buf_view(&line));
}

static void send_made(struct relay *relay, enum side to, const struct buf *message) {
    if (!message->failed)
        relay->hooks->send(relay->context, to, buf_view(message));
}

static void send_error(struct relay *relay, enum side to, struct span id, enum rpc_code code,
                       const char *text) {
    AUTO_BUF struct buf reply = {0};
    message_put_error(&reply, id, code, text);
    send_made(relay, to, &reply);
}

static void end_call(struct relay *relay, const struct request *request, const char *outcome) {
    if (request != NULL && request->kind == REQUEST_TOOL_CALL)
        relay->hooks->call_ends(relay->context, &request->call, outcome);
}

/* Takes over a request of `asker`'s that will get no proper answer. */
static void fail_request(struct relay *relay, enum side asker, struct request *request,
                         const char *outcome, const char *why) {
    end_call(relay, request, outcome);
    if (request != NULL)
        send_error(relay, asker, request->id, RPC_INTERNAL_ERROR, why);
    free(request);
}

static void report_refusal(struct relay *relay, enum side from, struct error *why) {
    error_format_context(why, "refused a message from the %s", side_names[from]);
    relay->hooks->denied(relay->context, from, "message", "", why->text);
}

/* Whoever waits on a refused message is told, so that it fails alone. */
static void refuse(struct relay *relay, enum side from, const struct message *message,
                   enum rpc_code code, struct error *why) {
    report_refusal(relay, from, why);
    if (message->kind == MESSAGE_REQUEST)
        send_error(relay, from, message->id, code, why->text);
    else if (message->kind == MESSAGE_RESPONSE)
        fail_request(relay, other(from),
                     pending_take_resembling(&relay->pending[other(from)], message->written_id),
                     "failed", why->text);
}

/* A batch is answered by a batch. False if it holds no request. */
static bool refuse_batch(struct relay *relay, struct span line, struct error *why) {
    AUTO_BUF struct buf replies = {0};
    struct span batch;
    struct span item;
    struct error ignored;
    size_t count = 0;
    if (json_parse(line, &batch, &ignored) < 0)
        return false;
    for (struct json_cursor at = json_items(batch);
         count < BATCH_REFUSALS_MAX && json_next_item(&at, &item);) {
        struct message message;
        if (message_parse(item, &message, &ignored) != 0 || message.kind != MESSAGE_REQUEST)
            continue;
        buf_add_char(&replies, count++ == 0 ? '[' : ',');
        message_put_error(&replies, message.id, RPC_INVALID_REQUEST, why->text);
    }
    buf_add_char(&replies, ']');
    if (count == 0)
        return false;
    report_refusal(relay, CLIENT, why);
    send_made(relay, CLIENT, &replies);
    return true;
}

/* `line` is an outline if it was too long. */
static void take_unreadable(struct relay *relay, enum side from, struct span line, bool is_whole,
                            enum rpc_code code, struct error *why) {
    AUTO_BUF struct buf storage = {0};
    struct message message = {.kind = from == CLIENT ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION};
    bool is_message = message_salvage(line, &storage, &message);
    if (!is_message && is_whole && from == SERVER)
        relay->hooks->stray(relay->context, line);
    else if (is_message || !is_whole || !refuse_batch(relay, line, why))
        refuse(relay, from, &message, code, why);
}

static enum request_kind kind_of(enum side from, const char *method) {
    if (from == SERVER)
        return strcmp(method, "roots/list") == 0 ? REQUEST_ROOTS : REQUEST_OTHER;
    if (strcmp(method, "tools/call") == 0)
        return REQUEST_TOOL_CALL;
    if (strcmp(method, "tools/list") == 0)
        return REQUEST_TOOL_LIST;
    return strcmp(method, "subscriptions/listen") == 0 ? REQUEST_LISTEN : REQUEST_OTHER;
}

/* In the modern era the client gives its roots by repeating a request with the answers added. */
static void translate_input_responses(struct relay *relay, struct splice *splice,
                                      struct span params) {
    struct span key;
    struct span answer;
    struct json_cursor at = json_members(json_get(params, "inputResponses"));
    while (json_next_member(&at, &key, &answer))
        roots_translate(splice, answer, relay->spec, relay->mounts);
}

/* False if the client's message goes no further; the client has then been told. */
static bool passes_guard(struct relay *relay, const struct message *message,
                         struct verdict *verdict) {
    tool_policy_judge(relay->spec, message, verdict);
    if (verdict->ruling == DECISION_TOOL_CALL &&
        lock_filter_check_tool(&relay->lock_filter, verdict->tool, &verdict->why) < 0)
        verdict->ruling = DECISION_TOOL_DENIED;
    if (verdict->ruling == DECISION_PASS || verdict->ruling == DECISION_TOOL_CALL)
        return true;
    if (verdict->ruling == DECISION_MALFORMED) {
        refuse(relay, CLIENT, message, RPC_INVALID_PARAMS, &verdict->why);
        return false;
    }
    bool is_tool = verdict->ruling == DECISION_TOOL_DENIED;
    relay->hooks->denied(relay->context, CLIENT, is_tool ? "tool" : "method",
                         is_tool ? verdict->tool : message->method, verdict->why.text);
    AUTO_BUF struct buf reply = {0};
    tool_policy_put_denial(&reply, message, verdict);
    if (message->kind == MESSAGE_REQUEST)
        send_made(relay, CLIENT, &reply);
    return false;
}

/* The same, for noting a request so that its answer will be expected. */
static bool admit_request(struct relay *relay, enum side from, const struct message *message,
                          const struct verdict *verdict) {
    struct error err;
    struct request *request = pending_add(&relay->pending[from], message->id,
                                          kind_of(from, message->method), verdict->tool, &err);
    if (request == NULL) {
        refuse(relay, from, message, RPC_INVALID_REQUEST, &err);
        return false;
    }
    if (request->kind != REQUEST_TOOL_CALL ||
        relay->hooks->call_begins(relay->context, &request->call, verdict->arguments, &err) == 0)
        return true;
    free(pending_take(&relay->pending[from], message->id));
    AUTO_BUF struct buf reply = {0};
    error_format_context(&err, "the call was not made");
    relay->hooks->denied(relay->context, CLIENT, "tool", verdict->tool, err.text);
    tool_policy_put_failure(&reply, message, err.text);
    send_made(relay, CLIENT, &reply);
    return false;
}

/* Each side cancels its own requests. A server also ends the client's subscriptions/listen so. */
static void take_cancellation(struct relay *relay, enum side from, struct span id) {
    AUTO_FREE struct request *own = pending_take(&relay->pending[from], id);
    end_call(relay, own, "cancelled");
    if (own != NULL || from == CLIENT) {
        relay->cancelled += own != NULL && from == CLIENT;
        return;
    }
    const struct request *clients = pending_find(&relay->pending[CLIENT], id);
    if (clients != NULL && clients->kind == REQUEST_LISTEN)
        free(pending_take(&relay->pending[CLIENT], id));
}

static void take_call(struct relay *relay, enum side from, const struct message *message) {
    struct verdict verdict = {.ruling = DECISION_PASS};
    if (from == CLIENT && !passes_guard(relay, message, &verdict))
        return;
    struct span text;
    AUTO_SPLICE struct splice splice = {.original = message->line};
    if (from == CLIENT)
        translate_input_responses(relay, &splice, message->params);
    else
        (void)tool_policy_redact_message(relay->spec, relay->redactor, &splice, message, false,
                                         &verdict.why);
    if (splice_finish(&splice, &text, &verdict.why) < 0) {
        refuse(relay, from, message, RPC_INTERNAL_ERROR, &verdict.why);
        return;
    }
    if (message->kind == MESSAGE_REQUEST && !admit_request(relay, from, message, &verdict))
        return;
    relay->hooks->send(relay->context, other(from), text);
    if (strcmp(message->method, "notifications/cancelled") == 0)
        take_cancellation(relay, from, json_get(message->params, "requestId"));
}

static void deliver_tool_answer(struct relay *relay, const struct request *request,
                                const char *outcome, struct span text) {
    AUTO_BUF struct buf note = {0};
    AUTO_SPLICE struct splice splice = {.original = text};
    struct span noted;
    struct error ignored;
    end_call(relay, request, outcome);
    if (outcome_is_failure(outcome))
        relay->hooks->explain(relay->context, &request->call, &note);
    if (note.len > 0)
        outcome_add_note(&splice, buf_view(&note));
    relay->hooks->send(relay->context, CLIENT,
                       splice_finish(&splice, &noted, &ignored) == 0 ? noted : text);
}

/* An answer to no request is dropped: a lenient client would match "1" to its request 1, and take
 * for the answer something that we had not looked at. The request that it was meant for fails. */
static void drop_answer(struct relay *relay, enum side from, struct span id) {
    struct request *meant = pending_take_resembling(&relay->pending[other(from)], id);
    struct error why;
    if (meant != NULL) {
        error_format(
            &why, "its id is %.*s, but the request's is %.*s; an answer has to repeat it exactly",
            SPAN_ARG(id), SPAN_ARG(meant->id));
        report_refusal(relay, from, &why);
        fail_request(relay, other(from), meant, "failed", why.text);
    } else if (from == SERVER && relay->cancelled > 0) {
        relay->cancelled--;
    } else if (from == SERVER) {
        error_format(&why, "dropped an answer of the server's: no open request has the id %.*s",
                     SPAN_ARG(id));
        warn(relay, span_of(why.text));
    }
}

/* Such an error may be about a notification, so it fails no request. Few clients show it. */
static void warn_of_error_without_id(struct relay *relay, struct span error) {
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "the server sent an error with no id, so a request may go unanswered: %.*s",
               SPAN_ARG(error));
    warn(relay, buf_view(&text));
}

static void take_response(struct relay *relay, enum side from, const struct message *message) {
    struct request *request = pending_take(&relay->pending[other(from)], message->id);
    if (request == NULL && message->id.ptr != NULL) {
        drop_answer(relay, from, message->id);
        return;
    }
    if (request == NULL && from == SERVER)
        warn_of_error_without_id(relay, message->error);
    AUTO_RESPONSE struct response response = {.message = *message,
                                              .kind =
                                                  request != NULL ? request->kind : REQUEST_OTHER,
                                              .outcome = outcome_of(message)};
    struct error err;
    struct span text;
    int result = from == SERVER ? response_edit_for_client(relay, &response, &text, &err)
                                : response_edit_for_server(relay, &response, &text, &err);
    for (size_t i = 0; i < response.warnings.len; i++)
        warn(relay, span_of(response.warnings.items[i]));
    if (result < 0) {
        report_refusal(relay, from, &err);
        fail_request(relay, other(from), request, "failed", err.text);
        return;
    }
    if (request != NULL && request->kind == REQUEST_TOOL_CALL)
        deliver_tool_answer(relay, request, response.outcome, text);
    else
        relay->hooks->send(relay->context, other(from), text);
    free(request);
}

static void take_line(struct relay *relay, enum side from, struct span line) {
    struct message message;
    struct error err;
    if (from == CLIENT && text_trim(line).len == 0)
        return;
    int code = message_parse(line, &message, &err);
    if (code != 0)
        take_unreadable(relay, from, line, true, (enum rpc_code)code, &err);
    else if (message.kind == MESSAGE_RESPONSE)
        take_response(relay, from, &message);
    else
        take_call(relay, from, &message);
}

void relay_feed(struct relay *relay, enum side from, struct span bytes) {
    struct span line;
    for (enum line_kind kind;
         (kind = lines_next(&relay->lines[from], &bytes, &line)) != LINE_NONE;) {
        if (kind == LINE_WHOLE) {
            take_line(relay, from, line);
            continue;
        }
        struct error err;
        error_format(&err, "it is over the limit of %zu MiB; send or ask for less at a time",
                     MESSAGE_MAX_BYTES / MIB);
        take_unreadable(relay, from, line, false, RPC_INVALID_REQUEST, &err);
    }
}

void relay_finish(struct relay *relay, enum side from) {
    relay_feed(relay, from, span_of("\n"));
}

bool relay_owes_answers(const struct relay *relay) {
    return relay->pending[CLIENT].count > relay->pending[CLIENT].listening;
}

void relay_fail_all(struct relay *relay, const char *why) {
    for (struct request *request; (request = pending_take_any(&relay->pending[CLIENT])) != NULL;) {
        if (request->kind != REQUEST_LISTEN)
            fail_request(relay, CLIENT, request, "unanswered", why);
        else
            free(request);
    }
}

void relay_free(struct relay *relay) {
    lock_filter_free(&relay->lock_filter);
    rule_check_free(&relay->rule_check);
    strv_free(&relay->warned);
    for (size_t side = 0; side < COUNT_OF(relay->lines); side++) {
        lines_free(&relay->lines[side]);
        pending_free(&relay->pending[side]);
    }
}
