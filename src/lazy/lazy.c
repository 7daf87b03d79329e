#include "lazy/lazy.h"

#include "mcp/own_error.h"

/* With this much unread, we answer nothing ourselves: the box starts, and sets the pace. */
#define CLIENT_BACKLOG_MAX_BYTES (16 * MIB)
#define REPLAY_LIMIT_MS 60000

static bool is_request(const struct mcp_message *message, enum mcp_method method) {
    return message->kind == MCP_REQUEST && message->method == method;
}

static bool is_notification(const struct mcp_message *message, enum mcp_method method) {
    return message->kind == MCP_NOTIFICATION && message->method == method;
}

static void reply(struct lazy *lazy, struct span id, struct answer answer) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_send(&lazy->client, answer.is_error ? mcp_write_error(&draft, id, answer.value)
                                            : mcp_write_result(&draft, id, answer.value));
}

static bool is_capability_of_a_list(struct span name) {
    for (size_t list = 0; list < MCP_LIST_COUNT; list++)
        if (json_string_is(name, mcp_lists[list].capability))
            return true;
    return false;
}

static void promise_changes(struct splice *opening, struct span capability) {
    struct span name;
    struct span value = json_get(capability, "listChanged");
    if (value.ptr != NULL) {
        buf_add_str(splice_cut(opening, value), "true");
        return;
    }
    struct json_cursor members = json_members(capability);
    buf_printf(splice_cut(opening, (struct span){capability.ptr + 1, 0}), "\"listChanged\":true%s",
               json_next_member(&members, &name, &value) ? "," : "");
}

/* A cached list may prove stale, and a client may ignore news of that unless it was promised. */
static void reply_to_opening(struct lazy *lazy, struct span id, struct span result) {
    AUTO_SPLICE struct splice opening = {.original = result};
    struct span name;
    struct span value;
    for (struct json_cursor at = json_members(json_get(result, "capabilities"));
         json_next_member(&at, &name, &value);)
        if (is_capability_of_a_list(name) && json_type(value) == JSON_OBJECT)
            promise_changes(&opening, value);
    struct span promised;
    if (splice_finish(&opening, &promised, NULL) == 0)
        result = promised;
    reply(lazy, id, (struct answer){.value = result});
}

static bool answer_from_cache(struct lazy *lazy, const struct mcp_message *request) {
    AUTO_BUF struct buf storage = {0};
    struct answer answer;
    if (!transcript_add_cached(&lazy->transcript, request, &storage, &answer))
        return false;
    if (!answer.is_error && (request->method == MCP_INITIALIZE || request->method == MCP_DISCOVER))
        reply_to_opening(lazy, request->id, answer.value);
    else
        reply(lazy, request->id, answer);
    lazy->is_legacy |= request->method == MCP_INITIALIZE && !answer.is_error;
    return true;
}

/* This and the next two are false for a message that has to wait for a server. */
static bool take_while_asleep(struct lazy *lazy, const struct mcp_message *message) {
    if (is_notification(message, MCP_INITIALIZED))
        return transcript_add_initialized(&lazy->transcript, message);
    /* A server asks for the roots when it starts, so it need not hear that they have changed. */
    if (is_notification(message, MCP_ROOTS_CHANGED))
        return true;
    if (is_request(message, MCP_LISTEN))
        return !lazy->is_legacy && listens_accept(&lazy->listens, message, &lazy->client);
    return answer_from_cache(lazy, message);
}

/* A client that has given up on a slow start must not have its call made after all. */
static bool take_cancellation(struct lazy *lazy, const struct mcp_message *message) {
    struct span id = mcp_cancelled_id(message);
    listens_cancel(&lazy->listens, id);
    if (held_cancel(&lazy->held, id))
        return true;
    if (lazy->state == LAZY_PAUSED)
        mcp_send(&lazy->server, message);
    return !lazy_is_waking(lazy);
}

static bool take_without_server(struct lazy *lazy, const struct mcp_message *message) {
    if (is_notification(message, MCP_CANCELLED))
        return take_cancellation(lazy, message);
    /* A server may want its own questions answered before it gives a list, so responses do not
     * wait. While no server runs, they are for one that has gone. */
    if (message->kind == MCP_RESPONSE) {
        if (lazy->state == LAZY_REPLAYING || lazy->state == LAZY_PAUSED)
            mcp_send(&lazy->server, message);
        return true;
    }
    if (lazy->client.backlog(lazy->client.self) > CLIENT_BACKLOG_MAX_BYTES)
        return false;
    if (lazy->is_legacy && is_request(message, MCP_PING)) {
        reply(lazy, message->id, (struct answer){.value = span_of("{}")});
        return true;
    }
    /* The modern era has no ping, and asks this instead to see whether a server is alive. */
    if (lazy->state == LAZY_STARTING && is_request(message, MCP_DISCOVER))
        return answer_from_cache(lazy, message);
    return lazy->state == LAZY_ASLEEP && take_while_asleep(lazy, message);
}

static void pass_to_server(struct lazy *lazy, const struct mcp_message *message) {
    transcript_hear_client(&lazy->transcript, message);
    lazy->is_legacy |= is_notification(message, MCP_INITIALIZED);
    if (is_request(message, MCP_LISTEN))
        (void)listens_add(&lazy->listens, message);
    else if (is_notification(message, MCP_CANCELLED))
        listens_cancel(&lazy->listens, mcp_cancelled_id(message));
    mcp_send(&lazy->server, message);
}

void lazy_from_client(struct lazy *lazy, const struct mcp_message *message) {
    if (lazy->state == LAZY_AWAKE) {
        pass_to_server(lazy, message);
        return;
    }
    if (take_without_server(lazy, message))
        return;
    held_add(&lazy->held, message);
    if (lazy->state == LAZY_ASLEEP)
        lazy->state = LAZY_STARTING;
}

/* Lists that share a notification are announced once. */
static void announce_change(struct lazy *lazy, enum mcp_list list) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    for (size_t other = 0; other < MCP_LIST_COUNT; other++)
        if (mcp_lists[other].changed == mcp_lists[list].changed)
            lazy->has_changed[other] = false;
    if (lazy->is_legacy) {
        mcp_begin_notification(&draft, mcp_lists[list].changed);
        mcp_send(&lazy->client, mcp_end(&draft));
    }
    listens_announce(&lazy->listens, list, &lazy->client);
}

static void become_awake(struct lazy *lazy) {
    lazy->state = LAZY_AWAKE;
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        if (lazy->has_changed[list])
            announce_change(lazy, list);
    listens_hand_over(&lazy->listens, &lazy->server);
    for (size_t i = 0; i < lazy->held.len; i++)
        if (lazy->held.messages[i] != NULL)
            pass_to_server(lazy, lazy->held.messages[i]);
    held_free(&lazy->held);
}

bool lazy_is_waking(const struct lazy *lazy) {
    return lazy->state == LAZY_STARTING || lazy->state == LAZY_REPLAYING;
}

bool lazy_can_advance(const struct lazy *lazy) {
    return lazy_is_waking(lazy) && !lazy->awaits_answer && !lazy->has_given_up;
}

/* The client's own messages go, ids and all, one request at a time. Its later requests wait, so
 * that the lock has seen the real tools before any is called. */
void lazy_advance(struct lazy *lazy) {
    if (lazy->replayed == lazy->transcript.len) {
        become_awake(lazy);
        return;
    }
    const struct mcp_message *message = lazy->transcript.entries[lazy->replayed].message;
    lazy->state = LAZY_REPLAYING;
    if (message->kind == MCP_REQUEST)
        lazy->awaits_answer = true;
    else
        lazy->replayed++;
    mcp_send(&lazy->server, message);
}

/* The first reason stays. */
static void give_up(struct lazy *lazy, const char *why) {
    if (!lazy->has_given_up)
        error_format(&lazy->why, "%s", why);
    lazy->has_given_up = true;
}

static void give_up_on_opening(struct lazy *lazy, struct answer answer) {
    AUTO_BUF struct buf said = {0};
    struct error why;
    json_string(json_get(answer.value, answer.is_error ? "message" : "protocolVersion"), &said);
    error_format(&why, "the server %s: %.500s; connect to it again",
                 answer.is_error ? "now refuses the handshake" : "now speaks another revision",
                 buf_str(&said));
    give_up(lazy, why.text);
}

/* Compares the new server's answer with the one that the client already has. */
static void take_replayed_answer(struct lazy *lazy, struct answer answer) {
    struct transcript_entry *entry = &lazy->transcript.entries[lazy->replayed++];
    const struct transcript_entry before = *entry;
    enum mcp_list list;
    lazy->awaits_answer = false;
    transcript_renew(&lazy->transcript, entry, answer);
    if (strcmp(before.answer.hex, entry->answer.hex) == 0)
        return;
    if (mcp_list_of(entry->key.method, &list))
        lazy->has_changed[list] = true;
    lazy->opening_has_changed |= cache_key_is_opening(&entry->key);
    if (before.revision.hex[0] != '\0' && strcmp(before.revision.hex, entry->revision.hex) != 0)
        give_up_on_opening(lazy, answer);
}

/* Until it is awake, every response is to a request that the client has had answered. */
void lazy_from_server(struct lazy *lazy, const struct mcp_message *message) {
    bool is_awake = lazy->state == LAZY_AWAKE;
    if (message->kind == MCP_RESPONSE && !is_awake && lazy->state != LAZY_PAUSED) {
        if (lazy->awaits_answer && message->id.ptr != NULL)
            take_replayed_answer(lazy, answer_of(message));
        return;
    }
    transcript_hear_server(&lazy->transcript, message);
    if (listens_hear_server(&lazy->listens, message, !is_awake))
        mcp_send(&lazy->client, message);
}

bool lazy_take_opening_change(struct lazy *lazy) {
    if (lazy->state != LAZY_AWAKE || !lazy->opening_has_changed)
        return false;
    lazy->opening_has_changed = false;
    return true;
}

bool lazy_can_pause(const struct lazy *lazy) {
    return lazy->state == LAZY_AWAKE || lazy_can_advance(lazy);
}

/* The next server's answers may depend on what this one did, so they do not fill the cache. */
void lazy_pause(struct lazy *lazy) {
    lazy->state = LAZY_PAUSED;
    lazy->transcript.has_stopped_caching = true;
}

void lazy_start_over(struct lazy *lazy) {
    transcript_drop_unanswered(&lazy->transcript);
    lazy->replayed = 0;
    lazy->awaits_answer = false;
    lazy->state = LAZY_STARTING;
}

void lazy_limit_waking(struct lazy *lazy, int64_t running_ms) {
    if (lazy_is_waking(lazy) && running_ms > REPLAY_LIMIT_MS)
        give_up(lazy, "the server has started, but has not answered the handshake and the lists "
                      "within a minute; `mcp-box logs` has what it said. For a slower server, "
                      "drop --lazy or set `lazy: false`");
}

void lazy_fail(struct lazy *lazy, const char *why) {
    for (size_t i = 0; i < lazy->held.len; i++) {
        struct span id;
        if (lazy->held.messages[i] != NULL && mcp_awaits_answer(lazy->held.messages[i], &id))
            mcp_send_own_error(&lazy->client, id, MCP_INTERNAL_ERROR,
                               lazy->has_given_up ? lazy->why.text : why);
    }
    held_free(&lazy->held);
    lazy_start_over(lazy);
    lazy->state = LAZY_ASLEEP;
}

void lazy_free(struct lazy *lazy) {
    held_free(&lazy->held);
    transcript_free(&lazy->transcript);
    listens_free(&lazy->listens);
}
