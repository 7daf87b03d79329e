#include "gateway/uris.h"

#include "gateway/names.h"

#define LOOK_UPS_MAX 1024    /* for one array; its further URIs are qualified without a look-up */
#define QUOTED_MAX_BYTES 200 /* of a URI in an error */

struct hashed_uri {
    struct span text; /* ends in a NUL */
    uint64_t hash;
};

static struct hashed_uri hash_uri(const struct buf *text) {
    struct hashed_uri uri = {.text = {buf_str(text), text->len}, .hash = 14695981039346656037U};
    for (size_t i = 0; i < text->len; i++) /* FNV-1a */
        uri.hash = (uri.hash ^ (unsigned char)text->data[i]) * 1099511628211U;
    return uri;
}

/* Whether the server lists the URI, has named it lately, or has a template that fits it. */
static bool claims(const struct upstream *server, struct hashed_uri uri) {
    if (!server->has_list[MCP_LIST_RESOURCES] || uri.text.len > NAMES_URI_MAX_BYTES)
        return false;
    if (listing_find(&server->lists[MCP_LIST_RESOURCES], uri.text.ptr) != NULL)
        return true;
    for (size_t i = 0; i < min_size(server->seen_uri_count, UPSTREAM_SEEN_URIS_MAX); i++)
        if (server->seen_uris[i] == uri.hash)
            return true;
    const struct listing *templates = &server->lists[MCP_LIST_TEMPLATES];
    for (size_t i = 0; i < templates->len; i++)
        if (names_template_fits(span_of(templates->items[i].key), uri.text))
            return true;
    return false;
}

static void add_claim(struct upstream *server, struct hashed_uri uri) {
    if (!claims(server, uri))
        server->seen_uris[server->seen_uri_count++ % UPSTREAM_SEEN_URIS_MAX] = uri.hash;
}

static bool leads_elsewhere(const struct upstream *server, struct hashed_uri uri) {
    const struct peers *peers = server->peers;
    for (size_t i = 0; i < peers->server_count; i++)
        if (i != server->index && claims(&peers->servers[i], uri))
            return true;
    return span_starts(uri.text, NAMES_URI_SCHEME) || span_starts(uri.text, NAMES_PAGE_PREFIX);
}

void uris_put(struct buf *out, struct upstream *server, struct span uri, bool must_qualify) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf qualified = {0};
    json_string(uri, &text);
    struct hashed_uri hashed = hash_uri(&text);
    if (must_qualify || leads_elsewhere(server, hashed)) {
        names_qualify_uri(server->name, hashed.text, &qualified);
        json_put_string(out, buf_view(&qualified));
    } else {
        add_claim(server, hashed);
        buf_add_span(out, uri);
    }
}

/* The claim keeps another server from having the bare URI, which the page itself may read. */
void uris_put_page(struct buf *out, struct upstream *server, struct span uri) {
    AUTO_BUF struct buf text = {0};
    json_string(uri, &text);
    add_claim(server, hash_uri(&text));
    uris_put(out, server, uri, true);
}

static struct span uri_in(struct span item) {
    struct span content = json_get(item, "content");
    struct span block = content.ptr != NULL ? content : item;
    struct span resource = json_get(block, "resource");
    return json_get(resource.ptr != NULL ? resource : block, "uri");
}

void uris_edit_items(struct splice *splice, struct upstream *server, struct span array,
                     bool must_qualify) {
    size_t count = 0;
    struct span item;
    for (struct json_cursor at = json_items(array); json_next_item(&at, &item);) {
        struct span uri = uri_in(item);
        if (json_type(uri) != JSON_STRING)
            continue;
        count++;
        uris_put(splice_cut(splice, uri), server, uri, must_qualify || count > LOOK_UPS_MAX);
    }
}

bool uris_unqualify(struct span uri, struct buf *out) {
    AUTO_BUF struct buf text = {0};
    struct span server;
    json_string(uri, &text);
    if (names_split_uri(buf_view(&text), &server, out))
        return true;
    buf_add_span(out, buf_view(&text));
    return false;
}

/* A URI that nobody claims could be that of any server with resources. */
static struct upstream *find_owner(const struct peers *peers, struct hashed_uri uri,
                                   struct error *err) {
    bool is_claimed = false;
    for (size_t i = 0; !is_claimed && i < peers->server_count; i++)
        is_claimed = claims(&peers->servers[i], uri);
    struct upstream *owner = NULL;
    size_t count = 0;
    AUTO_BUF struct buf choices = {0};
    struct span quoted = span_head(uri.text, QUOTED_MAX_BYTES);
    for (size_t i = 0; i < peers->server_count; i++) {
        struct upstream *server = &peers->servers[i];
        if (is_claimed ? !claims(server, uri) : !server->has_list[MCP_LIST_RESOURCES])
            continue;
        owner = server;
        buf_add_str(&choices, count++ == 0 ? "; ask for " : " or ");
        names_qualify_uri(server->name, quoted, &choices);
    }
    if (count == 1)
        return owner;
    error_format(err, "%s the resource %.*s%s",
                 is_claimed ? "several servers have" : "no server lists", SPAN_ARG(quoted),
                 buf_str(&choices));
    return NULL;
}

struct upstream *uris_find_server(const struct peers *peers, struct span uri, struct error *err) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf unqualified = {0};
    if (!json_string(uri, &text) || text.len > NAMES_URI_MAX_BYTES) {
        error_format(err, "a uri is a string of at most %zu bytes", NAMES_URI_MAX_BYTES);
        return NULL;
    }
    struct span name;
    if (!names_split_uri(buf_view(&text), &name, &unqualified))
        return find_owner(peers, hash_uri(&text), err);
    struct upstream *server = upstream_find(peers, name);
    if (server == NULL)
        error_format(err, "there is no server called '%.*s'", SPAN_ARG(name));
    return server;
}
