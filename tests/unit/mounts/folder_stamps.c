#include "mounts/folder_stamps.h"

#include <sys/stat.h>

#include "base/text.h"
#include "os/timestamp.h"
#include "unit/unit.h"

static void add(struct folder_stamps *stamps, const char *name) {
    AUTO_FREE char *path = text_format("%s/%s", scratch_dir(), name);
    folder_stamps_add_parent(stamps, path);
}

TEST(an_absent_folder_is_unchanged_until_it_appears) {
    struct folder_stamps stamps = {0};
    add(&stamps, ".github/hooks");
    add(&stamps, ".github/mcp.json");
    ck_assert_uint_eq(stamps.len, 1);
    ck_assert(folder_stamps_renew(&stamps));
    ck_assert(!folder_stamps_renew(&stamps));
    ck_assert_int_eq(mkdir(stamps.items[0].path, 0700), 0);
    ck_assert(folder_stamps_renew(&stamps));
    folder_stamps_free(&stamps);
}

TEST(a_folder_that_has_just_changed_is_not_relied_on) {
    struct folder_stamps stamps = {0};
    add(&stamps, ".envrc");
    int64_t before = timestamp_now_ms();
    ck_assert_int_eq(chmod(scratch_dir(), 0700), 0);
    ck_assert(folder_stamps_renew(&stamps));
    bool was_in_time = timestamp_now_ms() - before < 10; /* a busy machine may let it settle */
    ck_assert(folder_stamps_renew(&stamps) || !was_in_time);
    folder_stamps_free(&stamps);
}

TEST(a_change_of_time_or_a_new_folder_counts) {
    struct folder_stamps stamps = {0};
    add(&stamps, ".envrc");
    ck_assert(folder_stamps_renew(&stamps));
    stamps.is_reliable = true; /* as if seconds had passed */
    ck_assert(!folder_stamps_renew(&stamps));
    stamps.is_reliable = true;
    stamps.items[0].changed--;
    ck_assert(folder_stamps_renew(&stamps));
    stamps.is_reliable = true;
    add(&stamps, ".github/hooks");
    ck_assert(folder_stamps_renew(&stamps));
    folder_stamps_free(&stamps);
}
