#include "servers/fetch/http.h"

#include "base/clock.h"
#include "servers/fetch/settings.h"

#define DOWNLOAD_MAX_S 30 /* for all requests of a call; the official server's figure */

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    struct fetch_response *response = context;
    struct span offered = {bytes, size * count};
    struct span kept = span_head(offered, response->max_bytes - response->body.len);
    buf_add_span(&response->body, kept);
    response->is_cut |= kept.len < offered.len;
    return response->is_cut ? 0 : offered.len;
}

int fetch_http_open(struct fetch_http *http, const struct builtin_call *call, struct error *err) {
    const struct fetch_settings *settings = call->settings;
    http->call = call;
    http->deadline = clock_ms() + (int64_t)DOWNLOAD_MAX_S * 1000;
    http->multi = memory_check(curl_multi_init());
    CURL *easy = http->easy = memory_check(curl_easy_init());
    const struct {
        CURLoption option;
        const char *value;
    } texts[] = {
        {CURLOPT_PROTOCOLS_STR, "http,https"},
        {CURLOPT_ACCEPT_ENCODING, ""}, /* all that this libcurl can decode */
        {CURLOPT_COOKIEFILE, ""},      /* in memory: some sites set one and redirect */
        {CURLOPT_USERAGENT, settings->user_agent},
        {CURLOPT_PROXY, settings->proxy_url},
        {CURLOPT_CAINFO, settings->ca_file},
    };
    CURLcode code = curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    for (size_t i = 0; i < COUNT_OF(texts) && code == CURLE_OK; i++)
        if (texts[i].value != NULL)
            code = curl_easy_setopt(easy, texts[i].option, texts[i].value);
    if (code == CURLE_OK)
        code = curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, http->detail);
    if (code == CURLE_OK)
        code = curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    return code == CURLE_OK ? 0 : error_set(err, "libcurl: %s", curl_easy_strerror(code));
}

void fetch_http_close(struct fetch_http *http) {
    curl_easy_cleanup(http->easy);
    curl_multi_cleanup(http->multi);
}

static CURLcode transfer(struct fetch_http *http) {
    struct curl_waitfd cancel = {.fd = http->call->cancel_fd, .events = CURL_WAIT_POLLIN};
    for (int running = 1, left;;) {
        if (curl_multi_perform(http->multi, &running) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
        const CURLMsg *message = curl_multi_info_read(http->multi, &left);
        if (message != NULL)
            return message->data.result;
        if (http->call->cancelled)
            return CURLE_ABORTED_BY_CALLBACK;
        int wait_ms = clock_left_ms(http->deadline);
        if (wait_ms == 0)
            return CURLE_OPERATION_TIMEDOUT;
        if (curl_multi_poll(http->multi, &cancel, 1, wait_ms, NULL) != CURLM_OK)
            return CURLE_OUT_OF_MEMORY;
    }
}

/* The sandbox refuses a name by not resolving it, and a connection by resetting it. */
static int explain(const struct fetch_http *http, const char *host, CURLcode code,
                   struct error *err) {
    const char *detail = http->detail[0] != '\0' ? http->detail : curl_easy_strerror(code);
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return error_set(err,
                         "cannot look up %.300s: there is no such name, or the sandbox does "
                         "not allow it (see --allow-host)",
                         host);
    case CURLE_COULDNT_CONNECT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SSL_CONNECT_ERROR:
        return error_set(err,
                         "the connection to %.300s failed (%s): it is down, or the sandbox "
                         "does not allow it (see --allow-host)",
                         host, detail);
    case CURLE_OPERATION_TIMEDOUT:
        return error_set(err, "%.300s did not finish answering in %d s", host, DOWNLOAD_MAX_S);
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(err, "the request to %.300s was cancelled", host);
    default:
        return error_set(err, "cannot fetch from %.300s: %s", host, detail);
    }
}

int fetch_get(struct fetch_http *http, const struct fetch_url *url, struct fetch_response *response,
              struct error *err) {
    CURL *easy = http->easy;
    buf_clear(&response->body);
    *response = (struct fetch_response){.max_bytes = response->max_bytes, .body = response->body};
    http->detail[0] = '\0';
    CURLcode code = curl_easy_setopt(easy, CURLOPT_URL, url->text);
    if (code == CURLE_OK)
        code = curl_easy_setopt(easy, CURLOPT_WRITEDATA, response);
    if (code != CURLE_OK)
        return error_set(err, "libcurl: %s", curl_easy_strerror(code));
    CURLMcode added = curl_multi_add_handle(http->multi, easy);
    if (added != CURLM_OK)
        return error_set(err, "libcurl: %s", curl_multi_strerror(added));
    code = transfer(http);
    curl_multi_remove_handle(http->multi, easy);
    if (code != CURLE_OK && !response->is_cut)
        return explain(http, url->host, code, err);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_getinfo(easy, CURLINFO_CONTENT_TYPE, &response->content_type);
    curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &response->redirect);
    if (response->content_type == NULL)
        response->content_type = "";
    return 0;
}

void fetch_response_free(struct fetch_response *response) {
    buf_free(&response->body);
}
