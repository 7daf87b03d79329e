#include "confedit/edit.h"

#include "base/canonical.h"
#include "unit/unit.h"

static const struct keys a_b = {.names = {"a", "b"}, .len = 2};

static void assert_reads(enum syntax syntax, const char *text, const char *expected) {
    struct error err;
    AUTO_BUF struct buf json = {0};
    ck_assert_msg(edit_read(syntax, span_of(text), &json, &err) == 0, "%s: %s", text, err.text);
    assert_span(buf_view(&json), expected);
}

static void assert_refuses(enum syntax syntax, const char *text, const char *reason) {
    struct error err;
    AUTO_BUF struct buf copy = {0};
    buf_add_str(&copy, text);
    ck_assert_msg(edit_set(syntax, &copy, a_b, span_of("1"), &err) < 0, "accepted %s", text);
    assert_contains(err.text, reason);
    assert_span(buf_view(&copy), text);
}

/* Setting `keys` gives `after`; removing it again gives `removed`, or `before` if that is NULL. */
static void assert_edit(enum syntax syntax, struct keys keys, const char *value, const char *before,
                        const char *after, const char *removed) {
    struct error err;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, before);
    ck_assert_msg(edit_set(syntax, &text, keys, span_of(value), &err) == 0, "%s", err.text);
    assert_span(buf_view(&text), after);
    ck_assert_msg(edit_remove(syntax, &text, keys, &err) == 0, "%s", err.text);
    assert_span(buf_view(&text), removed != NULL ? removed : before);
}

TEST(each_dialect_reads_as_json) {
    assert_reads(SYNTAX_JSON, "\xEF\xBB\xBF { \"n\" : 12345678901234567890.0 }",
                 "{\"n\":12345678901234567890.0}");
    assert_reads(SYNTAX_JSON, " \n", "{}");
    assert_reads(SYNTAX_JSONC, "// x\n{\"u\":\"//y\",/* } */\"l\":[1,],}",
                 "{\"u\":\"//y\",\"l\":[1]}");
    assert_reads(SYNTAX_JSON5, "{$k\xC3\xA9:'a\"\\'\\x41\\\nb',\xC2\xA0h:0xF,n:-Infinity}",
                 "{\"$k\xC3\xA9\":\"a\\\"'Ab\",\"h\":null,\"n\":null}");
    assert_reads(SYNTAX_TOML,
                 "a.'b.c' = 'C:\\x' # y\n[t]\ns = \"\"\"\n[no]\\\n  \"\"\"\"\nd = 1979-05-27",
                 "{\"a\":{\"b.c\":\"C:\\\\x\"},\"t\":{\"s\":\"[no]\\\"\",\"d\":null}}");
    assert_reads(SYNTAX_TOML, "[[l]]\n[l.m]\n[[l]]\nk = [{i = 1}, true,]",
                 "{\"l\":[{\"m\":{}},{\"k\":[{\"i\":1},true]}]}");
}

TEST(a_fault_is_named_with_its_place) {
    assert_refuses(SYNTAX_JSON, "{\n // x\n}", "line 2, column 2: this client allows no comments");
    assert_refuses(SYNTAX_JSON, "{\"x\":1,}", "no comma before");
    assert_refuses(SYNTAX_JSONC, "{\"x\":1 \"y\":2}", "column 8: a comma");
    assert_refuses(SYNTAX_JSONC, "{x:1}", "double quotes");
    assert_refuses(SYNTAX_JSONC, "{\"x\":\"C:\\Users\"}", "backslash");
    assert_refuses(SYNTAX_JSONC, "{} /* x", "never ends");
    assert_refuses(SYNTAX_JSONC, "[]", "start with {");
    assert_refuses(SYNTAX_JSONC, "{\"a\":{},\"\\u0061\":{}}", "'a' is there twice");
    assert_refuses(SYNTAX_JSON5, "{a:[]}", "'a' is not an object");
    assert_refuses(SYNTAX_JSON5, "{n:01}", "misspelt");
    assert_refuses(SYNTAX_TOML, "[a]\n[a]", "line 2");
    assert_refuses(SYNTAX_TOML, "x = 1\nx = 2", "defined twice");
    assert_refuses(SYNTAX_TOML, "x = {}\n[x.y]", "defined twice");
    assert_refuses(SYNTAX_TOML, "x = 1 y = 2", "should end here");
    assert_refuses(SYNTAX_TOML, "x = npx", "misspelt");
    assert_refuses(SYNTAX_TOML, "[[a]]", "cannot be changed safely");
}

TEST(limits_are_refused) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, "{\"x\":");
    for (int i = 0; i < 100000; i++)
        buf_add_char(&text, '[');
    assert_refuses(SYNTAX_JSON5, buf_str(&text), "too deep");
    memcpy(text.data, "xxxx=", strlen("xxxx="));
    assert_refuses(SYNTAX_TOML, buf_str(&text), "too deep");
    memset(text.data, 'k', text.len);
    assert_refuses(SYNTAX_TOML, buf_str(&text), "too long");
}

TEST(json_members_follow_the_layout_around_them) {
    assert_edit(SYNTAX_JSON, a_b, "{\"k\":[1,2]}", "{\r\n\t\"a\": {\r\n\t\t\"x\": 1\r\n\t}\r\n}",
                "{\r\n\t\"a\": {\r\n\t\t\"x\": 1,\r\n\t\t\"b\": {\r\n\t\t\t\"k\": [1, "
                "2]\r\n\t\t}\r\n\t}\r\n}",
                NULL);
    assert_edit(SYNTAX_JSON, a_b, "2", "{\"a\":{\"x\":1}}", "{\"a\":{\"x\":1, \"b\": 2}}", NULL);
    assert_edit(SYNTAX_JSON, a_b, "2", "{\n \"a\": {}\n}", "{\n \"a\": {\n  \"b\": 2\n }\n}", NULL);
    assert_edit(SYNTAX_JSONC, a_b, "2", "{\"a\":{\n  \"x\":1 // one\n  // end\n}}",
                "{\"a\":{\n  \"x\":1, // one\n  \"b\": 2\n  // end\n}}", NULL);
    assert_edit(SYNTAX_JSON5, a_b, "2", "{a:{\n  x:1,\n}}", "{a:{\n  x:1,\n  \"b\": 2,\n}}", NULL);
    assert_edit(SYNTAX_JSONC, a_b, "2", "// only", "// only\n{\n  \"a\": {\n    \"b\": 2\n  }\n}\n",
                "// only\n{\n  \"a\": {}\n}\n");
    assert_edit(SYNTAX_JSONC, a_b, "2", "{\"a\":{\"x\":1, // c\n\"b\":0}}",
                "{\"a\":{\"x\":1, // c\n\"b\":2}}", "{\"a\":{\"x\":1 // c\n}}");
}

TEST(toml_members_follow_the_layout_around_them) {
    const struct keys variable = {.names = {"a", "b", "env", "K"}, .len = 4};
    assert_edit(SYNTAX_TOML, a_b, "{\"l\":[\"\x7F\"],\"env\":{\"A B\":\"c\"}}", "x = 1 # c\r\n",
                "x = 1 # c\r\n\r\n[a.b]\r\nl = [\"\\u007f\"]\r\nenv = { \"A B\" = \"c\" }\r\n",
                NULL);
    assert_edit(SYNTAX_TOML, a_b, "{\"k\":1}", "", "[a.b]\nk = 1\n", NULL);
    assert_edit(SYNTAX_TOML, a_b, "{\"k\":1}", "a = { x = 1 }", "a = { x = 1, b = { k = 1 } }",
                NULL);
    assert_edit(SYNTAX_TOML, variable, "1", "[a.b.env]\n  J = 0 # c\n\n[z]",
                "[a.b.env]\n  J = 0 # c\n  K = 1\n\n[z]", NULL);
    assert_edit(SYNTAX_TOML, variable, "1", "[a.b]\nenv.J = 0\nk = 2",
                "[a.b]\nenv.J = 0\nenv.K = 1\nk = 2", NULL);
    assert_edit(SYNTAX_TOML, variable, "1", "[a]\nb = {env = {}}", "[a]\nb = {env = {K = 1}}",
                NULL);
}

TEST(a_toml_table_goes_with_its_subtables_and_leaves_its_neighbours_comments) {
    struct error err;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, "x = 1\n\n[a.b]\nk = 1\n\n# about bc\n[a.bc]\n\n[a.\"b\".env]\nK = 'v'\n");
    ck_assert_int_eq(edit_remove(SYNTAX_TOML, &text, a_b, &err), 0);
    assert_span(buf_view(&text), "x = 1\n\n# about bc\n[a.bc]\n");
}

static void add_blanks(struct buf *text, enum syntax syntax) {
    static const char *const blanks[] = {"",     " ",         "\n",          "\r\n",
                                         "\n\t", "/* },\n*/", " // \"b\":\n"};
    for (size_t count = random_below(3); count > 0; count--)
        buf_add_str(text, blanks[random_below(syntax == SYNTAX_JSON ? 5 : COUNT_OF(blanks))]);
}

static void make_json(struct buf *text, enum syntax syntax) {
    static const char *const values[] = {"1e999", "\"}//\"", "{\"b\":[]}", "null", "{}"};
    buf_add_str(text, "{\"a\":{");
    for (size_t left = 1 + random_below(3); left > 0; left--) {
        add_blanks(text, syntax);
        buf_printf(text, syntax == SYNTAX_JSON5 ? "k%zu:" : "\"k%zu\":", left);
        add_blanks(text, syntax);
        buf_add_str(text, random_item(values));
        add_blanks(text, syntax);
        buf_add_str(text, left > 1 || (syntax != SYNTAX_JSON && random_below(2)) ? "," : "");
    }
    add_blanks(text, syntax);
    buf_add_str(text, "}}");
}

static void make_toml(struct buf *text) {
    static const char *const lines[] = {"",
                                        "# [a.b]",
                                        "k%zu = '''\n[a.b]\n'''",
                                        "[a.k%zu] # c",
                                        "  k%zu.x = [\n 1, # c\n]",
                                        "[[t]]",
                                        "k%zu = { b = 1 }"};
    const char *newline = random_below(2) ? "\n" : "\r\n";
    buf_add_str(text, "top = 1");
    for (size_t left = random_below(8); left > 0; left--) {
        const char *line = random_item(lines);
        const char *hole = strstr(line, "%zu");
        buf_add_str(text, newline);
        buf_add_span(text, hole != NULL ? span_between(line, hole) : span_of(line));
        if (hole != NULL)
            buf_printf(text, "%zu%s", left, hole + strlen("%zu"));
    }
}

TEST(adding_and_removing_gives_back_every_byte) {
    for (int i = 0; i < 2000; i++) {
        enum syntax syntax = (enum syntax)random_below(SYNTAX_TOML + 1);
        AUTO_BUF struct buf before = {0};
        AUTO_BUF struct buf noise = {0};
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf json = {0};
        struct error err;
        if (syntax == SYNTAX_TOML)
            make_toml(&before);
        else
            make_json(&before, syntax);
        random_bytes(&noise, random_below(12));
        buf_add_str(&value, "{\"args\":[");
        json_put_string(&value, buf_view(&noise));
        buf_add_str(&value, "]}");
        buf_add_span(&text, buf_view(&before));
        ck_assert_msg(edit_set(syntax, &text, a_b, buf_view(&value), &err) == 0, "%s: %s",
                      buf_str(&before), err.text);
        ck_assert_int_eq(edit_read(syntax, buf_view(&text), &json, &err), 0);
        assert_span(keys_follow(buf_view(&json), a_b), buf_str(&value));
        ck_assert_int_eq(edit_remove(syntax, &text, a_b, &err), 0);
        assert_span(buf_view(&text), buf_str(&before));
    }
}

TEST(sameness_ignores_order_and_escapes_only) {
    ck_assert(canonical_equal(span_of("{\"a\":[\"\\u0041\"],\"b\":1}"),
                              span_of("{\"b\":1,\"a\":[\"A\"]}")));
    ck_assert(!canonical_equal(span_of("{\"a\":1}"), span_of("{\"a\":1,\"b\":1}")));
    ck_assert(!canonical_equal(span_of("[1,2]"), span_of("[1]")));
    ck_assert(!canonical_equal(span_of("1"), span_of("2")));
    ck_assert(!canonical_equal(span_of("null"), SPAN_NONE));
}
