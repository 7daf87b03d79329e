#include "base/json.h"

#include "fuzz/fuzz.h"

/* Every part of a valid text is valid by itself. */
static void walk(struct span value) {
    struct error err;
    struct span again;
    require(json_parse(value, &again, &err) == 0 && again.len == value.len);
    AUTO_BUF struct buf text = {0};
    if (json_string(value, &text) && strlen(buf_str(&text)) == text.len)
        require(json_string_is(value, buf_str(&text)));
    struct span key;
    struct span part;
    for (struct json_cursor at = json_items(value); json_next_item(&at, &part);)
        walk(part);
    for (struct json_cursor at = json_members(value); json_next_member(&at, &key, &part);) {
        walk(key);
        walk(part);
    }
}

/* A cursor that knows a string yields what one that reads it does. */
static void compare(struct json_cursor plain, struct span known) {
    struct json_cursor knowing = json_knowing(plain, known);
    struct span part;
    struct span same;
    while (json_next_item(&plain, &part))
        require(json_next_item(&knowing, &same) && same.ptr == part.ptr && same.len == part.len);
    require(!json_next_item(&knowing, &same));
}

FUZZ(input) {
    struct error err;
    struct span value;
    struct span longest;
    if (json_parse_noting(input, &value, &longest, &err) == 0) {
        walk(value);
        compare(json_items(value), longest);
        compare(json_members(value), longest);
    }
    AUTO_BUF struct buf quoted = {0};
    json_put_string(&quoted, input);
    require(json_parse(buf_view(&quoted), &value, &err) == 0);
}
