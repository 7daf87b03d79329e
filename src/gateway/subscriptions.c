/* We keep the client's subscriptions, so that they outlast a member's restart and cross the eras.
 */
#include "gateway/state.h"

static bool is_watched(const struct member *member, const char *uri) {
    for (size_t i = 0; i < member->interest_count; i++)
        if (strcmp(member->interests[i].uri, uri) == 0)
            return true;
    return false;
}

static void tell_legacy_member(struct member *member, const char *method, const char *uri) {
    AUTO_BUF struct buf members = {0};
    json_build_put_string(&members, "uri", span_of(uri));
    if (member->state == MEMBER_READY && !member->is_modern)
        member_ask(member, method, &members);
}

/* A modern member has one subscription, which is replaced when what it has to cover changes. */
static void tell_modern_member(struct member *member) {
    if (member->state != MEMBER_READY || !member->is_modern)
        return;
    AUTO_BUF struct buf members = {0};
    buf_add_str(&members, "\"notifications\":{");
    for (enum list_kind kind = 0; kind < LIST_TEMPLATES; kind++)
        if (member->has[kind])
            json_build_put(&members, list_types[kind].filter, span_of("true"));
    buf_add_str(&members, "\"resourceSubscriptions\":[");
    for (size_t i = 0; i < member->interest_count; i++) {
        json_put_str(&members, member->interests[i].uri);
        buf_add_char(&members, ',');
    }
    json_build_close(&members, ']');
    json_build_close(&members, '}');
    if (member->listen_id != 0)
        send_cancellation(member->gateway, member->index, member->listen_id, SPAN_NONE);
    member->listen_id = member_ask(member, "subscriptions/listen", &members);
}

void subscriptions_restore(struct member *member) {
    for (size_t i = 0; i < member->interest_count; i++)
        tell_legacy_member(member, "resources/subscribe", member->interests[i].uri);
    tell_modern_member(member);
}

/* Returns the member, whom the caller then passes to tell_modern_member. NULL on failure. */
static struct member *add_interest(struct gateway *gateway, const struct request *listener,
                                   struct span uri, struct error *err) {
    AUTO_BUF struct buf theirs = {0};
    AUTO_BUF struct buf shown = {0};
    struct member *member = uris_resolve(gateway, uri, &theirs, err);
    if (member == NULL)
        return NULL;
    json_string(uri, &shown);
    for (size_t i = 0; i < member->interest_count; i++)
        if (member->interests[i].listener == listener &&
            strcmp(member->interests[i].shown, buf_str(&shown)) == 0)
            return member;
    if (!member->has_subscriptions || member->interest_count == INTERESTS_MAX) {
        error_format(err, "%s takes no%s subscriptions", member->name,
                     member->has_subscriptions ? " more" : "");
        return NULL;
    }
    if (member->interests == NULL)
        member->interests = calloc(INTERESTS_MAX, sizeof *member->interests);
    struct interest interest = {listener, buf_take(&theirs), buf_take(&shown)};
    if (member->interests == NULL || interest.uri == NULL || interest.shown == NULL) {
        free(interest.uri);
        free(interest.shown);
        error_format(err, "out of memory");
        return NULL;
    }
    if (!is_watched(member, interest.uri))
        tell_legacy_member(member, "resources/subscribe", interest.uri);
    member->interests[member->interest_count++] = interest;
    return member;
}

/* `shown` is absent for all of the listener's. */
static void remove_interests(struct member *member, const struct request *listener,
                             struct span shown) {
    size_t before = member->interest_count;
    for (size_t i = before; i-- > 0;) {
        struct interest gone = member->interests[i];
        if (gone.listener != listener || (shown.ptr != NULL && !json_string_is(shown, gone.shown)))
            continue;
        member->interests[i] = member->interests[--member->interest_count];
        if (!is_watched(member, gone.uri))
            tell_legacy_member(member, "resources/unsubscribe", gone.uri);
        free(gone.uri);
        free(gone.shown);
    }
    if (member->interest_count != before)
        tell_modern_member(member);
}

void subscriptions_add(struct gateway *gateway, struct call *call, struct span params) {
    struct error err;
    struct member *member = add_interest(gateway, NULL, json_get(params, "uri"), &err);
    if (member == NULL) {
        calls_fail(gateway, call, RPC_INVALID_PARAMS, err.text);
        return;
    }
    tell_modern_member(member);
    calls_answer(gateway, call, NULL);
}

void subscriptions_remove(struct gateway *gateway, struct call *call, struct span params) {
    struct span uri = json_get(params, "uri");
    for (size_t i = 0; uri.ptr != NULL && i < gateway->member_count; i++)
        remove_interests(&gateway->members[i], NULL, uri);
    calls_answer(gateway, call, NULL);
}

/* `listener` is NULL for a legacy client. */
static void notify(const struct gateway *gateway, const struct request *listener,
                   const char *method, struct buf *members) {
    if (listener != NULL)
        buf_printf(members, "\"_meta\":{\"" META_PREFIX "subscriptionId\":%.*s},",
                   SPAN_ARG(listener->id));
    (void)send_call(gateway, GATEWAY_CLIENT, 0, method, members);
}

/* Appends the member that lists those which could be subscribed to. */
static void add_interests(struct gateway *gateway, const struct request *listener, struct span uris,
                          struct buf *accepted) {
    bool has_news[GATEWAY_MEMBERS_MAX] = {0};
    struct span uri;
    struct error ignored;
    buf_add_str(accepted, "\"resourceSubscriptions\":[");
    for (struct json_cursor at = json_items(uris); json_next_item(&at, &uri);) {
        const struct member *member = add_interest(gateway, listener, uri, &ignored);
        if (member == NULL)
            continue;
        has_news[member->index] = true;
        buf_printf(accepted, "%.*s,", SPAN_ARG(uri));
    }
    json_build_close(accepted, ']');
    for (size_t i = 0; i < gateway->member_count; i++)
        if (has_news[i])
            tell_modern_member(&gateway->members[i]);
}

static struct listener *find_listener(struct gateway *gateway, const struct request *asked) {
    for (size_t i = 0; i < LISTENERS_MAX; i++)
        if (gateway->listeners[i].asked == asked)
            return &gateway->listeners[i];
    return NULL;
}

void subscriptions_listen(struct gateway *gateway, struct call *call, struct span params) {
    struct listener *listener = find_listener(gateway, NULL);
    if (listener == NULL) {
        calls_fail(gateway, call, RPC_INTERNAL_ERROR, "too many subscriptions; cancel some");
        return;
    }
    listener->asked = call->asked;
    call->asked = NULL;
    calls_drop(gateway, call);
    struct span filter = json_get(params, "notifications");
    struct span uris = json_get(filter, "resourceSubscriptions");
    AUTO_BUF struct buf members = {0};
    buf_add_str(&members, "\"notifications\":{");
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
        listener->wants[kind] = json_is_true(json_get(filter, list_types[kind].filter));
        if (listener->wants[kind] && kind != LIST_TEMPLATES)
            json_build_put(&members, list_types[kind].filter, span_of("true"));
    }
    if (uris.ptr != NULL)
        add_interests(gateway, listener->asked, uris, &members);
    json_build_close(&members, '}');
    notify(gateway, listener->asked, "notifications/subscriptions/acknowledged", &members);
}

void subscriptions_end(struct gateway *gateway, const struct request *asked) {
    struct listener *listener = find_listener(gateway, asked);
    if (listener == NULL)
        return;
    *listener = (struct listener){0};
    for (size_t i = 0; i < gateway->member_count; i++)
        remove_interests(&gateway->members[i], asked, SPAN_NONE);
}

void subscriptions_announce(struct gateway *gateway, enum list_kind kind) {
    bool was_told = gateway->is_legacy;
    if (gateway->is_legacy)
        (void)send_call(gateway, GATEWAY_CLIENT, 0, list_types[kind].changed, NULL);
    for (size_t i = 0; i < LISTENERS_MAX; i++) {
        AUTO_BUF struct buf members = {0};
        if (!gateway->listeners[i].wants[kind])
            continue;
        notify(gateway, gateway->listeners[i].asked, list_types[kind].changed, &members);
        was_told = true;
    }
    gateway->is_up_to_date[kind] = !was_told;
}

/* A server may report a change in a part of the resource that was subscribed to. */
void subscriptions_take_update(struct member *member, struct span params) {
    AUTO_BUF struct buf uri = {0};
    if (!json_string(json_get(params, "uri"), &uri))
        return;
    bool is_exact = is_watched(member, buf_str(&uri));
    for (size_t i = 0; i < member->interest_count; i++) {
        const struct interest *interest = &member->interests[i];
        if (is_exact ? !span_is(buf_view(&uri), interest->uri)
                     : !span_starts(buf_view(&uri), interest->uri))
            continue;
        AUTO_BUF struct buf members = {0};
        buf_add_str(&members, "\"uri\":\"");
        json_put_escaped(&members, span_of(interest->shown));
        json_put_escaped(&members, span_skip(buf_view(&uri), strlen(interest->uri)));
        buf_add_str(&members, "\",");
        notify(member->gateway, interest->listener, "notifications/resources/updated", &members);
    }
}

void subscriptions_free(struct member *member) {
    for (size_t i = 0; i < member->interest_count; i++) {
        free(member->interests[i].uri);
        free(member->interests[i].shown);
    }
    free(member->interests);
}
