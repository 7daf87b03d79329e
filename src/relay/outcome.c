#include "relay/outcome.h"

enum call_outcome outcome_of(const struct mcp_message *response) {
    enum call_outcome outcome = response->error.ptr != NULL ? OUTCOME_FAILED : OUTCOME_OK;
    struct span key;
    struct span value;
    struct json_cursor at = json_knowing(json_members(response->result), response->longest_string);
    while (json_next_member(&at, &key, &value)) {
        struct span type = json_string_is(key, "resultType") ? value : SPAN_NONE;
        bool is_legacy_task = json_string_is(key, "task");
        if (json_string_is(key, "isError") && json_is_true(value))
            outcome = OUTCOME_TOOL_ERROR;
        else if (json_string_is(type, "input_required"))
            outcome = OUTCOME_INPUT_REQUIRED;
        else if (json_string_is(type, "task") || is_legacy_task)
            outcome = OUTCOME_TASK;
    }
    return outcome;
}

bool outcome_is_failure(enum call_outcome outcome) {
    return outcome == OUTCOME_TOOL_ERROR || outcome == OUTCOME_FAILED;
}

const char *outcome_name(enum call_outcome outcome) {
    static const char *const names[] = {
        [OUTCOME_OK] = "ok",
        [OUTCOME_TOOL_ERROR] = "error",
        [OUTCOME_FAILED] = "failed",
        [OUTCOME_INPUT_REQUIRED] = "input_required",
        [OUTCOME_TASK] = "task",
        [OUTCOME_CANCELLED] = "cancelled",
        [OUTCOME_UNANSWERED] = "unanswered",
    };
    return names[outcome];
}

/* `value` is an array or a string. */
static struct buf *insert_at_end(struct splice *splice, struct span value) {
    return splice_cut(splice, (struct span){span_end(value) - 1, 0});
}

static void add_text_block(struct splice *splice, struct span content, struct span note) {
    struct span first;
    struct json_cursor items = json_items(content);
    bool needs_comma = json_next_item(&items, &first);
    struct buf *out = insert_at_end(splice, content);
    buf_printf(out, "%s{\"type\":\"text\",\"text\":", needs_comma ? "," : "");
    json_put_string(out, note);
    buf_add_char(out, '}');
}

static void add_line(struct splice *splice, struct span string, struct span note) {
    struct buf *out = insert_at_end(splice, string);
    buf_add_str(out, "\\n");
    json_put_escaped(out, note);
}

bool outcome_add_note(struct mcp_draft *answer, struct span note) {
    if (note.len == 0)
        return false;
    AUTO_SPLICE struct splice splice = {.original = answer->message.line};
    struct span content = json_get(answer->message.result, "content");
    struct span text = json_get(answer->message.error, "message");
    if (json_type(content) == JSON_ARRAY)
        add_text_block(&splice, content, note);
    else if (json_type(text) == JSON_STRING)
        add_line(&splice, text, note);
    else
        return false;
    return mcp_apply_edit(answer, &splice, NULL) == 0;
}
