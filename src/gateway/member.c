#include "gateway/state.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "gateway/names.h"

#define BACK_OFF_FIRST_MS 250
#define BACK_OFF_DOUBLINGS 8 /* to about a minute */
#define RESTARTS_UNASKED 5   /* after these, only a call restarts it */
#define HEALTHY_MS 30000     /* of running, which ends a row of failures */
#define PATIENCE_MS 2000     /* a call waits for a restart that is this near */
#define START_MIN_MS 120000
#define START_DOUBLINGS 5
#define INSTRUCTIONS_MAX_BYTES (32 * KIB)

static int64_t doubled(int64_t value, int times, int max_times) {
    return value * ((int64_t)1 << (times < max_times ? times : max_times));
}

struct member *member_find(struct gateway *gateway, struct span name) {
    for (size_t i = 0; i < gateway->member_count; i++)
        if (span_is(name, gateway->members[i].name))
            return &gateway->members[i];
    return NULL;
}

struct member *member_find_by_prefix(struct gateway *gateway, const char *name) {
    struct span server;
    struct span rest;
    return names_split(span_of(name), &server, &rest) ? member_find(gateway, server) : NULL;
}

bool member_is_starting(const struct member *member) {
    return member->failures == 0 && member->state < MEMBER_READY;
}

/* A call may be for a name that only the lists can explain. */
bool member_takes_calls(const struct member *member) {
    for (enum list_kind kind = LIST_TOOLS; kind <= LIST_PROMPTS; kind++)
        if (!member->lists[kind].is_known && lists_is_awaited(member, kind))
            return false;
    return member->state == MEMBER_READY;
}

int member_check(const struct member *member, struct error *err) {
    int64_t wait_ms = member->retry_at - member->gateway->now;
    if (wait_ms <= PATIENCE_MS)
        return 0;
    return error_set(err, "%s; it can start again in %" PRId64 " s", member->why.text,
                     (wait_ms + 999) / 1000);
}

void member_expect_answer(struct member *member) {
    if (!member->owes_a_sign)
        member->silent_since = member->gateway->now;
    member->owes_a_sign = true;
}

int64_t member_ask(struct member *member, const char *method, const struct buf *members) {
    AUTO_BUF struct buf params = {.failed = members != NULL && members->failed};
    if (members != NULL)
        buf_add_span(&params, buf_view(members));
    envelope_put(&params, member, NULL, SPAN_NONE);
    int64_t id = ++member->gateway->last_id;
    /* One that cannot be sent is not answered, and ends as a hang does. */
    (void)send_call(member->gateway, member->index, id, method, &params);
    member_expect_answer(member);
    return id;
}

void member_set_log_level(struct member *member) {
    const struct gateway *gateway = member->gateway;
    if (member->state != MEMBER_READY || member->is_modern || !member->has_logging ||
        gateway->log_rank == 0)
        return;
    AUTO_BUF struct buf members = {0};
    json_build_put_string(&members, "level", span_of(envelope_log_level(gateway->log_rank)));
    member_ask(member, "logging/setLevel", &members);
}

/* Its lists stay, so that what the client knows of does not come and go with a restart. */
static void lose(struct member *member, enum member_state state, const char *why) {
    struct gateway *gateway = member->gateway;
    if (member->state == MEMBER_READY && gateway->now - member->ready_since >= HEALTHY_MS)
        member->failures = 0;
    member->state = state;
    member->retry_at =
        gateway->now + doubled(BACK_OFF_FIRST_MS, member->failures, BACK_OFF_DOUBLINGS);
    member->failures += member->failures < INT16_MAX;
    struct error text;
    error_format(&text, "%s: %s", member->name, why);
    member->why = text;
    if (!gateway->is_closed)
        send_notice(gateway, "%s; %s", text.text,
                    member->failures <= RESTARTS_UNASKED ? "restarting it"
                                                         : "a call to it will restart it");
    questions_withdraw(member, NULL);
    lists_abandon(member);
    calls_fail_all(gateway, &member->open, text.text);
    calls_fail_all(gateway, &member->held, text.text);
}

void member_fail(struct member *member, const char *why) {
    if (member->state == MEMBER_DOWN || member->state == MEMBER_STOPPING)
        return;
    lose(member, MEMBER_STOPPING, why);
    member->gateway->hooks->stop(member->gateway->context, member->index);
}

void member_ended(struct member *member, const char *why) {
    if (member->state != MEMBER_STOPPING)
        lose(member, MEMBER_DOWN, why);
    member->state = MEMBER_DOWN;
}

static void start(struct member *member) {
    struct gateway *gateway = member->gateway;
    struct error err;
    lines_free(&member->lines);
    member->lines = (struct lines){.max_bytes = member->lines.max_bytes};
    member->state = MEMBER_STARTED;
    member->is_modern = member->owes_a_sign = member->was_pinged = false;
    member->listen_id = 0;
    if (gateway->hooks->start(gateway->context, member->index, &err) < 0)
        lose(member, MEMBER_DOWN, err.text);
}

/* The legacy handshake comes first, because some legacy servers exit on the modern probe, and
 * others ignore it. */
static void greet(struct member *member) {
    const struct gateway *gateway = member->gateway;
    AUTO_BUF struct buf members = {0};
    json_build_put_string(&members, "protocolVersion", span_of(gateway->version));
    json_build_put(&members, "capabilities", buf_view(&gateway->capabilities));
    json_build_put(&members, "clientInfo", buf_view(&gateway->client_info));
    member->state = MEMBER_GREETING;
    member->greeting_id = member_ask(member, "initialize", &members);
}

static void take_refusal(struct member *member, struct span error) {
    AUTO_BUF struct buf text = {0};
    json_string(json_get(error, "message"), &text);
    bool is_the_box = span_starts(buf_view(&text), MESSAGE_OWN_PREFIX);
    if (!member->is_modern && !is_the_box) {
        member->is_modern = true;
        member->greeting_id = member_ask(member, "server/discover", NULL);
        return;
    }
    struct error why;
    error_format(&why, "%s%.500s", is_the_box ? "" : "it refused both eras' handshakes: ",
                 buf_str(&text) + (is_the_box ? strlen(MESSAGE_OWN_PREFIX) : 0));
    member_fail(member, why.text);
}

static void take_greeting(struct member *member, const struct message *message) {
    if (message->result.ptr == NULL) {
        take_refusal(member, message->error);
        return;
    }
    struct span capabilities = json_get(message->result, "capabilities");
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++)
        member->has[kind] = json_get(capabilities, list_types[kind].capability).ptr != NULL;
    member->has_logging = json_get(capabilities, "logging").ptr != NULL;
    member->has_completions = json_get(capabilities, "completions").ptr != NULL;
    member->has_subscriptions =
        json_is_true(json_get(json_get(capabilities, "resources"), "subscribe"));
    AUTO_BUF struct buf text = {0};
    json_string(json_get(message->result, "instructions"), &text);
    buf_clear(&member->instructions);
    buf_add_span(&member->instructions, utf8_head(buf_view(&text), INSTRUCTIONS_MAX_BYTES));
    member->state = MEMBER_GREETED;
    member_tend(member);
}

static void become_ready(struct member *member) {
    member->state = MEMBER_READY;
    member->ready_since = member->gateway->now;
    if (!member->is_modern)
        (void)send_call(member->gateway, member->index, 0, "notifications/initialized", NULL);
    member_set_log_level(member);
    subscriptions_restore(member);
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++)
        lists_fetch(member, kind);
}

/* A server that is slow but answers a ping is left to its work. A start may include the building
 * of an image, so each try gets longer than the last. */
static void watch_for_hang(struct member *member) {
    const struct gateway *gateway = member->gateway;
    bool is_ready = member->state == MEMBER_READY;
    int64_t limit_ms = gateway->waits.hang_ms;
    if (!member->owes_a_sign || limit_ms == 0)
        return;
    if (!is_ready)
        limit_ms = doubled(limit_ms > START_MIN_MS ? limit_ms : START_MIN_MS, member->failures,
                           START_DOUBLINGS);
    /* Time that it spends waiting for the client is not its own. */
    if (questions_are_open(member) ||
        gateway->hooks->backlog(gateway->context, GATEWAY_CLIENT) >= GATEWAY_BACKLOG_HIGH_BYTES)
        member->silent_since = gateway->now;
    int64_t silent_ms = gateway->now - member->silent_since;
    if (silent_ms >= limit_ms && (member->was_pinged || !is_ready)) {
        struct error why;
        error_format(&why, "it has been silent for %" PRId64 " s (MCP_BOX_HANG_TIMEOUT)",
                     silent_ms / 1000);
        member_fail(member, why.text);
    } else if (is_ready && silent_ms >= limit_ms / 2 && !member->was_pinged) {
        member->was_pinged = true;
        member->silent_since = gateway->now - limit_ms / 2; /* in case we were suspended */
        member_ask(member, member->is_modern ? "server/discover" : "ping", NULL);
    }
}

void member_tend(struct member *member) {
    const struct gateway *gateway = member->gateway;
    if (member->state == MEMBER_DOWN && !gateway->is_closed && gateway->now >= member->retry_at &&
        (member->failures <= RESTARTS_UNASKED || member->held.len > 0))
        start(member);
    if (member->state == MEMBER_STARTED && gateway->is_met)
        greet(member);
    if (member->state == MEMBER_GREETED && gateway->is_initialized)
        become_ready(member);
    if (member->state == MEMBER_GREETING || member->state == MEMBER_READY)
        watch_for_hang(member);
    if (member->state == MEMBER_READY)
        questions_tend(member);
}

static void take_response(struct member *member, const struct message *message) {
    int64_t id = 0;
    if (!json_int(message->id, &id) || id == 0)
        return;
    if (member->state == MEMBER_GREETING && id == member->greeting_id) {
        take_greeting(member, message);
    } else if (!lists_take_response(member, id, message)) {
        struct call *call = calls_find(member, id);
        if (call != NULL)
            calls_take_response(call, message);
    }
}

static void take_notification(struct member *member, const struct message *message) {
    const char *method = message->method;
    if (member->state != MEMBER_READY || lists_take_notification(member, method))
        return;
    if (strcmp(method, "notifications/progress") == 0)
        calls_take_progress(member, message);
    else if (strcmp(method, "notifications/message") == 0)
        calls_take_log(member, message);
    else if (strcmp(method, "notifications/cancelled") == 0)
        questions_take_cancellation(member, message->params);
    else if (strcmp(method, "notifications/resources/updated") == 0)
        subscriptions_take_update(member, message->params);
    else if (strcmp(method, "notifications/elicitation/complete") == 0 &&
             member->gateway->is_legacy)
        member->gateway->hooks->send(member->gateway->context, GATEWAY_CLIENT, message->line);
}

static bool has_open_requests(const struct member *member) {
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++)
        if (member->lists[kind].id != 0)
            return true;
    return member->open.len > 0 || member->state == MEMBER_GREETING;
}

void member_take(struct member *member, const struct message *message) {
    if (member->state == MEMBER_DOWN || member->state == MEMBER_STOPPING)
        return;
    if (message->kind == MESSAGE_RESPONSE)
        take_response(member, message);
    else if (message->kind == MESSAGE_REQUEST)
        questions_take_request(member, message);
    else
        take_notification(member, message);
    member->owes_a_sign = has_open_requests(member);
    member->was_pinged = false;
    member->silent_since = member->gateway->now;
}

void member_free(struct member *member) {
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
        listing_free(&member->lists[kind].known);
        listing_free(&member->lists[kind].incoming);
    }
    for (size_t i = 0; i < member->question_slots; i++)
        buf_free(&member->questions[i].text);
    subscriptions_free(member);
    buf_free(&member->instructions);
    lines_free(&member->lines);
}
