#include "lazy/standin.h"

#include "base/splice.h"
#include "base/text.h"

#define HELD_MAX_BYTES (MESSAGE_MAX_BYTES + MIB)
#define UNSENT_MAX_BYTES (16 * MIB) /* past it, the box starts, and the relay sets the pace */

static void add_line(struct buf *out, struct span line) {
    buf_add_span(out, line);
    buf_add_char(out, '\n');
}

static bool is_called(const struct message *message, enum message_kind kind, const char *method) {
    return message->kind == kind && strcmp(message->method, method) == 0;
}

/* A client that was not promised news of a list may ignore it. */
static void promise_changes(struct splice *splice, struct span capability) {
    struct span key;
    struct span value = json_get(capability, "listChanged");
    struct json_cursor members = json_members(capability);
    if (value.ptr != NULL)
        buf_add_str(splice_cut(splice, value), "true");
    else
        buf_printf(splice_cut(splice, (struct span){capability.ptr + 1, 0}),
                   "\"listChanged\":true%s", json_next_member(&members, &key, &value) ? "," : "");
}

static void promise_all_changes(struct splice *splice) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(splice->original, "capabilities"));
    while (json_next_member(&at, &key, &value))
        for (enum topic topic = 0; topic < LIST_TOPICS; topic++)
            if (json_string_is(key, topics[topic].name) && json_type(value) == JSON_OBJECT)
                promise_changes(splice, value);
}

static bool reply(struct standin *standin, struct span id, struct answer answer, bool is_opening) {
    AUTO_SPLICE struct splice splice = {.original = answer.value};
    struct error ignored;
    if (is_opening && !answer.is_error)
        promise_all_changes(&splice);
    if (splice_finish(&splice, &answer.value, &ignored) < 0)
        return false;
    buf_printf(&standin->to_client, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,", SPAN_ARG(id));
    answer_put(&standin->to_client, answer);
    buf_add_str(&standin->to_client, "}\n");
    return true;
}

static bool answer_from_memory(struct standin *standin, const struct message *request) {
    const struct memory *memory = standin->learner.memory;
    AUTO_BUF struct buf storage = {0};
    struct answer answer;
    struct ask ask;
    if (!ask_read(request, &standin->learner.handshake, &ask) ||
        !memory->recall(memory->context, &ask, &storage, &answer))
        return false;
    struct step step = {.is_request = true, .is_from_memory = true, .ask = ask};
    step_set_answer(&step, answer);
    if (!steps_add(&standin->steps, step, request->line) ||
        !reply(standin, request->id, answer, ask.topic == TOPIC_OPENING))
        return false;
    ask_note_handshake(request, &ask, &standin->learner.handshake);
    standin->is_legacy |= is_called(request, MESSAGE_REQUEST, "initialize") && !answer.is_error;
    return true;
}

/* A server asks for the roots when it starts, so it need not hear that they have changed. A
 * response can only be for a box that has failed. */
static bool serve_asleep(struct standin *standin, const struct message *message) {
    if (is_called(message, MESSAGE_NOTIFICATION, "notifications/initialized"))
        return steps_add(&standin->steps, (struct step){0}, message->line);
    if (is_called(message, MESSAGE_REQUEST, "subscriptions/listen"))
        return !standin->is_legacy &&
               listeners_add(&standin->listeners, message, &standin->to_client);
    return message->kind == MESSAGE_RESPONSE ||
           is_called(message, MESSAGE_NOTIFICATION, "notifications/roots/list_changed") ||
           answer_from_memory(standin, message);
}

/* A client that gave up on a slow start must not have its call made after all. The line is blanked
 * rather than cut out, so that the others keep their places. */
static bool withdraw(struct standin *standin, struct span id) {
    listeners_cancel(&standin->listeners, id);
    AUTO_FREE struct request *request = pending_take(&standin->held_requests, id);
    if (request == NULL || standin->held.failed)
        return false;
    for (char *at = standin->held.data + request->call.number; *at != '\n'; at++)
        *at = ' ';
    return true;
}

/* False if it has to wait for the server, which has to hear of it. */
static bool take_cancellation(struct standin *standin, const struct message *message) {
    if (withdraw(standin, json_get(message->params, "requestId")))
        return true;
    if (standin->state == STANDIN_PAUSED)
        add_line(&standin->to_server, message->line);
    return standin->state != STANDIN_WAKING;
}

static bool server_may_have_asked(const struct standin *standin) {
    return standin->state == STANDIN_PAUSED || standin->replayed > 0 || standin->awaits_answer;
}

/* False if the message has to wait for the server. A server may want its own questions answered
 * before it gives a list, so responses do not wait. */
static bool serve(struct standin *standin, const struct message *message) {
    if (is_called(message, MESSAGE_NOTIFICATION, "notifications/cancelled"))
        return take_cancellation(standin, message);
    if (standin->to_client.len > UNSENT_MAX_BYTES)
        return false;
    if (standin->is_legacy && is_called(message, MESSAGE_REQUEST, "ping"))
        return reply(standin, message->id, (struct answer){false, span_of("{}")}, false);
    if (standin->state == STANDIN_ASLEEP)
        return serve_asleep(standin, message);
    if (message->kind != MESSAGE_RESPONSE || !server_may_have_asked(standin))
        return false;
    add_line(&standin->to_server, message->line);
    return true;
}

static void wake(struct standin *standin) {
    if (standin->state == STANDIN_ASLEEP)
        standin->state = STANDIN_WAKING;
}

static void take_line(struct standin *standin, struct span line) {
    struct message message;
    struct error ignored;
    if (text_trim(line).len == 0)
        return;
    bool is_message = line.len <= MESSAGE_MAX_BYTES && message_parse(line, &message, &ignored) == 0;
    if (is_message && serve(standin, &message))
        return;
    struct request *request =
        is_message && message.kind == MESSAGE_REQUEST
            ? pending_add(&standin->held_requests, message.id, REQUEST_OTHER, "", &ignored)
            : NULL;
    if (request != NULL)
        request->call.number = standin->held.len;
    add_line(&standin->held, line);
    wake(standin);
}

static void drop_held(struct standin *standin) {
    buf_free(&standin->held);
    pending_free(&standin->held_requests);
}

bool standin_take_input(struct standin *standin, struct span bytes) {
    if (standin->state == STANDIN_AWAKE) {
        learner_hear_client(&standin->learner, bytes);
        return false;
    }
    /* Reading stops before this, and it is the relay that refuses a long line. */
    standin->input.max_bytes = 2 * HELD_MAX_BYTES;
    struct span line;
    for (enum line_kind kind; (kind = lines_next(&standin->input, &bytes, &line)) != LINE_NONE;) {
        if (kind == LINE_WHOLE)
            take_line(standin, line);
        else
            standin->held.failed = true;
    }
    if (standin_is_full(standin))
        wake(standin);
    if (standin->held.failed || standin->input.overflowed || standin->to_server.failed)
        standin_give_up(standin, "out of memory");
    return true;
}

bool standin_is_full(const struct standin *standin) {
    return standin->held.len + standin->input.partial.len > HELD_MAX_BYTES;
}

static void announce_changes(struct standin *standin) {
    for (enum topic topic = 0; topic < LIST_TOPICS; topic++) {
        if (!standin->has_changed[topic])
            continue;
        standin->has_changed[topic] = false;
        if (standin->is_legacy)
            buf_printf(&standin->to_client, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\"}\n",
                       topics[topic].changed);
        listeners_announce(&standin->listeners, topic, &standin->to_client);
    }
}

static void become_awake(struct standin *standin) {
    struct buf *out = &standin->to_server;
    announce_changes(standin);
    listeners_hand_over(&standin->listeners, out);
    size_t start = out->len;
    buf_add_span(out, buf_view(&standin->held));
    buf_add_span(out, buf_view(&standin->input.partial));
    if (out->failed) {
        standin_give_up(standin, "out of memory");
        return;
    }
    learner_hear_client(&standin->learner, span_skip(buf_view(out), start));
    standin->state = STANDIN_AWAKE;
    drop_held(standin);
    lines_free(&standin->input);
}

/* The client's own lines go, ids and all, one request at a time. Its later requests wait, so that
 * the lock has seen the real tools before any is called. */
static void advance(struct standin *standin) {
    while (!standin->awaits_answer && standin->replayed < standin->steps.len) {
        const struct step *step = &standin->steps.items[standin->replayed];
        buf_add_span(&standin->to_server, buf_view(&step->line));
        standin->awaits_answer = step->is_request;
        standin->replayed += !step->is_request;
    }
    if (!standin->awaits_answer)
        become_awake(standin);
}

bool standin_next(struct standin *standin, struct span *bytes) {
    if (standin->state == STANDIN_WAKING && !standin->is_void)
        advance(standin);
    buf_free(&standin->delivered);
    standin->delivered = standin->to_server;
    standin->to_server = (struct buf){0};
    *bytes = buf_view(&standin->delivered);
    return bytes->len > 0 && !standin->is_void;
}

static void compare(struct standin *standin, struct step *step, struct answer answer) {
    struct step before = *step;
    if (step->is_from_memory)
        learner_keep(&standin->learner, &step->ask, answer);
    step_set_answer(step, answer);
    if (strcmp(before.given.hex, step->given.hex) == 0)
        return;
    if (step->ask.topic < LIST_TOPICS)
        standin->has_changed[step->ask.topic] = true;
    standin->opening_has_changed |= step->ask.topic == TOPIC_OPENING;
    if (before.terms.hex[0] == '\0' || strcmp(before.terms.hex, step->terms.hex) == 0)
        return;
    AUTO_BUF struct buf said = {0};
    struct error why;
    json_string(json_get(answer.value, answer.is_error ? "message" : "protocolVersion"), &said);
    error_format(&why, "the server %s: %.500s; connect to it again",
                 answer.is_error ? "now refuses the handshake" : "now speaks another revision",
                 buf_str(&said));
    standin_give_up(standin, why.text);
}

/* False if the client is to get it. A server that is being replaced may end its subscriptions, but
 * the next one takes them over. */
static bool hear_server(struct standin *standin, struct span line) {
    struct message message;
    struct error ignored;
    struct span id;
    learner_hear_server(&standin->learner, line);
    if (listeners_have_heard(&standin->listeners, line))
        return true;
    bool is_awaited = standin->steps.open.count > 0 ||
                      (line.len <= ASK_MAX_BYTES && listeners_has_any(&standin->listeners));
    if (!is_awaited || message_parse(line, &message, &ignored) != 0)
        return false;
    if (message.kind == MESSAGE_RESPONSE)
        steps_hear_response(&standin->steps, &message);
    if (!listeners_is_end(&standin->listeners, &message, &id))
        return false;
    if (standin->state == STANDIN_AWAKE)
        listeners_cancel(&standin->listeners, id);
    return standin->state != STANDIN_AWAKE;
}

/* While it is waking, every response is to a request that the client has had answered. */
bool standin_take_output(struct standin *standin, struct span line) {
    struct message message;
    struct error ignored;
    if (standin->state == STANDIN_AWAKE || standin->state == STANDIN_PAUSED ||
        message_parse(line, &message, &ignored) != 0 || message.kind != MESSAGE_RESPONSE)
        return hear_server(standin, line);
    if (standin->awaits_answer && message.id.ptr != NULL) {
        standin->awaits_answer = false;
        compare(standin, &standin->steps.items[standin->replayed++], answer_of(&message));
    }
    return true;
}

void standin_hear_sent(struct standin *standin, struct span line) {
    struct message message;
    struct error ignored;
    if (standin->state != STANDIN_AWAKE || line.len > ASK_MAX_BYTES ||
        message_parse(line, &message, &ignored) != 0)
        return;
    if (is_called(&message, MESSAGE_REQUEST, "subscriptions/listen"))
        listeners_keep(&standin->listeners, &message);
    else if (is_called(&message, MESSAGE_NOTIFICATION, "notifications/cancelled"))
        listeners_cancel(&standin->listeners, json_get(message.params, "requestId"));
    standin->is_legacy |= is_called(&message, MESSAGE_NOTIFICATION, "notifications/initialized");
    steps_hear_client(&standin->steps, &message, &standin->learner.handshake);
}

bool standin_can_pause(const struct standin *standin) {
    return standin->state == STANDIN_AWAKE ||
           (standin->state == STANDIN_WAKING && !standin->awaits_answer && !standin->is_void);
}

/* The learner would miss a part of the client's input, so it stops here. */
void standin_pause(struct standin *standin) {
    standin->state = STANDIN_PAUSED;
    standin->learner.is_done = true;
}

static void rewind_steps(struct standin *standin) {
    buf_free(&standin->to_server);
    steps_drop_unanswered(&standin->steps);
    standin->replayed = 0;
    standin->awaits_answer = false;
}

void standin_start_over(struct standin *standin) {
    rewind_steps(standin);
    pending_free(&standin->learner.open);
    standin->state = STANDIN_WAKING;
}

void standin_give_up(struct standin *standin, const char *why) {
    if (!standin->is_void)
        error_format(&standin->why, "%s", why);
    standin->is_void = true;
}

void standin_fail(struct standin *standin, const char *why) {
    struct span line;
    for (struct span rest = buf_view(&standin->held); text_split(&rest, '\n', &line);) {
        AUTO_BUF struct buf storage = {0};
        struct message message;
        if (!message_salvage(line, &storage, &message) || message.kind != MESSAGE_REQUEST ||
            standin->to_client.len > 2 * UNSENT_MAX_BYTES)
            continue;
        message_put_error(&standin->to_client, message.id, RPC_INTERNAL_ERROR,
                          standin->is_void ? standin->why.text : why);
        buf_add_char(&standin->to_client, '\n');
    }
    drop_held(standin);
    rewind_steps(standin);
    standin->state = STANDIN_ASLEEP;
    /* The rest of an endless line would wake it at once, and too many refusals went unsent. */
    if (standin_is_full(standin) || standin->to_client.len > 2 * UNSENT_MAX_BYTES)
        standin_give_up(standin, why);
}

void standin_free(struct standin *standin) {
    steps_free(&standin->steps);
    learner_free(&standin->learner);
    listeners_free(&standin->listeners);
    lines_free(&standin->input);
    drop_held(standin);
    buf_free(&standin->to_client);
    buf_free(&standin->to_server);
    buf_free(&standin->delivered);
}
