#include "lazy/steps.h"

/* The terms are whether an opening was accepted, and in which revision. */
void step_set_answer(struct step *step, struct answer answer) {
    step->given = sha256_of(answer.value);
    step->terms = step->ask.topic == TOPIC_OPENING && !answer.is_error
                      ? sha256_of(json_get(answer.value, "protocolVersion"))
                      : (struct digest){0};
}

static struct step *find(struct steps *steps, const struct ask *ask) {
    for (size_t i = 0; i < steps->len; i++)
        if (strcmp(steps->items[i].ask.name.hex, ask->name.hex) == 0)
            return &steps->items[i];
    return NULL;
}

/* NULL if there is no room. */
static struct step *append(struct steps *steps, struct step step, struct span line) {
    if (steps->len == ASKS_MAX || line.len > ASK_MAX_BYTES)
        return NULL;
    buf_add_span(&step.line, line);
    buf_add_char(&step.line, '\n');
    if (step.line.failed) {
        buf_free(&step.line);
        return NULL;
    }
    step.serial = ++steps->last_serial;
    steps->items[steps->len] = step;
    return &steps->items[steps->len++];
}

static void drop(struct steps *steps, struct step *step) {
    buf_free(&step->line);
    steps->len--;
    memmove(step, step + 1, (size_t)(steps->items + steps->len - step) * sizeof *step);
}

bool steps_add(struct steps *steps, struct step step, struct span line) {
    const struct step *earlier = step.ask.topic != TOPIC_LOGGING ? find(steps, &step.ask) : NULL;
    if (earlier != NULL)
        return strcmp(earlier->given.hex, step.given.hex) == 0;
    return append(steps, step, line) != NULL;
}

static struct ask subscription_in(const struct message *message) {
    AUTO_BUF struct buf uri = {0};
    json_string(json_get(message->params, "uri"), &uri);
    return (struct ask){TOPIC_SUBSCRIPTION, sha256_of(buf_view(&uri))};
}

static void drop_log_levels(struct steps *steps) {
    for (size_t i = steps->len; i-- > 0;)
        if (steps->items[i].ask.topic == TOPIC_LOGGING)
            drop(steps, &steps->items[i]);
}

static void hear_request(struct steps *steps, const struct message *request, struct ask ask) {
    struct error ignored;
    if (ask.topic == TOPIC_LOGGING)
        drop_log_levels(steps);
    const struct step *step = find(steps, &ask);
    if (step == NULL)
        step = append(steps, (struct step){.is_request = true, .ask = ask}, request->line);
    if (step == NULL)
        return;
    struct request *open = pending_add(&steps->open, request->id, REQUEST_OTHER, "", &ignored);
    if (open != NULL)
        open->call.number = step->serial;
}

static void unsubscribe(struct steps *steps, const struct message *request) {
    struct ask ask = subscription_in(request);
    struct step *step = find(steps, &ask);
    if (step != NULL)
        drop(steps, step);
}

void steps_hear_client(struct steps *steps, const struct message *message,
                       const struct digest *handshake) {
    bool is_request = message->kind == MESSAGE_REQUEST;
    struct ask ask;
    if (!is_request && strcmp(message->method, "notifications/initialized") == 0)
        (void)steps_add(steps, (struct step){0}, message->line);
    else if (!is_request && strcmp(message->method, "notifications/cancelled") == 0)
        free(pending_take(&steps->open, json_get(message->params, "requestId")));
    else if (is_request && strcmp(message->method, "resources/subscribe") == 0)
        hear_request(steps, message, subscription_in(message));
    else if (is_request && strcmp(message->method, "resources/unsubscribe") == 0)
        unsubscribe(steps, message);
    else if (ask_read(message, handshake, &ask))
        hear_request(steps, message, ask);
}

void steps_hear_response(struct steps *steps, const struct message *response) {
    AUTO_FREE struct request *request = pending_take(&steps->open, response->id);
    for (size_t i = 0; request != NULL && i < steps->len; i++)
        if (steps->items[i].serial == request->call.number)
            step_set_answer(&steps->items[i], answer_of(response));
}

void steps_drop_unanswered(struct steps *steps) {
    pending_free(&steps->open);
    for (size_t i = steps->len; i-- > 0;)
        if (steps->items[i].is_request && steps->items[i].given.hex[0] == '\0')
            drop(steps, &steps->items[i]);
}

void steps_free(struct steps *steps) {
    pending_free(&steps->open);
    while (steps->len > 0)
        buf_free(&steps->items[--steps->len].line);
}
