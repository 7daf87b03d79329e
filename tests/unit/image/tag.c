#include "unit/unit.h"

#include "base/text.h"
#include "image/tag.h"

/* What release 0.1.0 named the image of npm:x. */
#define RELEASED_TAG "localhost/mcp-box/npm/x-5e8159d88487d316:bb34a124c08b0339ad0e12439b05467c"

static void begin(const char *text, struct source *source) {
    ck_assert_int_eq(unsetenv("MCP_BOX_BASE_NODE") + unsetenv("MCP_BOX_BASE_PYTHON"), 0);
    if (source_is_meant(text))
        ck_assert_int_eq(source_parse(text, "/", source, NULL), 0);
    else
        source_set_builtin(source, text);
}

/* Returns whether the source's tag is none of those seen so far. */
static bool has_new_tag(const struct source *source, struct strv *seen) {
    char tag[TAG_BYTES];
    ck_assert_int_eq(tag_of_source(source, tag, NULL), 0);
    bool is_new = !strv_has(seen, tag);
    strv_add(seen, tag);
    return is_new;
}

static bool falls_back_on(const struct source *source, const char *tag) {
    AUTO_STRV struct strv tags = {0};
    ck_assert_int_eq(tag_fallbacks(source, &tags, NULL), 0);
    return strv_has(&tags, tag);
}

TEST(all_that_changes_an_image_changes_its_tag) {
    AUTO_SOURCE struct source source = {0};
    AUTO_STRV struct strv seen = {0};
    begin("pypi:x", &source);
    ck_assert(has_new_tag(&source, &seen));
    setenv("MCP_BOX_BASE_NODE", "other", 1);
    ck_assert(!has_new_tag(&source, &seen));
    setenv("MCP_BOX_BASE_PYTHON", "other", 1);
    ck_assert(has_new_tag(&source, &seen));
    strv_add(&source.packages, "git");
    ck_assert(has_new_tag(&source, &seen));
    strv_add(&source.with, "git");
    ck_assert(has_new_tag(&source, &seen));
    source.python = text_copy(span_of("3.12"));
    ck_assert(has_new_tag(&source, &seen));
    source.base = text_copy(span_of("mine"));
    ck_assert(has_new_tag(&source, &seen));
    setenv("MCP_BOX_BASE_PYTHON", "a third", 1);
    ck_assert(!has_new_tag(&source, &seen));
}

TEST(a_built_in_with_packages_has_a_tag_of_its_own_whatever_its_pin) {
    AUTO_SOURCE struct source source = {0};
    AUTO_STRV struct strv seen = {0};
    begin("shell", &source);
    ck_assert(has_new_tag(&source, &seen));
    strv_add(&source.packages, "make");
    ck_assert(has_new_tag(&source, &seen));
    source.pin = text_copy(span_of("{}"));
    ck_assert(!has_new_tag(&source, &seen));
}

TEST(the_released_image_serves_only_an_unchanged_source) {
    AUTO_SOURCE struct source source = {0};
    begin("npm:x", &source);
    ck_assert(falls_back_on(&source, RELEASED_TAG));
    strv_add(&source.packages, "git");
    ck_assert(!falls_back_on(&source, RELEASED_TAG));
}

TEST(an_image_on_a_settings_base_serves_a_run_without_it_but_not_one_with_another) {
    AUTO_SOURCE struct source source = {0};
    char alias[TAG_BYTES];
    begin("npm:x", &source);
    setenv("MCP_BOX_BASE_NODE", "one", 1);
    ck_assert_int_eq(tag_alias(&source, alias, NULL), 0);
    setenv("MCP_BOX_BASE_NODE", "another", 1);
    ck_assert(!falls_back_on(&source, alias));
    unsetenv("MCP_BOX_BASE_NODE");
    ck_assert(falls_back_on(&source, alias));
}
