#include "unit/unit.h"

#include "base/text.h"
#include "cli/verb.h"

/* `line` has the words that follow the verb, separated by spaces. */
static int parse(const struct verb *verb, const char *line, struct error *err) {
    AUTO(invocation_free) struct invocation call = {0};
    AUTO_STRV struct strv words = {0};
    for (struct span rest = span_of(line), word; text_split(&rest, ' ', &word);)
        strv_add_span(&words, word);
    return invocation_parse(&call, verb, words.items, err);
}

TEST(allow_does_not_drop_one_of_two_tools) {
    struct error err;
    ck_assert_int_eq(parse(&verb_allow, "mail --revoke --tool send --tool delete", &err), -1);
    assert_contains(err.text, "--tool is given twice");
    ck_assert_int_eq(parse(&verb_allow, "mail --tool send --tool send", &err), 0);
}

TEST(other_verbs_take_a_repeated_flag) {
    struct error err;
    ck_assert_int_eq(parse(&verb_logs, "--since 1h --since 2h", &err), 0);
}

static bool lists_flag(const struct verb *verb, const char *name) {
    struct flag flag;
    for (size_t i = 0; verb_flag_at(verb, i, &flag); i++)
        if (strcmp(flag.name, name) == 0)
            return true;
    return false;
}

TEST(help_for_adopt_leaves_out_what_it_refuses) {
    ck_assert(lists_flag(&verb_adopt, "allow-host"));
    ck_assert(!lists_flag(&verb_adopt, "file"));
    ck_assert(!lists_flag(&verb_adopt, "exec"));
    ck_assert_str_eq(verb_usage_ending(&verb_adopt), " [options]");
    ck_assert(lists_flag(&verb_call, "file"));
    ck_assert(lists_flag(&verb_call, "exec"));
}
