#include "confedit/keys.h"

struct keys keys_with(struct keys keys, const char *name) {
    if (keys.len == KEYS_MAX)
        abort();
    keys.names[keys.len++] = name;
    return keys;
}

bool keys_picks_item(struct keys keys, size_t depth) {
    return keys.starts_with_list && depth == 1;
}

bool keys_item_is(struct span item_json, const char *name) {
    return json_string_is(json_get(item_json, "name"), name);
}

static struct span find_item(struct span list, const char *name) {
    struct span item;
    for (struct json_cursor at = json_items(list); json_next_item(&at, &item);)
        if (keys_item_is(item, name))
            return item;
    return SPAN_NONE;
}

struct span keys_follow(struct span json, struct keys keys) {
    for (size_t i = 0; i < keys.len; i++)
        json = (keys_picks_item(keys, i) ? find_item : json_get)(json, keys.names[i]);
    return json;
}

int keys_refuse(struct keys keys, struct error *err) {
    return error_set_kind(err, ERROR_UNSUPPORTED,
                          "'%s' cannot be changed safely in a file of this layout",
                          keys.names[keys.len - 1]);
}
