#include "audit/chain.h"

#include "audit/log.h"
#include "audit/render.h"
#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

#define ID "shell-3f9a1c"
#define RECORDS 6

static struct error err;

static void write_log(struct buf *text) {
    struct audit_log log;
    ck_assert(setenv("XDG_STATE_HOME", scratch_dir(), 1) == 0 && audit_open(&log, ID, &err) == 0);
    for (int i = 1; i <= RECORDS; i++)
        ck_assert_int_eq(
            audit_write(&log, i < RECORDS ? "stderr" : "exit", span_of("{\"text\":\"a\"}"), &err),
            0);
    ck_assert_int_eq(file_read(log.path, MIB, text, &err), 0);
    audit_close(&log);
}

static int verify(struct span text, struct chain *chain) {
    for (const char *end; (end = span_find(text, '\n')) != NULL;
         text = span_between(end + 1, span_end(text)))
        if (chain_add(chain, span_between(text.ptr, end), &err) < 0)
            return -1;
    return chain_end(chain, text, &err);
}

TEST(a_change_to_any_byte_is_found_on_its_line) {
    AUTO_BUF struct buf text = {0};
    write_log(&text);
    uint64_t lines_before = 0;
    for (size_t at = 0; at + 1 < text.len; at++) {
        char original = text.data[at];
        struct chain chain = chain_begin(ID);
        text.data[at] = (char)(original ^ (char)(1 + random_below(127)));
        if (verify(buf_view(&text), &chain) == 0 || chain.records != lines_before)
            ck_abort_msg("byte %zu: %s", at, err.text);
        text.data[at] = original;
        lines_before += original == '\n';
    }
    ck_assert_uint_eq(lines_before, RECORDS - 1);
}

TEST(a_cut_at_any_byte_is_a_crash_and_not_tampering) {
    AUTO_BUF struct buf text = {0};
    write_log(&text);
    for (size_t len = 1; len <= text.len; len++) {
        struct chain chain = chain_begin(ID);
        if (verify(span_head(buf_view(&text), len), &chain) < 0 ||
            chain.is_torn != (text.data[len - 1] != '\n'))
            ck_abort_msg("at %zu: %s", len, err.text);
    }
}

TEST(a_log_cannot_pose_as_another_boxs) {
    AUTO_BUF struct buf text = {0};
    struct chain chain = chain_begin("shell-000000");
    write_log(&text);
    ck_assert_int_eq(verify(buf_view(&text), &chain), -1);
    assert_contains(err.text, "another box's log");
}

TEST(a_log_of_format_1_verifies_and_prints) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf shown = {0};
    struct chain chain = chain_begin(ID);
    ck_assert_int_eq(file_read("tests/samples/audit-v1.jsonl", MIB, &text, &err), 0);
    ck_assert(verify(buf_view(&text), &chain) == 0 && chain.has_exit);
    struct span line;
    for (struct span rest = buf_view(&text); text_split(&rest, '\n', &line);)
        render_record(line, false, &shown);
    assert_contains(shown.data, "start      shell, network allowlist");
    assert_contains(shown.data, "#1 run_command: error in ");
    assert_contains(shown.data, "denied     network example.test: ");
}
