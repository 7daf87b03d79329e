#include "relay/outcome.h"

#include "base/text.h"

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
