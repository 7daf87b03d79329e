/* URIs turn up in texts that we cannot rewrite, so they stay as they are wherever that is safe.
 * One that two members lay claim to is qualified for both, and neither can take over the other's.
 */
#include "gateway/state.h"

#include "gateway/names.h"
#include "relay/splice.h"

#define LOOK_UPS_MAX 1024 /* for one result; its further URIs are qualified unseen */

struct uri {
    struct span text; /* ends in a NUL */
    uint64_t hash;
};

static struct uri uri_of(const struct buf *text) {
    struct uri uri = {{buf_str(text), text->len}, 14695981039346656037U}; /* FNV-1a */
    for (size_t i = 0; i < text->len; i++)
        uri.hash = (uri.hash ^ (unsigned char)text->data[i]) * 1099511628211U;
    return uri;
}

static bool claims(const struct member *member, struct uri uri) {
    if (!member->has[LIST_RESOURCES] || uri.text.len > NAMES_URI_MAX_BYTES)
        return false;
    if (listing_find(&member->lists[LIST_RESOURCES].known, uri.text.ptr) != NULL)
        return true;
    for (size_t i = 0; i < min_size(member->mention_count, MENTIONS_MAX); i++)
        if (member->mentions[i] == uri.hash)
            return true;
    const struct listing *templates = &member->lists[LIST_TEMPLATES].known;
    for (size_t i = 0; i < templates->len; i++)
        if (names_template_fits(span_of(templates->items[i].key), uri.text))
            return true;
    return false;
}

static bool leads_elsewhere(const struct member *member, struct uri uri) {
    const struct gateway *gateway = member->gateway;
    for (size_t i = 0; i < gateway->member_count; i++)
        if (i != member->index && claims(&gateway->members[i], uri))
            return true;
    return span_starts(uri.text, NAMES_URI_SCHEME);
}

void uris_put(struct buf *out, struct member *member, struct span uri, bool must_qualify) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    struct uri decoded = uri_of(&text);
    if (must_qualify || text.failed || leads_elsewhere(member, decoded)) {
        buf_printf(out, "\"" NAMES_URI_SCHEME "%s/", member->name);
        buf_add_span(out, span_skip(uri, 1));
        return;
    }
    if (!claims(member, decoded))
        member->mentions[member->mention_count++ % MENTIONS_MAX] = decoded.hash;
    buf_add_span(out, uri);
}

/* `item` is a content block, a prompt's message, or the contents of a resource. */
static struct span uri_in(struct span item) {
    struct span content = json_get(item, "content");
    struct span block = content.ptr != NULL ? content : item;
    struct span resource = json_get(block, "resource");
    return json_get(resource.ptr != NULL ? resource : block, "uri");
}

void uris_put_member(struct buf *out, const struct call *call, struct span key, struct span value) {
    AUTO_SPLICE struct splice splice = {.original = span_between(key.ptr, span_end(value))};
    bool holds_resources = call->member->has[LIST_RESOURCES] &&
                           object_key_is_among(key, KEYS("content", "contents", "messages"));
    size_t count = 0;
    struct span item;
    for (struct json_cursor at = json_items(value);
         holds_resources && json_next_item(&at, &item);) {
        struct span uri = uri_in(item);
        if (json_type(uri) == JSON_STRING)
            uris_put(splice_cut(&splice, uri), call->member, uri,
                     call->is_qualified || ++count > LOOK_UPS_MAX);
    }
    struct span text;
    struct error ignored;
    out->failed |= splice_finish(&splice, &text, &ignored) < 0;
    buf_add_span(out, text);
    buf_add_char(out, ',');
}

bool uris_strip(struct span uri, struct buf *theirs) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    struct span server;
    struct span rest;
    bool is_qualified = names_split_uri(buf_view(&text), &server, &rest);
    buf_add_span(theirs, is_qualified ? rest : buf_view(&text));
    theirs->failed |= text.failed;
    return is_qualified;
}

static bool has_resources(const struct member *member, struct uri uri) {
    (void)uri;
    return member->has[LIST_RESOURCES];
}

/* Lists the qualified forms for the members that pass the test, and returns the last of those. */
static struct member *gather(struct gateway *gateway, struct uri uri,
                             bool (*test)(const struct member *member, struct uri uri),
                             struct strv *forms) {
    struct member *found = NULL;
    for (size_t i = 0; i < gateway->member_count; i++) {
        if (!test(&gateway->members[i], uri))
            continue;
        found = &gateway->members[i];
        strv_addf(forms, NAMES_URI_SCHEME "%s/%.200s", found->name, uri.text.ptr);
    }
    return found;
}

static struct member *find_owner(struct gateway *gateway, struct uri uri, struct error *err) {
    AUTO_STRV struct strv forms = {0};
    struct member *owner = gather(gateway, uri, claims, &forms);
    bool is_claimed = owner != NULL;
    if (!is_claimed)
        owner = gather(gateway, uri, has_resources, &forms);
    if (forms.len == 1 && !forms.failed)
        return owner;
    AUTO_BUF struct buf choices = {0};
    strv_join(&forms, " or ", &choices);
    error_format(err, "%s the resource %.200s%s%s",
                 is_claimed ? "several servers have" : "no server lists", uri.text.ptr,
                 forms.len > 0 ? "; ask for " : "", buf_str(&choices));
    return NULL;
}

struct member *uris_resolve(struct gateway *gateway, struct span uri, struct buf *theirs,
                            struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (!json_string(uri, &text) || text.len > NAMES_URI_MAX_BYTES) {
        error_format(err, "a uri is a string of at most %zu bytes", NAMES_URI_MAX_BYTES);
        return NULL;
    }
    uris_strip(uri, theirs);
    struct span server;
    struct span rest;
    if (!names_split_uri(buf_view(&text), &server, &rest))
        return find_owner(gateway, uri_of(&text), err);
    struct member *member = member_find(gateway, server);
    if (member == NULL)
        error_format(err, "there is no server called '%.*s'", SPAN_ARG(server));
    return member;
}

/* Until each has given its lists, the quickest member could pass for the owner of anything. */
bool uris_are_due(const struct gateway *gateway, const struct call *call) {
    (void)call;
    for (size_t i = 0; i < gateway->member_count; i++)
        for (enum list_kind kind = LIST_RESOURCES; kind <= LIST_TEMPLATES; kind++)
            if (!gateway->members[i].lists[kind].is_known &&
                lists_is_awaited(&gateway->members[i], kind))
                return false;
    return true;
}
