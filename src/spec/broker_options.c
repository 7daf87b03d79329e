#include "spec/broker_options.h"

#include "base/alphabet.h"
#include "base/text.h"
#include "spec/values.h"

static bool is_same_host(const struct host_rule *a, const struct host_rule *b) {
    return strcmp(a->name, b->name) == 0 && a->subdomains == b->subdomains && a->port == b->port;
}

void clear_key_places(struct spec *spec, const struct choice *choice) {
    (void)choice;
    spec->key_places.len = 0;
}

/* A later place for one secret and host replaces the earlier, as a key has one place there. */
int add_key_place(struct spec *spec, const struct choice *choice, struct error *err) {
    struct key_places *places = &spec->key_places;
    struct key_place place;
    bool is_on = true;
    if (text_to_bool(choice->text, &is_on) && !is_on) {
        clear_key_places(spec, choice);
        return 0;
    }
    if (key_place_parse(choice->text, &place, err) < 0)
        return -1;
    for (size_t i = 0; i < places->len; i++) {
        struct key_place *at = &places->items[i];
        if (strcmp(at->secret, place.secret) == 0 && is_same_host(&at->host, &place.host)) {
            *at = place;
            return 0;
        }
    }
    if (places->len == BROKER_RULES_MAX)
        return error_set(err, "a box takes at most %d places for keys", BROKER_RULES_MAX);
    *ARRAY_ADD(places->items, places->len) = place;
    return 0;
}

int set_no_broker(struct spec *spec, const struct choice *choice, struct error *err) {
    bool is_on;
    if (value_bool(choice->text, &is_on, err) < 0)
        return -1;
    if (is_on)
        clear_key_places(spec, choice);
    return 0;
}

int add_request_rule(struct spec *spec, const struct choice *choice, struct error *err) {
    struct request_rules *rules = &spec->request_rules;
    struct request_rule rule;
    if (request_rule_parse(choice->text, &rule, err) < 0)
        return -1;
    if (rules->len == BROKER_RULES_MAX)
        return error_set(err, "a box takes at most %d rules for requests", BROKER_RULES_MAX);
    *ARRAY_ADD(rules->items, rules->len) = rule;
    return 0;
}

void clear_request_rules(struct spec *spec, const struct choice *choice) {
    (void)choice;
    spec->request_rules.len = 0;
}

void broker_options_mark_defaults(struct spec *spec) {
    for (size_t i = 0; i < spec->key_places.len; i++)
        spec->key_places.items[i].is_default = true;
}

void broker_options_drop_defaults(struct spec *spec) {
    struct key_places *places = &spec->key_places;
    size_t kept = 0;
    for (size_t i = 0; i < places->len; i++)
        if (!places->items[i].is_default)
            places->items[kept++] = places->items[i];
    places->len = kept;
}

bool broker_options_are_explicit(const struct spec *spec) {
    for (size_t i = 0; i < spec->key_places.len; i++)
        if (!spec->key_places.items[i].is_default)
            return true;
    return false;
}

static int imply_host(struct spec *spec, const struct host_rule *host, struct error *err) {
    for (size_t i = 0; i < spec->hosts.len; i++)
        if (is_same_host(&spec->hosts.items[i], host))
            return 0;
    return host_rules_add(&spec->hosts, host, err);
}

int broker_options_imply_hosts(struct spec *spec, struct error *err) {
    for (size_t i = 0; i < spec->key_places.len; i++) {
        const struct key_place *place = &spec->key_places.items[i];
        if (!place->is_default && imply_host(spec, &place->host, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < spec->request_rules.len; i++)
        if (imply_host(spec, &spec->request_rules.items[i].host, err) < 0)
            return -1;
    return 0;
}

static bool has_place_at(const struct spec *spec, const char *name) {
    for (size_t i = 0; i < spec->key_places.len; i++)
        if (host_rule_matches(&spec->key_places.items[i].host, name))
            return true;
    return false;
}

/* Whether a word of a variable or an argument names a host that the box may reach, and where no key
 * has a place. The word may be only the end of that host's name, as in DATADOG_SITE. */
static bool is_another_api(const struct spec *spec, struct span word, bool is_in_url) {
    char name[HOST_NAME_BYTES];
    if (span_is(word, "127.0.0.1"))
        word = span_of(HOST_LOCALHOST);
    if (!host_name_read(word, name) || has_place_at(spec, name))
        return false;
    if (strchr(name, '.') == NULL && !is_in_url && !host_is_this_machine(name))
        return false;
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *host = &spec->hosts.items[i];
        if (host_rule_matches(host, name) ||
            (text_ends(host->name, name) && !has_place_at(spec, host->name)))
            return true;
    }
    return is_in_url && (spec->network == NETWORK_PUBLIC || spec->asks);
}

static bool names_another_api(const struct spec *spec, const struct strv *settings) {
    for (size_t i = 0; i < settings->len; i++) {
        const char *text = settings->items[i];
        for (const char *at = text; *at != '\0';) {
            struct span word = {at, strspn(at, ALNUM ".-")};
            bool is_in_url = at - text >= 3 && strncmp(at - 3, "://", 3) == 0;
            if (is_another_api(spec, word, is_in_url))
                return true;
            at += word.len > 0 ? word.len : 1;
        }
    }
    return false;
}

/* A server that has been pointed at another host, such as the user's own GitLab, would send a
 * placeholder there, and fail. */
static bool defaults_apply(const struct spec *spec) {
    return spec->network != NETWORK_BRIDGE && !names_another_api(spec, &spec->env) &&
           !names_another_api(spec, &spec->args);
}

int broker_options_finish(struct spec *spec, struct error *err) {
    struct key_places *places = &spec->key_places;
    bool is_unfiltered = spec->network == NETWORK_BRIDGE;
    if (is_unfiltered && (broker_options_are_explicit(spec) || spec->request_rules.len > 0))
        return error_set(err, "the network `bridge` does not pass through mcp-box, so --broker and "
                              "--allow-request cannot work; drop them, or use --network public");
    if (places->len > 0 && !defaults_apply(spec))
        broker_options_drop_defaults(spec);
    size_t kept = 0;
    for (size_t i = 0; i < places->len; i++) {
        const struct key_place *place = &places->items[i];
        bool applies = secret_refs_have_name(&spec->secrets, span_of(place->secret));
        if (!applies && !place->is_default)
            return error_set(err,
                             "--broker names %s, which is no secret of %s; add --secret %s, or "
                             "list it under `secrets`",
                             place->secret, spec->name, place->secret);
        if (applies)
            places->items[kept++] = *place;
    }
    places->len = kept;
    return 0;
}
