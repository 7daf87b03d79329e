#include "endpoint/options.h"

#include "base/alphabet.h"

#define HOST_NAME_CHARACTERS ALNUM ".-_"

const struct endpoint_flag_row endpoint_flags[ENDPOINT_FLAG_COUNT] = {
    [ENDPOINT_HTTP] = {"http", "[HOST:]PORT", "Take clients at /mcp on this port, not on stdio",
                       false},
    [ENDPOINT_TOKEN] = {"token", "[NAME=]SOURCE",
                        "A caller's bearer token: env:VAR, file:PATH or cmd:COMMAND", true},
    [ENDPOINT_TOKEN_DIR] = {"token-dir", "DIR", "A token for each caller, in a file of that name",
                            false},
    [ENDPOINT_NO_TOKEN] = {"no-token", NULL, "Ask for no token; only on loopback", false},
    [ENDPOINT_TLS_CERT] = {"tls-cert", "FILE", "Speak HTTPS, with this chain of certificates",
                           false},
    [ENDPOINT_TLS_KEY] = {"tls-key", "FILE", "The certificate's key", false},
    [ENDPOINT_NO_TLS] = {"no-tls", NULL, "Speak plain HTTP beyond loopback, as behind a proxy",
                         false},
    [ENDPOINT_NAME] = {"http-name", "HOST", "A host name that clients reach the port by", true},
};

const char *endpoint_option(const struct endpoint_options *options, enum endpoint_flag flag) {
    return options->values[flag].len > 0 ? options->values[flag].items[0] : NULL;
}

static bool has(const struct endpoint_options *options, enum endpoint_flag flag) {
    return endpoint_option(options, flag) != NULL;
}

int endpoint_options_add(struct endpoint_options *options, enum endpoint_flag flag,
                         const char *value, struct error *err) {
    const struct endpoint_flag_row *row = &endpoint_flags[flag];
    if (strv_has(&options->values[flag], value))
        return 0;
    if (has(options, flag) && !row->repeats)
        return error_set(err, "--%s is given twice; keep one", row->name);
    if (row->value != NULL && value[0] == '\0')
        return error_set(err, "--%s needs a value: --%s %s", row->name, row->name, row->value);
    strv_add(&options->values[flag], value);
    return 0;
}

static int check_tokens(const struct endpoint_options *options, struct error *err) {
    if (!has(options, ENDPOINT_NO_TOKEN))
        return 0;
    if (has(options, ENDPOINT_TOKEN) || has(options, ENDPOINT_TOKEN_DIR))
        return error_set(err, "--no-token is given together with a token; keep one");
    if (!options->address.is_loopback)
        return error_set(err,
                         "--no-token is only for loopback, and other machines can reach %s; drop "
                         "--no-token, or listen on 127.0.0.1",
                         options->address.host);
    if (has(options, ENDPOINT_NAME))
        return error_set(err, "--no-token is only for loopback, and --http-name lets in callers "
                              "from elsewhere; drop one of them");
    return 0;
}

static int check_tls(const struct endpoint_options *options, struct error *err) {
    bool has_tls = has(options, ENDPOINT_TLS_CERT);
    if (has_tls != has(options, ENDPOINT_TLS_KEY))
        return error_set(err, "--tls-cert and --tls-key go together; give both");
    if (has_tls && has(options, ENDPOINT_NO_TLS))
        return error_set(err, "--no-tls is given together with a certificate; keep one");
    if (!has_tls && !options->address.is_loopback && !has(options, ENDPOINT_NO_TLS))
        return error_set(err,
                         "%s is not loopback, so tokens and messages would cross the network in "
                         "the clear; add --tls-cert FILE --tls-key FILE, or --no-tls if a proxy in "
                         "front does the TLS",
                         options->address.host);
    return 0;
}

static int check_names(const struct strv *names, struct error *err) {
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->items[i];
        struct http_address address;
        if (name[strspn(name, HOST_NAME_CHARACTERS)] != '\0' &&
            !http_address_of(span_of(name), 0, &address))
            return error_set(err,
                             "--http-name: '%s' is not a host name; write it with no scheme, port "
                             "or wildcard, as in mcp.example.com",
                             name);
    }
    return 0;
}

int endpoint_options_check(struct endpoint_options *options, struct error *err) {
    if (!has(options, ENDPOINT_HTTP)) {
        for (enum endpoint_flag flag = 0; flag < ENDPOINT_FLAG_COUNT; flag++)
            if (has(options, flag))
                return error_set(err, "--%s is for an HTTP endpoint; add --http PORT",
                                 endpoint_flags[flag].name);
        return 0;
    }
    if (http_address_parse(endpoint_option(options, ENDPOINT_HTTP), &options->address, err) < 0)
        return error_wrap(err, "--http");
    if (check_tokens(options, err) < 0)
        return -1;
    if (check_tls(options, err) < 0)
        return -1;
    return check_names(&options->values[ENDPOINT_NAME], err);
}

void endpoint_put_url(const struct endpoint_options *options, struct buf *url) {
    const struct http_address *address = &options->address;
    const char *host = address->is_any ? "localhost" : address->host;
    if (has(options, ENDPOINT_NAME))
        host = endpoint_option(options, ENDPOINT_NAME);
    buf_printf(url, "%s://%s:%d" ENDPOINT_PATH, has(options, ENDPOINT_TLS_CERT) ? "https" : "http",
               host, address->port);
}

void endpoint_options_free(struct endpoint_options *options) {
    for (enum endpoint_flag flag = 0; flag < ENDPOINT_FLAG_COUNT; flag++)
        strv_free(&options->values[flag]);
}
