#include "mounts/gitconfig.h"

#include <git2.h>

#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

static void read_hooks_paths(struct span text, struct buf *out) {
    AUTO_STRV struct strv values = {0};
    gitconfig_values(text, "core", "hooksPath", &values);
    strv_join(&values, "|", out);
}

TEST(reads_the_forms_that_git_does) {
    AUTO_BUF struct buf found = {0};
    read_hooks_paths(
        span_of("\xEF\xBB\xBF[Core] HOOKSPATH=a ; no\r\n"
                "# hooksPath = no\n\thooksPath = \" b#\"\\\n c\\t \n hooksPath\n"
                "[other \"]core\\\"\"]\nhooksPath = no\n[core]\nhooksPathX = no\nhooksPath=d"),
        &found);
    assert_span(buf_view(&found), "a| b# c\t|d");
}

TEST(reads_back_what_libgit2_writes) {
    static const char *const parts[] = {"a", " ", "\"", "\\", "#", ";", "\t", "\n", "[core]", "="};
    AUTO_FREE char *path = text_format("%s/config", scratch_dir());
    git_config *config;
    ck_assert(git_libgit2_init() > 0 && git_config_open_ondisk(&config, path) == 0);
    for (int i = 0; i < 300; i++) {
        AUTO_BUF struct buf value = {0};
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf found = {0};
        struct error err;
        for (size_t left = random_below(6); left > 0; left--)
            buf_add_str(&value, random_item(parts));
        buf_add_char(&value, 'z');
        ck_assert_int_eq(git_config_set_string(config, "core.hooksPath", value.data), 0);
        ck_assert_int_eq(file_read(path, MIB, &text, &err), 0);
        read_hooks_paths(buf_view(&text), &found);
        assert_span(buf_view(&found), value.data);
    }
    git_config_free(config);
    git_libgit2_shutdown();
}
