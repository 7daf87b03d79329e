/* Reads JSON without rebuilding it: every value is a span of the original bytes, so numbers keep
 * their digits, strings keep their NULs and keys keep their case.
 *
 * json_parse is the only function that takes untrusted text. The others take a span that came
 * from it, directly or through one another, and treat SPAN_NONE as a value that is absent. */
#pragma once

#include "base/buf.h"

#define JSON_MAX_DEPTH 512

enum json_type {
    JSON_ABSENT,
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

/* Checks that `text` is one value in the grammar of RFC 8259, and yields it without the white
 * space around it. Bytes above 127 in strings pass unchecked: see utf8_is_valid. */
int json_parse(struct span text, struct span *value, struct error *err);
/* The same, and also yields the longest string in it, key or value, for json_knowing. */
int json_parse_noting(struct span text, struct span *value, struct span *longest_string,
                      struct error *err);

enum json_type json_type(struct span value);

/* A place inside an object or array. */
struct json_cursor {
    const char *at;
    const char *end;
    struct span known_string; /* see json_knowing */
};

/* Each yields an empty cursor for a value of another type. */
struct json_cursor json_members(struct span object);
struct json_cursor json_items(struct span array);
/* The cursor will step over this string of its text without reading it. A large message is nearly
 * all one string, so this spares a pass over it. */
struct json_cursor json_knowing(struct json_cursor cursor, struct span string);
/* `key` is a JSON string, quotes included. */
bool json_next_member(struct json_cursor *cursor, struct span *key, struct span *value);
bool json_next_item(struct json_cursor *cursor, struct span *item);

/* The first member with exactly this name, or SPAN_NONE. */
struct span json_get(struct span object, const char *name);

/* Whether the value is a string that decodes to exactly `text`. */
bool json_string_is(struct span value, const char *text);
/* Appends a string's decoded bytes, which may hold NULs. A lone surrogate becomes U+FFFD.
 * Returns false for a value of another type. */
bool json_string(struct span value, struct buf *out);
/* False unless the value is a whole number, in plain digits, that fits. */
bool json_int(struct span value, int64_t *out);
bool json_is_true(struct span value);

/* Decodes the first escape or byte of a string's inside, and advances `rest` past it.
 * Returns how many bytes it wrote. `rest` must not be empty. */
size_t json_unescape_next(struct span *rest, char out[4]);
/* What stands between a string's quotes. */
struct span json_string_inside(struct span string);

/* Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(struct buf *out, struct span text);
void json_put_str(struct buf *out, const char *text);
/* The same without the quotes, for a string that is written in parts. */
void json_put_escaped(struct buf *out, struct span text);
