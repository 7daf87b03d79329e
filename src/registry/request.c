#include "registry/request.h"

#include <curl/curl.h>

#include "base/text.h"
#include "http/head.h"
#include "os/ca_bundle.h"
#include "os/settings.h"

#define CONNECT_LIMIT_S 10L
#define LIMIT_S 30L
#define REDIRECTS_MAX 5
#define HEADER_MAX_BYTES (16 * KIB)

/* The request to one URL. */
struct hop {
    struct registry_request *request;
    const struct url *url;
    bool is_own_origin;
    bool is_too_large;
    CURL *curl;
    struct curl_slist *headers;
    struct buf location;
};

static void hop_free(struct hop *hop) {
    curl_easy_cleanup(hop->curl);
    for (struct curl_slist *line = hop->headers; line != NULL; line = line->next)
        wipe(line->data, strlen(line->data));
    curl_slist_free_all(hop->headers);
    buf_free(&hop->location);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    struct hop *hop = context;
    struct buf *answer = &hop->request->answer;
    hop->is_too_large = size * count > hop->request->max_bytes - answer->len;
    if (hop->is_too_large)
        return 0;
    buf_add(answer, bytes, size * count);
    return size * count;
}

static size_t on_header(const char *bytes, size_t size, size_t count, void *context) {
    struct hop *hop = context;
    struct buf *challenge = &hop->request->challenge;
    struct http_header header;
    if (!http_header_parse(text_trim((struct span){bytes, size * count}), &header))
        return size * count;
    if (text_is_in_any_case(header.name, "Location") && hop->location.len == 0)
        buf_add_span(&hop->location, header.value);
    if (text_is_in_any_case(header.name, "WWW-Authenticate") && hop->is_own_origin &&
        challenge->len + header.value.len < HEADER_MAX_BYTES)
        buf_printf(challenge, "%.*s,", SPAN_ARG(header.value));
    return size * count;
}

static void add_header(struct hop *hop, const char *name, const char *value) {
    AUTO_BUF struct buf line = {.secret = true};
    if (value == NULL)
        return;
    buf_printf(&line, "%s: %s", name, value);
    hop->headers = memory_check(curl_slist_append(hop->headers, buf_str(&line)));
}

#define SET(option, value) (curl_easy_setopt(hop->curl, option, value) == CURLE_OK)

static int set_certificates(struct hop *hop, struct error *err) {
    AUTO_BUF struct buf pem = {0};
    if (ca_bundle_read_all(&pem, err) < 0)
        return -1;
    struct curl_blob blob = {.data = pem.data, .len = pem.len, .flags = CURL_BLOB_COPY};
    if (pem.len == 0 || (SET(CURLOPT_CAINFO_BLOB, &blob) && SET(CURLOPT_PROXY_CAINFO_BLOB, &blob)))
        return 0;
    return error_set(err, "this libcurl does not take a CA bundle");
}

/* But for loopback, libcurl takes the proxy from HTTPS_PROXY and NO_PROXY. */
static bool set_options(struct hop *hop) {
    const char *form = hop->request->form;
    return SET(CURLOPT_URL, hop->url->text) && SET(CURLOPT_NOSIGNAL, 1L) &&
           (!url_is_loopback(hop->url) || SET(CURLOPT_PROXY, "")) &&
           (form == NULL || SET(CURLOPT_POSTFIELDS, form)) &&
           SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
           SET(CURLOPT_CONNECTTIMEOUT, CONNECT_LIMIT_S) && SET(CURLOPT_TIMEOUT, LIMIT_S) &&
           SET(CURLOPT_USERAGENT, "mcp-box/" MCP_BOX_VERSION) &&
           SET(CURLOPT_HTTPHEADER, hop->headers) && SET(CURLOPT_WRITEFUNCTION, on_body) &&
           SET(CURLOPT_WRITEDATA, hop) && SET(CURLOPT_HEADERFUNCTION, on_header) &&
           SET(CURLOPT_HEADERDATA, hop);
}

static int explain(const struct hop *hop, CURLcode code, struct error *err) {
    const char *origin = hop->url->origin;
    if (hop->is_too_large)
        return error_set(err, "the answer of %s is over %zu KiB", origin,
                         hop->request->max_bytes / KIB);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set(err,
                         "the certificate of %s is not trusted, or is for another name; if your "
                         "company issued it, set %s to a file with the company's CA",
                         origin, setting_name(SETTING_CA_BUNDLE));
    return error_set_kind(err, ERROR_UNAVAILABLE, "cannot reach %s: %s", origin,
                          curl_easy_strerror(code));
}

static int perform(struct hop *hop, struct error *err) {
    struct registry_request *request = hop->request;
    buf_clear(&request->answer);
    buf_clear(&request->challenge);
    hop->curl = memory_check(curl_easy_init());
    add_header(hop, "Accept", request->accept);
    add_header(hop, "Authorization", hop->is_own_origin ? request->authorization : NULL);
    if (hop->url->is_https && set_certificates(hop, err) < 0)
        return -1;
    if (!set_options(hop))
        return error_set(err, "libcurl refuses the options of a request");
    CURLcode code = curl_easy_perform(hop->curl);
    curl_easy_getinfo(hop->curl, CURLINFO_RESPONSE_CODE, &request->status);
    return code == CURLE_OK ? 0 : explain(hop, code, err);
}

int registry_check_next_url(const struct url *from, const struct url *to, struct error *err) {
    if (url_is_loopback(to) && !url_is_loopback(from))
        return error_set(err, "%s sends us to %s, which is on this machine", from->origin,
                         to->origin);
    if (!to->is_https && !url_is_loopback(to))
        return error_set(err, "%s sends us to %s, which is not HTTPS", from->origin, to->origin);
    return 0;
}

/* Returns 1 if `url` has moved on to where a redirect leads. */
static int run_hop(struct registry_request *request, struct url *url, struct error *err) {
    AUTO(hop_free)
    struct hop hop = {
        .request = request, .url = url, .is_own_origin = url_same_origin(url, request->url)};
    if (perform(&hop, err) < 0)
        return -1;
    if (request->status / 100 != 3 || hop.location.len == 0)
        return 0;
    AUTO_URL struct url next = {0};
    if (url_parse(buf_view(&hop.location), url, &next, err) < 0)
        return error_wrap(err, "%s redirects to what cannot be followed", url->origin);
    if (registry_check_next_url(url, &next, err) < 0)
        return -1;
    if (request->form != NULL && !url_same_origin(url, &next))
        return error_set(err, "%s redirects to %s, which may not have your login", url->origin,
                         next.origin);
    return url_parse(span_of(next.text), NULL, url, err) < 0 ? -1 : 1;
}

int registry_request_run(struct registry_request *request, struct error *err) {
    AUTO_URL struct url url = {0};
    request->answer.secret = true;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(err, "cannot start libcurl");
    if (url_parse(span_of(request->url->text), NULL, &url, err) < 0)
        return -1;
    int result = 1;
    for (int redirects = 0; result > 0 && redirects <= REDIRECTS_MAX; redirects++)
        result = run_hop(request, &url, err);
    if (result > 0)
        return error_set(err, "%s redirects more than %d times", request->url->origin,
                         REDIRECTS_MAX);
    return result;
}

void registry_request_free(struct registry_request *request) {
    buf_free(&request->answer);
    buf_free(&request->challenge);
}
