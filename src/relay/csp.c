/* Keys are matched as loosely as any client might, and every one of a repeated key is looked at. */
#include "relay/csp.h"

#include <stdio.h>

#include "base/text.h"
#include "egress/rules.h"
#include "mcp/strict.h"
#include "relay/origin.h"

#define ORIGINS_MAX 16384 /* read or written for one message; any further ones are cut unseen */
#define WARNINGS_MAX 16
#define DEPTH_MAX 8 /* the protocol's deepest resource, in a task's prompt, lies at 5 */

struct narrowing {
    const struct spec *spec;
    struct splice *splice;
    struct strv *warnings;
    struct span known_string;
    size_t origins;
};

static bool box_reaches_port(const struct spec *spec, const struct origin *origin, uint16_t port) {
    if (!origin->subdomains && strcmp(origin->host, HOST_LOCALHOST) == 0)
        return rules_judge(spec, HOST_INTERNAL, port) == ADDRESS_SCOPE_LOOPBACK;
    /* No rule has the label "*", so only one that covers every subdomain permits this name. */
    char name[HOST_NAME_BYTES + 2];
    snprintf(name, sizeof name, "%s%s", origin->subdomains ? "*." : "", origin->host);
    enum address_scope scope = rules_judge(spec, name, port);
    /* To a browser, every host includes this machine and its network, which `public` does not. */
    return origin->host[0] != '\0' &&
           (scope == ADDRESS_SCOPE_PUBLIC || scope == ADDRESS_SCOPE_PRIVATE);
}

static bool box_reaches(const struct spec *spec, const struct origin *origin) {
    if (origin->port != 0)
        return box_reaches_port(spec, origin, origin->port);
    return box_reaches_port(spec, origin, PORT_HTTP) && box_reaches_port(spec, origin, PORT_HTTPS);
}

static bool lies_under(const char *name, const char *domain) {
    size_t len = strlen(domain);
    return len == 0 ||
           (strlen(name) > len && text_ends(name, domain) && name[strlen(name) - len - 1] == '.');
}

/* Appends, each with a comma, the allowed hosts that a wildcard covers. */
static void put_allowed_under(struct narrowing *narrowing, const struct origin *wildcard,
                              struct buf *kept) {
    const struct host_rules *rules = &narrowing->spec->hosts;
    for (size_t i = 0; i < rules->len && narrowing->origins < ORIGINS_MAX; i++) {
        const struct host_rule *rule = &rules->items[i];
        if (!lies_under(rule->name, wildcard->host))
            continue;
        struct origin part = *wildcard;
        memcpy(part.host, rule->name, sizeof part.host);
        part.subdomains = rule->subdomains;
        narrowing->origins++;
        if (box_reaches(narrowing->spec, &part))
            buf_printf(kept, "\"%.*s%s%s%.*s\",", SPAN_ARG(part.scheme),
                       part.subdomains ? "*." : "", part.host, SPAN_ARG(part.tail));
    }
}

/* `origin` is the parsed `text`, or NULL if that is not an origin. */
static void warn_of_cut(struct narrowing *narrowing, struct span text,
                        const struct origin *origin) {
    if (narrowing->warnings == NULL || narrowing->warnings->len >= WARNINGS_MAX)
        return;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "the page of the server's app may not reach %.*s: ", SPAN_ARG(text));
    if (origin == NULL || origin->host[0] == '\0') {
        buf_add_str(&line, "it has to name a host that the box may reach");
    } else {
        bool is_loopback = strcmp(origin->host, HOST_LOCALHOST) == 0;
        struct host_rule rule =
            rules_suggest(is_loopback ? HOST_INTERNAL : origin->host, origin->port, false);
        rule.subdomains = origin->subdomains;
        rules_explain(narrowing->spec, &rule, &line);
    }
    if (!strv_has(narrowing->warnings, buf_str(&line)))
        strv_add(narrowing->warnings, buf_str(&line));
}

/* Appends what may stay of one item of a list, with a comma. True if the item stays as it is. */
static bool keep_source(struct narrowing *narrowing, struct span item, struct buf *kept) {
    AUTO_BUF struct buf text = {0};
    struct origin origin;
    narrowing->origins++;
    if (narrowing->origins > ORIGINS_MAX || item.len > ORIGIN_MAX_BYTES)
        return false;
    if (!json_string(item, &text))
        return false;
    bool is_in_the_page = json_string_is(item, "data:") || json_string_is(item, "blob:");
    bool is_origin = origin_parse(buf_view(&text), &origin);
    if (is_in_the_page || (is_origin && box_reaches(narrowing->spec, &origin))) {
        buf_printf(kept, "%.*s,", SPAN_ARG(item));
        return true;
    }
    size_t len = kept->len;
    if (is_origin && origin.subdomains)
        put_allowed_under(narrowing, &origin, kept);
    if (kept->len == len)
        warn_of_cut(narrowing, buf_view(&text), is_origin ? &origin : NULL);
    return false;
}

static void narrow_list(struct narrowing *narrowing, struct span list) {
    AUTO_BUF struct buf kept = {0};
    bool is_intact = json_type(list) == JSON_ARRAY || json_type(list) == JSON_NULL;
    struct span item;
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);)
        is_intact &= keep_source(narrowing, item, &kept);
    if (is_intact)
        return;
    struct span items = span_head(buf_view(&kept), kept.len > 0 ? kept.len - 1 : 0);
    buf_printf(splice_cut(narrowing->splice, list), "[%.*s]", SPAN_ARG(items));
}

/* Every member counts as a list of origins, so that a kind which is added later is covered. */
static void narrow_policy(struct narrowing *narrowing, struct span policy) {
    struct span key;
    struct span list;
    if (json_type(policy) != JSON_OBJECT && json_type(policy) != JSON_NULL)
        buf_add_str(splice_cut(narrowing->splice, policy), "{}");
    for (struct json_cursor at = json_members(policy); json_next_member(&at, &key, &list);)
        narrow_list(narrowing, list);
}

static void narrow_ui(struct narrowing *narrowing, struct span ui) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(ui); json_next_member(&at, &key, &value);)
        if (mcp_key_resembles(key, "csp"))
            narrow_policy(narrowing, value);
}

/* `ui/csp` and `openai/widgetCSP` are older forms of `ui.csp`, which some clients still read. */
static void narrow_meta(struct narrowing *narrowing, struct span meta) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(meta); json_next_member(&at, &key, &value);) {
        if (mcp_key_resembles(key, "ui"))
            narrow_ui(narrowing, value);
        else if (mcp_key_resembles(key, "ui/csp") || mcp_key_resembles(key, "openai/widgetCSP"))
            narrow_policy(narrowing, value);
    }
}

/* Whether the protocol has resources or tools under this key. A tool's own data is left alone. */
static bool leads_to_resources(struct span key) {
    static const char *const names[] = {"contents", "resources", "resourceTemplates", "tools",
                                        "content",  "resource",  "messages",          "result"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (mcp_key_resembles(key, names[i]))
            return true;
    return false;
}

static void narrow_within(struct narrowing *narrowing, struct span value, int depth) {
    struct span key;
    struct span part;
    if (depth > DEPTH_MAX)
        return;
    struct json_cursor items = json_knowing(json_items(value), narrowing->known_string);
    struct json_cursor members = json_knowing(json_members(value), narrowing->known_string);
    while (json_next_item(&items, &part))
        narrow_within(narrowing, part, depth + 1);
    while (json_next_member(&members, &key, &part)) {
        if (mcp_key_resembles(key, "_meta"))
            narrow_meta(narrowing, part);
        else if (leads_to_resources(key))
            narrow_within(narrowing, part, depth + 1);
    }
}

void csp_narrow(const struct spec *spec, struct splice *splice, struct span value,
                struct span known_string, struct strv *warnings) {
    struct narrowing narrowing = {
        .spec = spec, .splice = splice, .known_string = known_string, .warnings = warnings};
    if (spec->network != NETWORK_BRIDGE)
        narrow_within(&narrowing, value, 0);
}
