#include "spec/json_form.h"

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "confedit/jsonc.h"
#include "confedit/yaml_put.h"

/* `string` has been checked, and has its quotes. */
static void put_string(struct span string, struct buf *out) {
    buf_add_char(out, '"');
    for (struct span rest = json_string_inside(string); rest.len > 0;) {
        uint32_t code = 0;
        if (rest.ptr[0] == '\\') {
            char bytes[UTF8_MAX_BYTES];
            size_t count = json_unescape_next(&rest, bytes);
            utf8_decode((struct span){bytes, count}, &code);
            buf_printf(out, "\\U%08X", (unsigned)code);
            continue;
        }
        size_t count = utf8_decode(rest, &code);
        struct span character = span_head(rest, count > 0 ? count : 1);
        if (yaml_needs_escape(code))
            buf_printf(out, "\\U%08X", (unsigned)code);
        else
            buf_add_span(out, character);
        rest = span_skip(rest, character.len);
    }
    buf_add_char(out, '"');
}

static size_t string_len(struct span text) {
    size_t len = 1;
    while (len < text.len && text.ptr[len] != '"')
        len += text.ptr[len] == '\\' ? 2 : 1;
    return min_size(len + 1, text.len);
}

/* `text` starts with a slash. 0 if that begins no whole comment. */
static size_t comment_len(struct span text) {
    struct scan scan = {.at = text.ptr, .end = span_end(text)};
    return jsonc_skip_blank(SYNTAX_JSONC, &scan) ? (size_t)(scan.at - text.ptr) : 0;
}

/* Converts the string, comment or single byte that starts `text`, and returns its length. 0 if it
 * is not JSON. */
static size_t convert_token(struct span text, struct buf *out) {
    if (text.ptr[0] == '"') {
        struct span string;
        if (json_parse(span_head(text, string_len(text)), &string, NULL) < 0)
            return 0;
        put_string(string, out);
        return string.len;
    }
    if (text.ptr[0] == '/') {
        size_t len = comment_len(text);
        for (size_t i = 0; i < len; i++)
            buf_add_char(out, text.ptr[i] == '\n' ? '\n' : ' ');
        return len;
    }
    if (span_find(span_of("{}[],: \t\r\n0123456789+-.Eaeflnrstu"), text.ptr[0]) == NULL)
        return 0;
    buf_add(out, text.ptr[0] == '\t' ? " " : text.ptr, 1);
    return 1;
}

/* False if the text turns out not to be JSON. It is then left for libyaml to read or refuse. */
static bool convert(struct span text, struct buf *out) {
    while (text.len > 0) {
        size_t len = convert_token(text, out);
        if (len == 0)
            return false;
        text = span_skip(text, len);
    }
    return true;
}

void json_form_to_yaml(const char *path, struct span text, struct buf *out) {
    struct span body = text_without_bom(text);
    struct span value;
    size_t start = out->len;
    bool is_json = text_ends(path, ".json") || text_ends(path, ".jsonc") ||
                   json_parse(body, &value, NULL) == 0;
    if (is_json && convert(body, out))
        return;
    buf_truncate(out, start);
    buf_add_span(out, text);
}
