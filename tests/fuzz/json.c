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

FUZZ(input) {
    struct error err;
    struct span value;
    if (json_parse(input, &value, &err) == 0)
        walk(value);
    AUTO_BUF struct buf quoted = {0};
    json_put_string(&quoted, input);
    require(json_parse(buf_view(&quoted), &value, &err) == 0);
}
