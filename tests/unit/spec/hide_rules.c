#include "spec/hide_rules.h"
#include "base/text.h"
#include "unit/unit.h"

/* Walks down to `rest` in /host/p, which is mounted at /workspace, as a search would. */
static bool is_hidden(const struct hide_rules *rules, const char *rest) {
    uint64_t exempt = 0;
    for (size_t len = 1; len <= strlen(rest); len++) {
        if (rest[len] != '/' && rest[len] != '\0')
            continue;
        AUTO_FREE char *step = text_copy((struct span){rest, len});
        struct hide_candidate file = {"/host/p", "/workspace", step, rest[len] == '/'};
        if (hide_rules_match(rules, &file, &exempt) != NULL)
            return true;
    }
    return false;
}

static void add(struct hide_rules *rules, const char *text, bool starts_a_list) {
    struct error err;
    ck_assert_msg(hide_rules_add(rules, text, "/host", starts_a_list, &err) == 0, "%s", err.text);
}

TEST(a_pattern_matches_as_people_write_it) {
    static const char *const cases[][3] = {
        /* The pattern, a path that it hides, and one that it does not. */
        {".env", "/a/b/.env", "/a/.envrc"},
        {"*.pem", "/.x.pem", "/pem"},
        {"[ab]?", "/c/ax", "/cx"},
        {"keys/", "/a/keys/x", "/a/keys"},
        {"a/key", "/a/key", "/b/a/key"},
        {"./key", "/key", "/a/key"},
        {"/key", "/key", "/a/key"},
        {"a/*", "/a/b/c", "/a"},
        {"a/**", "/a/b/c", "/a"},
        {"**/key", "/key", "/keys"},
        {"**/a/**/*.key", "/a/a/b/a/x.key", "/b/x.key"},
        {"/workspace/a/key", "/a/key", "/key"},
        {"/host/p/*/key", "/a/key", "/a/b/key"},
        {"p/key", "/key", "/a/key"},
        {"~/key", "/key", "/a/key"},
    };
    ck_assert_int_eq(setenv("HOME", "/host/p", 1), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(hide_rules_free) struct hide_rules rules = {0};
        add(&rules, cases[i][0], true);
        ck_assert_msg(is_hidden(&rules, cases[i][1]), "%s misses %s", cases[i][0], cases[i][1]);
        ck_assert_msg(!is_hidden(&rules, cases[i][2]), "%s hides %s", cases[i][0], cases[i][2]);
    }
}

TEST(an_exception_holds_only_in_its_own_list) {
    AUTO(hide_rules_free) struct hide_rules rules = {0};
    add(&rules, "*.pem", true);
    add(&rules, "!vendor/", false);
    add(&rules, "!a.pem", true);
    ck_assert(is_hidden(&rules, "/a.pem") && !is_hidden(&rules, "/vendor/x/b.pem"));
    add(&rules, "b.pem", false);
    ck_assert(is_hidden(&rules, "/vendor/x/b.pem"));
}

TEST(a_pattern_that_would_hide_nothing_is_refused) {
    static const char *const bad[] = {"",    "!",    "/",   ".",       "./", "~",
                                      "~//", "../x", "a,b", "*.{a,b}", "a "};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct hide_rules rules = {0};
        ck_assert_msg(hide_rules_add(&rules, bad[i], "/", true, NULL) < 0, "'%s'", bad[i]);
    }
}

TEST(any_parts_of_a_path_can_be_replaced_by_stars) {
    static const char *const names[] = {"a", "b", ".a"};
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf path = {0};
        AUTO_BUF struct buf pattern = {0};
        AUTO(hide_rules_free) struct hide_rules rules = {0};
        for (size_t parts = 1 + random_below(8); parts > 0; parts--) {
            const char *name = random_item(names);
            const char *globs[] = {name, name, "*", "**"};
            buf_printf(&path, "/%s", name);
            buf_printf(&pattern, "/%s", random_item(globs));
        }
        buf_add_str(&pattern, "/key");
        add(&rules, buf_str(&pattern), true);
        ck_assert(!is_hidden(&rules, buf_str(&path)));
        buf_add_str(&path, "/key");
        ck_assert_msg(is_hidden(&rules, buf_str(&path)), "%s", buf_str(&pattern));
    }
}
