#include "oauth/fetch.h"

#include <netdb.h>

#include "base/json.h"
#include "base/text.h"
#include "egress/upstream_proxy.h"
#include "os/settings.h"
#include "remote/transfer.h"

#define ANSWER_MAX_BYTES MIB
#define LIMIT_S 30
#define REDIRECTS_MAX 5

/* A rule for a private host always has an exact name and a port. */
static bool names_private_host(const struct host_rule *rule, const struct url *url) {
    return rule->may_be_private && rule->port == url->port && strcmp(rule->name, url->host) == 0;
}

unsigned reach_zones_for(const struct reach *reach, const struct url *url) {
    for (size_t i = 0; reach->hosts != NULL && i < reach->hosts->len; i++)
        if (names_private_host(&reach->hosts->items[i], url))
            return ZONE_ANY;
    return reach->zones;
}

static int suggest_grant(const struct url *url, enum zone refused, struct error *err) {
    char name[HOST_NAME_BYTES];
    if (refused != ZONE_PRIVATE || !host_name_read(span_of(url->host), name))
        return -1;
    return error_add_fix(err, "if that is your company's issuer, add --allow-private-host %s:%u",
                         name, url->port);
}

/* A name that our resolver does not know passes: a proxy or a browser may know it. */
static int check_addresses(const struct url *url, unsigned zones, struct error *err) {
    struct addrinfo *found = NULL;
    uint64_t trusts_fake_ip = 0;
    int result = setting_number(SETTING_TRUST_FAKE_IP, &trusts_fake_ip, err);
    if (result < 0 ||
        getaddrinfo(url->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return result;
    for (const struct addrinfo *one = found; one != NULL && result == 0; one = one->ai_next) {
        enum zone zone = zone_of_address(one->ai_addr, trusts_fake_ip == 1);
        if ((zone & zones) != 0)
            continue;
        zone_refuse(url->host, zone, err);
        result = suggest_grant(url, zone, err);
    }
    freeaddrinfo(found);
    return result;
}

int reach_check(const struct reach *reach, const struct url *url, struct error *err) {
    unsigned zones = reach_zones_for(reach, url);
    if (zone_check_url(url, zones, err) < 0)
        return -1;
    if (url_is_loopback(url) || upstream_proxy_for(url->host, url->port) != NULL)
        return 0;
    return check_addresses(url, zones, err);
}

/* One request, on a loop of its own. */
struct hop {
    struct fetch *fetch;
    struct transfers *transfers;
    struct transfer *transfer;
    bool is_redirect;
    struct buf location;
    struct error failure;
};

static void on_ended(void *context, const struct error *failure) {
    struct hop *hop = context;
    if (failure != NULL)
        hop->failure = *failure;
    transfers_close(hop->transfers);
}

static void on_head(void *context) {
    struct hop *hop = context;
    struct fetch *fetch = hop->fetch;
    fetch->status = transfer_status(hop->transfer);
    fetch->zone = transfer_zone(hop->transfer);
    hop->is_redirect = transfer_is_redirect(hop->transfer);
    transfer_header(hop->transfer, "Location", &hop->location);
    buf_clear(&fetch->challenge);
    transfer_header(hop->transfer, "WWW-Authenticate", &fetch->challenge);
    if (fetch->wants_only_head || hop->is_redirect)
        on_ended(hop, NULL);
}

static void on_data(void *context, struct span bytes) {
    struct hop *hop = context;
    struct error why;
    buf_add_span(&hop->fetch->answer, bytes);
    if (hop->fetch->answer.len <= ANSWER_MAX_BYTES)
        return;
    error_format(&why, "an answer during the login is over %zu KiB", ANSWER_MAX_BYTES / KIB);
    on_ended(hop, &why);
}

static int run_hop(struct hop *hop, const struct url *url, unsigned zones, struct error *err) {
    static const struct transfer_events events = {
        .head = on_head, .data = on_data, .ended = on_ended};
    const struct fetch *fetch = hop->fetch;
    const struct transfer_request request = {.method = fetch->body.ptr != NULL ? "POST" : "GET",
                                             .url = url,
                                             .headers = fetch->headers.ptr != NULL
                                                            ? fetch->headers
                                                            : span_of("Accept: application/json\n"),
                                             .body = fetch->body,
                                             .limit_s = LIMIT_S};
    uv_loop_t loop;
    if (uv_loop_init(&loop) < 0)
        return error_set(err, "cannot start the event loop");
    hop->transfers = transfers_open(&loop, &(struct route){.zones = zones}, &hop->failure);
    if (hop->transfers != NULL)
        hop->transfer = transfer_start(hop->transfers, &request, &events, hop, &hop->failure);
    if (hop->transfer == NULL)
        transfers_close(hop->transfers);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return hop->failure.text[0] != '\0' ? error_copy(err, &hop->failure) : 0;
}

/* Returns 1 if `url` has moved on to where a redirect leads. */
static int fetch_once(struct fetch *fetch, const struct reach *reach, struct url *url,
                      struct error *err) {
    struct hop hop = {.fetch = fetch};
    AUTO_FREE char *origin = text_copy(span_of(url->origin));
    int result = run_hop(&hop, url, reach_zones_for(reach, url), err);
    AUTO_BUF struct buf location = hop.location;
    if (result < 0 && hop.failure.kind == ERROR_DENIED)
        (void)reach_check(reach, url, err); /* its error also says which flag allows the host */
    if (result < 0 || !hop.is_redirect)
        return result;
    if (url_parse(buf_view(&location), url, url, err) < 0)
        return error_wrap(err, "%s redirects to what cannot be followed", origin);
    bool is_confidential = fetch->headers.ptr != NULL || fetch->body.ptr != NULL;
    if (is_confidential && strcmp(origin, url->origin) != 0)
        return error_set(err, "%s redirects to another origin, %s, which may not have what we send",
                         origin, url->origin);
    return 1;
}

int fetch_run(struct fetch *fetch, const struct reach *reach, struct error *err) {
    AUTO_URL struct url url = {0};
    int result = 1;
    fetch->answer.secret = true;
    if (url_parse(fetch->url, NULL, &url, err) < 0)
        return error_wrap(err, "the server names a URL that cannot be used");
    for (int redirects = 0; result > 0 && redirects <= REDIRECTS_MAX; redirects++)
        result = fetch_once(fetch, reach, &url, err);
    if (result > 0)
        return error_set(err, "%s redirects more than %d times", url.origin, REDIRECTS_MAX);
    if (json_parse(buf_view(&fetch->answer), &fetch->json, NULL) < 0 ||
        json_type(fetch->json) != JSON_OBJECT)
        fetch->json = SPAN_NONE;
    return result;
}

int fetch_explain(const struct fetch *fetch, const char *what, struct error *err) {
    AUTO_BUF struct buf said = {0};
    AUTO_BUF struct buf line = {0};
    if (!json_string(json_get(fetch->json, "error"), &said))
        buf_printf(&said, "HTTP %d", fetch->status);
    if (json_type(json_get(fetch->json, "error_description")) == JSON_STRING)
        buf_add_str(&said, ", ");
    json_string(json_get(fetch->json, "error_description"), &said);
    text_put_safe_line(&line, buf_view(&said));
    return error_set(err, "the issuer refused %s: %.400s", what, buf_str(&line));
}

void fetch_free(struct fetch *fetch) {
    buf_free(&fetch->challenge);
    buf_free(&fetch->answer);
}
