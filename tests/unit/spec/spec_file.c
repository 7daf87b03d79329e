#include "spec/spec_file.h"

#include "base/json.h"
#include "base/utf8.h"
#include "spec/options.h"
#include "unit/unit.h"

#define SERVER(lines) "version: 1\nservers:\n  s:\n" lines

/* Lists the entries as "NAME{key=text;...}", or gives the error. */
static void read_as(const char *path, struct span text, struct buf *out) {
    AUTO_SPECSET struct specset specset = {0};
    struct error err;
    buf_clear(out);
    if (spec_file_read(&specset, &(struct spec_file){path, "/p", text, TIER_USER}, &err) < 0) {
        buf_add_str(out, err.text);
        return;
    }
    for (size_t k = 0; k < specset.len; k++) {
        const struct entry *entry = &specset.items[k];
        buf_printf(out, "%s{", entry->name);
        for (size_t i = 0; i < entry->layer.len; i++)
            buf_printf(out, "%s=%.*s;", entry->layer.items[i].option->key,
                       SPAN_ARG(span_of(entry->layer.items[i].text)));
        buf_add_char(out, '}');
    }
}

static void assert_reads(const char *path, const char *text, const char *expected) {
    AUTO_BUF struct buf got = {0};
    read_as(path, span_of(text), &got);
    assert_span(buf_view(&got), expected);
}

static void assert_refused(struct span text, const char *part) {
    AUTO_BUF struct buf got = {0};
    read_as("f.yaml", text, &got);
    assert_contains(buf_str(&got), part);
}

TEST(the_forms_that_people_save_read_the_same) {
    static const char *const forms[][2] = {
        {"f.yaml", SERVER("    from: shell\n    args: [x]\n    env: {N: 010, B: yes}\n")},
        {"f.yaml", "\xEF\xBB\xBF# note\r\n---\r\nversion: \"1\"\r\nservers:\r\n  s:\r\n"
                   "    from: 'shell'  \r\n    args: x\r\n    env: [N=010, B=yes]\r\n---\r\n"},
        {"f.yaml",
         "x-a: &a {args: [x], from: other}\nx-b: &b {args: y, env: {N: 010, <<: {B: yes}}}"
         "\nservers: {s: {from: shell, <<: [*a, *b], description: }}\nversion: 1.0\n...\n"},
        {"f.yaml", "\t{\n\t\"version\":1,\n\t\"servers\":{\"s\":{\"from\":\"sh\\u0065ll\",\n\t\t"
                   "\"args\":\"x\",\"env\":{\"N\":\"010\",\"B\":\"yes\"}}}}"},
        {"f.json", "\xEF\xBB\xBF// note\n{\"$schema\": \"a//b\", \"version\": 1, /* \"x\": 1,\n */ "
                   "\"servers\": {\"s\": {\"from\": \"shell\", \"args\": [ // why\n\"x\",],\n"
                   "\"env\": [\"N=010\", \"B=yes\"],}}}"},
    };
    const char *expected = "s{from=shell;args=x;env=N=010;env=B=yes;}";
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_reads(forms[i][0], forms[i][1], expected);

    AUTO_BUF struct buf utf16 = {0};
    AUTO_BUF struct buf got = {0};
    buf_add_str(&utf16, "\xFF\xFE");
    for (const char *at = forms[0][1]; *at != '\0'; at++)
        buf_add(&utf16, (char[]){*at, '\0'}, 2);
    read_as("f.yaml", buf_view(&utf16), &got);
    assert_span(buf_view(&got), expected);
    assert_reads("f.yaml", "# nothing yet\n", "");
}

TEST(an_error_gives_the_line_and_the_fix) {
    static const char *const cases[][2] = {
        {SERVER("    netwrok: none\n"), "f.yaml:4: unknown key 'netwrok'; did you mean 'network'?"},
        {SERVER("    tools:\n      denny: [x]\n"),
         ":5: unknown key 'tools.denny'; did you mean 'tools.deny'"},
        {SERVER("    volumes: [a]\n"), "did you mean 'mounts'"},
        {SERVER("    memory: 1g\n"), "did you mean 'limits.memory'"},
        {SERVER("    limts: {}\n"), "did you mean 'limits."},
        {SERVER("    data: no\n    data: yes\n"), ":5: 'data' is also on line 4"},
        {SERVER("    limits: {pids: 9}\n    limits.pids: 10\n"),
         ":5: 'limits.pids' is given twice"},
        {SERVER("    <<: {}\n    <<: {}\n"), ":5: '<<' is also on line 4"},
        {SERVER("    <<: {netwrok: none}\n"), ":4: unknown key 'netwrok'"},
        {SERVER("    <<: text\n"), ":4: << takes an alias of a mapping"},
        {SERVER("    network:\n"), ":4: network lacks a value"},
        {SERVER("    network: [none]\n"), ":4: network takes one value"},
        {SERVER("    description: \"a\\0b\"\n"), ":4: description holds a NUL"},
        {SERVER("    command: node a.js\n"), ":4: command is not split at spaces"},
        {SERVER("    args: --db x\n"), ":4: args is not split at spaces"},
        {SERVER("    tools:\n      deny:\n      - a\n        - b\n"),
         "'a - b' reads as one pattern"},
        {SERVER("    workspace: $HOME/x\n"), ":4: variables are not expanded"},
        {SERVER("    env:\n      A: ${A}\n"), ":5: variables are not expanded"},
        {SERVER("    env: {A=b: c}\n"), ":4: env takes `NAME: value` lines"},
        {SERVER("    allow_hosts: [*.example.com]\n"), "quotes around a value that starts with *"},
        {SERVER("    tools: {deny: *all}\n"), "quotes around a value that starts with *"},
        {SERVER("    args: [@scope/x]\n"), "starts with @"},
        {SERVER("    env: !include more.yaml\n"), ":4: tags are not supported"},
        {SERVER("\tfrom: shell\n"), "indent with spaces"},
        {SERVER("    from:\xC2\xA0shell\n    data: yes\n"), "no-break space"},
        {SERVER("    description: caf\xE9 x\n"), "f.yaml:4: invalid trailing UTF-8"},
        {SERVER("---\nversion: 1\n"), ":5: this is a second document"},
        {"```yaml\nversion: 1\n```\n", "remove the ``` lines"},
        {"version: 1\nserver: {}\n", ":2: unknown key 'server'; did you mean 'servers'?"},
        {"{\"mcpServers\": {}}", ":1: this is an AI client's config"},
        {"servers: {}\n", ":1: add `version: 1`"},
        {"novelty: 1\nversion: 2\n", ":2: this mcp-box reads `version: 1`"},
        {"version: 1\nservers: [a]\n", ":2: servers has to hold `key: value` lines"},
        {"version: 1\nservers: {a/b: {}}\n", ":2: 'a/b' cannot name a server"},
        {"version: 1\npolicies: {p: {from: shell}}\n", ":2: a policy cannot set 'from'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(span_of(cases[i][0]), cases[i][1]);
}

TEST(depth_and_expansion_are_bounded) {
    AUTO_BUF struct buf text = {0};
    assert_refused(span_of("version: 1\nservers: {s: &s {<<: *s}}"), "round in a circle");
    for (int i = 0; i < 100000; i++)
        buf_add_char(&text, '[');
    assert_refused(buf_view(&text), "nested more than 16 deep");

    buf_clear(&text);
    for (int i = 0; i < 2000; i++)
        buf_printf(&text, "- &a%d x\n", i);
    assert_refused(buf_view(&text), ":1025: more than 1024 anchors");

    buf_clear(&text);
    buf_add_str(&text, "version: 1\nx-0: &a0 {}\n");
    for (int i = 0; i < 14; i++)
        buf_printf(&text, "x-%d: &a%d {<<: [*a%d, *a%d, *a%d, *a%d]}\n", i + 1, i + 1, i, i, i, i);
    buf_add_str(&text, "servers: {s: *a14}\n");
    assert_refused(buf_view(&text), "too many");

    buf_clear(&text);
    buf_printf(&text, "version: 1\nx-big: &big \"%99999s\"\nservers: {s: {args: [", "");
    for (int i = 0; i < 100; i++)
        buf_add_str(&text, "*big,");
    buf_add_str(&text, "]}}");
    assert_refused(buf_view(&text), "expands to more than 4 MiB");
}

TEST(any_json_string_arrives_whole) {
    static const uint32_t codes[] = {'a',  ' ',  '"',  '\\', '/',    '#',    '\n',   '\t',   '*',
                                     0x7F, 0x85, 0xA0, 0xE9, 0x2028, 0xFEFF, 0xFFFF, 0x1F600};
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf json = {0};
        AUTO_BUF struct buf expected = {0};
        buf_add_str(&json, "{\"version\":1,\"servers\":{\"s\":{\"args\":[\"");
        buf_add_str(&expected, "s{args=");
        for (size_t left = random_below(8); left > 0; left--) {
            uint32_t code = random_item(codes);
            char bytes[UTF8_MAX_BYTES];
            struct span character = {bytes, utf8_encode(code, bytes)};
            buf_add_span(&expected, character);
            if (random_below(2) == 0)
                json_put_escaped(&json, character);
            else if (code > 0xFFFF)
                buf_add_str(&json, "\\ud83d\\ude00");
            else
                buf_printf(&json, "\\u%04x", (unsigned)code);
        }
        buf_add_str(&json, "\"]}}}");
        buf_add_str(&expected, ";}");
        assert_reads("f.yaml", buf_str(&json), buf_str(&expected));
    }
}

TEST(a_typo_in_a_key_is_never_passed_over) {
    for (int i = 0; i < 2000; i++) {
        const char *key = options[random_below(option_count)].key;
        size_t at = random_below(strlen(key));
        AUTO_BUF struct buf text = {0};
        buf_printf(&text, SERVER("    %.*s%c%s: x\n"), (int)at, key, (char)('A' + random_below(26)),
                   key + at + random_below(2));
        assert_refused(buf_view(&text), "f.yaml:4: unknown key");
    }
}
