/* The flags that put `run` or `serve` behind an HTTP endpoint. They are about the listener and not
 * about a box, so no spec holds them. */
#pragma once

#include "base/strv.h"
#include "http/address.h"

#define ENDPOINT_PATH "/mcp"

enum endpoint_flag {
    ENDPOINT_HTTP,
    ENDPOINT_TOKEN,
    ENDPOINT_TOKEN_DIR,
    ENDPOINT_NO_TOKEN,
    ENDPOINT_TLS_CERT,
    ENDPOINT_TLS_KEY,
    ENDPOINT_NO_TLS,
    ENDPOINT_NAME,
    ENDPOINT_FLAG_COUNT,
};

struct endpoint_flag_row {
    const char *name;
    const char *value; /* its name in help; NULL for a switch */
    const char *help;
    bool repeats;
};

extern const struct endpoint_flag_row endpoint_flags[ENDPOINT_FLAG_COUNT];

/* {0} has no flag. */
struct endpoint_options {
    struct strv values[ENDPOINT_FLAG_COUNT]; /* a switch has "" */
    struct http_address address;             /* set by endpoint_options_check */
};

int endpoint_options_add(struct endpoint_options *options, enum endpoint_flag flag,
                         const char *value, struct error *err);
/* Call it once all are added. Refuses flags that conflict, or that would leave the endpoint open to
 * a network by mistake. */
int endpoint_options_check(struct endpoint_options *options, struct error *err);
/* The flag's first value, or NULL if it was not given. */
const char *endpoint_option(const struct endpoint_options *options, enum endpoint_flag flag);
/* Appends the URL that a client uses. */
void endpoint_put_url(const struct endpoint_options *options, struct buf *url);
void endpoint_options_free(struct endpoint_options *options);
