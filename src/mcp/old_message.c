#include "mcp/old_message.h"

#include <ctype.h>

#include "base/json_skeleton.h"
#include "base/text.h"
#include "base/utf8.h"

#define KEY_MAX_BYTES 64
#define EXACT_DOUBLE_MAX 0x1p53

enum {
    VERSION,
    ID,
    METHOD,
    PARAMS,
    RESULT,
    ERROR,
    MEMBER_COUNT
};
static const char *const member_names[] = {"jsonrpc", "id", "method", "params", "result", "error"};

/* Besides ASCII, Go and Java fold these onto ASCII letters. */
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

/* What a lenient parser could make of a key: its letters and digits, folded, up to any NUL. */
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
    for (; *name != '\0'; name++)
        if (*name != '_' && *loose++ != tolower((unsigned char)*name))
            return false;
    return *loose == '\0';
}

bool message_key_resembles(struct span key, const char *name) {
    char loose[KEY_MAX_BYTES] = "";
    loosen(key, loose);
    return could_pass_for(loose, name);
}

int message_pick(struct span object, const char *const *names, struct span *values, size_t count,
                 struct error *err) {
    for (size_t i = 0; i < count; i++)
        values[i] = SPAN_NONE;
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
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

bool message_read_name(struct span string, char name[MESSAGE_NAME_MAX_BYTES + 1]) {
    size_t len = 0;
    name[0] = '\0';
    if (json_type(string) != JSON_STRING)
        return false;
    for (struct span rest = json_string_inside(string); rest.len > 0;) {
        char bytes[UTF8_MAX_BYTES];
        size_t count = json_unescape_next(&rest, bytes);
        if (count > MESSAGE_NAME_MAX_BYTES - len || (unsigned char)bytes[0] < ' ')
            return false;
        memcpy(name + len, bytes, count);
        len += count;
        name[len] = '\0';
    }
    return len > 0 && utf8_is_valid((struct span){name, len});
}

/* 1.0 and 1e0 are out: peers differ on whether they equal 1. */
static bool is_id(struct span id) {
    if (id.len > MESSAGE_ID_MAX_BYTES)
        return false;
    if (json_type(id) == JSON_STRING)
        return utf8_is_valid(id);
    return json_type(id) == JSON_NUMBER && span_find(id, '.') == NULL &&
           span_find(id, 'e') == NULL && span_find(id, 'E') == NULL;
}

bool message_id_number(struct span id, int64_t *number) {
    char digits[32] = "";
    struct span text = json_type(id) == JSON_STRING ? json_string_inside(id) : id;
    struct error ignored;
    if (text.len == 0 || text.len >= sizeof digits || json_parse(text, &text, &ignored) < 0 ||
        json_type(text) != JSON_NUMBER)
        return false;
    if (json_int(text, number))
        return true;
    memcpy(digits, text.ptr, text.len);
    double value = strtod(digits, NULL);
    if (value < -EXACT_DOUBLE_MAX || value > EXACT_DOUBLE_MAX)
        return false;
    *number = (int64_t)value;
    return (double)*number == value;
}

struct span message_next_cursor(struct span result) {
    struct span cursor = json_get(result, "nextCursor");
    return json_type(cursor) == JSON_STRING && !json_string_is(cursor, "") ? cursor : SPAN_NONE;
}

static int read_call(const struct span *members, struct message *message, struct error *err) {
    if (members[RESULT].ptr != NULL || members[ERROR].ptr != NULL)
        return error_set(err, "it is both a request and a response");
    if (!message_read_name(members[METHOD], message->method))
        return error_set(err, "its method is not a name");
    if (members[ID].ptr != NULL && message->id.ptr == NULL)
        return error_set(err, "a request's id cannot be null");
    message->kind = message->id.ptr != NULL ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION;
    return 0;
}

static int read_envelope(struct span object, struct message *message, struct error *err) {
    struct span members[MEMBER_COUNT];
    if (json_type(object) == JSON_ARRAY)
        return error_set(err, "batches are not supported; send one message a line");
    if (message_pick(object, member_names, members, MEMBER_COUNT, err) < 0)
        return -1;
    if (!json_string_is(members[VERSION], "2.0"))
        return error_set(err, "it is not a JSON-RPC 2.0 message");
    if (is_id(members[ID]))
        message->id = members[ID];
    else if (members[ID].ptr != NULL && json_type(members[ID]) != JSON_NULL)
        return error_set(err, "its id is not an integer or a string of at most %d bytes",
                         MESSAGE_ID_MAX_BYTES);
    message->params = members[PARAMS];
    message->result = members[RESULT];
    message->error = members[ERROR];
    if (members[METHOD].ptr != NULL)
        return read_call(members, message, err);
    message->kind = MESSAGE_RESPONSE;
    if ((message->result.ptr == NULL) == (message->error.ptr == NULL))
        return error_set(err, "it has to have exactly one of method, result and error");
    if (message->result.ptr != NULL && message->id.ptr == NULL)
        return error_set(err, "its result has no id");
    return 0;
}

int message_parse(struct span line, struct message *message, struct error *err) {
    *message = (struct message){.line = line};
    struct span object;
    if (json_parse(line, &object, err) < 0)
        return RPC_PARSE_ERROR;
    /* JSON calls it white space, but Python and Node end a line there, and would see two. */
    if (span_find(object, '\r') != NULL) {
        error_format(err, "it has a carriage return inside it");
        return RPC_INVALID_REQUEST;
    }
    return read_envelope(object, message, err) < 0 ? RPC_INVALID_REQUEST : 0;
}

bool message_salvage(struct span line, struct buf *storage, struct message *message) {
    struct json_skeleton outline = {0};
    json_skeleton_feed(&outline, line);
    buf_add_span(storage, json_skeleton_view(&outline));
    struct span object;
    struct error ignored;
    if (json_parse(buf_view(storage), &object, &ignored) < 0 ||
        json_get(object, "jsonrpc").ptr == NULL)
        return false;
    struct span id = json_get(object, "id");
    *message = (struct message){.line = line, .id = is_id(id) ? id : SPAN_NONE, .written_id = id};
    if (json_get(object, "method").ptr != NULL)
        message->kind = id.ptr != NULL ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION;
    else if (json_get(object, "result").ptr != NULL || json_get(object, "error").ptr != NULL)
        message->kind = MESSAGE_RESPONSE;
    return true;
}

void message_put_error(struct buf *out, struct span id, enum rpc_code code, const char *text) {
    buf_add_str(out, "{\"jsonrpc\":\"2.0\",");
    if (id.ptr != NULL)
        buf_printf(out, "\"id\":%.*s,", SPAN_ARG(id));
    buf_printf(out, "\"error\":{\"code\":%d,\"message\":\"" MESSAGE_OWN_PREFIX, (int)code);
    json_put_escaped(out, span_of(text));
    buf_add_str(out, "\"}}");
}
