#include "broker/credential.h"

#include <ctype.h>

#include "base/text.h"
#include "broker/placeholder.h"
#include "broker/request_path.h"
#include "os/base64.h"
#include "os/url.h"

#define SCHEME_MAX_BYTES 24
#define NO_BROKER "if the server needs that, add --no-broker, which gives it the real key"

/* Many APIs take a key in several places, so a box could bring its own beside the declared one. */
static const char *const usual_headers[] = {
    "Authorization", "X-Api-Key",       "Api-Key",        "ApiKey",         "X-Api-Token",
    "X-Auth-Token",  "X-Auth-Key",      "X-Access-Token", "X-Goog-Api-Key", "Private-Token",
    "Job-Token",     "X-Authorization", "X-Figma-Token",  "Circle-Token"};
static const char *const usual_parameters[] = {"access_token", "api_key", "apikey", "private_token",
                                               "circle-token"};
/* What services want as the password when the key is the user's name. */
static const char *const dummy_passwords[] = {"", "x", "X", "x-oauth-basic", "api_token"};

/* A header or a parameter of the request. */
struct spot {
    bool is_in_query;
    struct span name;
    struct span whole_name; /* a parameter's, with any "[...]" */
};

static int fold(char byte) {
    return byte == '_' || byte == '.' ? '-' : tolower((unsigned char)byte);
}

bool credential_name_is(struct span text, const char *name) {
    if (text.len != strlen(name))
        return false;
    for (size_t i = 0; i < text.len; i++)
        if (fold(text.ptr[i]) != fold(name[i]))
            return false;
    return true;
}

static bool is_usual(struct spot spot) {
    const char *const *names = spot.is_in_query ? usual_parameters : usual_headers;
    size_t count = spot.is_in_query ? COUNT_OF(usual_parameters) : COUNT_OF(usual_headers);
    for (size_t i = 0; i < count; i++)
        if (credential_name_is(spot.name, names[i]))
            return true;
    return false;
}

static bool is_place(const struct swap *swap, const struct key_place *place, struct spot spot) {
    return place->is_in_query == spot.is_in_query && credential_name_is(spot.name, place->name) &&
           broker_host_governs(&place->host, swap->route->name, swap->route->port);
}

/* To most servers, a name that only resembles the place is other data, to store or to show. */
static bool is_spelled_as(const struct key_place *place, struct spot spot) {
    return spot.is_in_query ? span_is(spot.whole_name, place->name)
                            : text_is_in_any_case(spot.name, place->name);
}

static bool is_declared(const struct swap *swap, struct spot spot) {
    const struct key_places *places = &swap->keys->spec->key_places;
    for (size_t i = 0; i < places->len; i++)
        if (is_place(swap, &places->items[i], spot))
            return true;
    return false;
}

/* A value that holds one credential, and nothing that could be a second. */
struct credential {
    struct span before;
    struct span after;
    struct buf decoded; /* if it is Basic; the two spans then lie in this */
    struct span scheme; /* with its space, if it is Basic */
};

static void credential_free(struct credential *credential) {
    buf_free(&credential->decoded);
}

/* Nothing, or one word and what may follow it, as in "Bearer " or "Token token=". */
static bool is_scheme(struct span text) {
    static const char *const endings[] = {" ", "=", " token=", " key=", " apikey="};
    size_t word_len = 0;
    while (word_len < text.len &&
           (isalpha((unsigned char)text.ptr[word_len]) || text.ptr[word_len] == '-'))
        word_len++;
    for (size_t i = 0; word_len <= SCHEME_MAX_BYTES && i < COUNT_OF(endings); i++)
        if (text_is_in_any_case(span_skip(text, word_len), endings[i]))
            return true;
    return text.len == 0;
}

static bool find_after_scheme(struct span value, struct span token, struct credential *found) {
    bool is_quoted = value.len > token.len + 1 && value.ptr[value.len - 1] == '"';
    if (value.len < token.len)
        return false;
    found->before = span_head(value, value.len - token.len - is_quoted);
    found->after = span_skip(value, value.len - is_quoted);
    if (!span_equals(span_head(span_skip(value, found->before.len), token.len), token))
        return false;
    if (is_quoted && found->before.ptr[found->before.len - 1] != '"')
        return false;
    return is_scheme(span_head(found->before, found->before.len - is_quoted));
}

static bool is_key_like(struct span name, struct span token) {
    struct span prefix = span_head(token, placeholder_prefix_len(token));
    return prefix.len > 0 && name.len >= token.len &&
           span_equals(span_head(name, prefix.len), prefix);
}

/* The token has to be one half, and the other half no second key: a service may read either and
 * ignore the other. */
static bool find_in_basic(struct span value, struct span token, struct credential *found) {
    found->scheme = span_head(value, strlen("Basic "));
    if (!text_is_in_any_case(found->scheme, "Basic ") ||
        !base64_decode(text_trim(span_skip(value, found->scheme.len)), &found->decoded))
        return false;
    struct span both = buf_view(&found->decoded);
    const char *colon = span_find(both, ':');
    struct span password = colon != NULL ? span_between(colon + 1, span_end(both)) : both;
    if (span_equals(password, token)) {
        found->before = span_between(both.ptr, password.ptr);
        found->after = SPAN_NONE;
        return !is_key_like(found->before, token);
    }
    found->before = SPAN_NONE;
    found->after = span_skip(both, token.len);
    if (!span_equals(span_head(both, token.len), token))
        return false;
    for (size_t i = 0; span_starts(found->after, ":") && i < COUNT_OF(dummy_passwords); i++)
        if (span_is(span_skip(found->after, 1), dummy_passwords[i]))
            return true;
    return found->after.len == 0;
}

static bool find_token(struct spot spot, struct span value, struct span token,
                       struct credential *found) {
    if (token.len == 0)
        return false;
    if (spot.is_in_query)
        return span_equals(value, token);
    return find_after_scheme(value, token, found) || find_in_basic(value, token, found);
}

static void put_in_basic(struct swap *swap, const struct credential *found, struct span key,
                         struct span original, struct buf *out) {
    AUTO_BUF struct buf both = {.secret = true};
    buf_add_span(&both, found->before);
    buf_add_span(&both, key);
    buf_add_span(&both, found->after);
    buf_add_span(out, found->scheme);
    size_t start = out->len;
    base64_put(out, buf_view(&both));
    keys_mask_encoding(swap->keys, span_skip(buf_view(out), start),
                       text_trim(span_skip(original, found->scheme.len)));
}

static int note_carried(struct swap *swap, const struct key_place *place, struct key *key,
                        struct error *err) {
    const struct broker_route *route = swap->route;
    if (!route->is_tls && !route->is_local)
        return error_set(err, "the key %s is never sent in the clear; use https://%s", key->name,
                         route->name);
    if (!broker_host_is(&place->host, route->name, route->port))
        return error_set(err, "the key %s is for port %u only", key->name, place->host.port);
    if (swap->carried_count == CARRIED_KEYS_MAX)
        return error_set(err, "it has more than %d keys", CARRIED_KEYS_MAX);
    swap->carried[swap->carried_count++] = (struct carried_key){key, key->renewals};
    return 0;
}

/* Returns 1 if the value held the place's placeholder and has been written, else 0 or -1. */
static int try_place(struct swap *swap, const struct key_place *place, struct spot spot,
                     struct span value, struct buf *out, struct error *err) {
    struct key *key = keys_find(swap->keys, place->secret);
    AUTO(credential_free) struct credential found = {0};
    if (key == NULL || !is_place(swap, place, spot) || !is_spelled_as(place, spot) ||
        !find_token(spot, value, buf_view(&key->placeholder), &found))
        return 0;
    if (note_carried(swap, place, key, err) < 0)
        return -1;
    if (spot.is_in_query) {
        url_put_escaped(out, key_value(key));
    } else if (found.decoded.len > 0) {
        put_in_basic(swap, &found, key_value(key), value, out);
    } else {
        buf_add_span(out, found.before);
        buf_add_span(out, key_value(key));
        buf_add_span(out, found.after);
    }
    return 1;
}

/* Whether the value is one that the user gave the box: a placeholder, or a second token. */
static bool was_given(const struct swap *swap, struct spot spot, struct span value) {
    const struct secrets *secrets = swap->keys->secrets;
    for (size_t i = 0; i < secrets->len; i++) {
        AUTO(credential_free) struct credential found = {0};
        if (find_token(spot, value, buf_view(&secrets->items[i].in_box), &found))
            return true;
    }
    return false;
}

static bool is_empty(struct span value) {
    return value.len == 0 || text_is_in_any_case(value, "Bearer");
}

/* Returns 1 if it has written the value with a key in it, 0 if the value is to stay, or -1. */
static int swap_value(struct swap *swap, struct spot spot, struct span value, struct buf *out,
                      struct error *err) {
    const struct key_places *places = &swap->keys->spec->key_places;
    for (size_t i = 0; i < places->len; i++) {
        int result = try_place(swap, &places->items[i], spot, value, out, err);
        if (result != 0)
            return result;
    }
    bool is_foreign = is_declared(swap, spot) || (is_usual(spot) && !was_given(swap, spot, value));
    if (!is_foreign || is_empty(value))
        return 0;
    if (span_contains(value, "Signature=") || span_contains(value, "signature="))
        return error_set(err, "it is signed, and a signature cannot be brokered; " NO_BROKER);
    return error_set(err, "its %s %.*s holds a credential other than the brokered key; " NO_BROKER,
                     spot.is_in_query ? "parameter" : "header", SPAN_ARG(spot.name));
}

int swap_header(struct swap *swap, struct http_header header, struct buf *value,
                struct error *err) {
    int result = swap_value(swap, (struct spot){.name = header.name}, header.value, value, err);
    if (result == 0)
        buf_add_span(value, header.value);
    return result < 0 ? -1 : 0;
}

static size_t length_before(struct span text, const char *stops) {
    size_t len = 0;
    while (len < text.len && span_find(span_of(stops), text.ptr[len]) == NULL)
        len++;
    return len;
}

bool query_next_field(struct span *rest, struct span *field, struct buf *name) {
    if (rest->len == 0)
        return false;
    *field = span_head(*rest, length_before(*rest, "&;") + 1);
    *rest = span_skip(*rest, field->len);
    buf_clear(name);
    request_path_decode(span_head(*field, length_before(*field, "=&;")), name);
    buf_truncate(name, length_before(buf_view(name), "["));
    return true;
}

/* A key goes only into a field of its own. After a ';', most servers would read it as part of the
 * value before, which they might store or show. */
int swap_query(struct swap *swap, struct span query, struct buf *out, struct error *err) {
    AUTO_BUF struct buf name = {0};
    bool follows_semicolon = false;
    for (struct span field; query_next_field(&query, &field, &name);) {
        struct span bare = span_head(field, length_before(field, "&;"));
        struct span start = span_head(bare, length_before(bare, "=") + 1);
        struct span encoded = span_skip(bare, start.len);
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf whole_name = {0};
        request_path_decode(encoded, &value);
        request_path_decode(span_head(bare, length_before(bare, "=")), &whole_name);
        buf_add_span(out, start);
        struct spot spot = {
            .is_in_query = true, .name = buf_view(&name), .whole_name = buf_view(&whole_name)};
        int result = swap_value(swap, spot, buf_view(&value), out, err);
        if (result < 0)
            return -1;
        if (result > 0 && follows_semicolon)
            return error_set(err, "its key follows a ';' in the query; separate fields with &");
        buf_add_span(out, span_skip(field, result > 0 ? bare.len : start.len));
        follows_semicolon = field.ptr[field.len - 1] == ';';
    }
    return 0;
}
