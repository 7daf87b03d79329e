#include "spec/decisions.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"
#include "unit/unit.h"

#define NOTES(members) "{\"version\":1,\"servers\":{\"notes\":{" members "}}}"

static char *use_scratch_config(void) {
    ck_assert_int_eq(setenv("XDG_CONFIG_HOME", scratch_dir(), 1), 0);
    ck_assert_int_eq(setenv("XDG_CACHE_HOME", scratch_dir(), 1), 0);
    return dirs_prepare(DIR_CONFIG, DECISIONS_FILE, NULL);
}

static int store(const char *name, enum standing standing, struct error *err) {
    AUTO_DECISIONS struct decisions change = {0};
    decisions_add(&change, SUBJECT_HOST, name, standing);
    return decisions_store("notes", &change, err);
}

TEST(the_first_format_means_what_it_did) {
    AUTO_BUF struct buf text = {0};
    AUTO_DECISIONS struct decisions read = {0};
    ck_assert_int_eq(file_read("tests/samples/decisions-v1.json", MIB, &text, NULL), 0);
    ck_assert_int_eq(decisions_parse(buf_view(&text), "notes", &read, NULL), 0);
    ck_assert_int_eq(decisions_judge(&read, "api.example.com", 443), STANDING_ALWAYS);
    ck_assert_int_eq(decisions_judge(&read, "api.example.com", 22), STANDING_NONE);
    ck_assert_int_eq(decisions_judge(&read, "ads.example.com", 80), STANDING_NEVER);
    ck_assert_int_eq(decisions_judge(&read, "db.example.org", 5432), STANDING_ALWAYS);
    ck_assert_int_eq(decisions_judge(&read, "db.example.org", 443), STANDING_NONE);
    ck_assert_int_eq(decisions_judge(&read, "project.example.org", 443), STANDING_NONE);
    ck_assert_int_eq(decisions_find(&read, SUBJECT_TOOL, "drop"), STANDING_NEVER);
    ck_assert_int_eq(decisions_find(&read, SUBJECT_HOST, "send_mail"), STANDING_NONE);
}

TEST(a_wildcard_does_not_reach_a_local_name) {
    AUTO_DECISIONS struct decisions read = {0};
    ck_assert_int_eq(
        decisions_parse(span_of(NOTES("\"hosts\":{\"*.arpa\":\"always\"}")), "notes", &read, NULL),
        0);
    ck_assert_int_eq(decisions_judge(&read, "nas.home.arpa", 80), STANDING_NONE);
}

TEST(a_faulty_file_is_refused_with_its_fault_and_not_written_over) {
    static const char *const cases[][2] = {
        {"{\"servers\":{}}", "needs \"version\": 1"},
        {"{\"version\":2}", "a newer mcp-box"},
        {"{\"version\":1,\"servers\":[]}", "\"servers\" has to be an object"},
        {NOTES("\"hosts\":[\"a.test\"]"), "\"hosts\" has to be an object"},
        {NOTES("\"hosts\":{\"a.test\":true}"), "has to be \"always\" or \"never\""},
        {NOTES("\"hosts\":{\"localhost:22\":\"always\"}"), "on this machine"},
        {NOTES("\"hosts\":{\"10.0.0.1\":\"always\"}"), "is an address"},
        {NOTES("\"hosts\":{\"a.test\\u0000\":\"always\"}"), "not printable"},
        {"{\"version\":1,", DECISIONS_FILE},
    };
    AUTO_FREE char *path = use_scratch_config();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf after = {0};
        struct error err;
        ck_assert_int_eq(file_replace(path, span_of(cases[i][0]), 0600, NULL), 0);
        ck_assert_int_eq(store("b.test", STANDING_ALWAYS, &err), -1);
        assert_contains(err.text, cases[i][1]);
        ck_assert_int_eq(file_read(path, MIB, &after, NULL), 0);
        assert_span(buf_view(&after), cases[i][0]);
    }
}

TEST(an_edited_file_keeps_its_comments_and_stays_a_link) {
    AUTO_FREE char *path = use_scratch_config();
    AUTO_FREE char *real = text_format("%s/dotfile", scratch_dir());
    AUTO_BUF struct buf after = {0};
    AUTO_DECISIONS struct decisions read = {0};
    const char *typed =
        "\xEF\xBB\xBF// mine\r\n" NOTES("\"hosts\":{\"A.Test.\":\"never\",}") "\r\n";
    ck_assert_int_eq(file_replace(real, span_of(typed), 0644, NULL), 0);
    ck_assert_int_eq(symlink(real, path), 0);
    ck_assert_int_eq(store("b.test", STANDING_ALWAYS, NULL), 0);
    ck_assert_int_eq(decisions_load("notes", &read, NULL), 0);
    ck_assert_int_eq(decisions_judge(&read, "a.test", 443), STANDING_NEVER);
    ck_assert_int_eq(decisions_judge(&read, "b.test", 443), STANDING_ALWAYS);
    ck_assert(path_is_link(path));
    ck_assert_int_eq(file_read(real, MIB, &after, NULL), 0);
    assert_contains(buf_str(&after), "// mine\r\n");

    decisions_free(&read);
    ck_assert_int_eq(store("a.test", STANDING_NONE, NULL), 0);
    ck_assert_int_eq(decisions_load("notes", &read, NULL), 0);
    ck_assert_int_eq(decisions_judge(&read, "a.test", 443), STANDING_NONE);
}

TEST(any_series_of_changes_reads_back) {
    static const char *const names[] = {"a.test", "b.test:22", "*.c.test", "d.test"};
    enum standing expected[COUNT_OF(names)] = {0};
    free(use_scratch_config());
    for (int step = 0; step < 25; step++) {
        AUTO_DECISIONS struct decisions read = {0};
        size_t at = random_below(COUNT_OF(names));
        expected[at] = (enum standing)random_below(3);
        ck_assert_int_eq(store(names[at], expected[at], NULL), 0);
        ck_assert_int_eq(decisions_load("notes", &read, NULL), 0);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            ck_assert_int_eq(decisions_find(&read, SUBJECT_HOST, names[i]), expected[i]);
    }
}
