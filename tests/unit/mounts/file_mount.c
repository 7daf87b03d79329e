#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "mounts/mounts.h"
#include "unit/typed.h"
#include "unit/unit.h"

/* The start of a database's header: its name, a page size, and the write and read versions. */
#define ROLLBACK "SQLite format 3\0\x10\0\1\1"
#define WAL "SQLite format 3\0\x10\0\2\2"
#define BYTES(text) ((struct span){(text), sizeof(text) - 1})

static void put(const char *path, struct span bytes) {
    struct error err;
    ck_assert(chdir(scratch_dir()) == 0 && (mkdir("db", 0700) == 0 || access("db", F_OK) == 0));
    ck_assert_int_eq(file_replace(path, bytes, 0600, &err), 0);
}

/* `part` is of the refusal, or NULL if there is to be none. */
static void assert_mounting(const char *line, const char *part) {
    AUTO_SPEC struct spec spec = spec_of(line);
    AUTO(mounts_free) struct mounts mounts = {0};
    struct error err = {.text = ""};
    ck_assert_msg((mounts_check(&spec, &mounts, &err) == 0) == (part == NULL), "%s: %s", line,
                  err.text);
    if (part != NULL)
        assert_contains(err.text, part);
}

TEST(a_database_in_wal_mode_needs_its_folder) {
    put("db/app", BYTES(WAL));
    AUTO_FREE char *fix = text_format("--mount %s/db", scratch_dir());
    assert_mounting("sqlite --mount db/app", fix);
    assert_mounting("sqlite --mount db/app:/mnt/app:rw", "/db:/mnt:rw");
    assert_mounting("sqlite -w db --mount db/app:/workspace/other", "-wal");
    assert_mounting("sqlite -w db --mount db/app:/workspace/app", NULL);
    assert_mounting("sqlite --mount db", NULL);
}

TEST(one_in_a_rollback_mode_can_be_read_alone_between_writes) {
    put("db/app", BYTES(ROLLBACK));
    assert_mounting("sqlite --mount db/app", NULL);
    assert_mounting("sqlite --mount db/app:rw", "each write needs");
    put("db/app-journal", BYTES("\0\0\0\0"));
    assert_mounting("sqlite --mount db/app", NULL);
    put("db/app-journal", BYTES("\xD9\xD5\x05\xF9"));
    assert_mounting("sqlite --mount db/app", "a write is unfinished");
}

TEST(a_database_is_known_by_its_content_or_its_log) {
    put("db/notes.db", BYTES("only some text in a file"));
    put("db/notes.db-wal", BYTES("more text"));
    assert_mounting("shell --mount db/notes.db:rw", NULL);
    put("db/notes.db-wal", BYTES("\x37\x7F\x06\x82"));
    assert_mounting("shell --mount db/notes.db", "-wal");
}
