/* The GET requests of one tool call, which share connections, cookies and a deadline. */
#pragma once

#include <curl/curl.h>

#include "servers/fetch/fetch.h"
#include "servers/fetch/url.h"

/* Start with {0}. */
struct fetch_session {
    const struct mcp_call *call;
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
    /* These two are borrowed until the session's next request. */
    const char *content_type; /* may be empty */
    const char *redirect;     /* an absolute URL, or NULL */
};

/* call->settings are fetch_settings. Close the session whatever the outcome. */
int fetch_session_open(struct fetch_session *session, const struct mcp_call *call,
                       struct error *err);
void fetch_session_close(struct fetch_session *session);

/* Follows no redirect. Any HTTP status is a success. */
int fetch_get(struct fetch_session *session, const struct fetch_url *url,
              struct fetch_response *response, struct error *err);
void fetch_response_free(struct fetch_response *response);
