#include "run/hints.h"

#include "base/json.h"
#include "base/text.h"
#include "mcp/own_error.h"

#define END_BYTES (4 * KIB) /* that are searched, at each end of a text */
#define SAID_MAX 64

static hint_finder *const finders[] = {
    hint_localhost, hint_git,    hint_missing_program, hint_missing_library, hint_native_module,
    hint_no_exec,   hint_hidden, hint_own_code,        hint_project,
};

/* Many servers keep their state beside their own code, and say only that they could not. */
static void hint_read_only(const struct failure *failure, struct buf *hint) {
    const struct spec *spec = failure->plan->spec;
    if (spec->source.kind == SOURCE_BUILTIN || spec->read_only || spec->is_command)
        return;
    if (span_contains(failure->text, "EROFS") ||
        span_contains(failure->text, "ead-only file system"))
        buf_add_str(hint, "the server tried to write where the box is read-only. To let it keep "
                          "files, add --data and point it at /data with its own setting (-e "
                          "NAME=/data/FILE, -e HOME=/data, or an argument after --); a mount is "
                          "writable with :rw");
}

static void put_both_ends(struct span text, struct buf *out) {
    if (text.len > 2 * END_BYTES) {
        buf_add_span(out, span_head(text, END_BYTES));
        buf_add_char(out, '\n');
        text = span_skip(text, text.len - END_BYTES);
    }
    buf_add_span(out, text);
}

/* In the place of the same hint, or else of the oldest. */
static void remember(struct hints *hints, const char *text) {
    struct recent_hint *slot = hints->recent;
    for (struct recent_hint *at = hints->recent; at < hints->recent + HINTS_RECENT_MAX; at++) {
        if (at->text != NULL && strcmp(at->text, text) == 0) {
            at->at_ns = uv_hrtime();
            return;
        }
        if (at->at_ns < slot->at_ns)
            slot = at;
    }
    free(slot->text);
    *slot = (struct recent_hint){.at_ns = uv_hrtime(), .text = text_copy(span_of(text))};
}

/* Returns whether the finder had a hint. */
static bool try_finder(struct hints *hints, hint_finder *find, const struct failure *failure) {
    AUTO_BUF struct buf plain = {0};
    AUTO_BUF struct buf hint = {0};
    find(failure, &plain);
    if (plain.len == 0)
        return false;
    redact_text(&hints->prepared->redactor, buf_view(&plain), true, &hint);
    remember(hints, buf_str(&hint));
    if (hints->said.len < SAID_MAX && !strv_has(&hints->said, buf_str(&hint))) {
        strv_add(&hints->said, buf_str(&hint));
        stderr_writer_line(hints->errors, MCP_OWN_PREFIX, buf_view(&hint));
    }
    return true;
}

void hints_read(struct hints *hints, struct span text) {
    AUTO_BUF struct buf searched = {0};
    put_both_ends(text, &searched);
    const struct failure failure = {.plan = &hints->prepared->plan,
                                    .secrets = &hints->prepared->secrets,
                                    .text = buf_view(&searched)};
    bool has_found = false;
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        has_found |= try_finder(hints, finders[i], &failure);
    if (!has_found) /* any other hint for a read-only path knows more about it */
        (void)try_finder(hints, hint_read_only, &failure);
}

void hints_read_stream(struct hints *hints, struct span piece) {
    size_t whole = piece.len;
    while (whole > 0 && piece.ptr[whole - 1] != '\n')
        whole--;
    if (whole > 0) {
        put_both_ends(span_head(piece, whole), &hints->open_line);
        hints_read(hints, buf_view(&hints->open_line));
        buf_clear(&hints->open_line);
    }
    buf_add_span(&hints->open_line,
                 span_head(span_skip(piece, whole), END_BYTES - hints->open_line.len));
}

void hints_explain(const struct hints *hints, uint64_t since_ns, struct buf *note) {
    for (size_t i = 0; i < HINTS_RECENT_MAX; i++)
        if (hints->recent[i].text != NULL && hints->recent[i].at_ns >= since_ns)
            buf_printf(note, "%s" MCP_OWN_PREFIX "%s", note->len > 0 ? "\n" : "",
                       hints->recent[i].text);
}

void hints_free(struct hints *hints) {
    strv_free(&hints->said);
    buf_free(&hints->open_line);
    for (size_t i = 0; i < HINTS_RECENT_MAX; i++)
        free(hints->recent[i].text);
}

static void put_string(struct span string, struct buf *text) {
    AUTO_BUF struct buf decoded = {0};
    if (text->len > 2 * END_BYTES || !json_string(string, &decoded))
        return;
    put_both_ends(buf_view(&decoded), text);
    buf_add_char(text, '\n');
}

void hints_put_answer_text(const struct mcp_message *answer, struct buf *text) {
    struct span block;
    put_string(json_get(answer->error, "message"), text);
    put_both_ends(json_get(answer->error, "data"), text);
    struct json_cursor blocks = json_items(json_get(answer->result, "content"));
    while (json_next_item(&blocks, &block))
        put_string(json_get(block, "text"), text);
}
