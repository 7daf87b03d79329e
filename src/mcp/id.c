#include "mcp/id.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"

#define DECODED_MAX_BYTES (MCP_ID_MAX_BYTES + UTF8_MAX_BYTES)
#define EXACT_DOUBLE_MAX 0x1p53

bool mcp_id_is_valid(struct span value) {
    if (value.len > MCP_ID_MAX_BYTES)
        return false;
    if (json_type(value) == JSON_STRING)
        return utf8_is_valid(value);
    return json_type(value) == JSON_NUMBER && span_find(value, '.') == NULL &&
           span_find(value, 'e') == NULL && span_find(value, 'E') == NULL;
}

/* The one spelling of an id, which is empty for a value that is absent or too long. A string keeps
 * its opening quote, so that it differs from a number. Decoding never lengthens a string. */
static struct span decode(struct span id, char decoded[DECODED_MAX_BYTES]) {
    if (id.len > MCP_ID_MAX_BYTES)
        return SPAN_NONE;
    if (json_type(id) != JSON_STRING)
        return span_is(id, "-0") ? span_of("0") : id;
    size_t len = 1;
    decoded[0] = '"';
    for (struct span rest = json_string_inside(id); rest.len > 0;)
        len += json_unescape_next(&rest, decoded + len);
    return (struct span){decoded, len};
}

bool mcp_id_equal(struct span a, struct span b) {
    char storage[2][DECODED_MAX_BYTES];
    struct span first = decode(a, storage[0]);
    return first.len > 0 && span_equals(first, decode(b, storage[1]));
}

uint32_t mcp_id_hash(struct span id) {
    char storage[DECODED_MAX_BYTES];
    struct span decoded = decode(id, storage);
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < decoded.len; i++)
        hash = (hash ^ (unsigned char)decoded.ptr[i]) * 16777619U;
    return hash;
}

bool mcp_id_number(struct span id, int64_t *number) {
    char digits[32] = "";
    struct span text = json_type(id) == JSON_STRING ? json_string_inside(id) : id;
    if (text.len >= sizeof digits)
        return false;
    if (json_parse(text, &text, NULL) < 0 || json_type(text) != JSON_NUMBER)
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

struct mcp_id mcp_id_keep(struct span value) {
    struct mcp_id id = {0};
    enum json_type type = json_type(value);
    if ((type == JSON_STRING || type == JSON_NUMBER) && value.len < sizeof id.text)
        memcpy(id.text, value.ptr, value.len);
    return id;
}

struct mcp_id mcp_id_of(int64_t number) {
    struct mcp_id id = {0};
    snprintf(id.text, sizeof id.text, "%" PRId64, number);
    return id;
}

struct span mcp_id_view(const struct mcp_id *id) {
    return id->text[0] != '\0' ? span_of(id->text) : SPAN_NONE;
}
