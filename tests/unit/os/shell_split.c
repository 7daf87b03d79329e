#include "os/shell_split.h"

#include "os/shell_word.h"
#include "unit/unit.h"

TEST(a_command_is_split_as_the_shell_would) {
    static const char *const cases[][2] = {
        {"gh auth token", "gh|auth|token"},
        {"a|b&&c;d<e>f\n(g)", "a|b|c|d|e|f|g"},
        {"a\\ b 'c'\"d\" \"e\\f\" g\\\nh", "a b|a|b|cd|e\\f|gh"},
        {"$SET/x ${SET}y ${UNSET:-/z}/x $UNSET/x $PWD/x", "/set/x|/sety|/z/x|./x|./x"},
        {"$(pwd)/x `y`", "pwd|./x|y"},
        {"sh -c '$SET/x 1'", "sh|-c|$SET/x 1|/set/x|1"},
        {"'open", "open"},
        {"a ${ \\", "a"},
    };
    ck_assert(setenv("SET", "/set", 1) == 0 && unsetenv("UNSET") == 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_STRV struct strv words = {0};
        AUTO_BUF struct buf joined = {0};
        shell_split(span_of(cases[i][0]), &words);
        strv_join(&words, "|", &joined);
        assert_span(buf_view(&joined), cases[i][1]);
    }
}

TEST(any_quoted_word_comes_back_whole) {
    static const char bytes[] = "ab /'\"\\$`;{}()\n~";
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf word = {0};
        AUTO_BUF struct buf quoted = {0};
        AUTO_STRV struct strv words = {0};
        for (size_t left = 1 + random_below(12); left > 0; left--)
            buf_add_char(&word, bytes[random_below(strlen(bytes))]);
        shell_word_put(&quoted, buf_str(&word));
        shell_split(buf_view(&quoted), &words);
        ck_assert_str_eq(words.items[0], buf_str(&word));
    }
}

TEST(too_many_words_fail_the_list) {
    AUTO_BUF struct buf command = {0};
    AUTO_STRV struct strv words = {0};
    for (int i = 0; i <= SHELL_WORDS_MAX; i++)
        buf_add_str(&command, "x ");
    shell_split(buf_view(&command), &words);
    ck_assert(words.failed);
}
