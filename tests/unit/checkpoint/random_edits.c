/* Whatever a box does, undoing it gives back the same tree. */
#include "unit/checkpoint/rig.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define BOXES 12
#define CALLS 4
#define EDITS_MAX 24

static const char *const names[] = {
    "a", "a.b", "a b", "-r", "new\nline", "\xff\xfe", "é", "\x1b[2J", "q\"\\", ".gitignore", ".git",
};

/* Leads only through real folders, so that no edit leaves the workspace. */
static void random_path(struct buf *path) {
    struct stat status;
    buf_clear(path);
    buf_add_str(path, names[random_below(COUNT_OF(names) - 1)]); /* not the top's own .git */
    while (random_below(4) > 0 && lstat(path->data, &status) == 0 && S_ISDIR(status.st_mode))
        buf_printf(path, "/%s", random_item(names));
}

/* Out of the workspace, whatever it holds. */
static void discard(const char *path) {
    static unsigned count;
    char grave[32];
    snprintf(grave, sizeof grave, "../graves/%u", count++);
    (void)rename(path, grave);
}

static void write_file(const char *path, int flags) {
    AUTO_BUF struct buf bytes = {0};
    random_bytes(&bytes, random_below(3) * random_below(300));
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | flags, 0644);
    ck_assert(fd < 0 || fd_write_all(fd, buf_view(&bytes), -1) == 0);
}

/* An edit that the tree's state rules out just fails. */
static bool random_edit(void) {
    static const mode_t modes[] = {0755, 0700, 0644, 0600, 0555, 0444, 01777, 02750, 0311, 0};
    static const char *const targets[] = {"a", "..", "../graves", "/nowhere", "\n"};
    AUTO_BUF struct buf path = {0};
    AUTO_BUF struct buf other = {0};
    struct stat status;
    random_path(&path);
    random_path(&other);
    if (random_below(3) == 0)
        discard(path.data);
    switch (random_below(9)) {
    case 0:
    case 1:
        write_file(path.data, random_below(2) == 0 ? O_TRUNC : O_APPEND);
        return true;
    case 2:
        return symlink(random_item(targets), path.data) == 0;
    case 3:
        return rename(other.data, path.data) == 0;
    case 4:
        return lstat(path.data, &status) == 0 && !S_ISLNK(status.st_mode) &&
               chmod(path.data, random_item(modes)) == 0;
    case 5:
        return linkat(AT_FDCWD, other.data, AT_FDCWD, path.data, 0) == 0;
    default:
        return mkdir(path.data, 0755) == 0;
    }
}

static void random_edits(size_t count) {
    while (count > 0)
        count -= random_edit();
}

static void undo_to(const char *id, struct selection selection, struct print expected) {
    ck_assert_str_eq(rig_undo(id, selection, false), "");
    assert_print(expected);
}

TEST(random_edits_round_trip) {
    rig_setup("mkdir ../graves; mkdir -p a/.git/objects; echo ref >a/.git/HEAD");
    random_edits(40);
    for (int box = 0; box < BOXES; box++) {
        char id[32];
        struct print prints[CALLS + 1] = {rig_print()};
        snprintf(id, sizeof id, "box-%06d", box);
        if (box % 3 == 0)
            clock_sleep_ms(60); /* so that stamps are trusted, and files not read again */
        rig_start(id);
        for (size_t call = 1; call <= CALLS; call++) {
            rig_begin();
            random_edits(random_below(EDITS_MAX));
            rig_end();
            prints[call] = rig_print();
        }
        rig_stop();
        undo_to(id, OWN_STEPS, prints[0]);
        undo_to(rig.undo_id, OWN_STEPS, prints[CALLS]);
        for (size_t call = CALLS; call > 0 && box % 2 == 0; call--)
            undo_to(id, ONLY_CALL(call), prints[call - 1]);
    }
    rig_sh("chmod -R u+rwx ..");
}

/* With the user's edits in between, there is no one right outcome. Nothing may be lost, though. */
TEST(a_forced_undo_can_always_be_undone) {
    rig_setup("mkdir ../graves");
    random_edits(40);
    for (int box = 0; box < BOXES; box++) {
        char id[32];
        snprintf(id, sizeof id, "box-%06d", box);
        rig_start(id);
        for (size_t call = 1; call <= CALLS; call++) {
            rig_begin();
            random_edits(random_below(EDITS_MAX));
            rig_end();
            random_edits(random_below(EDITS_MAX));
        }
        rig_stop();
        struct print mixed = rig_print();
        rig_undo(id, OWN_STEPS, true);
        undo_to(rig.undo_id, OWN_STEPS, mixed);
    }
    rig_sh("chmod -R u+rwx ..");
}
