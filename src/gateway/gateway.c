#include "gateway/state.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/utf8.h"
#include "gateway/names.h"

/* A member has checked its server's lines against the limit, and may have added to them. */
#define MEMBER_LINE_MAX_BYTES (2 * MESSAGE_MAX_BYTES)

static int check_names(const struct strv *names, struct error *err) {
    if (names->len > GATEWAY_MEMBERS_MAX)
        return error_set(err, "%zu servers are too many for one gateway; the limit is %d",
                         names->len, GATEWAY_MEMBERS_MAX);
    for (size_t i = 0; i < names->len; i++)
        if (names_check_server(names->items[i], err) < 0)
            return -1;
    return 0;
}

struct gateway *gateway_new(const struct strv *names, size_t name_limit,
                            const struct gateway_waits *waits, const struct gateway_hooks *hooks,
                            void *context, struct error *err) {
    if (check_names(names, err) < 0)
        return NULL;
    struct gateway *gateway = calloc(1, sizeof *gateway + names->len * sizeof(struct member));
    if (gateway == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    gateway->hooks = hooks;
    gateway->context = context;
    gateway->waits = *waits;
    gateway->name_limit = name_limit;
    gateway->now = hooks->now_ms(context);
    gateway->lines.max_bytes = MESSAGE_MAX_BYTES;
    gateway->version = NEWEST_LEGACY_VERSION;
    gateway->member_count = names->len;
    for (size_t i = 0; i < names->len; i++) {
        struct member *member = &gateway->members[i];
        member->gateway = gateway;
        member->index = i;
        member->retry_at = gateway->now;
        member->lines.max_bytes = MEMBER_LINE_MAX_BYTES;
        snprintf(member->name, sizeof member->name, "%s", names->items[i]);
    }
    return gateway;
}

static void deliver(struct gateway *gateway, size_t peer, const struct message *message) {
    if (peer == GATEWAY_CLIENT)
        routes_take(gateway, message);
    else
        member_take(&gateway->members[peer], message);
}

/* Whoever waits on a message that cannot be passed on is told, so that it fails alone. */
static void refuse(struct gateway *gateway, size_t peer, struct span line, enum rpc_code code,
                   struct error *why) {
    AUTO_BUF struct buf storage = {0};
    AUTO_BUF struct buf stand_in = {0};
    struct message message = {.kind =
                                  peer == GATEWAY_CLIENT ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION};
    message_salvage(line, &storage, &message);
    error_format_context(why, "refused a message from %s",
                         peer == GATEWAY_CLIENT ? "the client" : gateway->members[peer].name);
    send_notice(gateway, "%s", why->text);
    if (message.kind == MESSAGE_REQUEST)
        send_error(gateway, peer, message.id, code, why->text);
    if (message.kind != MESSAGE_RESPONSE)
        return;
    /* Our requests' ids are all numbers, however the answer has written one. */
    char id[32];
    int64_t number;
    if (!message_id_number(message.written_id, &number))
        return;
    snprintf(id, sizeof id, "%" PRId64, number);
    message_put_error(&stand_in, span_of(id), RPC_INTERNAL_ERROR, why->text);
    if (!stand_in.failed && message_parse(buf_view(&stand_in), &message, why) == 0)
        deliver(gateway, peer, &message);
}

/* A strict client hangs up on bytes that are not UTF-8, and would lose every member over one. */
static struct span mend_encoding(struct span line, struct buf *storage) {
    if (utf8_is_valid(line))
        return line;
    for (struct span rest = line; rest.len > 0;) {
        uint32_t code;
        char bytes[UTF8_MAX_BYTES];
        size_t len = utf8_decode(rest, &code);
        buf_add(storage, bytes, utf8_encode(len > 0 ? code : UTF8_REPLACEMENT, bytes));
        rest = span_skip(rest, len > 0 ? len : 1);
    }
    return storage->failed ? line : buf_view(storage);
}

static void take_line(struct gateway *gateway, size_t peer, enum line_kind kind, struct span line) {
    struct message message;
    struct error err;
    int code = RPC_INVALID_REQUEST;
    AUTO_BUF struct buf mended = {0};
    if (peer != GATEWAY_CLIENT)
        line = mend_encoding(line, &mended);
    if (kind == LINE_TOO_LONG)
        error_format(&err, "it is over the limit of %zu MiB; send or ask for less at a time",
                     MESSAGE_MAX_BYTES / MIB);
    else if (text_trim(line).len == 0)
        return;
    else
        code = message_parse(line, &message, &err);
    if (code == 0 && message.kind == MESSAGE_RESPONSE && json_type(message.id) == JSON_STRING &&
        peer == GATEWAY_CLIENT) {
        error_format(&err, "its id is a string, but the request's is a number");
        code = RPC_INVALID_REQUEST;
    }
    if (code == 0)
        deliver(gateway, peer, &message);
    else
        refuse(gateway, peer, line, (enum rpc_code)code, &err);
}

void gateway_feed(struct gateway *gateway, size_t peer, struct span bytes) {
    struct lines *lines = peer == GATEWAY_CLIENT ? &gateway->lines : &gateway->members[peer].lines;
    struct span line;
    gateway->now = gateway->hooks->now_ms(gateway->context);
    for (enum line_kind kind;
         !gateway->is_closed && (kind = lines_next(lines, &bytes, &line)) != LINE_NONE;)
        take_line(gateway, peer, kind, line);
    calls_release(gateway);
}

void gateway_tick(struct gateway *gateway) {
    gateway->now = gateway->hooks->now_ms(gateway->context);
    for (size_t i = 0; i < gateway->member_count; i++)
        member_tend(&gateway->members[i]);
    calls_release(gateway);
}

void gateway_member_ended(struct gateway *gateway, size_t member, const char *why) {
    gateway->now = gateway->hooks->now_ms(gateway->context);
    member_ended(&gateway->members[member], why);
    calls_release(gateway);
}

void gateway_input_ended(struct gateway *gateway) {
    gateway_feed(gateway, GATEWAY_CLIENT, span_of("\n"));
    gateway->input_ended = true;
    gateway_tick(gateway);
}

bool gateway_owes_answers(const struct gateway *gateway) {
    return gateway->pending.count > gateway->pending.listening;
}

void gateway_close(struct gateway *gateway, const char *why) {
    gateway->is_closed = gateway->input_ended = true;
    calls_fail_all(gateway, &gateway->held, why);
    for (size_t i = 0; i < gateway->member_count; i++) {
        member_fail(&gateway->members[i], why);
        calls_fail_all(gateway, &gateway->members[i].held, why);
    }
}

static void drop_all(struct gateway *gateway, struct calls *calls) {
    for (size_t i = calls->len; i-- > 0;)
        calls_drop(gateway, calls->items[i]);
    free(calls->items);
}

void gateway_free(struct gateway *gateway) {
    if (gateway == NULL)
        return;
    gateway->input_ended = true;
    drop_all(gateway, &gateway->held);
    for (size_t i = 0; i < gateway->member_count; i++) {
        gateway->members[i].state = MEMBER_DOWN;
        drop_all(gateway, &gateway->members[i].held);
        drop_all(gateway, &gateway->members[i].open);
        member_free(&gateway->members[i]);
    }
    pending_free(&gateway->pending);
    lines_free(&gateway->lines);
    buf_free(&gateway->capabilities);
    buf_free(&gateway->client_info);
    free(gateway);
}
