#include "relay/outcome.h"

#include <ctype.h>

#include "base/text.h"
#include "base/utf8.h"

const char *outcome_of(const struct message *response) {
    const char *outcome = response->error.ptr != NULL ? "failed" : "ok";
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(response->result);
         json_next_member(&at, &key, &value);) {
        bool is_type = json_string_is(key, "resultType");
        if (json_string_is(key, "isError") && json_is_true(value))
            outcome = "error";
        else if (is_type && json_string_is(value, "input_required"))
            outcome = "input_required";
        else if (json_string_is(is_type ? value : key, "task"))
            outcome = "task";
    }
    return outcome;
}

bool outcome_is_failure(const char *outcome) {
    return strcmp(outcome, "error") == 0 || strcmp(outcome, "failed") == 0;
}

static struct buf *insert_before_closer(struct splice *splice, struct span value) {
    return splice_cut(splice, (struct span){span_end(value) - 1, 0});
}

void outcome_add_note(struct splice *splice, struct span note) {
    struct span response = text_trim(splice->original);
    struct span content = json_get(json_get(response, "result"), "content");
    struct span text = json_get(json_get(response, "error"), "message");
    if (json_type(content) == JSON_ARRAY) {
        struct span first;
        struct json_cursor items = json_items(content);
        struct buf *out = insert_before_closer(splice, content);
        buf_printf(out,
                   "%s{\"type\":\"text\",\"text\":", json_next_item(&items, &first) ? "," : "");
        json_put_string(out, note);
        buf_add_char(out, '}');
    } else if (json_type(text) == JSON_STRING) {
        struct buf *out = insert_before_closer(splice, text);
        buf_add_str(out, "\\n");
        json_put_escaped(out, note);
    }
}

/* Whether a JSON string reads like one of our errors, whatever its escapes, case and spacing. */
static bool begins_like_ours(struct span string) {
    struct span wanted = text_trim(span_of(MESSAGE_OWN_PREFIX));
    for (struct span rest = json_string_inside(string); rest.len > 0 && wanted.len > 0;) {
        char bytes[UTF8_MAX_BYTES];
        json_unescape_next(&rest, bytes);
        if (tolower((unsigned char)bytes[0]) == wanted.ptr[0])
            wanted = span_skip(wanted, 1);
        else if ((unsigned char)bytes[0] > ' ')
            return false;
    }
    return wanted.len == 0;
}

/* Of a repeated key a client may take either value, so all are looked at. */
static void label_members(struct splice *splice, struct span object, const char *name) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        if (json_type(value) == JSON_STRING && message_key_resembles(key, name) &&
            begins_like_ours(value))
            buf_add_str(splice_cut(splice, (struct span){value.ptr + 1, 0}), OUTCOME_SERVER_LABEL);
}

void outcome_label_lookalikes(struct splice *splice, const struct message *response) {
    label_members(splice, response->error, "message");
    struct span block;
    struct json_cursor at = json_items(json_get(response->result, "content"));
    while (json_next_item(&at, &block))
        label_members(splice, block, "text");
}
