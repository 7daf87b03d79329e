/* URIs turn up in texts that we cannot rewrite, so they stay as they are wherever that is safe.
 * One that two members lay claim to is qualified for both, and neither can take over the other's.
 */
#include "gateway/state.h"

#include "base/splice.h"
#include "gateway/names.h"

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
    return span_starts(uri.text, NAMES_URI_SCHEME) || span_starts(uri.text, NAMES_VIEW_PREFIX);
}

static void note_mention(struct member *member, struct uri uri) {
    if (!claims(member, uri))
        member->mentions[member->mention_count++ % MENTIONS_MAX] = uri.hash;
}

static void put_qualified(struct buf *out, const struct member *member, const struct buf *uri) {
    AUTO_BUF struct buf qualified = {.failed = uri->failed};
    names_qualify_uri(member->name, buf_view(uri), &qualified);
    json_put_string(out, buf_view(&qualified));
    out->failed |= qualified.failed;
}

/* The mention keeps another member from having the bare URI, which the page itself may read. */
void uris_put_view(struct buf *out, struct member *member, struct span uri) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    note_mention(member, uri_of(&text));
    put_qualified(out, member, &text);
}

void uris_put_listed(struct buf *out, struct member *member, struct span uri) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    uris_put(out, member, uri, span_starts(buf_view(&text), NAMES_VIEW_SCHEME));
}

void uris_put(struct buf *out, struct member *member, struct span uri, bool must_qualify) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    struct uri decoded = uri_of(&text);
    if (must_qualify || text.failed || leads_elsewhere(member, decoded)) {
        put_qualified(out, member, &text);
        return;
    }
    note_mention(member, decoded);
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
                           json_build_key_is_among(key, KEYS("content", "contents", "messages"));
    size_t count = 0;
    if (message_key_resembles(key, "_meta"))
        apps_qualify_views(&splice, call->member, value);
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
    bool is_qualified = names_split_uri(buf_view(&text), &server, theirs);
    if (!is_qualified)
        buf_add_span(theirs, buf_view(&text));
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
        AUTO_BUF struct buf form = {0};
        names_qualify_uri(found->name, span_head(uri.text, 200), &form);
        strv_add(forms, buf_str(&form));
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
    struct span server;
    if (!names_split_uri(buf_view(&text), &server, theirs)) {
        buf_add_span(theirs, buf_view(&text));
        return find_owner(gateway, uri_of(&text), err);
    }
    struct member *member = member_find(gateway, server);
    if (member == NULL)
        error_format(err, "there is no server called '%.*s'", SPAN_ARG(server));
    return member;
}

/* Until each has given its lists, the quickest member could pass for the owner of anything. */
bool uris_are_due(const struct gateway *gateway, const struct call *call) {
    (void)call;
    return lists_are_known(gateway, LIST_RESOURCES) && lists_are_known(gateway, LIST_TEMPLATES);
}
