#include "relay/tool_rule.h"

#include "relay/exposed.h"
#include "unit/unit.h"

static struct spec db_with_rule(const char *pattern) {
    struct spec spec = {.name = "db"};
    strv_add(&spec.tools.deny, pattern);
    strv_add(&spec.tools.allow, pattern);
    return spec;
}

TEST(a_rule_takes_the_names_that_clients_show) {
    static const struct {
        const char *pattern;
        bool denies;
        bool allows;
    } cases[] = {
        {"write_query", true, true},
        {"db__write_query", true, true},
        {"db__write_*", true, true},
        {"db__*", true, true},
        {"mcp__db__write_query", true, true},
        {"mcp__db__*", true, true},
        {"mcp__mcp-box__db__write_query", true, true},
        {"DB__Write_Query", true, false},
        {"*__write_query", true, false},
        {"mcp__other__write_query", true, false},
        {"mcp__other__*", false, false},
        {"other__write_query", false, false},
        {"db*", false, false},
        {"db__write", false, false},
        {"write-query", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = db_with_rule(cases[i].pattern);
        ck_assert_msg((tool_rule_denying(&spec, "write_query") != NULL) == cases[i].denies &&
                          (tool_rule_allowing(&spec, "write_query") != NULL) == cases[i].allows,
                      "%s", cases[i].pattern);
    }
}

TEST(a_name_shortened_for_any_limit_matches_its_tool_and_no_other) {
    static const char *const pieces[] = {"a", "__", ".", "é", "0123456789012345678"};
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf tool = {0};
        for (size_t left = 1 + random_below(8); left > 0; left--)
            buf_add_str(&tool, random_item(pieces));
        char shown[NAMES_MAX_BYTES + 1];
        size_t limit = 13 + random_below(52);
        exposed_name("db", buf_view(&tool), limit, shown);
        ck_assert_uint_le(strlen(shown), limit);
        AUTO_SPEC struct spec spec = db_with_rule(shown);
        ck_assert(tool_rule_denying(&spec, tool.data) != NULL);
        ck_assert(tool_rule_allowing(&spec, tool.data) != NULL);
        buf_add_char(&tool, 'x');
        ck_assert(tool_rule_denying(&spec, tool.data) == NULL);
    }
}

TEST(a_rule_that_matches_nothing_gets_the_nearest_name) {
    static const char *const cases[][2] = {
        {"write-query", "mean 'write_query'"},
        {"writeQuery", "mean 'write_query'"},
        {"db__wirte_query", "mean 'write_query'"},
        {"write-*", "mean 'write_query'"},
        {"other__read_query", "mean 'read_query'"},
        {"mcp_db_read_query", "mean 'read_query'"},
        {"drop_table", "lists them"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SPEC struct spec spec = db_with_rule(cases[i][0]);
        AUTO(rule_check_free) struct rule_check check = {0};
        AUTO_STRV struct strv warnings = {0};
        rule_check_take_page(
            &check, &spec,
            span_of("{\"tools\":[{\"name\":\"read_query\"},{\"name\":\"write_query\"}]}"),
            &warnings);
        ck_assert_uint_eq(warnings.len, 2);
        assert_contains(warnings.items[0], cases[i][1]);
        assert_contains(warnings.items[1], "--allow-tool");
    }
}
