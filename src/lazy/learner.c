#include "lazy/learner.h"

#define NOTICE_MAX_BYTES KIB

static bool changes_nothing(const struct message *message) {
    return message->kind != MESSAGE_REQUEST || strcmp(message->method, "ping") == 0 ||
           strcmp(message->method, "subscriptions/listen") == 0;
}

static void hear_line(struct learner *learner, struct span line) {
    struct message message;
    struct error ignored;
    if (message_parse(line, &message, &ignored) != 0)
        return;
    if (strcmp(message.method, "notifications/cancelled") == 0)
        free(pending_take(&learner->open, json_get(message.params, "requestId")));
    if (message.kind == MESSAGE_REQUEST) /* an id that is used twice proves nothing */
        free(pending_take(&learner->open, message.id));
    if (learner->is_done || changes_nothing(&message))
        return;
    struct ask ask;
    if (learner->ask_count == ASKS_MAX || !ask_read(&message, &learner->handshake, &ask)) {
        learner->is_done = true;
        return;
    }
    ask_note_handshake(&message, &ask, &learner->handshake);
    struct request *request = pending_add(&learner->open, message.id, REQUEST_OTHER, "", &ignored);
    if (request != NULL) {
        request->call.number = learner->ask_count;
        learner->asks[learner->ask_count++] = ask;
    }
}

void learner_hear_client(struct learner *learner, struct span bytes) {
    learner->lines.max_bytes = ASK_MAX_BYTES;
    while (!learner->is_done || learner->open.count > 0) {
        struct span line;
        enum line_kind kind = lines_next(&learner->lines, &bytes, &line);
        if (kind == LINE_NONE)
            return;
        if (kind == LINE_WHOLE) {
            hear_line(learner, line);
        } else {
            learner->is_done = true;
            pending_free(&learner->open);
        }
    }
    lines_free(&learner->lines);
}

/* Other clients' answers stay. Many servers announce a change each time that they start, and two
 * clients would otherwise keep dropping each other's. */
static void forget(struct learner *learner, enum topic topic) {
    for (size_t i = learner->kept_count; i-- > 0;) {
        if (learner->kept[i].topic != topic)
            continue;
        learner->memory->forget(learner->memory->context, &learner->kept[i]);
        learner->kept[i] = learner->kept[--learner->kept_count];
    }
}

/* False if there is no room. */
static bool note_kept(struct learner *learner, const struct ask *ask) {
    for (size_t i = 0; i < learner->kept_count; i++)
        if (strcmp(learner->kept[i].name.hex, ask->name.hex) == 0)
            return true;
    if (learner->kept_count == ASKS_MAX)
        return false;
    learner->kept[learner->kept_count++] = *ask;
    return true;
}

void learner_keep(struct learner *learner, const struct ask *ask, struct answer answer) {
    const struct memory *memory = learner->memory;
    if (answer_is_lasting(ask, answer) && note_kept(learner, ask))
        memory->remember(memory->context, ask, answer);
    else
        memory->forget(memory->context, ask);
}

static bool may_be_a_notice(struct span line) {
    return line.len <= NOTICE_MAX_BYTES && span_contains(line, "list_changed");
}

/* There is no telling whether a list that has changed will start out so next time. */
void learner_hear_server(struct learner *learner, struct span line) {
    struct message message;
    struct error ignored;
    if ((learner->open.count == 0 && !may_be_a_notice(line)) ||
        message_parse(line, &message, &ignored) != 0)
        return;
    for (enum topic topic = 0; topic < LIST_TOPICS; topic++)
        if (strcmp(message.method, topics[topic].changed) == 0)
            forget(learner, topic);
    AUTO_FREE struct request *request =
        message.kind == MESSAGE_RESPONSE ? pending_take(&learner->open, message.id) : NULL;
    if (request != NULL)
        learner_keep(learner, &learner->asks[request->call.number], answer_of(&message));
}

void learner_free(struct learner *learner) {
    lines_free(&learner->lines);
    pending_free(&learner->open);
}
