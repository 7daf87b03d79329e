#include "broker/keys.h"

#include "base/text.h"
#include "broker/placeholder.h"
#include "http/head.h"

#define KEY_MAX_BYTES (16 * KIB)
#define MASKS_MAX 64 /* after which a box can cause no more */

static int check_value(struct span value, struct error *err) {
    if (value.len > KEY_MAX_BYTES || !http_is_value(value))
        return error_set(err, "it is over %zu KiB or has several lines, so it fits no header",
                         KEY_MAX_BYTES / KIB);
    if (span_contains(value, "://"))
        return error_set(err, "it is a URL, such as a database's, and not a key that HTTP carries");
    return 0;
}

static void make_masks(struct keys *keys) {
    masks_free(&keys->masks);
    for (size_t i = 0; i < keys->len; i++) {
        const struct key *key = &keys->items[i];
        for (size_t slot = 0; slot < KEY_VALUES_MAX; slot++)
            masks_add_key(&keys->masks, buf_view(&key->values[slot]), buf_view(&key->placeholder));
    }
}

static int take(struct keys *keys, struct secret *secret, struct span value, struct error *err) {
    struct key *key = ARRAY_ADD(keys->items, keys->len);
    *key = (struct key){.name = text_copy(span_of(secret->name))};
    for (size_t i = 0; i < KEY_VALUES_MAX; i++)
        key->values[i].secret = true;
    buf_add_span(&key->values[0], value);
    buf_truncate(&secret->in_box, 0);
    if (check_value(value, err) < 0 || placeholder_make(value, &key->placeholder, err) < 0)
        return -1;
    buf_add_span(&secret->in_box, buf_view(&key->placeholder));
    return 0;
}

int keys_take(struct keys *keys, const struct spec *spec, struct secrets *secrets,
              struct error *err) {
    *keys = (struct keys){.spec = spec, .secrets = secrets};
    for (size_t i = 0; i < secrets->len; i++) {
        struct secret *secret = &secrets->items[i];
        struct span value = text_trim(buf_view(&secret->value));
        if (value.len == 0 || !key_places_have(&spec->key_places, secret->name))
            continue;
        if (take(keys, secret, value, err) < 0) {
            (void)error_wrap(err, "the secret %s cannot be brokered", secret->name);
            return error_add_fix(err, "to give it to the box, add --no-broker");
        }
    }
    make_masks(keys);
    return 0;
}

struct key *keys_find(const struct keys *keys, const char *name) {
    for (size_t i = 0; i < keys->len; i++)
        if (strcmp(keys->items[i].name, name) == 0)
            return &keys->items[i];
    return NULL;
}

struct span key_value(const struct key *key) {
    return buf_view(&key->values[key->renewals % KEY_VALUES_MAX]);
}

int keys_renew(struct keys *keys, struct key *key, struct span value, struct error *err) {
    value = text_trim(value);
    if (value.len < REDACT_MIN_BYTES)
        return error_set(err, "it is too short to mask");
    if (check_value(value, err) < 0)
        return -1;
    if (span_equals(value, key_value(key)))
        return 0;
    struct buf *slot = &key->values[++key->renewals % KEY_VALUES_MAX];
    buf_clear(slot);
    buf_add_span(slot, value);
    make_masks(keys);
    return 0;
}

void keys_mask_encoding(struct keys *keys, struct span real, struct span stand_in) {
    if (keys->masks.len < MASKS_MAX && real.len <= KEY_MAX_BYTES)
        masks_add(&keys->masks, real, stand_in, 0);
}

void keys_free(struct keys *keys) {
    for (size_t at = 0; at < keys->len; at++) {
        struct key *key = &keys->items[at];
        free(key->name);
        buf_free(&key->placeholder);
        for (size_t i = 0; i < KEY_VALUES_MAX; i++)
            buf_free(&key->values[i]);
    }
    free(keys->items);
    masks_free(&keys->masks);
    *keys = (struct keys){0};
}
