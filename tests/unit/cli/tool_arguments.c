#include "unit/unit.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/tool_arguments.h"

#define SCHEMA                                                                                     \
    "{\"properties\":{\"text\":{\"type\":\"string\"},\"count\":{\"type\":\"integer\"},"            \
    "\"ratio\":{\"type\":[\"number\",\"null\"]},\"deep\":{\"type\":\"boolean\"},"                  \
    "\"names\":{\"type\":\"array\",\"items\":{\"type\":\"string\"}},"                              \
    "\"sizes\":{\"anyOf\":[{\"type\":\"array\",\"items\":{\"type\":\"number\"}},"                  \
    "{\"type\":\"null\"}]},\"mode\":{\"$ref\":\"#/$defs/Mode\"},\"loop\":{\"$ref\":\"#/$defs/"     \
    "L\"},"                                                                                        \
    "\"options\":{\"type\":\"object\"}},"                                                          \
    "\"$defs\":{\"Mode\":{\"enum\":[\"1\",\"2\"]},"                                                \
    "\"L\":{\"anyOf\":[{\"$ref\":\"#/$defs/L\"},{\"$ref\":\"#/$defs/L\"}]}}}"

/* `words` are separated by spaces. Appends the JSON, or else the error. */
static int convert(const char *words, struct buf *out) {
    AUTO_STRV struct strv pairs = {0};
    struct error err;
    struct span word;
    for (struct span rest = span_of(words); text_split(&rest, ' ', &word);)
        strv_addf(&pairs, "%.*s", SPAN_ARG(word));
    if (tool_arguments_put(&pairs, span_of(SCHEMA), out, &err) == 0)
        return 0;
    buf_clear(out);
    buf_add_str(out, err.text);
    return -1;
}

TEST(a_value_gets_the_type_that_the_schema_names) {
    static const char *const cases[][2] = {
        {"", "{}"},
        {"text=007 count=7 deep=true", "{\"text\":\"007\",\"count\":7,\"deep\":true}"},
        {"text=null ratio=null", "{\"text\":\"null\",\"ratio\":null}"},
        {"text=\"a\"=b", "{\"text\":\"\\\"a\\\"=b\"}"},
        {"text= count=9007199254740993", "{\"text\":\"\",\"count\":9007199254740993}"},
        {"names=1 ratio=0.5 names=b", "{\"names\":[\"1\",\"b\"],\"ratio\":0.5}"},
        {"names=a sizes=2", "{\"names\":[\"a\"],\"sizes\":[2]}"},
        {"names=[\"a\",\n\"b\"] sizes=null", "{\"names\":[\"a\",\"b\"],\"sizes\":null}"},
        {"mode=1 options={\"a\":1}", "{\"mode\":\"1\",\"options\":{\"a\":1}}"},
        {"loop=1 unlisted=word", "{\"loop\":1,\"unlisted\":\"word\"}"},
        {"count=1.5", "count takes a whole number, and not '1.5'"},
        {"deep=yes", "deep takes true or false, and not 'yes'"},
        {"sizes=1 sizes=x", "sizes takes a number, and not 'x'"},
        {"text=a text=b", "text is given twice; keep one"},
        {"cuont=1", "the tool has no argument 'cuont'; did you mean 'count'?"},
        {"text=\xff", "text holds bytes that are not UTF-8, which JSON cannot carry"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf out = {0};
        ck_assert_int_eq(convert(cases[i][0], &out), cases[i][1][0] == '{' ? 0 : -1);
        ck_assert_str_eq(buf_str(&out), cases[i][1]);
    }
}

TEST(any_two_values_give_one_line_of_json_or_an_error) {
    static const char *const keys[] = {"text",  "count", "ratio",  "names",
                                       "sizes", "loop",  "options"};
    static const char *const values[] = {"",        "1",  "-",  "1e3", "null", "[",
                                         "[1,\r2]", "\"", "{}", "\\",  "a\nb", "\"x\""};
    for (size_t i = 0; i < COUNT_OF(keys) * COUNT_OF(values) * COUNT_OF(values); i++) {
        size_t pair = i / COUNT_OF(keys);
        AUTO_FREE char *words =
            text_format("%s=%s %s=%s", keys[i % COUNT_OF(keys)], values[pair % COUNT_OF(values)],
                        keys[pair % COUNT_OF(keys)], values[pair / COUNT_OF(values)]);
        AUTO_BUF struct buf out = {0};
        struct span object;
        if (convert(words, &out) < 0)
            continue;
        ck_assert_msg(json_parse(buf_view(&out), &object, NULL) == 0, "%s", words);
        ck_assert_ptr_null(strpbrk(buf_str(&out), "\r\n"));
    }
}

TEST(json_and_names_are_not_pairs) {
    ck_assert(tool_arguments_is_pair("a={\"b\":1}"));
    ck_assert(!tool_arguments_is_pair("{\"a\":\"b=c\"}"));
    ck_assert(!tool_arguments_is_pair("=a"));
    ck_assert(!tool_arguments_is_pair("-"));
}
