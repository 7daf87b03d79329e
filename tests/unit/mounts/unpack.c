#include "mounts/unpack.h"

#include <unistd.h>

#include "base/file.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/tar.h"
#include "unit/unit.h"

#define ROOM 8

/* Unpacks into "volume" in the current folder. */
static int unpack(const struct tar_entry *entries, size_t count, struct error *err) {
    AUTO_BUF struct buf archive = {0};
    AUTO_FREE char *top = path_tidy(scratch_dir(), "volume");
    dirs_remove(top);
    ck_assert_int_eq(chdir(scratch_dir()) + dirs_create(top, 0700, false, err), 0);
    ck_assert_int_eq(tar_write(entries, count, &archive, err), 0);
    return unpack_folder(buf_view(&archive), top, ROOM, err);
}

TEST(files_and_links_arrive_without_their_folders_name) {
    const struct tar_entry entries[] = {{"dist/run", .bytes = span_of("text"), .executable = true},
                                        {"dist/link", .link_target = "run"}};
    AUTO_BUF struct buf text = {0};
    struct error err;
    ck_assert_msg(unpack(entries, COUNT_OF(entries), &err) == 0, "%s", err.text);
    ck_assert_int_eq(file_read("volume/link", ROOM, &text, &err), 0);
    assert_span(buf_view(&text), "text");
    ck_assert(access("volume/run", X_OK) == 0 && path_is_link("volume/link"));
}

TEST(nothing_is_written_outside_the_folder_or_past_the_limit) {
    const struct tar_entry cases[][2] = {
        {{"d/a", .link_target = ".."}, {"d/a/out", .bytes = span_of("x")}},
        {{"d/a", .link_target = "../out"}, {"d/a", .bytes = span_of("x")}},
        {{"d/a", .bytes = span_of("x")}, {"d/../out", .bytes = span_of("x")}},
        {{"d/a", .bytes = span_of("12345")}, {"d/b", .bytes = span_of("6789")}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        ck_assert_msg(unpack(cases[i], 2, &err) < 0, "case %zu", i);
        assert_contains(err.text, cases[i][1].path);
        ck_assert_msg(access("out", F_OK) < 0, "case %zu", i);
    }
}
