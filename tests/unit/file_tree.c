#include "unit/file_tree.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "os/dirs.h"
#include "os/path.h"
#include "unit/unit.h"

static char top[PATH_MAX];

void file_tree_write(const char *path, const char *text) {
    AUTO_FREE char *whole = path_tidy(top, path);
    AUTO_FREE char *folder = path_tidy(whole, "..");
    AUTO_FREE char *expanded = file_tree_expand(text);
    bool is_program = span_starts(span_of(text), "#!") || text[0] == '\177';
    ck_assert_int_eq(dirs_create(folder, 0700, false, NULL), 0);
    ck_assert_int_eq(file_replace(whole, span_of(expanded), is_program ? 0700 : 0600, NULL), 0);
}

const char *file_tree_make(const char *const (*files)[2], size_t count) {
    snprintf(top, sizeof top, "%s", scratch_dir());
    ck_assert(setenv("HOME", top, 1) == 0 && chdir(top) == 0);
    for (size_t i = 0; i < count; i++)
        file_tree_write(files[i][0], files[i][1]);
    return top;
}

void file_tree_shorten(const char *text, struct buf *out) {
    for (struct span rest = span_of(text); rest.len > 0;) {
        bool is_top = span_starts(rest, top);
        buf_add(out, is_top ? "%" : rest.ptr, 1);
        rest = span_skip(rest, is_top ? strlen(top) : 1);
    }
}

char *file_tree_expand(const char *text) {
    AUTO_BUF struct buf out = {0};
    for (; *text != '\0'; text++)
        buf_add_span(&out, *text == '%' ? span_of(top) : (struct span){text, 1});
    return buf_take(&out);
}
