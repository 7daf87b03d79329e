/* A legacy server asks with a request of its own. A modern one answers a call with input_required,
 * and the client repeats the call with its answers. Between the eras, we play the missing part:
 *  - For a legacy client, a modern member's questions become requests, and we repeat the call.
 *  - For a modern client, a legacy member's requests ride on one of its open calls. That call is
 *    parked until the client repeats it, with our id for it as the requestState. */
#include "gateway/state.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define ROUNDS_MAX 32
#define PARKED_MAX_MS ((int64_t)30 * 60 * 1000) /* a person may be filling in a form */
#define WAITING_MAX_BYTES MESSAGE_MAX_BYTES     /* of questions that no call has carried yet */

static void forget(struct question *question) {
    buf_free(&question->text);
    *question = (struct question){0};
}

static void refuse(struct member *member, struct question *question, const char *why) {
    send_error(member->gateway, member->index, span_of(question->theirs.text), RPC_INTERNAL_ERROR,
               why);
    forget(question);
}

static bool waits_on_questions(const struct member *member, const struct call *call) {
    for (size_t i = 0; i < member->question_slots; i++)
        if (member->questions[i].id != 0 && (call == NULL || member->questions[i].call == call))
            return true;
    return false;
}

bool questions_are_open(const struct member *member) {
    return waits_on_questions(member, NULL);
}

/* NULL on failure. */
static struct question *open_question(struct member *member, const char *method, struct span theirs,
                                      struct error *err) {
    struct question *unused = &member->questions[member->question_slots];
    struct question *slot = member->question_slots < QUESTIONS_MAX ? unused : NULL;
    size_t waiting_bytes = 0;
    for (size_t i = member->question_slots; i-- > 0;) {
        slot = member->questions[i].id == 0 ? &member->questions[i] : slot;
        waiting_bytes += member->questions[i].text.len;
    }
    struct token token = token_of(theirs);
    if (strcmp(method, "roots/list") != 0 && strcmp(method, "sampling/createMessage") != 0 &&
        strcmp(method, "elicitation/create") != 0)
        error_format(err, "a server cannot ask the client for %s", method);
    else if (member->state != MEMBER_READY || member->gateway->input_ended)
        error_format(err, "the client is not there to answer");
    else if (slot == NULL || waiting_bytes >= WAITING_MAX_BYTES || token.text[0] == '\0')
        error_format(err, "the server asks too much of the client at once");
    else {
        *slot = (struct question){.id = ++member->gateway->last_id, .theirs = token};
        member->question_slots += slot == unused;
        return slot;
    }
    return NULL;
}

static void ask_legacy_client(struct member *member, struct question *question, const char *method,
                              struct span params) {
    AUTO_BUF struct buf members = {0};
    struct span meta = json_get(params, "_meta");
    json_build_copy_except(&members, params, KEYS("_meta"));
    /* The legacy era requires an id of an elicitation by URL, and the modern one has none. */
    if (member->is_modern && json_string_is(json_get(params, "mode"), "url") &&
        json_get(params, "elicitationId").ptr == NULL)
        buf_printf(&members, "\"elicitationId\":\"mcp-box-%" PRId64 "\",", question->id);
    if (!member->is_modern)
        question->progress = token_of(json_get(meta, "progressToken"));
    if (meta.ptr != NULL) {
        buf_add_str(&members, "\"_meta\":{");
        json_build_copy_except(&members, meta, KEYS("progressToken"));
        if (question->progress.text[0] != '\0')
            buf_printf(&members, "\"progressToken\":%" PRId64 ",", question->id);
        json_build_close(&members, '}');
    }
    (void)send_call(member->gateway, GATEWAY_CLIENT, question->id, method, &members);
}

/* Answers the call with the questions that are waiting, and parks it. */
static void carry(struct member *member, struct call *call) {
    struct gateway *gateway = member->gateway;
    AUTO_BUF struct buf result = {0};
    buf_printf(&result,
               "{\"resultType\":\"input_required\",\"requestState\":\"%" PRId64
               "\",\"inputRequests\":{",
               call->id);
    for (size_t i = 0; i < member->question_slots; i++) {
        struct question *question = &member->questions[i];
        if (question->text.len == 0)
            continue;
        buf_printf(&result, "\"%" PRId64 "\":%s,", question->id, buf_str(&question->text));
        buf_free(&question->text);
        question->call = call;
    }
    json_build_close(&result, '}');
    json_build_finish(&result);
    if (result.failed) {
        calls_fail(gateway, call, RPC_INTERNAL_ERROR, "out of memory");
        return;
    }
    send_response(gateway, GATEWAY_CLIENT, call->asked->id, "result", buf_view(&result));
    free(pending_take(&gateway->pending, call->asked->id));
    call->asked = NULL;
    call->parked_at = gateway->now;
}

/* A request does not say which call it is for, and any will do: the newest is the likeliest. */
static void find_carrier(struct member *member) {
    bool is_needed = false;
    for (size_t i = 0; i < member->question_slots; i++)
        is_needed |= member->questions[i].text.len > 0;
    bool one_may_return = false;
    for (size_t i = member->open.len; is_needed && i-- > 0;) {
        struct call *call = member->open.items[i];
        one_may_return |= call->asked == NULL;
        if (call->asked != NULL && call->is_modern && call->route->may_ask) {
            carry(member, call);
            return;
        }
    }
    for (size_t i = 0; is_needed && !one_may_return && i < member->question_slots; i++)
        if (member->questions[i].text.len > 0)
            refuse(member, &member->questions[i], "this client can be asked only during a call");
}

void questions_take_request(struct member *member, const struct message *message) {
    const struct gateway *gateway = member->gateway;
    struct error err;
    /* One that asks without reading would have our replies pile up. */
    if (gateway->hooks->backlog(gateway->context, member->index) >= 2 * UNREAD_MAX_BYTES) {
        member_fail(member, "it does not read the answers to its requests");
        return;
    }
    if (strcmp(message->method, "ping") == 0) {
        send_response(gateway, member->index, message->id, "result", span_of("{}"));
        return;
    }
    error_format(&err, "a server of the modern era sends no requests");
    struct question *question =
        member->is_modern ? NULL : open_question(member, message->method, message->id, &err);
    if (question == NULL) {
        send_error(gateway, member->index, message->id, RPC_METHOD_NOT_FOUND, err.text);
    } else if (gateway->is_legacy) {
        ask_legacy_client(member, question, message->method, message->params);
    } else {
        buf_printf(&question->text, "{\"method\":\"%s\",", message->method);
        json_build_put(&question->text, "params", message->params);
        json_build_finish(&question->text);
        if (question->text.failed)
            refuse(member, question, "out of memory");
        find_carrier(member);
    }
}

static void deliver_answers(struct member *member, const struct call *call, struct span answers) {
    for (size_t i = 0; i < member->question_slots; i++) {
        struct question *question = &member->questions[i];
        if (question->call != call)
            continue;
        char key[24];
        snprintf(key, sizeof key, "%" PRId64, question->id);
        struct span answer = json_get(answers, key);
        if (answer.ptr == NULL) {
            refuse(member, question, "the client gave no answer");
            continue;
        }
        send_response(member->gateway, member->index, span_of(question->theirs.text), "result",
                      answer);
        forget(question);
    }
}

void questions_resume(struct call *call, struct span params) {
    struct member *member = call->member;
    struct span state = json_get(params, "requestState");
    uint64_t id = 0;
    struct call *parked =
        json_type(state) == JSON_STRING && text_to_uint(json_string_inside(state), INT64_MAX, &id)
            ? calls_find(member, (int64_t)id)
            : NULL;
    if (parked == NULL || parked->asked != NULL || parked->route != call->route) {
        calls_fail(member->gateway, call, RPC_INVALID_PARAMS,
                   "the call that this requestState belongs to has ended; make it anew");
        return;
    }
    parked->asked = call->asked;
    parked->progress = call->progress;
    call->asked = NULL;
    calls_drop(member->gateway, call);
    deliver_answers(member, parked, json_get(params, "inputResponses"));
    AUTO_BUF struct buf outcome = parked->outcome;
    parked->outcome = (struct buf){0};
    struct message message;
    struct error err;
    if (outcome.failed)
        calls_fail(member->gateway, parked, RPC_INTERNAL_ERROR, "out of memory");
    else if (outcome.len > 0 && message_parse(buf_view(&outcome), &message, &err) == 0)
        calls_take_response(parked, &message);
    find_carrier(member);
}

static int ask_all(struct call *call, struct span requests, struct error *err) {
    struct span key;
    struct span request;
    if (++call->rounds > ROUNDS_MAX || !call->route->may_ask)
        return error_set(err, "it keeps asking for input");
    for (struct json_cursor at = json_members(requests); json_next_member(&at, &key, &request);) {
        char method[MESSAGE_NAME_MAX_BYTES + 1];
        if (!message_read_name(json_get(request, "method"), method))
            return error_set(err, "it asks for input without a method");
        struct question *question = open_question(call->member, method, key, err);
        if (question == NULL)
            return -1;
        question->call = call;
        ask_legacy_client(call->member, question, method, json_get(request, "params"));
    }
    return 0;
}

void questions_take_input_required(struct call *call, struct span result) {
    struct member *member = call->member;
    struct error err;
    buf_clear(&call->state);
    json_build_put(&call->state, "requestState", json_get(result, "requestState"));
    if (ask_all(call, json_get(result, "inputRequests"), &err) < 0) {
        error_format_context(&err, "%s", member->name);
        calls_fail(member->gateway, call, RPC_INTERNAL_ERROR, err.text);
    } else if (!waits_on_questions(member, call)) {
        calls_repeat(call);
    }
}

static struct question *find_by_our_id(struct gateway *gateway, struct span id,
                                       struct member **member) {
    int64_t number = 0;
    for (size_t i = 0; json_int(id, &number) && number != 0 && i < gateway->member_count; i++) {
        *member = &gateway->members[i];
        for (size_t k = 0; k < (*member)->question_slots; k++)
            if ((*member)->questions[k].id == number)
                return &(*member)->questions[k];
    }
    return NULL;
}

void questions_take_answer(struct gateway *gateway, const struct message *message) {
    struct member *member = NULL;
    struct question *question = find_by_our_id(gateway, message->id, &member);
    if (question == NULL)
        return;
    struct call *call = question->call;
    struct token theirs = question->theirs;
    bool is_error = message->result.ptr == NULL;
    forget(question);
    if (!member->is_modern) {
        send_response(gateway, member->index, span_of(theirs.text), is_error ? "error" : "result",
                      is_error ? message->error : message->result);
    } else if (is_error) {
        send_response(gateway, GATEWAY_CLIENT, call->asked->id, "error", message->error);
        calls_drop(gateway, call);
    } else {
        buf_printf(&call->answers, "%s:%.*s,", theirs.text, SPAN_ARG(message->result));
        if (!waits_on_questions(member, call))
            calls_repeat(call);
    }
}

void questions_take_progress(struct gateway *gateway, const struct message *message) {
    struct member *member = NULL;
    const struct question *question =
        find_by_our_id(gateway, json_get(message->params, "progressToken"), &member);
    if (question != NULL)
        send_progress(gateway, member->index, message, &question->progress);
}

void questions_take_cancellation(struct member *member, struct span params) {
    for (size_t i = 0; !member->is_modern && i < member->question_slots; i++) {
        struct question *question = &member->questions[i];
        if (question->id == 0 || !span_is(json_get(params, "requestId"), question->theirs.text))
            continue;
        if (member->gateway->is_legacy)
            send_cancellation(member->gateway, GATEWAY_CLIENT, question->id,
                              json_get(params, "reason"));
        forget(question);
    }
}

void questions_withdraw(struct member *member, const struct call *call) {
    for (size_t i = 0; i < member->question_slots; i++) {
        struct question *question = &member->questions[i];
        if (question->id == 0 || (call != NULL && question->call != call))
            continue;
        if (member->gateway->is_legacy && !member->gateway->input_ended)
            send_cancellation(member->gateway, GATEWAY_CLIENT, question->id, SPAN_NONE);
        if (member->state == MEMBER_READY && !member->is_modern)
            refuse(member, question, "the client did not answer");
        else
            forget(question);
    }
}

void questions_tend(struct member *member) {
    struct gateway *gateway = member->gateway;
    for (size_t i = member->open.len; i-- > 0;) {
        struct call *call = member->open.items[i];
        if (call->asked == NULL && gateway->now - call->parked_at >= PARKED_MAX_MS) {
            send_cancellation(gateway, member->index, call->id, SPAN_NONE);
            calls_drop(gateway, call);
        } else if (gateway->input_ended && waits_on_questions(member, call)) {
            calls_fail(gateway, call, RPC_INTERNAL_ERROR, "the client is not there to answer");
        }
    }
    if (gateway->input_ended)
        questions_withdraw(member, NULL);
    find_carrier(member);
}
