#include "base/text.h"

#include <strings.h>

#include "base/utf8.h"

#define SUGGEST_MAX_BYTES 64

char *text_format(const char *format, ...) {
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return buf_take(&text);
}

char *text_copy(struct span text) {
    struct buf copy = {0};
    buf_add_span(&copy, text);
    return buf_take(&copy);
}

bool text_split(struct span *rest, char separator, struct span *part) {
    if (rest->len == 0)
        return false;
    const char *found = span_find(*rest, separator);
    *part = found != NULL ? span_between(rest->ptr, found) : *rest;
    *rest = span_skip(*rest, part->len + 1);
    return true;
}

struct span text_before(const char *text, const char *stops) {
    return (struct span){text, strcspn(text, stops)};
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct span text_trim(struct span text) {
    while (text.len > 0 && is_blank(text.ptr[0]))
        text = span_skip(text, 1);
    while (text.len > 0 && is_blank(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

void text_join_lines(struct buf *text) {
    for (const char *ends = "\r\n"; *ends != '\0'; ends++) {
        struct span rest = buf_view(text);
        for (const char *at; (at = span_find(rest, *ends)) != NULL;) {
            text->data[at - text->data] = ' ';
            rest = span_between(at, span_end(rest));
        }
    }
}

struct span text_without_bom(struct span text) {
    static const char mark[] = "\xEF\xBB\xBF";
    return span_skip(text, span_starts(text, mark) ? strlen(mark) : 0);
}

bool text_ends(const char *text, const char *suffix) {
    size_t len = strlen(text);
    size_t suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool text_is_in_any_case(struct span text, const char *word) {
    return text.len == strlen(word) &&
           (text.len == 0 || strncasecmp(text.ptr, word, text.len) == 0);
}

bool text_starts_in_any_case(struct span text, const char *prefix) {
    return text_is_in_any_case(span_head(text, strlen(prefix)), prefix);
}

bool text_is_one_of(char byte, const char *bytes) {
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

bool text_is_visible_ascii(struct span text, const char *refused) {
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        if (byte < '!' || byte > '~' || text_is_one_of(text.ptr[i], refused))
            return false;
    }
    return true;
}

bool text_to_uint(struct span text, uint64_t max, uint64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] < '0' || text.ptr[i] > '9')
            return false;
        uint64_t digit = (uint64_t)(text.ptr[i] - '0');
        if (digit > max || value > (max - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *out = value;
    return text.len > 0;
}

bool text_to_bool(const char *text, bool *out) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2 == 1;
            return true;
        }
    }
    return false;
}

int text_hex_value(char digit) {
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

void text_put_hex(struct buf *out, const unsigned char *bytes, size_t count) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++)
        buf_add(out, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 0xF]}, 2);
}

void text_put_host(struct buf *out, const char *host) {
    buf_printf(out, strchr(host, ':') != NULL ? "[%s]" : "%s", host);
}

bool text_drives_a_terminal(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void put_safe(struct buf *out, struct span text, bool keep_layout) {
    while (text.len > 0) {
        uint32_t code = 0;
        size_t count = utf8_decode(text, &code);
        if (count > 0 &&
            (!text_drives_a_terminal(code) || (keep_layout && (code == '\n' || code == '\t'))))
            buf_add(out, text.ptr, count);
        else if (count > 1)
            buf_printf(out, "\\u%04x", code);
        else if (code == '\n')
            buf_add_str(out, "\\n");
        else
            buf_printf(out, "\\x%02x", (unsigned char)text.ptr[0]);
        text = span_skip(text, count > 0 ? count : 1);
    }
}

void text_put_safe(struct buf *out, struct span text) {
    put_safe(out, text, true);
}

void text_put_safe_line(struct buf *out, struct span text) {
    put_safe(out, text, false);
}

/* Levenshtein's; both words are at most SUGGEST_MAX_BYTES long. */
static size_t edit_distance(struct span a, struct span b) {
    size_t row[SUGGEST_MAX_BYTES + 1] = {0};
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replaced = diagonal + (a.ptr[i - 1] != b.ptr[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.len];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate) {
    struct span word = span_head(span_of(suggestion->word), SUGGEST_MAX_BYTES);
    size_t distance = edit_distance(word, span_head(span_of(candidate), SUGGEST_MAX_BYTES));
    if (word.len >= 3 && span_starts(span_of(candidate), suggestion->word))
        distance = min_size(distance, 2);
    bool close = distance <= 2 && distance < word.len;
    if (close && (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
