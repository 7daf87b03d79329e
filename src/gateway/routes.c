#include "gateway/state.h"

#include "gateway/names.h"

#define INTRODUCTION_MAX_BYTES (64 * KIB) /* it goes into every request to a modern member */

/* All that we route. What the members turn out to have is not known in time, and can change. */
#define CAPABILITIES                                                                               \
    "\"capabilities\":{\"tools\":{\"listChanged\":true},\"prompts\":{\"listChanged\":true},"       \
    "\"resources\":{\"listChanged\":true,\"subscribe\":true},\"logging\":{},\"completions\":{}},"

static const char *legacy_version(struct span offered) {
    static const char *const older[] = {"2025-06-18", "2025-03-26", "2024-11-05"};
    for (size_t i = 0; i < COUNT_OF(older); i++)
        if (json_string_is(offered, older[i]))
            return older[i];
    return NEWEST_LEGACY_VERSION;
}

/* Only for the members' instructions. */
static bool is_greeting_due(const struct gateway *gateway, const struct call *call) {
    int64_t wait_ms = call->is_modern ? gateway->waits.probe_ms : gateway->waits.handshake_ms;
    for (size_t i = 0; gateway->now - gateway->met_at < wait_ms && i < gateway->member_count; i++)
        if (member_is_starting(&gateway->members[i]) && gateway->members[i].state < MEMBER_GREETED)
            return false;
    return true;
}

static void greet(struct gateway *gateway, struct call *call, struct span params) {
    AUTO_BUF struct buf members = {0};
    AUTO_BUF struct buf text = {0};
    if (call->is_modern)
        buf_add_str(&members, "\"supportedVersions\":[\"" MODERN_VERSION "\"]," NOT_CACHEABLE);
    else
        buf_printf(&members, "\"protocolVersion\":\"%s\",\"serverInfo\":" OWN_INFO ",",
                   legacy_version(json_get(params, "protocolVersion")));
    buf_add_str(&members, CAPABILITIES);
    for (size_t i = 0; i < gateway->member_count; i++) {
        const struct member *member = &gateway->members[i];
        if (member->instructions.len > 0)
            buf_printf(&text, "%s# %s (its names here begin with %s" NAMES_SEPARATOR ")\n\n%s",
                       text.len > 0 ? "\n\n" : "", member->name, member->name,
                       buf_str(&member->instructions));
    }
    if (text.len > 0)
        json_build_put_string(&members, "instructions", buf_view(&text));
    calls_answer(gateway, call, &members);
}

static void pong(struct gateway *gateway, struct call *call, struct span params) {
    (void)params;
    calls_answer(gateway, call, NULL);
}

static void set_log_level(struct gateway *gateway, struct call *call, struct span params) {
    int rank = envelope_log_rank(json_get(params, "level"));
    if (rank == 0) {
        calls_fail(gateway, call, RPC_INVALID_PARAMS, "that is not a log level");
        return;
    }
    gateway->log_rank = rank;
    for (size_t i = 0; i < gateway->member_count; i++)
        member_set_log_level(&gateway->members[i]);
    calls_answer(gateway, call, NULL);
}

/* `object` holds the name. */
static int aim_by_name(struct gateway *gateway, struct call *call, struct span object,
                       struct error *err) {
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    if (!message_read_name(json_get(object, "name"), name))
        return error_set(err, "the request has no usable name");
    call->member =
        call->is_bare ? apps_find_owner(gateway, name, err) : member_find_by_prefix(gateway, name);
    if (call->member == NULL && !call->is_bare)
        error_format(err, "no server has '%s'; names here are SERVER" NAMES_SEPARATOR "NAME", name);
    return call->member != NULL ? 0 : -1;
}

static void begin_tool_call(struct gateway *gateway, struct call *call, struct span params) {
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    call->is_bare = message_read_name(json_get(params, "name"), name) &&
                    member_find_by_prefix(gateway, name) == NULL;
}

/* Until each has listed its tools, the quickest member could pass for the owner of a bare name. */
static bool is_tool_call_due(const struct gateway *gateway, const struct call *call) {
    return !call->is_bare || lists_are_known(gateway, LIST_TOOLS);
}

static int aim_by_uri(struct gateway *gateway, struct call *call, struct span object,
                      struct error *err) {
    AUTO_BUF struct buf theirs = {0};
    call->member = uris_resolve(gateway, json_get(object, "uri"), &theirs, err);
    return call->member != NULL ? 0 : -1;
}

/* What the member does not list still goes to it: its own rules decide, and its log tells. */
static void put_name(struct buf *out, const struct call *call, struct span object) {
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    struct span server;
    struct span rest = span_of("");
    if (message_read_name(json_get(object, "name"), name))
        names_split(span_of(name), &server, &rest);
    const struct listed_item *item =
        listing_find(&call->member->lists[call->route->list].known, name);
    if (item != NULL)
        json_build_put(out, "name", json_get(item->json, "name"));
    else
        json_build_put_string(out, "name", rest);
}

static void put_uri(struct buf *out, struct call *call, struct span object) {
    AUTO_BUF struct buf theirs = {0};
    struct span uri = json_get(object, "uri");
    call->is_qualified = uris_strip(uri, &theirs);
    out->failed |= theirs.failed;
    if (call->is_qualified)
        json_build_put_string(out, "uri", buf_view(&theirs));
    else
        json_build_put(out, "uri", uri);
}

static void forward_by_name(struct gateway *gateway, struct call *call, struct span params) {
    (void)gateway;
    AUTO_BUF struct buf target = {0};
    if (call->is_bare)
        json_build_put(&target, "name", json_get(params, "name"));
    else
        put_name(&target, call, params);
    calls_forward(call, params, "name", &target);
}

static void forward_by_uri(struct gateway *gateway, struct call *call, struct span params) {
    (void)gateway;
    AUTO_BUF struct buf target = {0};
    put_uri(&target, call, params);
    calls_forward(call, params, "uri", &target);
}

static bool is_for_a_prompt(struct span ref) {
    return json_string_is(json_get(ref, "type"), "ref/prompt");
}

static int aim_by_ref(struct gateway *gateway, struct call *call, struct span params,
                      struct error *err) {
    struct span ref = json_get(params, "ref");
    return (is_for_a_prompt(ref) ? aim_by_name : aim_by_uri)(gateway, call, ref, err);
}

static void forward_by_ref(struct gateway *gateway, struct call *call, struct span params) {
    AUTO_BUF struct buf target = {0};
    if (!call->member->has_completions) {
        buf_add_str(&target, "\"completion\":{\"values\":[]},");
        calls_answer(gateway, call, &target);
        return;
    }
    struct span ref = json_get(params, "ref");
    buf_add_str(&target, "\"ref\":{");
    json_build_copy_except(&target, ref, KEYS("name", "uri"));
    if (is_for_a_prompt(ref))
        put_name(&target, call, ref);
    else
        put_uri(&target, call, ref);
    json_build_close(&target, '}');
    calls_forward(call, params, "ref", &target);
}

/* A client may listen for list changes as part of connecting, which no member should hold up. */
static void begin_listening(struct gateway *gateway, struct call *call, struct span params) {
    (void)gateway;
    struct span uri;
    struct json_cursor at =
        json_items(json_get(json_get(params, "notifications"), "resourceSubscriptions"));
    call->is_urgent = !json_next_item(&at, &uri);
}

#define LIST_ROUTE(name, kind)                                                                     \
    { name, .list = (kind), .begin = lists_begin, .is_due = lists_are_due, .perform = lists_answer }

static const struct route routes[] = {
    {"tools/call", .list = LIST_TOOLS, .may_ask = true, .begin = begin_tool_call,
     .is_due = is_tool_call_due, .aim = aim_by_name, .perform = forward_by_name},
    {"prompts/get", .list = LIST_PROMPTS, .may_ask = true, .aim = aim_by_name,
     .perform = forward_by_name},
    {"resources/read", .may_ask = true, .is_due = uris_are_due, .aim = aim_by_uri,
     .perform = forward_by_uri},
    {"completion/complete", .list = LIST_PROMPTS, .is_due = uris_are_due, .aim = aim_by_ref,
     .perform = forward_by_ref},
    LIST_ROUTE("tools/list", LIST_TOOLS),
    LIST_ROUTE("prompts/list", LIST_PROMPTS),
    LIST_ROUTE("resources/list", LIST_RESOURCES),
    LIST_ROUTE("resources/templates/list", LIST_TEMPLATES),
    {"initialize", ERA_LEGACY, .is_due = is_greeting_due, .perform = greet},
    {"ping", .perform = pong},
    {"logging/setLevel", ERA_LEGACY, .perform = set_log_level},
    {"resources/subscribe", ERA_LEGACY, .is_due = uris_are_due, .perform = subscriptions_add},
    {"resources/unsubscribe", ERA_LEGACY, .is_due = uris_are_due, .perform = subscriptions_remove},
    {"server/discover", ERA_MODERN, .is_due = is_greeting_due, .perform = greet},
    {"subscriptions/listen", ERA_MODERN, .begin = begin_listening, .is_due = uris_are_due,
     .perform = subscriptions_listen},
};

static const struct route *find_route(const char *method, bool is_modern) {
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].method, method) == 0 &&
            routes[i].era != (is_modern ? ERA_LEGACY : ERA_MODERN))
            return &routes[i];
    return NULL;
}

/* Members are told who the client is and what it can do, as if it had started them itself. */
static void meet(struct gateway *gateway, struct span capabilities, struct span info) {
    buf_clear(&gateway->capabilities);
    buf_clear(&gateway->client_info);
    envelope_put_capabilities(&gateway->capabilities, capabilities.len <= INTRODUCTION_MAX_BYTES
                                                          ? capabilities
                                                          : SPAN_NONE);
    bool is_usable = json_type(info) == JSON_OBJECT && info.len <= INTRODUCTION_MAX_BYTES;
    buf_add_span(&gateway->client_info, is_usable ? info : span_of(OWN_INFO));
    if (!gateway->is_met)
        gateway->met_at = gateway->now;
    gateway->is_met = true;
}

static void tend_members(struct gateway *gateway) {
    for (size_t i = 0; i < gateway->member_count; i++)
        member_tend(&gateway->members[i]);
}

static void learn_of_client(struct gateway *gateway, const struct call *call, struct span params) {
    bool is_handshake = strcmp(call->route->method, "initialize") == 0;
    if (!is_handshake && (gateway->is_initialized || call->route->perform == pong))
        return;
    struct span meta = json_get(params, "_meta");
    if (is_handshake) {
        gateway->version = legacy_version(json_get(params, "protocolVersion"));
        meet(gateway, json_get(params, "capabilities"), json_get(params, "clientInfo"));
    } else if (!gateway->is_met) {
        meet(gateway, json_get(meta, META_PREFIX "clientCapabilities"),
             json_get(meta, META_PREFIX "clientInfo"));
    }
    gateway->is_legacy |= !call->is_modern;
    gateway->is_initialized |= !is_handshake;
    tend_members(gateway);
}

static void refuse_version(const struct gateway *gateway, struct span id, struct span version) {
    AUTO_BUF struct buf error = {0};
    buf_printf(&error,
               "{\"code\":%d,\"message\":\"mcp-box: unsupported protocol "
               "version\",\"data\":{\"supported\":[\"" MODERN_VERSION "\"],\"requested\":%.*s}}",
               RPC_UNSUPPORTED_VERSION, SPAN_ARG(version));
    if (error.failed)
        send_error(gateway, GATEWAY_CLIENT, id, RPC_INTERNAL_ERROR, "out of memory");
    else
        send_response(gateway, GATEWAY_CLIENT, id, "error", buf_view(&error));
}

/* NULL on failure. */
static struct call *open_call(struct gateway *gateway, const struct message *message,
                              const struct route *route, struct error *err) {
    static const char *const names[] = {"name", "uri", "ref", "_meta"};
    struct span values[COUNT_OF(names)];
    if (message_pick(message->params, names, values, COUNT_OF(names), err) < 0)
        return NULL;
    struct call *call = calloc(1, sizeof *call);
    if (call == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    call->route = route;
    call->arrived_at = gateway->now;
    call->asked = pending_add(
        &gateway->pending, message->id,
        route->perform == subscriptions_listen ? REQUEST_LISTEN : REQUEST_OTHER, "", err);
    if (call->asked != NULL)
        return call;
    free(call);
    return NULL;
}

static void take_request(struct gateway *gateway, const struct message *message) {
    struct span meta = json_get(message->params, "_meta");
    struct span version = json_get(meta, META_PREFIX "protocolVersion");
    bool is_modern = version.ptr != NULL && strcmp(message->method, "initialize") != 0;
    if (is_modern && !json_string_is(version, MODERN_VERSION)) {
        refuse_version(gateway, message->id, version);
        return;
    }
    struct error err;
    const struct route *route = find_route(message->method, is_modern);
    error_format(&err, "the gateway does not route %s", message->method);
    struct call *call = route != NULL ? open_call(gateway, message, route, &err) : NULL;
    if (call == NULL) {
        send_error(gateway, GATEWAY_CLIENT, message->id,
                   route == NULL ? RPC_METHOD_NOT_FOUND : RPC_INVALID_REQUEST, err.text);
        return;
    }
    call->is_modern = is_modern;
    call->progress = token_of(json_get(meta, "progressToken"));
    call->log_rank = envelope_log_rank(json_get(meta, META_PREFIX "logLevel"));
    learn_of_client(gateway, call, message->params);
    calls_admit(gateway, call, message->params);
}

static void take_notification(struct gateway *gateway, const struct message *message) {
    const char *method = message->method;
    if (strcmp(method, "notifications/cancelled") == 0) {
        calls_cancel(gateway, message->params);
    } else if (strcmp(method, "notifications/progress") == 0) {
        questions_take_progress(gateway, message);
    } else if (strcmp(method, "notifications/initialized") == 0 && gateway->is_met) {
        gateway->is_initialized = true;
        tend_members(gateway);
    } else if (strcmp(method, "notifications/roots/list_changed") == 0) {
        for (size_t i = 0; i < gateway->member_count; i++)
            if (gateway->members[i].state == MEMBER_READY && !gateway->members[i].is_modern)
                (void)send_call(gateway, i, 0, method, NULL);
    }
}

void routes_take(struct gateway *gateway, const struct message *message) {
    if (message->kind == MESSAGE_REQUEST)
        take_request(gateway, message);
    else if (message->kind == MESSAGE_RESPONSE)
        questions_take_answer(gateway, message);
    else
        take_notification(gateway, message);
}
