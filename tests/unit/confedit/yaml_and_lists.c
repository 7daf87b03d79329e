/* The YAML editor, and lists of named items in YAML and TOML. */
#include "base/canonical.h"
#include "confedit/edit.h"
#include "unit/unit.h"

#define ITEM "{\"name\":\"b\",\"l\":[\"x\"]}"

static const struct keys a_b = {.names = {"a", "b"}, .len = 2};
static const struct keys item = {.names = {"a", "b"}, .len = 2, .starts_with_list = true};

static void assert_reads(const char *text, const char *expected) {
    struct error err;
    AUTO_BUF struct buf json = {0};
    ck_assert_msg(edit_read(SYNTAX_YAML, span_of(text), &json, &err) == 0, "%s", err.text);
    assert_span(buf_view(&json), expected);
}

static void assert_refuses(enum syntax syntax, struct keys keys, const char *text,
                           const char *reason) {
    struct error err;
    AUTO_BUF struct buf copy = {0};
    buf_add_str(&copy, text);
    AUTO_BUF struct buf json = {0};
    if (edit_read(syntax, span_of(text), &json, &err) == 0)
        ck_assert_msg(edit_set(syntax, &copy, keys, span_of(ITEM), &err) < 0, "accepted %s", text);
    assert_contains(err.text, reason);
    assert_span(buf_view(&copy), text);
}

/* Setting `keys` gives `after`; removing it again gives `removed`, or `before` if that is NULL. */
static void assert_adds(enum syntax syntax, struct keys keys, const char *before, const char *after,
                        const char *removed) {
    struct error err;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, before);
    ck_assert_msg(edit_set(syntax, &text, keys, span_of(ITEM), &err) == 0, "%s", before);
    assert_span(buf_view(&text), after);
    ck_assert_msg(edit_remove(syntax, &text, keys, &err) == 0, "%s", after);
    assert_span(buf_view(&text), removed != NULL ? removed : before);
}

/* Setting the item's `l` gives `after`, and its old spelling then gives `before` again. */
static void assert_replaces(enum syntax syntax, const char *before, const char *after) {
    struct error err;
    struct span spelling;
    struct keys keys = keys_with(item, "l");
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, before);
    ck_assert_int_eq(edit_spelling(syntax, span_of(before), keys, &spelling, &err), 0);
    ck_assert_msg(edit_set(syntax, &text, keys, span_of("[\"run\",\"1\"]"), &err) == 0, "%s",
                  before);
    assert_span(buf_view(&text), after);
    ck_assert_int_eq(edit_respell(syntax, &text, keys, spelling, &err), 0);
    assert_span(buf_view(&text), before);
}

static void assert_removes(enum syntax syntax, struct keys keys, const char *before,
                           const char *after) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, before);
    ck_assert_msg(edit_remove(syntax, &text, keys, NULL) == 0, "%s", before);
    assert_span(buf_view(&text), after);
}

TEST(yaml_reads_as_json) {
    assert_reads("# nothing\n---\n", "{}");
    assert_reads("\xEF\xBB\xBF"
                 "a: [1.50, '1', 007, no, True, ~, !!str 2]\r\n3: >-\r\n x\r\n y\r\n",
                 "{\"a\":[1.50,\"1\",\"007\",\"no\",true,null,\"2\"],\"3\":\"x y\"}");
    assert_reads("d: &d {k: 1, l: 2}\ne: {<<: [*d, {k: 3, m: 4}], l: 5}",
                 "{\"d\":{\"k\":1,\"l\":2},\"e\":{\"l\":5,\"k\":1,\"m\":4}}");
}

TEST(a_fault_in_yaml_is_named_with_its_place) {
    assert_refuses(SYNTAX_YAML, a_b, "\xC3\xA9: 1\na:\n\tb: 1",
                   "line 3, column 1: YAML is indented");
    assert_refuses(SYNTAX_YAML, a_b, "a: 1\n'a': 2", "line 2, column 1: this key is there twice");
    assert_refuses(SYNTAX_YAML, a_b, "a: *x", "names no anchor");
    assert_refuses(SYNTAX_YAML, a_b, "a: &x [*x]", "names no anchor");
    assert_refuses(SYNTAX_YAML, a_b, "a: 1\n---\nb: 1", "second document");
    assert_refuses(SYNTAX_YAML, a_b, "a: 1\rb: 1", "CR alone");
    assert_refuses(SYNTAX_YAML, a_b, "```yaml\na: 1\n```", "``` line");
    assert_refuses(SYNTAX_YAML, a_b, "a:\xC2\xA0x", "no-break spaces");
    assert_refuses(SYNTAX_YAML, a_b, "- a", "key: value");
    assert_refuses(SYNTAX_YAML, a_b, "a: \xFF", "not UTF-8");
}

TEST(yaml_past_a_limit_is_refused) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, "k0: &k0 [x, x]\n");
    for (int i = 1; i < 40; i++)
        buf_printf(&text, "k%d: &k%d [*k%d, *k%d]\n", i, i, i - 1, i - 1);
    assert_refuses(SYNTAX_YAML, a_b, buf_str(&text), "stand for too much");
    buf_clear(&text);
    buf_add_str(&text, "a: ");
    for (int i = 0; i < 100000; i++)
        buf_add_char(&text, '[');
    assert_refuses(SYNTAX_YAML, a_b, buf_str(&text), "too deep");
    buf_printf(&text, "%*s", (int)MIB, "");
    assert_refuses(SYNTAX_YAML, a_b, buf_str(&text), "over 1 MiB");
}

TEST(an_edit_that_would_reach_further_is_refused) {
    static const char *const mappings[] = {"x: &x {k: 1}\na: *x", "a: &x\n  k: 1\nz: *x", "a: [1]",
                                           "x: &x {a: {k: 1}}\n<<: *x", "a: text"};
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        assert_refuses(SYNTAX_YAML, a_b, mappings[i], "cannot be changed safely");
    struct keys member = keys_with(item, "l");
    assert_refuses(SYNTAX_YAML, member, "a: [{name: b}, {name: b}]", "cannot be changed safely");
    assert_refuses(SYNTAX_TOML, item, "[a.k]\nx = 1", "cannot be changed safely");
    /* Without its header, the subtable would become the first item's. */
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, "[[a]]\nname = 'z'\n[[a]]\nname = 'b'\n[t]\n[a.e]\nK = 1\n");
    ck_assert_int_eq(edit_remove(SYNTAX_TOML, &text, item, NULL), -1);
}

TEST(yaml_members_follow_the_layout_around_them) {
    assert_adds(SYNTAX_YAML, a_b, "", "a:\n  b:\n    name: b\n    l: [x]\n", "a: {}\n");
    assert_adds(SYNTAX_YAML, a_b, "a:\r\n    \xF0\x9F\x98\x80: 1 # c\r\n\r\n# z\r\nz: 1",
                "a:\r\n    \xF0\x9F\x98\x80: 1 # c\r\n    b:\r\n        name: b\r\n        l: [x]"
                "\r\n\r\n# z\r\nz: 1",
                NULL);
    assert_adds(SYNTAX_YAML, a_b, "a: {} # c\n", "a: # c\n  b:\n    name: b\n    l: [x]\n", NULL);
    assert_adds(SYNTAX_YAML, a_b, "a:\nz: 1", "a:\n  b:\n    name: b\n    l: [x]\nz: 1",
                "a: {}\nz: 1");
    assert_adds(SYNTAX_YAML, a_b, "a: {k: 1}", "a: {k: 1, b: {name: b, l: [x]}}", NULL);
    assert_adds(SYNTAX_YAML, item, "a:\n- uses: u\nz: 1\n",
                "a:\n- uses: u\n- name: b\n  l: [x]\nz: 1\n", NULL);
    assert_adds(SYNTAX_YAML, item, "z: |\n  t\n\n", "z: |\n  t\na:\n  - name: b\n    l: [x]\n\n",
                "z: |\n  t\na: []\n\n");
    assert_removes(SYNTAX_YAML, keys_with(item, "url"), "a:\n  - url: u\n    name: b\n",
                   "a:\n  - name: b\n");
    assert_removes(SYNTAX_YAML, item, "a:\n  - name: b\n  # z's\n  - name: z\n",
                   "a:\n  # z's\n  - name: z\n");
}

TEST(a_value_keeps_its_form_and_its_spelling_comes_back) {
    assert_replaces(SYNTAX_YAML, "a:\n- name: b\n  l: # c\n  - -y\n  - 'p' # d\n  k: 1\n",
                    "a:\n- name: b\n  l: # c\n  - run\n  - \"1\" # d\n  k: 1\n");
    assert_replaces(SYNTAX_YAML, "a:\n- name: b\n  l:   [\n   p]\n",
                    "a:\n- name: b\n  l:   [run, \"1\"]\n");
    assert_replaces(SYNTAX_YAML, "a:\n- l: >\n   p\n  name: b", "a:\n- l: [run, \"1\"]\n  name: b");
    assert_replaces(SYNTAX_YAML, "p: &p [x]\na:\n- {name: b, l: *p}",
                    "p: &p [x]\na:\n- {name: b, l: [run, \"1\"]}");
    assert_replaces(SYNTAX_TOML, "[[a]]\nname='z'\nl=1\n[[a]]\nl = [\n'p'] # c\nname='b'",
                    "[[a]]\nname='z'\nl=1\n[[a]]\nl = [\"run\", \"1\"] # c\nname='b'");
    assert_replaces(SYNTAX_TOML, "a = [{name='z', l=1}, {name='b', l=2}]",
                    "a = [{name='z', l=1}, {name='b', l=[\"run\", \"1\"]}]");
}

TEST(toml_items_follow_the_layout_around_them) {
    assert_adds(SYNTAX_TOML, item, "", "[[a]]\nname = \"b\"\nl = [\"x\"]\n", NULL);
    assert_adds(SYNTAX_TOML, item, "[[a]]\nname = 'z'\n[t]\n",
                "[[a]]\nname = 'z'\n[t]\n\n[[a]]\nname = \"b\"\nl = [\"x\"]\n", NULL);
    assert_adds(SYNTAX_TOML, item, "a = [] # c\n", "a = [{ name = \"b\", l = [\"x\"] }] # c\n",
                NULL);
    assert_adds(SYNTAX_TOML, item, "a = [\n  { name = 'z' },\n]",
                "a = [\n  { name = 'z' },\n  { name = \"b\", l = [\"x\"] },\n]", NULL);
    assert_removes(SYNTAX_TOML, item, "[[a]]\nname = 'b'\n[a.e]\nK = 1\n\n# z's\n[[a]]\nname = 'z'",
                   "\n# z's\n[[a]]\nname = 'z'");
}

static void add_lines(struct buf *text, const char *lines, size_t number, const char *newline) {
    for (const char *at = lines; *at != '\0'; at++) {
        if (*at == '\n')
            buf_add_str(text, newline);
        else if (*at == 'N')
            buf_add_char(text, (char)('0' + number));
        else
            buf_add_char(text, *at);
    }
}

static void make_text(struct buf *text, enum syntax syntax, bool is_list) {
    static const char *const members[] = {"\n  kN: \xC3\xA9 # b:",   "\n  kN:\n  - 1\n  -\n",
                                          "\n# b:\n  kN:",           "\n  kN: |-\n    b: 1",
                                          "\n  'kN': {b: [\n   1]}", "\n  kN: &xN \"1\n   2\""};
    static const char *const items[] = {
        "\n  - name: kN # b", "\n  -\n    name: kN\n", "\n  - {name: kN}",
        "\n  # - name: b\n  - uses: |-\n      - name: b", "\n  - &xN\n    l:\n    - name: b"};
    static const char *const tables[] = {"\n[[a]]\nname = 'kN' # b", "\n\n[tN]\nname = 'b'",
                                         "\n# [[a]]",
                                         "\n[[a]]\nname = 'kN'\n[a.e]\nK = '''\n[[a]]'''"};
    const char *newline = random_below(2) ? "\n" : "\r\n";
    buf_add_str(text, random_below(4) == 0 ? "\xEF\xBB\xBF" : "");
    buf_add_str(text, syntax == SYNTAX_TOML ? "top = 1" : "a:");
    for (size_t left = 1 + random_below(5); left > 0; left--)
        add_lines(text,
                  syntax == SYNTAX_TOML ? random_item(tables)
                  : is_list             ? random_item(items)
                                        : random_item(members),
                  left, newline);
    add_lines(text, syntax == SYNTAX_YAML && random_below(2) ? "\nz: 1\n" : "", 0, newline);
}

TEST(adding_and_removing_gives_back_every_byte) {
    static const char *const words[] = {"no",
                                        "1e3",
                                        "a: b",
                                        "#",
                                        "- x",
                                        "*x",
                                        "",
                                        " ",
                                        "~",
                                        "a,b",
                                        "\xC2\x85\xE2\x80\xA8\xEF\xBB\xBF\x7F",
                                        "--x=/y",
                                        "---"};
    for (int i = 0; i < 1500; i++) {
        enum syntax syntax = random_below(3) > 0 ? SYNTAX_YAML : SYNTAX_TOML;
        struct keys keys = syntax == SYNTAX_TOML || random_below(2) ? item : a_b;
        AUTO_BUF struct buf before = {0};
        AUTO_BUF struct buf noise = {0};
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf json = {0};
        struct error err;
        make_text(&before, syntax, keys.starts_with_list);
        random_bytes(&noise, random_below(12));
        buf_add_str(&value, "{\"name\":\"b\",\"args\":[");
        json_put_string(&value, buf_view(&noise));
        buf_add_str(&value, "],\"env\":{\"K\":");
        json_put_str(&value, random_item(words));
        buf_add_str(&value, "}}");
        buf_add_span(&text, buf_view(&before));
        ck_assert_msg(edit_set(syntax, &text, keys, buf_view(&value), &err) == 0, "%s: %s",
                      buf_str(&before), err.text);
        ck_assert_int_eq(edit_read(syntax, buf_view(&text), &json, &err), 0);
        ck_assert(canonical_equal(keys_follow(buf_view(&json), keys), buf_view(&value)));
        ck_assert_msg(edit_remove(syntax, &text, keys, &err) == 0, "%s", buf_str(&text));
        assert_span(buf_view(&text), buf_str(&before));
    }
}
