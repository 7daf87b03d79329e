#include "broker/placeholder.h"

#include "base/text.h"
#include "os/platform.h"

#define SECRET_PART_MIN_BYTES 8 /* that have to follow a prefix */
#define FIRST_WORD_MAX_BYTES 6
#define RANDOM_WORD_MIN_BYTES 12
#define TRIES_MAX 64

/* Words that services put first, each before a separator. */
static const char *const public_words[] = {
    "sk",     "pk",     "rk",     "tk",     "fc",    "live",  "test",    "prod",   "dev",
    "proj",   "ant",    "or",     "v1",     "api",   "api03", "pat",     "key",    "na1",
    "eu1",    "admin",  "ghp",    "gho",    "ghs",   "ghu",   "glpat",   "github", "xoxb",
    "xoxp",   "xapp",   "ntn",    "tvly",   "pplx",  "figd",  "svcacct", "sbp",    "secret",
    "sntrys", "sntryu", "ctx7sk", "CCIPAT", "Bearer"};
/* And those with no separator. */
static const char *const public_starts[] = {"AIza", "BSA", "eyJ", "ATATT"};

static bool is_separator(char byte) {
    return text_is_one_of(byte, "-_.: =");
}

static bool has_only(struct span text, const char *alphabet) {
    for (size_t i = 0; i < text.len; i++)
        if (!is_separator(text.ptr[i]) && span_find(span_of(alphabet), text.ptr[i]) == NULL)
            return false;
    return true;
}

/* An unknown first word counts if it cannot be a group of hexadecimal digits, nor the start of a
 * passphrase. */
static bool is_public_word(struct span word, struct span rest, bool is_first) {
    static const char lower_case[] = "abcdefghijklmnopqrstuvwxyz";
    for (size_t i = 0; i < COUNT_OF(public_words); i++)
        if (span_is(word, public_words[i]))
            return true;
    size_t next_len = 0;
    while (next_len < rest.len && !is_separator(rest.ptr[next_len]))
        next_len++;
    struct span next = span_head(rest, next_len);
    bool is_random = next.len >= RANDOM_WORD_MIN_BYTES && !has_only(next, lower_case);
    return is_first && word.len <= FIRST_WORD_MAX_BYTES && has_only(word, lower_case) &&
           !has_only(word, "abcdef") &&
           (is_random || span_is(next, "live") || span_is(next, "test"));
}

size_t placeholder_prefix_len(struct span key) {
    size_t len = 0;
    for (size_t at = 0; at + SECRET_PART_MIN_BYTES < key.len; at++) {
        if (!is_separator(key.ptr[at]))
            continue;
        if (!is_public_word(span_skip(span_head(key, at), len), span_skip(key, at + 1), len == 0))
            break;
        len = at + 1;
    }
    struct span rest = span_skip(key, len);
    for (size_t i = 0; i < COUNT_OF(public_starts); i++)
        if (span_starts(rest, public_starts[i]) && rest.len >= (size_t)2 * SECRET_PART_MIN_BYTES)
            return len + strlen(public_starts[i]);
    return len;
}

/* One alphabet for the whole key: to keep each character's class would give some of it away. */
static const char *alphabet_of(struct span secret_part) {
    static const char *const narrow[] = {"0123456789", "0123456789abcdef", "0123456789ABCDEF",
                                         "0123456789abcdefghijklmnopqrstuvwxyz"};
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        if (has_only(secret_part, narrow[i]))
            return narrow[i];
    return "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
}

static int put_random_like(struct span secret_part, struct buf *out, struct error *err) {
    const char *alphabet = alphabet_of(secret_part);
    for (size_t i = 0; i < secret_part.len; i++) {
        uint32_t random;
        if (platform_random(&random, sizeof random, err) < 0)
            return -1;
        const char *byte = &secret_part.ptr[i];
        buf_add(out, is_separator(*byte) ? byte : &alphabet[random % strlen(alphabet)], 1);
    }
    return 0;
}

int placeholder_make(struct span key, struct buf *out, struct error *err) {
    size_t start = out->len;
    size_t prefix_len = placeholder_prefix_len(key);
    for (int tries = 0; tries < TRIES_MAX; tries++) {
        buf_add_span(out, span_head(key, prefix_len));
        if (put_random_like(span_skip(key, prefix_len), out, err) < 0)
            return -1;
        if (!span_equals(span_skip(buf_view(out), start), key))
            return 0;
        buf_truncate(out, start);
    }
    return error_set(err, "it has only separators");
}
