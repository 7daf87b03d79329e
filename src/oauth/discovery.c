#include "oauth/discovery.h"

#include "base/json_build.h"
#include "base/text.h"
#include "mcp/era.h"
#include "mcp/opening.h"
#include "mcp/write.h"
#include "oauth/logins.h"

#define ISSUERS_MAX 4
#define WELL_KNOWN "/.well-known/"

struct span discovery_get(const struct discovery *discovery, const char *name) {
    return discovery->metadata.len > 0 ? json_get(buf_view(&discovery->metadata), name) : SPAN_NONE;
}

bool discovery_lists(const struct discovery *discovery, const char *name, const char *item) {
    struct json_cursor at = json_items(discovery_get(discovery, name));
    for (struct span listed; json_next_item(&at, &listed);)
        if (json_string_is(listed, item))
            return true;
    return false;
}

int discovery_endpoint(const struct discovery *discovery, const char *name, struct url *url,
                       struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (!json_string(discovery_get(discovery, name), &text))
        return 0;
    if (url_parse(buf_view(&text), NULL, url, err) < 0 ||
        reach_check(&discovery->reach, url, err) < 0)
        return error_wrap(err, "the issuer's %s", name);
    return 1;
}

static struct span path_without_slash(const struct url *url) {
    return (struct span){url->path, strlen(url->path) - text_ends(url->path, "/")};
}

bool discovery_resource_fits(struct span resource, const struct url *server) {
    AUTO_URL struct url url = {0};
    if (url_parse(resource, NULL, &url, NULL) < 0 || !url_same_origin(&url, server))
        return false;
    struct span path = path_without_slash(&url);
    return span_equals(span_head(span_of(server->path), path.len), path) &&
           (server->path[path.len] == '\0' || server->path[path.len] == '/');
}

/* Asking the server. */

/* A modern tools/list opens no session. A server with the older transport may check only a GET. */
static int probe(const struct remote_target *target, bool is_post, struct fetch *fetch,
                 struct error *err) {
    const struct mcp_identity us = {.capabilities = span_of("{}"), .info = span_of(MCP_OWN_INFO)};
    AUTO_DRAFT struct mcp_draft request = {0};
    AUTO_BUF struct buf headers = {.secret = true};
    mcp_put_modern_meta(mcp_begin_request(&request, 1, MCP_TOOLS_LIST), &us);
    buf_add_span(&headers, buf_view(&target->headers));
    buf_add_str(&headers, is_post ? "Content-Type: application/json\n"
                                    "Accept: application/json, text/event-stream\n"
                                    "MCP-Protocol-Version: " MCP_MODERN_REVISION "\n"
                                    "Mcp-Method: tools/list\n"
                                  : "Accept: text/event-stream\n");
    fetch->url = span_of(target->url.text);
    fetch->headers = buf_view(&headers);
    fetch->body = is_post ? mcp_end(&request)->line : SPAN_NONE;
    fetch->wants_only_head = true;
    return fetch_run(fetch, &(struct reach){.zones = ZONE_ANY}, err);
}

/* Returns 1 if the server asks for a login, now or when `run` last used it. */
static int find_challenge(const struct spec *spec, const struct remote_target *target,
                          struct discovery *discovery, struct challenge *challenge,
                          struct error *err) {
    AUTO_FETCH struct fetch fetch = {0};
    AUTO_CHALLENGE struct challenge noted = {0};
    if (probe(target, true, &fetch, err) < 0)
        return -1;
    discovery->reach = (struct reach){.zones = ZONE_PUBLIC | fetch.zone, .hosts = &spec->hosts};
    if ((fetch.status == 404 || fetch.status == 405) && probe(target, false, &fetch, err) < 0)
        return -1;
    bool is_noted = logins_load_challenge(spec->source.text, &noted);
    challenge_parse(buf_view(&fetch.challenge), challenge);
    scope_add(&challenge->scope, buf_view(&noted.scope));
    if (challenge->metadata_url.len == 0 && fetch.status != 401)
        buf_add_span(&challenge->metadata_url, buf_view(&noted.metadata_url));
    return fetch.status == 401 || is_noted;
}

/* Appends the first of these documents that exists. Returns 1, or 0 if none does, or -1. */
static int fetch_first(const struct strv *urls, const struct reach *reach, struct buf *document,
                       struct error *err) {
    for (size_t i = 0; i < urls->len; i++) {
        AUTO_FETCH struct fetch fetch = {.url = span_of(urls->items[i])};
        if (fetch_run(&fetch, reach, err) < 0)
            return -1;
        if (fetch.status == 200 && fetch.json.ptr != NULL) {
            buf_add_span(document, fetch.json);
            return 1;
        }
    }
    return 0;
}

static int fetch_resource_metadata(const struct url *server, const struct challenge *challenge,
                                   const struct reach *reach, struct buf *document,
                                   struct error *err) {
    AUTO_STRV struct strv urls = {0};
    struct span path = path_without_slash(server);
    if (challenge->metadata_url.len > 0)
        strv_add(&urls, buf_str(&challenge->metadata_url));
    if (path.len > 0)
        strv_addf(&urls, "%s" WELL_KNOWN "oauth-protected-resource%.*s", server->origin,
                  SPAN_ARG(path));
    strv_addf(&urls, "%s" WELL_KNOWN "oauth-protected-resource", server->origin);
    return fetch_first(&urls, reach, document, err);
}

/* Asking the issuer. */

/* Returns 1, or 0 if the issuer publishes none, or -1. */
static int fetch_issuer_metadata(struct discovery *discovery, struct error *err) {
    AUTO_URL struct url issuer = {0};
    AUTO_STRV struct strv urls = {0};
    if (url_parse(buf_view(&discovery->issuer), NULL, &issuer, err) < 0)
        return error_wrap(err, "the server names an issuer that cannot be used");
    struct span path = path_without_slash(&issuer);
    strv_addf(&urls, "%s" WELL_KNOWN "oauth-authorization-server%.*s", issuer.origin,
              SPAN_ARG(path));
    strv_addf(&urls, "%s" WELL_KNOWN "openid-configuration%.*s", issuer.origin, SPAN_ARG(path));
    if (path.len > 0)
        strv_addf(&urls, "%s%.*s" WELL_KNOWN "openid-configuration", issuer.origin, SPAN_ARG(path));
    buf_clear(&discovery->metadata);
    return fetch_first(&urls, &discovery->reach, &discovery->metadata, err);
}

static int check_issuer_metadata(const struct discovery *discovery, struct error *err) {
    const char *issuer = buf_str(&discovery->issuer);
    if (!json_string_is(discovery_get(discovery, "issuer"), issuer))
        return error_set(err,
                         "refusing the metadata of the issuer %.300s, which names another "
                         "issuer; tell the server's operator",
                         issuer);
    if (!discovery_lists(discovery, "code_challenge_methods_supported", "S256"))
        return error_set(err,
                         "the issuer %.300s does not offer PKCE with S256, without which a "
                         "login is not safe; tell the server's operator",
                         issuer);
    return 0;
}

static int try_issuer(struct discovery *discovery, struct span name, struct error *err) {
    buf_clear(&discovery->issuer);
    json_string(name, &discovery->issuer);
    int found = fetch_issuer_metadata(discovery, err);
    if (found == 0)
        return error_set(err, "the issuer %.300s publishes no metadata; tell the server's operator",
                         buf_str(&discovery->issuer));
    return found < 0 ? -1 : check_issuer_metadata(discovery, err);
}

static void add_scopes(struct buf *scope, struct span array) {
    struct span item;
    for (struct json_cursor at = json_items(array); json_next_item(&at, &item);) {
        AUTO_BUF struct buf text = {0};
        json_string(item, &text);
        scope_add(scope, buf_view(&text));
    }
}

/* If no issuer can be used, the error is about the first. */
static int use_resource_metadata(struct span document, const struct url *server,
                                 struct discovery *discovery, struct error *err) {
    json_string(json_get(document, "resource"), &discovery->resource);
    if (!discovery_resource_fits(buf_view(&discovery->resource), server))
        return error_set(err,
                         "refusing the metadata of %s, which asks for a token for another "
                         "resource; tell the server's operator",
                         server->origin);
    if (discovery->scope.len == 0)
        add_scopes(&discovery->scope, json_get(document, "scopes_supported"));
    struct span item;
    struct json_cursor at = json_items(json_get(document, "authorization_servers"));
    error_format(err, "the metadata of %s names no issuer", server->origin);
    for (int count = 0; count < ISSUERS_MAX && json_next_item(&at, &item); count++)
        if (try_issuer(discovery, item, count == 0 ? err : NULL) == 0)
            return 0;
    return -1;
}

static void put_default_metadata(struct buf *metadata, const char *origin) {
    buf_printf(metadata,
               "{\"authorization_endpoint\":\"%s/authorize\",\"token_endpoint\":\"%s/token\","
               "\"registration_endpoint\":\"%s/register\"}",
               origin, origin, origin);
}

/* In the revision 2025-03-26, the server's own origin is the issuer. */
static int use_own_origin(const struct url *server, struct discovery *discovery,
                          struct error *err) {
    AUTO_FREE char *with_slash = text_format("%s/", server->origin);
    buf_printf(&discovery->resource, "%s%s", server->origin,
               strcmp(server->path, "/") != 0 ? server->path : "");
    buf_add_str(&discovery->issuer, server->origin);
    int found = fetch_issuer_metadata(discovery, err);
    if (found == 0)
        put_default_metadata(&discovery->metadata, server->origin);
    if (json_string_is(discovery_get(discovery, "issuer"), with_slash))
        buf_add_char(&discovery->issuer, '/');
    return found > 0 ? check_issuer_metadata(discovery, err) : found;
}

int discovery_run(const struct spec *spec, const struct remote_target *target,
                  struct discovery *discovery, struct error *err) {
    AUTO_CHALLENGE struct challenge challenge = {0};
    AUTO_BUF struct buf document = {0};
    int is_asked = find_challenge(spec, target, discovery, &challenge, err);
    if (is_asked < 0)
        return -1;
    scope_add(&discovery->scope, buf_view(&challenge.scope));
    int found =
        fetch_resource_metadata(&target->url, &challenge, &discovery->reach, &document, err);
    if (found < 0)
        return -1;
    if (found > 0)
        return use_resource_metadata(buf_view(&document), &target->url, discovery, err);
    if (is_asked == 0)
        return error_set_kind(err, ERROR_NOT_FOUND, "%s does not ask for a login",
                              target->url.origin);
    if (challenge.metadata_url.len > 0)
        return error_set(err,
                         "%s names metadata for its login, but does not serve it; tell the "
                         "server's operator",
                         target->url.origin);
    return use_own_origin(&target->url, discovery, err);
}

void discovery_free(struct discovery *discovery) {
    buf_free(&discovery->resource);
    buf_free(&discovery->scope);
    buf_free(&discovery->issuer);
    buf_free(&discovery->metadata);
}
