#include "servers/fetch/robots.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define QUOTE_MAX_BYTES 200

/* The rules of all groups for one agent, reduced to the one that decides. */
struct robots_verdict {
    bool has_group;
    bool in_group; /* the group being read is one of them */
    size_t length; /* of the longest pattern that matched */
    bool forbids;
    struct span line;
};

/* "Name" in "Name/1.0 (more)". */
static struct span product_token(struct span agent) {
    size_t len = 0;
    while (len < agent.len && (isalnum((unsigned char)agent.ptr[len]) || agent.ptr[len] == '_' ||
                               agent.ptr[len] == '-'))
        len++;
    return span_head(agent, len);
}

static bool is_for_product(struct span agent, struct span token) {
    struct span named = product_token(agent);
    return token.len > 0 && named.len == token.len &&
           strncasecmp(named.ptr, token.ptr, token.len) == 0;
}

/* Gives each byte one spelling. Only a pattern keeps `*`, and `$` at its end. */
static void put_canonical(struct buf *out, struct span text, bool is_pattern) {
    for (size_t i = 0; i < text.len; i++) {
        int byte = (unsigned char)text.ptr[i];
        const char *plain = "-._~:/?#[]@!&'()+,;=";
        if (byte == '%' && i + 2 < text.len && text_hex_value(text.ptr[i + 1]) >= 0 &&
            text_hex_value(text.ptr[i + 2]) >= 0) {
            byte = text_hex_value(text.ptr[i + 1]) * 16 + text_hex_value(text.ptr[i + 2]);
            plain = "-._~";
            i += 2;
        } else if (is_pattern && (byte == '*' || (byte == '$' && i + 1 == text.len))) {
            plain = "*$";
        }
        if (isalnum(byte) || text_is_one_of((char)byte, plain))
            buf_add_char(out, (char)byte);
        else
            buf_printf(out, "%%%02X", (unsigned)byte);
    }
}

/* Taking the earliest place for each piece between stars needs no backtracking. */
static bool matches(struct span pattern, struct span target) {
    bool is_anchored = pattern.ptr[pattern.len - 1] == '$';
    pattern.len -= is_anchored;
    for (bool is_first = true;; is_first = false) {
        const char *star = span_find(pattern, '*');
        struct span piece = star != NULL ? span_between(pattern.ptr, star) : pattern;
        if (piece.len > target.len)
            return false;
        if (star == NULL && is_anchored)
            return span_equals(piece, span_skip(target, is_first ? 0 : target.len - piece.len));
        const char *found =
            memmem(target.ptr, is_first ? piece.len : target.len, piece.ptr, piece.len);
        if (found == NULL || star == NULL)
            return found != NULL;
        target = span_between(found + piece.len, span_end(target));
        pattern = span_skip(pattern, piece.len + 1);
    }
}

static void consider(struct robots_verdict *verdict, size_t length, bool forbids,
                     struct span line) {
    if (!verdict->in_group || length < verdict->length || (length == verdict->length && forbids))
        return;
    verdict->length = length;
    verdict->forbids = forbids;
    verdict->line = line;
}

/* Takes the next "key: value" off `rest`. A line ends at CR or LF, and a comment at its end. */
static bool next_record(struct span *rest, struct span *line, struct span *key,
                        struct span *value) {
    while (rest->len > 0) {
        size_t len = 0;
        while (len < rest->len && rest->ptr[len] != '\r' && rest->ptr[len] != '\n')
            len++;
        struct span whole = span_head(*rest, len);
        *rest = span_skip(*rest, len + 1);
        if (!text_split(&whole, '#', line) || span_find(*line, ':') == NULL)
            continue;
        *value = *line = text_trim(*line);
        text_split(value, ':', key);
        *key = text_trim(*key);
        *value = text_trim(*value);
        return true;
    }
    return false;
}

int fetch_robots_check(struct span robots, const char *user_agent, const char *target,
                       struct error *err) {
    AUTO_BUF struct buf wanted = {0};
    AUTO_BUF struct buf pattern = {0};
    struct robots_verdict ours = {0};
    struct robots_verdict anyone = {0};
    struct span token = product_token(span_of(user_agent));
    put_canonical(&wanted, span_of(target), false);
    robots = text_without_bom(robots);
    bool after_rule = false;
    for (struct span line, key, value; next_record(&robots, &line, &key, &value);) {
        bool forbids = text_is_in_any_case(key, "disallow");
        if (text_is_in_any_case(key, "user-agent")) {
            ours.in_group = (ours.in_group && !after_rule) || is_for_product(value, token);
            anyone.in_group = (anyone.in_group && !after_rule) || span_is(value, "*");
            ours.has_group |= ours.in_group;
            after_rule = false;
        } else if (forbids || text_is_in_any_case(key, "allow")) {
            after_rule = true;
            buf_truncate(&pattern, 0);
            put_canonical(&pattern, value, true);
            if (pattern.len > 0 && matches(buf_view(&pattern), buf_view(&wanted))) {
                consider(&ours, pattern.len, forbids, line);
                consider(&anyone, pattern.len, forbids, line);
            }
        }
    }
    const struct robots_verdict *verdict = ours.has_group ? &ours : &anyone;
    if (!verdict->forbids || strcmp(target, "/robots.txt") == 0)
        return 0;
    return error_set(err, "it has the rule \"%.*s\"",
                     SPAN_ARG(span_head(verdict->line, QUOTE_MAX_BYTES)));
}
