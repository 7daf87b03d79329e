#include "lock/lock_text.h"

#include "base/canonical.h"
#include "lock/lock_file.h"

#define INLINE_MAX_BYTES 60
#define INDENT_MAX 24 /* levels; what lies deeper stays on one line */

/* Where in the file a value lies. */
enum lock_place {
    PLACE_SERVERS,
    PLACE_ENTRY,
    PLACE_PIN,
    PLACE_PERMISSIONS,
    PLACE_PACKAGES,
    PLACE_PACKAGE,
    PLACE_OTHER,
};

static enum lock_place place_of(enum lock_place parent, struct span key) {
    if (parent == PLACE_SERVERS)
        return PLACE_ENTRY;
    if (parent == PLACE_PACKAGES)
        return PLACE_PACKAGE;
    if (parent == PLACE_ENTRY && json_string_is(key, "pin"))
        return PLACE_PIN;
    if (parent == PLACE_ENTRY && json_string_is(key, "permissions"))
        return PLACE_PERMISSIONS;
    return parent == PLACE_PIN && json_string_is(key, "packages") ? PLACE_PACKAGES : PLACE_OTHER;
}

/* The members that a person looks for come first, in this order. The others follow, sorted. */
static const char *const leading[] = {"from",    "pin",       "permissions", "instructions", "name",
                                      "version", "integrity", "title",       "description"};

static size_t rank_of(struct span key, enum lock_place place) {
    size_t rank = place == PLACE_SERVERS || place == PLACE_PACKAGES ? COUNT_OF(leading) : 0;
    while (rank < COUNT_OF(leading) && !json_string_is(key, leading[rank]))
        rank++;
    return rank;
}

static void put_value(struct buf *out, struct span value, enum lock_place place, int depth);

static void begin_item(struct buf *out, enum lock_place place, int depth, size_t index) {
    buf_add_str(out, index > 0 ? "," : "");
    if (place == PLACE_PACKAGE)
        buf_add_str(out, index > 0 ? " " : "");
    else
        buf_printf(out, "\n%*s", 2 * depth, "");
}

static void put_members(struct buf *out, struct span object, enum lock_place place, int depth) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (size_t rank = 0; rank <= COUNT_OF(leading); rank++) {
        for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
            if (rank_of(key, place) != rank)
                continue;
            begin_item(out, place, depth, count++);
            buf_printf(out, "%.*s: ", SPAN_ARG(key));
            put_value(out, value, place_of(place, key),
                      place == PLACE_PACKAGE ? INDENT_MAX : depth);
        }
    }
}

static void put_value(struct buf *out, struct span value, enum lock_place place, int depth) {
    enum json_type type = json_type(value);
    bool is_empty = span_is(value, "{}") || span_is(value, "[]");
    if ((type != JSON_OBJECT && type != JSON_ARRAY) || is_empty || depth >= INDENT_MAX ||
        (place == PLACE_OTHER && value.len <= INLINE_MAX_BYTES)) {
        buf_add_span(out, value);
        return;
    }
    buf_add_char(out, value.ptr[0]);
    put_members(out, value, place, depth + 1);
    struct span item;
    size_t count = 0;
    for (struct json_cursor at = json_items(value); json_next_item(&at, &item);) {
        begin_item(out, place, depth + 1, count++);
        put_value(out, item, PLACE_OTHER, depth + 1);
    }
    begin_item(out, place, depth, 0);
    buf_add_char(out, span_end(value)[-1]);
}

void lock_text_file(struct buf *out, struct span servers) {
    buf_add_str(out, "{\n  \"version\": " LOCK_VERSION ",\n  \"servers\": ");
    put_value(out, servers, PLACE_SERVERS, 1);
    buf_add_str(out, "\n}\n");
}

static void put_change(struct buf *out, char sign, const struct buf *path, struct span value) {
    if (value.ptr != NULL)
        buf_printf(out, "  %c %s: %.*s\n", sign, buf_str(path), SPAN_ARG(value));
}

static void put_missing(struct buf *out, char sign, const struct buf *path, struct span list,
                        struct span other) {
    struct span item;
    struct span rival;
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);) {
        bool is_in_both = false;
        for (struct json_cursor in = json_items(other); !is_in_both && json_next_item(&in, &rival);)
            is_in_both = span_equals(item, rival);
        if (!is_in_both)
            put_change(out, sign, path, item);
    }
}

static size_t count_members(struct span object) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        count++;
    return count;
}

/* A new server is only summed up: its source, its permissions and its tools' names. The lock file
 * has the rest. */
static void put_new_server(struct buf *out, struct span entry) {
    struct span key;
    struct span value;
    buf_printf(out, "  + from: %.*s\n", SPAN_ARG(json_get(entry, "from")));
    for (struct json_cursor at = json_members(json_get(entry, "pin"));
         json_next_member(&at, &key, &value);)
        if (json_type(value) == JSON_OBJECT)
            buf_printf(out, "  + pin.%.*s: %zu\n", SPAN_ARG(json_string_inside(key)),
                       count_members(value));
        else
            buf_printf(out, "  + pin.%.*s: %.*s\n", SPAN_ARG(json_string_inside(key)),
                       SPAN_ARG(value));
    for (struct json_cursor at = json_items(json_get(entry, "permissions"));
         json_next_item(&at, &value);)
        buf_printf(out, "  + permissions: %.*s\n", SPAN_ARG(value));
    buf_add_str(out, "  + tools:");
    for (struct json_cursor at = json_members(json_get(entry, "tools"));
         json_next_member(&at, &key, &value);)
        buf_printf(out, " %.*s", SPAN_ARG(json_string_inside(key)));
    buf_add_char(out, '\n');
}

static void diff_members(struct buf *out, struct buf *path, enum lock_place place,
                         struct span before, struct span after);

static void diff_values(struct buf *out, struct buf *path, enum lock_place place,
                        struct span before, struct span after) {
    struct span old_version = json_get(before, "version");
    struct span new_version = json_get(after, "version");
    if (place == PLACE_ENTRY && before.ptr == NULL) {
        put_new_server(out, after);
    } else if (place == PLACE_ENTRY && after.ptr == NULL) {
        buf_add_str(out, "  - no longer in the spec\n");
    } else if (place == PLACE_PERMISSIONS) {
        put_missing(out, '-', path, before, after);
        put_missing(out, '+', path, after, before);
    } else if (place == PLACE_PACKAGE && !span_equals(old_version, new_version)) {
        put_change(out, '-', path, old_version);
        put_change(out, '+', path, new_version);
    } else if (json_type(before) == JSON_OBJECT && json_type(after) == JSON_OBJECT) {
        diff_members(out, path, place, before, after);
    } else {
        put_change(out, '-', path, before);
        put_change(out, '+', path, after);
    }
}

/* One side's place in a walk through both objects' sorted members. */
struct diff_side {
    struct json_cursor at;
    struct span key; /* absent at the end */
    struct span value;
};

static void advance(struct diff_side *side) {
    if (!json_next_member(&side->at, &side->key, &side->value))
        side->key = SPAN_NONE;
}

static void diff_members(struct buf *out, struct buf *path, enum lock_place place,
                         struct span before, struct span after) {
    struct diff_side old = {.at = json_members(before)};
    struct diff_side new = {.at = json_members(after)};
    size_t path_len = path->len;
    for (advance(&old), advance(&new); old.key.ptr != NULL || new.key.ptr != NULL;) {
        int order = old.key.ptr == NULL   ? 1
                    : new.key.ptr == NULL ? -1
                                          : canonical_compare(old.key, new.key);
        struct span key = order <= 0 ? old.key : new.key;
        if (order != 0 || !span_equals(old.value, new.value)) {
            if (place == PLACE_SERVERS)
                buf_printf(out, "%.*s\n", SPAN_ARG(json_string_inside(key)));
            else
                buf_printf(path, "%s%.*s", path_len > 0 ? "." : "",
                           SPAN_ARG(json_string_inside(key)));
            diff_values(out, path, place_of(place, key), order <= 0 ? old.value : SPAN_NONE,
                        order >= 0 ? new.value : SPAN_NONE);
            buf_truncate(path, path_len);
        }
        if (order <= 0)
            advance(&old);
        if (order >= 0)
            advance(&new);
    }
}

void lock_text_diff(struct buf *out, struct span before, struct span after) {
    AUTO_BUF struct buf path = {0};
    diff_members(out, &path, PLACE_SERVERS, before, after);
    out->failed |= path.failed;
}
