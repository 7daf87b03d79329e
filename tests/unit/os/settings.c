#include "os/settings.h"

#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

TEST(every_row_is_filled_in_and_a_numbers_default_is_in_its_range) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        ck_assert(setting_rows[id].name != NULL && setting_rows[id].meaning != NULL);
        unsetenv(setting_name(id));
        uint64_t value = 0;
        ck_assert(setting_rows[id].max == 0 || setting_number(id, &value, NULL) == 0);
    }
}

TEST(a_number_is_checked_and_an_empty_one_is_unset) {
    struct error err;
    uint64_t value = 7;
    setenv("MCP_BOX_SERVE_WAIT", "", 1);
    ck_assert(setting_number(SETTING_SERVE_WAIT, &value, &err) == 0 && value == 7);
    setenv("MCP_BOX_DRAIN_TIMEOUT", "", 1);
    ck_assert(setting_number(SETTING_DRAIN_TIMEOUT, &value, &err) == 0 && value == 60);
    setenv("MCP_BOX_DRAIN_TIMEOUT", "5", 1);
    ck_assert(setting_number(SETTING_DRAIN_TIMEOUT, &value, &err) == 0 && value == 5);
    setenv("MCP_BOX_DRAIN_TIMEOUT", "5s", 1);
    ck_assert_int_eq(setting_number(SETTING_DRAIN_TIMEOUT, &value, &err), -1);
    ck_assert_str_eq(err.text,
                     "MCP_BOX_DRAIN_TIMEOUT is '5s'; set it to a whole number up to 86400");
    setenv("MCP_BOX_SERVE_NAME_MAX", "15", 1);
    ck_assert_int_eq(setting_number(SETTING_SERVE_NAME_MAX, &value, &err), -1);
    ck_assert_str_eq(err.text, "MCP_BOX_SERVE_NAME_MAX has to be a number from 16 to 64");
}

TEST(a_bool_is_checked) {
    struct error err;
    bool value = false;
    setenv("MCP_BOX_LAZY", "Yes", 1);
    ck_assert(setting_bool(SETTING_LAZY, &value, &err) == 0 && value);
    setenv("MCP_BOX_LAZY", "1", 1);
    ck_assert_int_eq(setting_bool(SETTING_LAZY, &value, &err), -1);
    ck_assert_str_eq(err.text, "MCP_BOX_LAZY: '1' is neither true nor false");
}

TEST(every_setting_is_on_the_page_of_settings_and_the_other_way_round) {
    AUTO_BUF struct buf page = {0};
    struct error err;
    ck_assert_msg(file_read("docs/settings.md", MIB, &page, &err) == 0, "%s", err.text);
    size_t rows = 0;
    struct span line;
    for (struct span rest = buf_view(&page); text_split(&rest, '\n', &line);)
        rows += span_starts(line, "| `MCP_BOX_");
    ck_assert_uint_eq(rows, SETTING_COUNT);
    for (const struct setting_row *row = setting_rows; row < setting_rows + SETTING_COUNT; row++) {
        AUTO_FREE char *start = text_format("\n| `%s` | ", row->name);
        const char *found = strstr(buf_str(&page), start);
        ck_assert_msg(found != NULL, "docs/settings.md has no row for %s", row->name);
        const char *cell = found + strlen(start);
        struct span shown_default = {cell, strcspn(cell, "|")};
        ck_assert_msg(row->fallback == NULL || span_contains(shown_default, row->fallback),
                      "docs/settings.md has another default for %s", row->name);
    }
}
