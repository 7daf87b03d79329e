#include "broker/conversation.h"

#include <ctype.h>

#include "broker/reply.h"
#include "broker/request.h"

enum {
    SWITCHING = 101,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    BAD_GATEWAY = 502,
    UNAVAILABLE = 503
};

#define NOT_HTTP                                                                                   \
    "it does not speak HTTP, and other protocols, such as a database's, cannot be "                \
    "brokered; " NO_BROKER_FIX

void conversation_begin(struct conversation *conversation) {
    const struct broker_route *route = &conversation->route;
    conversation->is_masked = route_has_keys(conversation->keys->spec, route->name, route->port);
    conversation->to_origin.secret = true;
    conversation->body.held.secret = true;
    conversation->websocket =
        (struct websocket){.message.held.secret = true, .control.secret = true};
}

static const struct masks *masks_of(const struct conversation *conversation) {
    static const struct masks none;
    return conversation->is_masked ? &conversation->keys->masks : &none;
}

static void end(struct conversation *conversation, enum conversation_state state) {
    conversation->state = state;
    buf_clear(&conversation->body.held);
}

void conversation_give_up(struct conversation *conversation, const char *why) {
    conversation->events->trouble(conversation->context, true, why);
    end(conversation, CONVERSATION_ENDED);
}

/* Answers in the origin's place, unless its reply has begun. */
static void fail(struct conversation *conversation, int status, const char *why) {
    bool has_begun = conversation->turn.has_reply_begun;
    conversation->events->trouble(conversation->context, status != BAD_GATEWAY, why);
    if (!has_begun)
        reply_put_own(status, why, conversation->reply.kind != HTTP_RESPONSE_TO_HEAD,
                      &conversation->to_box);
    end(conversation, has_begun ? CONVERSATION_BROKEN : CONVERSATION_ENDED);
}

static void end_turn_if_done(struct conversation *conversation) {
    if (!conversation->turn.is_request_whole || conversation->turn.awaits_reply)
        return;
    conversation->turn = (struct turn){0};
    conversation->reply.kind = HTTP_RESPONSE;
}

/* Returns 0, or the status to refuse the request with. */
static int judge_and_report(struct conversation *conversation, struct buf *rewritten,
                            struct error *why) {
    const struct http_head *head = &conversation->request.head;
    int status = request_rewrite(&conversation->swap, head, rewritten, why);
    if (status == 0 && !conversation->is_origin_ready) {
        *why = conversation->origin_failure;
        status = BAD_GATEWAY;
    }
    AUTO_BUF struct buf path = {0};
    request_put_for_log(head->target, &path);
    const struct broker_request request = {.route = &conversation->route,
                                           .method = head->method,
                                           .path = buf_view(&path),
                                           .swap = status == 0 ? &conversation->swap : NULL,
                                           .refusal = status != 0 ? why->text : NULL};
    int logged =
        conversation->events->request(conversation->context, &request, status == 0 ? why : NULL);
    if (status == 0 && logged < 0)
        return UNAVAILABLE;
    return status;
}

static void look_for_placeholders(struct conversation *conversation, struct span sent) {
    const struct keys *keys = conversation->keys;
    for (size_t i = 0; i < keys->len; i++)
        if (span_contains(sent, buf_str(&keys->items[i].placeholder)))
            conversation->turn.stray = &keys->items[i];
}

/* An origin that ignores the body would read it as the start of another request, which nobody has
 * judged, and which could take in the next one's key. */
static bool has_unusual_body(const struct http_head *head) {
    return head->framing != HTTP_NO_BODY && !span_is(head->method, "POST") &&
           !span_is(head->method, "PUT") && !span_is(head->method, "PATCH");
}

static void take_request_head(struct conversation *conversation) {
    struct http_head *head = &conversation->request.head;
    AUTO_BUF struct buf rewritten = {.secret = true};
    struct error why;
    head->closes |= has_unusual_body(head);
    conversation->has_requests = true;
    conversation->reply.kind =
        span_is(head->method, "HEAD") ? HTTP_RESPONSE_TO_HEAD : HTTP_RESPONSE;
    conversation->turn = (struct turn){.awaits_reply = true,
                                       .wants_websocket = request_asks_for_websocket(head),
                                       .is_client_old = head->is_old,
                                       .closes = head->closes};
    conversation->swap = (struct swap){.keys = conversation->keys, .route = &conversation->route};
    int status = judge_and_report(conversation, &rewritten, &why);
    look_for_placeholders(conversation, buf_view(&rewritten));
    if (status != 0)
        fail(conversation, status, why.text);
    else
        buf_add_span(&conversation->to_origin, buf_view(&rewritten));
}

static void refuse_malformed(struct conversation *conversation) {
    struct error why;
    error_format(&why, "the request is malformed: %s", conversation->request.fault.why);
    fail(conversation, conversation->request.fault.status, why.text);
}

static bool is_any_key_renewing(const struct keys *keys) {
    for (size_t i = 0; i < keys->len; i++)
        if (keys->items[i].is_renewing)
            return true;
    return false;
}

static bool takes_input(const struct conversation *conversation) {
    bool knows_origin =
        conversation->is_origin_ready || conversation->origin_failure.text[0] != '\0';
    if (conversation->state != CONVERSATION_OPEN || !knows_origin ||
        conversation->turn.is_request_whole)
        return false;
    return http_parser_is_in_message(&conversation->request) ||
           !is_any_key_renewing(conversation->keys);
}

static void read_requests(struct conversation *conversation, struct span *input) {
    while (takes_input(conversation)) {
        struct span piece;
        enum http_event event = http_parse(&conversation->request, input, &piece);
        bool is_chunked = conversation->request.head.framing == HTTP_CHUNKED;
        if (event == HTTP_MORE)
            return;
        if (event == HTTP_HEAD) {
            take_request_head(conversation);
        } else if (event == HTTP_BODY) {
            look_for_placeholders(conversation, piece);
            body_put_piece(piece, is_chunked, &conversation->to_origin);
        } else if (event == HTTP_END) {
            buf_add_str(&conversation->to_origin, is_chunked ? BODY_LAST_CHUNK : "");
            conversation->turn.is_request_whole = true;
            end_turn_if_done(conversation);
        } else {
            refuse_malformed(conversation);
        }
    }
}

/* Another protocol may never send the empty line that the parser waits for. */
static void check_protocol(struct conversation *conversation, struct span start) {
    if (span_starts(start, "PRI * HTTP/2"))
        conversation_give_up(conversation, ONLY_HTTP2);
    else if (span_starts(start, "SSH-") ||
             !(isalpha((unsigned char)start.ptr[0]) || start.ptr[0] == '\r'))
        conversation_give_up(conversation, NOT_HTTP);
}

void conversation_from_box(struct conversation *conversation, struct span bytes) {
    bool is_first = !conversation->has_requests && queue_len(&conversation->waiting) == 0 &&
                    !http_parser_is_in_message(&conversation->request);
    if (is_first && bytes.len > 0 && conversation->state == CONVERSATION_OPEN)
        check_protocol(conversation, bytes);
    if (queue_add(&conversation->waiting, bytes) < 0)
        end(conversation, CONVERSATION_BROKEN);
    struct span input = queue_view(&conversation->waiting);
    if (!conversation->is_websocket)
        read_requests(conversation, &input);
    else if (conversation->state == CONVERSATION_OPEN)
        buf_add_span(&conversation->to_origin, input);
    bool is_used_up = conversation->is_websocket || conversation->state != CONVERSATION_OPEN;
    queue_drop(&conversation->waiting,
               queue_len(&conversation->waiting) - (is_used_up ? 0 : input.len));
}

void conversation_origin_ready(struct conversation *conversation) {
    conversation->is_origin_ready = true;
    conversation_from_box(conversation, SPAN_NONE);
}

void conversation_origin_failed(struct conversation *conversation, const struct error *why) {
    conversation->is_origin_ready = false;
    conversation->origin_failure = *why;
    if (conversation->turn.awaits_reply)
        fail(conversation, BAD_GATEWAY, why->text);
    conversation_from_box(conversation, SPAN_NONE);
}

static void report_rejected_keys(struct conversation *conversation) {
    for (size_t i = 0; i < conversation->swap.carried_count; i++) {
        struct carried_key carried = conversation->swap.carried[i];
        if (carried.renewals == carried.key->renewals)
            conversation->events->rejected(conversation->context, carried.key);
    }
}

static void fail_reply(struct conversation *conversation, const char *what, const char *cause) {
    struct error why;
    error_format(&why, "the reply was not delivered, as it %s: %s; " NO_BROKER_FIX, what, cause);
    fail(conversation, BAD_GATEWAY, why.text);
}

static void take_reply_head(struct conversation *conversation) {
    const struct http_head *head = &conversation->reply.head;
    struct turn *turn = &conversation->turn;
    const char *obstacle = conversation->is_masked ? reply_defeats_masking(head) : NULL;
    if (head->status == SWITCHING &&
        !(turn->wants_websocket && http_header_lists(head, "Upgrade", "websocket")))
        obstacle = "it switches to another protocol";
    if (head->status == UNAUTHORIZED)
        report_rejected_keys(conversation);
    if ((head->status == UNAUTHORIZED || head->status == FORBIDDEN) && turn->stray != NULL)
        conversation->events->misplaced(conversation->context, turn->stray);
    if (obstacle != NULL) {
        fail_reply(conversation, "cannot be searched for keys", obstacle);
        return;
    }
    turn->has_reply_begun = head->status >= 200 || head->status == SWITCHING;
    turn->is_reply_chunked = head->framing == HTTP_CHUNKED && !turn->is_client_old;
    turn->closes |= head->closes && turn->has_reply_begun;
    if (turn->has_reply_begun || !turn->is_client_old)
        reply_put_head(masks_of(conversation), head, turn->is_reply_chunked,
                       turn->closes && turn->has_reply_begun, &conversation->to_box);
}

static void take_reply_piece(struct conversation *conversation, struct span piece) {
    AUTO_BUF struct buf masked = {0};
    mask_stream_feed(masks_of(conversation), &conversation->body, piece, &masked);
    body_put_piece(buf_view(&masked), conversation->turn.is_reply_chunked, &conversation->to_box);
}

static void end_reply(struct conversation *conversation) {
    const struct http_head *head = &conversation->reply.head;
    struct turn *turn = &conversation->turn;
    AUTO_BUF struct buf rest = {0};
    if (!turn->has_reply_begun)
        return; /* it was a 1xx, and the real one follows */
    mask_stream_end(masks_of(conversation), &conversation->body, head->framing == HTTP_UNTIL_CLOSE,
                    &rest);
    body_put_piece(buf_view(&rest), turn->is_reply_chunked, &conversation->to_box);
    buf_add_str(&conversation->to_box, turn->is_reply_chunked ? BODY_LAST_CHUNK : "");
    conversation->is_websocket = head->status == SWITCHING;
    if (conversation->is_websocket)
        return;
    turn->awaits_reply = false;
    if (turn->closes)
        end(conversation, CONVERSATION_ENDED);
    end_turn_if_done(conversation);
}

static void read_replies(struct conversation *conversation, struct span *bytes) {
    while (conversation->state == CONVERSATION_OPEN && conversation->turn.awaits_reply &&
           !conversation->is_websocket) {
        struct span piece;
        enum http_event event = http_parse(&conversation->reply, bytes, &piece);
        if (event == HTTP_MORE)
            return;
        if (event == HTTP_HEAD)
            take_reply_head(conversation);
        else if (event == HTTP_BODY)
            take_reply_piece(conversation, piece);
        else if (event == HTTP_END)
            end_reply(conversation);
        else
            fail_reply(conversation, "is malformed", conversation->reply.fault.why);
    }
}

static void take_outside_replies(struct conversation *conversation, struct span bytes) {
    if (conversation->is_websocket && !conversation->is_masked) {
        buf_add_span(&conversation->to_box, bytes);
    } else if (conversation->is_websocket) {
        if (!websocket_mask(&conversation->websocket, masks_of(conversation), bytes,
                            &conversation->to_box))
            fail_reply(conversation, "cannot be searched for keys",
                       "a frame is compressed or malformed");
    } else if (conversation->has_requests || span_starts(bytes, "HTTP/")) {
        end(conversation, CONVERSATION_ENDED); /* such as a 408 on a connection that was idle */
    } else {
        conversation_give_up(conversation, NOT_HTTP);
    }
}

void conversation_from_origin(struct conversation *conversation, struct span bytes) {
    read_replies(conversation, &bytes);
    if (conversation->state == CONVERSATION_OPEN && bytes.len > 0)
        take_outside_replies(conversation, bytes);
    conversation_from_box(conversation, SPAN_NONE);
}

/* If no reply has begun, the box sees the connection close as it would without us, and a client
 * that reused an idle one tries again. */
void conversation_origin_ended(struct conversation *conversation) {
    if (conversation->state != CONVERSATION_OPEN)
        return;
    enum http_event event =
        conversation->is_websocket ? HTTP_MORE : http_parse_close(&conversation->reply);
    if (event == HTTP_END)
        end_reply(conversation);
    end(conversation, event == HTTP_FAULT ? CONVERSATION_BROKEN : CONVERSATION_ENDED);
}

void conversation_free(struct conversation *conversation) {
    buf_free(&conversation->to_box);
    buf_free(&conversation->to_origin);
    buf_free(&conversation->body.held);
    queue_free(&conversation->waiting);
    http_parser_free(&conversation->request);
    http_parser_free(&conversation->reply);
    websocket_free(&conversation->websocket);
}
