/* Keeps web pages out. A page's own name can be made to lead to this machine (DNS rebinding), but
 * the browser then still sends that name as Host, and the page's site as Origin. */
#pragma once

#include "endpoint/options.h"
#include "http/head.h"
#include "http/tls.h"

/* Each is true also for a request without that header. `tls` is NULL without TLS. */
bool host_is_ours(const struct endpoint_options *options, SSL_CTX *tls,
                  const struct http_head *head);
bool origin_is_ours(const struct endpoint_options *options, const struct http_head *head);
