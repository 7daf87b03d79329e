#include "egress/symptom.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "egress/localhost.h"

/* As the C libraries, Node, Python, Go, Java, Rust, curl, git and browsers put it. */
static const char *const network_phrases[] = {
    "enotfound",
    "eai_again",
    "enodata",
    "econn",
    "etimedout",
    "ehostunreach",
    "enetunreach",
    "epipe",
    "getaddrinfo",
    "gaierror",
    "name or service not known",
    "name resolution",
    "no address associated",
    "not resolve",
    "look up",
    "lookup",
    "to resolve",
    "unknown host",
    "unknownhost",
    "no such host",
    "bad address",
    "dns",
    "querysrv",
    "connect",
    "unreachable",
    "socket",
    "network",
    "net::err_",
    "ns_error_",
    "fetch failed",
    "failed to fetch",
    "cannot fetch",
    "failed to download",
    "error sending request",
    "request failed",
    "empty reply",
    "recv failure",
    "broken pipe",
    "reset by peer",
    "timed out",
    "timeout",
    "ssl",
    "tls",
    "eof",
    "offline",
};
static const char *const closed_port_phrases[] = {
    "econnrefused",         "connection refused",  "connection_refused",
    "connect call failed",  "couldn't connect to", "could not connect to",
    "failed to connect to", "can't connect to",    "cannot connect to",
};
static const char *const bare_phrases[] = {"fetch failed", "all connection attempts failed"};

static bool is_at(struct span text, size_t at, struct span phrase) {
    return tolower((unsigned char)text.ptr[at]) == phrase.ptr[0] &&
           strncasecmp(text.ptr + at, phrase.ptr, phrase.len) == 0;
}

/* A phrase has to begin a word, or a part of one such as the second in "APIConnectionError". */
static bool begins_word(struct span text, size_t at) {
    return at == 0 || !isalpha((unsigned char)text.ptr[at - 1]) ||
           (isupper((unsigned char)text.ptr[at]) && at + 1 < text.len &&
            (islower((unsigned char)text.ptr[at - 1]) || islower((unsigned char)text.ptr[at + 1])));
}

static bool has_any(struct span text, const char *const *phrases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct span phrase = span_of(phrases[i]);
        for (size_t at = 0; at + phrase.len <= text.len; at++)
            if (is_at(text, at, phrase) && begins_word(text, at))
                return true;
    }
    return false;
}

/* The second is all that the `shell` server says of a command that printed nothing. */
static bool gives_no_reason(struct span text) {
    text = text_trim(text);
    return text.len == 0 || span_starts(text, "[exit status ");
}

bool symptom_is_of_network(struct span text) {
    if (gives_no_reason(text))
        return true;
    /* A missing file's path or a stack trace can have any of the phrases. */
    if (span_contains(text, "ENOENT") || span_contains(text, "No such file or directory"))
        return false;
    if (symptom_closed_localhost_port(text) != 0)
        return false;
    return has_any(text, network_phrases, COUNT_OF(network_phrases));
}

bool symptom_is_closed_port(struct span text) {
    return has_any(text, closed_port_phrases, COUNT_OF(closed_port_phrases));
}

/* Only a line that tells of a closed port counts, as a log may name other ports before it. */
uint16_t symptom_closed_localhost_port(struct span text) {
    for (struct span line; text_split(&text, '\n', &line);) {
        uint16_t port = symptom_is_closed_port(line) ? localhost_next_port(&line) : 0;
        if (port != 0)
            return port;
    }
    return 0;
}

bool symptom_is_bare(struct span text) {
    return has_any(text, bare_phrases, COUNT_OF(bare_phrases));
}

static bool is_label_byte(struct span text, size_t at) {
    return at < text.len && (isalnum((unsigned char)text.ptr[at]) || text.ptr[at] == '-');
}

/* Whether the name at `start` is only a part of a longer one. */
static bool goes_on(struct span text, size_t start, size_t end) {
    if (start > 0 && (is_label_byte(text, start - 1) || text.ptr[start - 1] == '.'))
        return true;
    return is_label_byte(text, end) || (is_label_byte(text, end + 1) && text.ptr[end] == '.');
}

bool symptom_names_host(struct span text, const char *name) {
    struct span host = span_of(name);
    for (size_t at = 0; host.len > 1 && at + host.len <= text.len; at++)
        if (is_at(text, at, host) && !goes_on(text, at, at + host.len))
            return true;
    return false;
}
