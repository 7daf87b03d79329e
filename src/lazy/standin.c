#include "lazy/standin.h"

#include "base/text.h"
#include "relay/splice.h"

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

/* Whether an opening was accepted, and in which revision. */
static struct digest terms_of(const struct ask *ask, struct answer answer) {
    if (ask->topic != TOPIC_OPENING || answer.is_error)
        return (struct digest){0};
    return sha256_of(json_get(answer.value, "protocolVersion"));
}

/* Something that is said twice is replayed once. False if there is no room. */
static bool add_step(struct standin *standin, struct step step, struct span line) {
    for (size_t i = 0; i < standin->step_count; i++) {
        const struct step *earlier = &standin->steps[i];
        if (step.ask.topic != TOPIC_LOGGING &&
            strcmp(earlier->ask.name.hex, step.ask.name.hex) == 0)
            return strcmp(earlier->given.hex, step.given.hex) == 0;
    }
    if (standin->step_count == ASKS_MAX || line.len > ASK_MAX_BYTES)
        return false;
    add_line(&step.line, line);
    if (step.line.failed) {
        buf_free(&step.line);
        return false;
    }
    standin->steps[standin->step_count++] = step;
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
    struct step step = {.is_request = true,
                        .ask = ask,
                        .given = sha256_of(answer.value),
                        .terms = terms_of(&ask, answer)};
    if (!add_step(standin, step, request->line) ||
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
        return add_step(standin, (struct step){0}, message->line);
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

/* False if the message has to wait for the server. A server may want its own questions answered
 * before it gives a list, so responses do not wait. */
static bool serve(struct standin *standin, const struct message *message) {
    if (is_called(message, MESSAGE_NOTIFICATION, "notifications/cancelled"))
        return withdraw(standin, json_get(message->params, "requestId")) ||
               standin->state == STANDIN_ASLEEP;
    if (standin->to_client.len > UNSENT_MAX_BYTES)
        return false;
    if (standin->is_legacy && is_called(message, MESSAGE_REQUEST, "ping"))
        return reply(standin, message->id, (struct answer){false, span_of("{}")}, false);
    if (standin->state == STANDIN_ASLEEP)
        return serve_asleep(standin, message);
    if (message->kind != MESSAGE_RESPONSE || (standin->replayed == 0 && !standin->awaits_answer))
        return false;
    add_line(&standin->to_server, message->line);
    return true;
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
    standin->state = STANDIN_WAKING;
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
        standin->state = STANDIN_WAKING;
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
        if (standin->is_legacy)
            buf_printf(&standin->to_client, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\"}\n",
                       topics[topic].changed);
        listeners_announce(&standin->listeners, topic, &standin->to_client);
    }
}

static void drop_steps(struct standin *standin) {
    while (standin->step_count > 0)
        buf_free(&standin->steps[--standin->step_count].line);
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
    drop_steps(standin);
}

/* The client's own lines go, ids and all, one request at a time. Its later requests wait, so that
 * the lock has seen the real tools before any is called. */
static void advance(struct standin *standin) {
    while (!standin->awaits_answer && standin->replayed < standin->step_count) {
        const struct step *step = &standin->steps[standin->replayed];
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

static void compare(struct standin *standin, const struct step *step, struct answer answer) {
    learner_keep(&standin->learner, &step->ask, answer);
    if (strcmp(step->given.hex, sha256_of(answer.value).hex) == 0)
        return;
    if (step->ask.topic < LIST_TOPICS)
        standin->has_changed[step->ask.topic] = true;
    standin->opening_has_changed |= step->ask.topic == TOPIC_OPENING;
    if (step->terms.hex[0] == '\0' ||
        strcmp(step->terms.hex, terms_of(&step->ask, answer).hex) == 0)
        return;
    AUTO_BUF struct buf said = {0};
    struct error why;
    json_string(json_get(answer.value, answer.is_error ? "message" : "protocolVersion"), &said);
    error_format(&why, "the server %s: %.500s; connect to it again",
                 answer.is_error ? "now refuses the handshake" : "now speaks another revision",
                 buf_str(&said));
    standin_give_up(standin, why.text);
}

/* Until it is awake, every response is to a request that the client has had answered. */
bool standin_take_output(struct standin *standin, struct span line) {
    struct message message;
    struct error ignored;
    if (standin->state == STANDIN_AWAKE || message_parse(line, &message, &ignored) != 0 ||
        message.kind != MESSAGE_RESPONSE) {
        learner_hear_server(&standin->learner, line);
        return listeners_have_heard(&standin->listeners, line);
    }
    if (standin->awaits_answer && message.id.ptr != NULL) {
        standin->awaits_answer = false;
        compare(standin, &standin->steps[standin->replayed++], answer_of(&message));
    }
    return true;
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
    buf_free(&standin->to_server);
    standin->state = STANDIN_ASLEEP;
    standin->replayed = 0;
    standin->awaits_answer = false;
    /* The rest of an endless line would wake it at once, and too many refusals went unsent. */
    if (standin_is_full(standin) || standin->to_client.len > 2 * UNSENT_MAX_BYTES)
        standin_give_up(standin, why);
}

void standin_free(struct standin *standin) {
    drop_steps(standin);
    learner_free(&standin->learner);
    listeners_free(&standin->listeners);
    lines_free(&standin->input);
    drop_held(standin);
    buf_free(&standin->to_client);
    buf_free(&standin->to_server);
    buf_free(&standin->delivered);
}
