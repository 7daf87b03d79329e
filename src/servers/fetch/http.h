/* The GET requests of one tool call, which share connections, cookies and a deadline. */
#pragma once

#include <curl/curl.h>

#include "servers/core/builtin.h"
#include "servers/fetch/url.h"

/* Start with {0}. */
struct fetch_http {
    const struct builtin_call *call;
    CURLM *multi;
    CURL *easy;
    int64_t deadline;
    char detail[CURL_ERROR_SIZE];
};

/* Start with {.max_bytes = ...}; it may be used again. */
struct fetch_response {
    size_t max_bytes; /* of the body, after decompression */
    struct buf body;
    bool is_cut;
    long status;
    /* These two are borrowed until the next request. */
    const char *content_type; /* may be empty */
    const char *redirect;     /* an absolute URL, or NULL */
};

/* call->settings are fetch_settings. Close it whatever the outcome. */
int fetch_http_open(struct fetch_http *http, const struct builtin_call *call, struct error *err);
void fetch_http_close(struct fetch_http *http);

/* Follows no redirect. Any HTTP status is a success. */
int fetch_get(struct fetch_http *http, const struct fetch_url *url, struct fetch_response *response,
              struct error *err);
void fetch_response_free(struct fetch_response *response);
