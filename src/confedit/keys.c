#include "confedit/keys.h"

struct keys keys_with(struct keys keys, const char *name) {
    if (keys.len == KEYS_MAX)
        abort();
    keys.names[keys.len++] = name;
    return keys;
}

struct span keys_follow(struct span json, struct keys keys) {
    for (size_t i = 0; i < keys.len; i++)
        json = json_get(json, keys.names[i]);
    return json;
}
