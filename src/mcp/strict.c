#include "mcp/strict.h"

#include <ctype.h>

#include "base/utf8.h"

#define KEY_MAX_BYTES 64

/* Folds a character's case as Go and Java do, which map four others onto ASCII letters. */
static int fold(uint32_t code) {
    switch (code) {
    case 0x130:
    case 0x131:
        return 'i';
    case 0x17F:
        return 's';
    case 0x212A:
        return 'k';
    default:
        return code < 0x80 ? tolower((int)code) : '?';
    }
}

/* What a lenient parser could make of a key: it stops at a NUL, folds case, and skips _ and -. */
static void loosen(struct span key, char loose[KEY_MAX_BYTES]) {
    size_t len = 0;
    for (struct span rest = json_string_inside(key); rest.len > 0 && len < KEY_MAX_BYTES - 1;) {
        char bytes[UTF8_MAX_BYTES];
        uint32_t code = 0;
        size_t count = rest.ptr[0] != '\\' ? utf8_decode(rest, &code) : 0;
        if (count > 0)
            rest = span_skip(rest, count);
        else if (utf8_decode((struct span){bytes, json_unescape_next(&rest, bytes)}, &code) == 0)
            continue;
        if (code == 0)
            break;
        if (code != '_' && code != '-')
            loose[len++] = (char)fold(code);
    }
    loose[len] = '\0';
}

static bool could_pass_for(const char *loose, const char *name) {
    for (; *name != '\0'; name++) {
        if (*name == '_' || *name == '-')
            continue;
        if (*loose != tolower((unsigned char)*name))
            return false;
        loose++;
    }
    return *loose == '\0';
}

bool mcp_key_resembles(struct span key, const char *name) {
    char loose[KEY_MAX_BYTES] = "";
    loosen(key, loose);
    return could_pass_for(loose, name);
}

int mcp_pick_from(struct json_cursor members, const char *const *names, struct span *values,
                  size_t count, struct error *err) {
    for (size_t i = 0; i < count; i++)
        values[i] = SPAN_NONE;
    struct span key;
    struct span value;
    while (json_next_member(&members, &key, &value)) {
        char loose[KEY_MAX_BYTES] = "";
        loosen(key, loose);
        for (size_t i = 0; i < count; i++) {
            if (!could_pass_for(loose, names[i]))
                continue;
            if (values[i].ptr != NULL || !span_is(json_string_inside(key), names[i]))
                return error_set(err, "the key \"%s\" is repeated or spelled in another way",
                                 names[i]);
            values[i] = value;
        }
    }
    return 0;
}

int mcp_pick(struct span object, const char *const *names, struct span *values, size_t count,
             struct error *err) {
    return mcp_pick_from(json_members(object), names, values, count, err);
}

bool mcp_read_name(struct span string, char name[MCP_NAME_MAX_BYTES + 1]) {
    size_t len = 0;
    name[0] = '\0';
    if (json_type(string) != JSON_STRING)
        return false;
    for (struct span rest = json_string_inside(string); rest.len > 0;) {
        char bytes[UTF8_MAX_BYTES];
        size_t count = json_unescape_next(&rest, bytes);
        if (count > MCP_NAME_MAX_BYTES - len || (unsigned char)bytes[0] < ' ')
            return false;
        memcpy(name + len, bytes, count);
        len += count;
        name[len] = '\0';
    }
    return len > 0 && utf8_is_valid((struct span){name, len});
}
