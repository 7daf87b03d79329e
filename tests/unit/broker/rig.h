/* A conversation with no network around it, for the broker's unit tests and fuzzers. */
#pragma once

#include "base/text.h"
#include "broker/conversation.h"

#define KEY "sk-live-Zq8/Xv3+Tn5Wm7Rk2Yp9Lc4Hd6"
#define SECOND_TOKEN "second-token-of-the-user"

struct rig {
    struct spec spec;
    struct secrets secrets;
    struct keys keys;
    struct conversation conversation;
    const char *placeholder;
    struct buf logged;
    struct buf troubles;
    unsigned rejections;
    bool log_is_full;
};

static inline int rig_on_request(void *context, const struct broker_request *request,
                                 struct error *err) {
    struct rig *rig = context;
    buf_printf(&rig->logged, "%.*s %.*s\n", SPAN_ARG(request->method), SPAN_ARG(request->path));
    return rig->log_is_full ? error_set(err, "the log is full") : 0;
}

static inline void rig_on_trouble(void *context, bool is_refusal, const char *text) {
    (void)is_refusal;
    buf_printf(&((struct rig *)context)->troubles, "%s\n", text);
}

static inline void rig_on_misplaced(void *context, struct key *key) {
    buf_printf(&((struct rig *)context)->troubles, "misplaced %s\n", key->name);
}

static inline void rig_on_rejected(void *context, struct key *key) {
    (void)key;
    ((struct rig *)context)->rejections++;
}

static inline void rig_add_secret(struct rig *rig, const char *name, const char *value) {
    struct secret *secret = ARRAY_ADD(rig->secrets.items, rig->secrets.len);
    secret->name = text_copy(span_of(name));
    buf_add_str(&secret->value, value);
    buf_add_str(&secret->in_box, value);
}

/* A TLS connection to api.test. `place` is for the secret K; it or `rule` may be NULL. */
static inline void rig_open(struct rig *rig, const char *place, const char *rule) {
    static const struct broker_events events = {rig_on_request, rig_on_trouble, rig_on_misplaced,
                                                rig_on_rejected};
    struct key_places *places = &rig->spec.key_places;
    struct request_rules *rules = &rig->spec.request_rules;
    if (place != NULL && key_place_parse(place, ARRAY_ADD(places->items, places->len), NULL) < 0)
        abort();
    if (rule != NULL && request_rule_parse(rule, ARRAY_ADD(rules->items, rules->len), NULL) < 0)
        abort();
    rig_add_secret(rig, "K", KEY);
    rig_add_secret(rig, "OTHER", SECOND_TOKEN);
    if (keys_take(&rig->keys, &rig->spec, &rig->secrets, NULL) < 0)
        abort();
    rig->placeholder = buf_str(&rig->secrets.items[0].in_box);
    rig->conversation =
        (struct conversation){.keys = &rig->keys,
                              .route = {.name = "api.test", .port = 443, .is_tls = true},
                              .events = &events,
                              .context = rig};
    conversation_begin(&rig->conversation);
    conversation_origin_ready(&rig->conversation);
}

/* Appends the text with `value` for each '$'. */
static inline void rig_fill(struct span text, const char *value, struct buf *out) {
    for (size_t i = 0; i < text.len; i++)
        buf_add_span(out, text.ptr[i] == '$' ? span_of(value) : (struct span){&text.ptr[i], 1});
}

/* Each gives the conversation a text in pieces of `step` bytes. A '$' is the placeholder in the
 * first, and the key in the second. */
static inline void rig_from_box(struct rig *rig, struct span text, size_t step) {
    AUTO_BUF struct buf filled = {0};
    rig_fill(text, rig->placeholder, &filled);
    for (struct span rest = buf_view(&filled); rest.len > 0; rest = span_skip(rest, step))
        conversation_from_box(&rig->conversation, span_head(rest, step));
}

static inline void rig_from_origin(struct rig *rig, struct span text, size_t step) {
    AUTO_BUF struct buf filled = {0};
    rig_fill(text, KEY, &filled);
    for (struct span rest = buf_view(&filled); rest.len > 0; rest = span_skip(rest, step))
        conversation_from_origin(&rig->conversation, span_head(rest, step));
}

static inline void rig_free(struct rig *rig) {
    conversation_free(&rig->conversation);
    keys_free(&rig->keys);
    secrets_free(&rig->secrets);
    spec_free(&rig->spec);
    buf_free(&rig->logged);
    buf_free(&rig->troubles);
}
#define AUTO_RIG AUTO(rig_free)
