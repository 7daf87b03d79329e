/* A call is held by the gateway until its member is known, then by the member until that is ready,
 * and is then open until the member answers. */
#include "gateway/state.h"

#define HELD_MAX 1024 /* by the gateway, which looks at each of these again after every event */

/* False when out of memory. */
static bool add(struct calls *calls, struct call *call) {
    if (calls->len == calls->cap) {
        size_t cap = 2 * calls->cap + 1;
        struct call **items = realloc(calls->items, cap * sizeof(struct call *));
        if (items == NULL)
            return false;
        calls->items = items;
        calls->cap = cap;
    }
    calls->items[calls->len++] = call;
    calls->bytes += call->params.len;
    return true;
}

static bool take(struct calls *calls, const struct call *call) {
    for (size_t i = 0; i < calls->len; i++) {
        if (calls->items[i] != call)
            continue;
        memmove(&calls->items[i], &calls->items[i + 1], (--calls->len - i) * sizeof(struct call *));
        calls->bytes -= call->params.len;
        return true;
    }
    return false;
}

void calls_drop(struct gateway *gateway, struct call *call) {
    struct member *member = call->member;
    if (member == NULL)
        take(&gateway->held, call);
    else if (take(call->id != 0 ? &member->open : &member->held, call))
        questions_withdraw(member, call);
    if (call->asked != NULL)
        free(pending_take(&gateway->pending, call->asked->id));
    buf_free(&call->params);
    buf_free(&call->answers);
    buf_free(&call->state);
    buf_free(&call->outcome);
    free(call);
}

void calls_fail(struct gateway *gateway, struct call *call, enum rpc_code code, const char *why) {
    if (call->asked != NULL)
        send_error(gateway, GATEWAY_CLIENT, call->asked->id, code, why);
    calls_drop(gateway, call);
}

void calls_fail_all(struct gateway *gateway, struct calls *calls, const char *why) {
    for (size_t i = calls->len; i-- > 0;)
        calls_fail(gateway, calls->items[i], RPC_INTERNAL_ERROR, why);
}

static void send_result(struct gateway *gateway, struct call *call, struct buf *result) {
    json_build_finish(result);
    if (result->failed) {
        calls_fail(gateway, call, RPC_INTERNAL_ERROR, "out of memory");
        return;
    }
    send_response(gateway, GATEWAY_CLIENT, call->asked->id, "result", buf_view(result));
    calls_drop(gateway, call);
}

void calls_answer(struct gateway *gateway, struct call *call, const struct buf *members) {
    AUTO_BUF struct buf result = {.failed = members != NULL && members->failed};
    buf_add_char(&result, '{');
    if (members != NULL)
        buf_add_span(&result, buf_view(members));
    if (call->is_modern)
        buf_add_str(&result, "\"resultType\":\"complete\",\"_meta\":{\"" META_PREFIX
                             "serverInfo\":" OWN_INFO "},");
    send_result(gateway, call, &result);
}

/* `params` may be the call's own copy. */
static void hold(struct gateway *gateway, struct calls *calls, struct call *call,
                 struct span params) {
    if (params.ptr != call->params.data)
        buf_add_span(&call->params, params);
    if (call->params.failed || !add(calls, call))
        calls_fail(gateway, call, RPC_INTERNAL_ERROR, "out of memory");
}

/* Reading the client cannot stop for one member's sake, so what that cannot take is refused. */
static int check_room(const struct member *member, struct error *err) {
    const struct gateway *gateway = member->gateway;
    size_t unread = gateway->hooks->backlog(gateway->context, member->index);
    if (member->held.len + member->open.len >= CALLS_MAX)
        return error_set(err, "%s has %d calls open; wait for some to end", member->name,
                         CALLS_MAX);
    if (unread + member->held.bytes + member->open.bytes >= UNREAD_MAX_BYTES)
        return error_set(err, "%s is %zu MiB behind; wait for it to catch up", member->name,
                         UNREAD_MAX_BYTES / MIB);
    return member_check(member, err);
}

static void dispatch(struct gateway *gateway, struct call *call, struct span params) {
    struct error err;
    if (call->route->aim != NULL && call->route->aim(gateway, call, params, &err) < 0)
        calls_fail(gateway, call, RPC_INVALID_PARAMS, err.text);
    else if (call->member != NULL && check_room(call->member, &err) < 0)
        calls_fail(gateway, call, RPC_INTERNAL_ERROR, err.text);
    else if (call->member == NULL ||
             (call->member->held.len == 0 && member_takes_calls(call->member)))
        call->route->perform(gateway, call, params);
    else
        hold(gateway, &call->member->held, call, params);
}

static bool is_due(const struct gateway *gateway, const struct call *call) {
    return call->is_urgent || call->route->is_due == NULL || call->route->is_due(gateway, call);
}

void calls_admit(struct gateway *gateway, struct call *call, struct span params) {
    if (call->route->begin != NULL)
        call->route->begin(gateway, call, params);
    if (is_due(gateway, call))
        dispatch(gateway, call, params);
    else if (gateway->held.len == HELD_MAX || gateway->held.bytes >= UNREAD_MAX_BYTES)
        calls_fail(gateway, call, RPC_INTERNAL_ERROR,
                   "too many requests are waiting for the servers; try again later");
    else
        hold(gateway, &gateway->held, call, params);
}

/* Takes a call out of a queue, and its params out of the call. */
static struct span unhold(struct calls *calls, struct call *call, struct buf *storage) {
    take(calls, call);
    *storage = call->params;
    call->params = (struct buf){0};
    return storage->len > 0 ? buf_view(storage) : SPAN_NONE;
}

void calls_release(struct gateway *gateway) {
    for (size_t i = 0; i < gateway->held.len;) {
        AUTO_BUF struct buf storage = {0};
        struct call *call = gateway->held.items[i];
        if (is_due(gateway, call))
            dispatch(gateway, call, unhold(&gateway->held, call, &storage));
        else
            i++;
    }
    for (size_t i = 0; i < gateway->member_count; i++) {
        struct member *member = &gateway->members[i];
        while (member->held.len > 0 && member_takes_calls(member)) {
            AUTO_BUF struct buf storage = {0};
            struct call *call = member->held.items[0];
            call->route->perform(gateway, call, unhold(&member->held, call, &storage));
        }
    }
}

static void send_to_member(struct call *call, const struct buf *members) {
    struct member *member = call->member;
    member_expect_answer(member);
    if (send_call(member->gateway, member->index, call->id, call->route->method, members) < 0)
        calls_fail(member->gateway, call, RPC_INTERNAL_ERROR, "out of memory");
}

void calls_forward(struct call *call, struct span params, const char *key,
                   const struct buf *target) {
    struct member *member = call->member;
    bool is_bridged = call->is_modern != member->is_modern;
    if (is_bridged && call->is_modern && json_get(params, "requestState").ptr != NULL) {
        questions_resume(call, params);
        return;
    }
    call->id = call->first_id = ++member->gateway->last_id;
    AUTO_BUF struct buf members = {.failed = target->failed};
    buf_add_span(&members, buf_view(target));
    json_build_copy_except(&members, params,
                           is_bridged ? KEYS(key, "_meta", "task", "inputResponses", "requestState")
                                      : KEYS(key, "_meta", "task"));
    envelope_put(&members, member, call, json_get(params, "_meta"));
    if (is_bridged && member->is_modern)
        buf_add_span(&call->params, buf_view(&members));
    members.failed |= !add(&member->open, call);
    send_to_member(call, &members);
}

void calls_repeat(struct call *call) {
    AUTO_BUF struct buf members = {.failed = call->params.failed || call->answers.failed ||
                                             call->state.failed};
    buf_add_span(&members, buf_view(&call->params));
    buf_add_span(&members, buf_view(&call->state));
    if (call->answers.len > 0) {
        buf_add_str(&members, "\"inputResponses\":{");
        buf_add_span(&members, buf_view(&call->answers));
        json_build_close(&members, '}');
    }
    buf_clear(&call->answers);
    call->id = ++call->member->gateway->last_id;
    send_to_member(call, &members);
}

/* Appends the members of a result as the client's era has them. */
static void put_result(struct buf *out, const struct call *call, struct span result) {
    bool is_bridged = call->is_modern != call->member->is_modern;
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(result); json_next_member(&at, &key, &value);) {
        bool is_foreign = json_build_key_is_among(key, KEYS("resultType", "ttlMs", "cacheScope")) ||
                          (json_string_is(key, "structuredContent") && !call->is_modern &&
                           json_type(value) != JSON_OBJECT);
        if (!is_bridged || !is_foreign)
            uris_put_member(out, call, key, value);
    }
    if (!is_bridged || !call->is_modern)
        return;
    buf_add_str(out, "\"resultType\":\"complete\",");
    if (strcmp(call->route->method, "resources/read") == 0)
        buf_add_str(out, NOT_CACHEABLE);
}

void calls_take_response(struct call *call, const struct message *message) {
    struct gateway *gateway = call->member->gateway;
    AUTO_BUF struct buf result = {0};
    if (call->asked == NULL) {
        if (call->outcome.len == 0)
            buf_add_span(&call->outcome, message->line);
    } else if (message->result.ptr == NULL) {
        send_response(gateway, GATEWAY_CLIENT, call->asked->id, "error", message->error);
        calls_drop(gateway, call);
    } else if (call->member->is_modern && !call->is_modern &&
               json_string_is(json_get(message->result, "resultType"), "input_required")) {
        questions_take_input_required(call, message->result);
    } else {
        buf_add_char(&result, '{');
        put_result(&result, call, message->result);
        send_result(gateway, call, &result);
    }
}

struct call *calls_find(const struct member *member, int64_t id) {
    for (size_t i = 0; i < member->open.len; i++)
        if (member->open.items[i]->id == id)
            return member->open.items[i];
    return NULL;
}

static struct call *find_asked(const struct calls *calls, const struct request *asked) {
    for (size_t i = 0; i < calls->len; i++)
        if (calls->items[i]->asked == asked)
            return calls->items[i];
    return NULL;
}

void calls_cancel(struct gateway *gateway, struct span params) {
    AUTO_FREE struct request *asked =
        pending_take(&gateway->pending, json_get(params, "requestId"));
    if (asked == NULL)
        return;
    struct call *call = find_asked(&gateway->held, asked);
    for (size_t i = 0; call == NULL && i < gateway->member_count; i++)
        if ((call = find_asked(&gateway->members[i].open, asked)) == NULL)
            call = find_asked(&gateway->members[i].held, asked);
    if (call == NULL) {
        subscriptions_end(gateway, asked);
        return;
    }
    if (call->id != 0)
        send_cancellation(gateway, call->member->index, call->id, json_get(params, "reason"));
    call->asked = NULL;
    calls_drop(gateway, call);
}

void calls_take_progress(const struct member *member, const struct message *message) {
    int64_t token = 0;
    if (!json_int(json_get(message->params, "progressToken"), &token))
        return;
    for (size_t i = 0; i < member->open.len; i++) {
        const struct call *call = member->open.items[i];
        if (call->first_id == token && call->asked != NULL)
            send_progress(member->gateway, GATEWAY_CLIENT, message, &call->progress);
    }
}

/* A modern client gets log messages only during a call that asked for them. */
void calls_take_log(const struct member *member, const struct message *message) {
    const struct gateway *gateway = member->gateway;
    int rank = envelope_log_rank(json_get(message->params, "level"));
    bool is_wanted = gateway->is_legacy && rank != 0 && rank >= gateway->log_rank;
    for (size_t i = 0; !is_wanted && i < member->open.len; i++) {
        const struct call *call = member->open.items[i];
        is_wanted = call->asked != NULL && call->log_rank != 0 && rank >= call->log_rank;
    }
    if (is_wanted)
        gateway->hooks->send(gateway->context, GATEWAY_CLIENT, message->line);
}
