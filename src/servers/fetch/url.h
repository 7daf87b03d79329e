/* http and https addresses, by libcurl's parser. */
#pragma once

#include "base/buf.h"

#define FETCH_URL_MAX_BYTES (8 * KIB) /* what most web servers take */

/* Start with {0}. */
struct fetch_url {
    char *text;   /* all of it, with spaces and non-ASCII bytes escaped */
    char *host;   /* name:port */
    char *target; /* path and query */
    char *robots; /* the address of its robots.txt */
};

/* Replaces *url with `text`, which may be relative if there is a `base`. Fails for other
 * schemes, and then leaves *url as it was. */
int fetch_url_parse(struct fetch_url *url, const char *text, const char *base, struct error *err);
void fetch_url_free(struct fetch_url *url);
#define AUTO_URL AUTO(fetch_url_free)
