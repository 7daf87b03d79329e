#include "broker/request_path.h"

#include "base/text.h"

#define DECODINGS_MAX 4

/* The byte that the text's first three spell, or -1. */
static int escaped_byte(struct span text) {
    if (text.len < 3 || text.ptr[0] != '%')
        return -1;
    int high = text_hex_value(text.ptr[1]);
    int low = text_hex_value(text.ptr[2]);
    return high >= 0 && low >= 0 ? high * 16 + low : -1;
}

/* With `keeps_marks`, no escape becomes a separator or a wildcard. */
static bool decode(struct span text, bool keeps_marks, struct buf *out) {
    bool is_well_formed = true;
    while (text.len > 0) {
        int byte = escaped_byte(text);
        is_well_formed &= byte >= 0 || text.ptr[0] != '%';
        if ((byte == '/' || byte == '*') && keeps_marks)
            buf_add_str(out, byte == '/' ? "%2F" : "%2A");
        else
            buf_add_char(out, (char)(byte >= 0 ? byte : text.ptr[0]));
        text = span_skip(text, byte >= 0 ? 3 : 1);
    }
    return is_well_formed;
}

bool request_path_decode(struct span text, struct buf *out) {
    return decode(text, false, out);
}

/* As the most forgiving chain of servers reads it: decoded again and again, with a backslash for a
 * slash, without what follows a ';' in a segment, and with no empty segments. It ends before any of
 * `stops`. False if it is encoded too deeply to tell. */
static bool read_loosely_until(struct span path, const char *stops, struct buf *out) {
    AUTO_BUF struct buf text = {0};
    bool is_decoded = false;
    buf_add_span(&text, path);
    for (int round = 0; round < DECODINGS_MAX && !is_decoded; round++) {
        struct buf next = {0};
        request_path_decode(buf_view(&text), &next);
        is_decoded = next.len == text.len;
        buf_free(&text);
        text = next;
    }
    bool is_in_parameters = false;
    for (size_t i = 0; i < text.len && span_find(span_of(stops), text.data[i]) == NULL; i++) {
        bool is_slash = text.data[i] == '/' || text.data[i] == '\\';
        is_in_parameters = !is_slash && (is_in_parameters || text.data[i] == ';');
        bool is_repeated = is_slash && out->len > 0 && out->data[out->len - 1] == '/';
        if (!is_in_parameters && !is_repeated)
            buf_add(out, is_slash ? "/" : &text.data[i], 1);
    }
    return is_decoded;
}

typedef bool path_reader(struct span path, struct buf *out);

static bool read_loosely(struct span path, struct buf *out) {
    return read_loosely_until(path, "", out);
}

/* A proxy that passes on the decoded path turns %3F into the start of a query. */
static bool read_behind_proxy(struct span path, struct buf *out) {
    return read_loosely_until(path, "?#", out);
}

static bool has_hidden_steps(path_reader *read, struct span path) {
    AUTO_BUF struct buf loose = {0};
    if (!read(path, &loose))
        return true;
    for (size_t i = 0; i < loose.len; i++) {
        unsigned char byte = (unsigned char)loose.data[i];
        if (byte < ' ' || byte == 0xC0 || byte == 0xC1) /* these begin an overlong '.' or '/' */
            return true;
    }
    struct span segment;
    for (struct span rest = buf_view(&loose); text_split(&rest, '/', &segment);)
        if (span_is(text_trim(segment), "..") || span_is(text_trim(segment), "."))
            return true;
    return false;
}

static void drop_last_segment(struct buf *path) {
    size_t len = path->len;
    while (len > 0 && path->data[--len] != '/')
        continue;
    buf_truncate(path, len);
}

bool request_path_normalize(struct span path, struct buf *out) {
    AUTO_BUF struct buf normal = {0};
    while (path.len > 0) {
        const char *next = span_find(span_skip(path, 1), '/');
        struct span segment = next != NULL ? span_between(path.ptr, next) : path;
        AUTO_BUF struct buf decoded = {0};
        path = span_skip(path, segment.len);
        if (!request_path_decode(segment, &decoded))
            return false;
        bool goes_up = span_is(buf_view(&decoded), "/..");
        if (goes_up)
            drop_last_segment(&normal);
        if (!goes_up && !span_is(buf_view(&decoded), "/."))
            buf_add_span(&normal, segment);
        else if (path.len == 0)
            buf_add_char(&normal, '/');
    }
    buf_add_span(out, buf_view(&normal));
    return !has_hidden_steps(read_loosely, buf_view(&normal)) &&
           !has_hidden_steps(read_behind_proxy, buf_view(&normal));
}

/* `reached[i]` says whether the pattern so far can match the first i bytes. So no text makes it
 * slow, as backtracking would be. */
static bool glob_matches(struct span pattern, struct span text) {
    bool *reached = memory_alloc(text.len + 1, sizeof *reached);
    bool is_alive = reached[0] = true;
    for (size_t at = 0; at < pattern.len && is_alive; at++) {
        if (pattern.ptr[at] == '*') {
            bool crosses = at + 1 == pattern.len || pattern.ptr[at + 1] == '*';
            for (size_t i = 0; i < text.len; i++)
                reached[i + 1] |= reached[i] && (crosses || text.ptr[i] != '/');
            continue;
        }
        is_alive = false;
        for (size_t i = text.len; i > 0; i--) {
            reached[i] = reached[i - 1] && text.ptr[i - 1] == pattern.ptr[at];
            is_alive |= reached[i];
        }
        reached[0] = false;
    }
    bool matches = reached[text.len];
    free(reached);
    return matches;
}

static bool read_strictly(struct span path, struct buf *out) {
    return decode(path, true, out);
}

static bool matches_when_read(path_reader *read, const char *pattern, struct span path) {
    AUTO_BUF struct buf read_pattern = {0};
    AUTO_BUF struct buf read_path = {0};
    if (!read(span_of(pattern), &read_pattern) || !read(path, &read_path))
        return false;
    return glob_matches(buf_view(&read_pattern), buf_view(&read_path));
}

bool request_path_matches(const char *pattern, struct span path) {
    return matches_when_read(read_strictly, pattern, path) &&
           matches_when_read(read_loosely, pattern, path) &&
           matches_when_read(read_behind_proxy, pattern, path);
}
