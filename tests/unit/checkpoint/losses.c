/* Ways in which an undo could lose data, one by one. The model test mixes them. */
#include "unit/checkpoint/rig.h"

#include <stdio.h>
#include <unistd.h>

#include "unit/checkpoint/program.h"
#include "unit/checkpoint/small_disk.h"

#define JOURNAL "../mcp-box/checkpoints/boxes/" RIG_ID ".jsonl"
#define DISK_BYTES (2 * MIB)

static struct program program;
static const char *mode = "WAL";

static void give(struct order order) {
    snprintf(order.path, sizeof order.path, "app.db");
    snprintf(order.mode, sizeof order.mode, "%s", mode);
    ck_assert(program_do(&program, &order));
}

/* The row is left in the WAL. */
static void commit_row(unsigned row) {
    give((struct order){ORDER_INSERT, .row = row});
    program_kill(&program);
}

static void assert_rows(const char *path, uint64_t expected) {
    uint64_t rows = 0;
    ck_assert(program_inspect(path, scratch_dir(), &rows));
    ck_assert_uint_eq(rows, expected);
}

static void call_that_commits(unsigned row) {
    rig_begin();
    commit_row(row);
    rig_end();
}

/* In place of rig_setup. The workspace and the store share it. False if there is none to be had. */
static bool use_a_small_disk(const char *what) {
    if (!small_disks_begin(what))
        return false;
    small_disk_mount(scratch_dir(), DISK_BYTES);
    snprintf(rig.workspace, sizeof rig.workspace, "%s/work", scratch_dir());
    ck_assert(setenv("XDG_STATE_HOME", scratch_dir(), 1) == 0 && mkdir(rig.workspace, 0755) == 0 &&
              chdir(rig.workspace) == 0);
    return true;
}

TEST(a_database_over_the_limit_keeps_its_wal) {
    rig_setup("true");
    give((struct order){ORDER_INSERT, .row = 0, .bytes = 100 * KIB});
    give((struct order){.kind = ORDER_CLOSE});
    commit_row(1);
    rig.coverage.max_file_bytes = 64 * KIB;
    rig_start(RIG_ID);
    rig_begin();
    give((struct order){ORDER_INSERT, .row = 2});
    give((struct order){.kind = ORDER_CLOSE});
    program_kill(&program);
    rig_end();
    rig_stop();
    struct print before = rig_print();
    assert_contains(rig_undo(RIG_ID, OWN_STEPS, true), "the database was not covered whole");
    assert_print(before);
    assert_rows("app.db", 0x7);
}

TEST(a_later_row_in_the_wal_is_a_conflict) {
    rig_setup("true");
    commit_row(0);
    rig_start(RIG_ID);
    call_that_commits(1);
    rig_stop();
    commit_row(2);
    assert_contains(rig_undo(RIG_ID, OWN_STEPS, false), "a database that has changed since");
    assert_rows("app.db", 0x7);
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_rows("app.db", 0x1);
}

TEST(a_folder_with_an_open_database_does_not_give_way_to_a_file) {
    rig_setup("echo old >place");
    rig_start(RIG_ID);
    rig_call("rm place && mkdir -p place/inner");
    rig_stop();
    ck_assert(program_do(
        &program, &(struct order){ORDER_INSERT, .path = "place/inner/app.db", .mode = "WAL"}));
    assert_contains(rig_undo(RIG_ID, OWN_STEPS, true), "holds a database that a program has open");
    ck_assert_int_eq(access("place/inner/app.db", F_OK), 0);
    program_kill(&program);
    rig_undo(RIG_ID, OWN_STEPS, true);
    ck_assert_str_eq(rig_sh("cat place"), "old\n");
}

TEST(a_database_that_was_opened_empty_is_not_taken_from_its_program) {
    if (!use_a_small_disk("an idle connection, which only a disk of Linux's own is sure to show"))
        return;
    mode = "MEMORY";
    rig_start(RIG_ID);
    rig_begin();
    give((struct order){.kind = ORDER_CHECKPOINT});
    rig_end();
    rig_stop();
    for (unsigned row = 0; row < 2; row++) {
        assert_contains(rig_undo(RIG_ID, OWN_STEPS, true), "a program has open");
        give((struct order){ORDER_INSERT, .row = row});
    }
    program_kill(&program);
    assert_rows("app.db", 0x3);
    small_disks_end();
}

TEST(a_journal_of_travels_is_no_databases) {
    rig_setup("echo 'too long to be covered' >travel; echo Rome >travel-journal");
    rig.coverage.max_file_bytes = 10;
    rig_start(RIG_ID);
    rig_call("echo Oslo >travel-journal");
    rig_stop();
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    ck_assert_str_eq(rig_sh("cat travel-journal"), "Rome\n");

    rig_start("box-000002");
    rig_call("echo 'now too long as well' >travel-journal");
    rig_stop();
    rig_undo("box-000002", OWN_STEPS, false);
    ck_assert_str_eq(rig_sh("cat travel-journal"), "Rome\n");
}

TEST(a_database_in_its_first_transaction_is_not_restored_without_its_journal) {
    rig_setup("head -c 8192 /dev/zero >app.db; printf journal >app.db-journal");
    rig_start(RIG_ID);
    rig_call("rm app.db app.db-journal");
    rig_stop();
    /* The journal's object. */
    rig_sh("rm -f ../mcp-box/checkpoints/objects/42/4442cbd2a14a5eb1c61058c2d078a015704800");
    assert_contains(rig_undo(RIG_ID, OWN_STEPS, false), "copy of the database is damaged");
    ck_assert_str_eq(rig_sh("ls"), "");
}

TEST(an_edit_that_a_later_call_renamed_is_a_conflict) {
    rig_setup("echo old >gone");
    rig_start(RIG_ID);
    rig_call("echo box >draft; rm gone");
    rig_sh("echo mine >draft; echo also mine >gone");
    rig_call("mv draft final; mv gone other");
    rig_stop();
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false),
                     "draft was edited between two calls that changed it\n"
                     "gone was edited between two calls that changed it\n");
    ck_assert_str_eq(rig_sh("cat final other"), "mine\nalso mine\n");
    rig_undo(RIG_ID, OWN_STEPS, true);
    ck_assert_str_eq(rig_sh("ls; cat gone"), "gone\nold\n");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
}

TEST(so_is_a_row_in_a_database_that_a_later_call_renamed) {
    rig_setup("true");
    rig_start(RIG_ID);
    call_that_commits(0);
    commit_row(1);
    rig_call("for part in '' -wal -shm; do mv app.db$part old.db$part; done");
    rig_stop();
    assert_contains(rig_undo(RIG_ID, OWN_STEPS, false), "edited between two calls");
    assert_rows("old.db", 0x3);
}

static void commit_during_a_call(void) {
    rig_setup("mkdir -p sub/.git; echo one >sub/.git/HEAD; echo old >a");
    strv_add(&rig.barriers.read_only, "sub/.git");
    rig_start(RIG_ID);
    rig_call("echo two >sub/.git/HEAD; echo new >a");
    rig_stop();
}

TEST(a_damaged_first_checkpoint_does_not_expose_what_was_read_only) {
    commit_during_a_call();
    rig_sh("sed '2s/tree/free/' " JOURNAL " >../edited; cat ../edited >" JOURNAL);
    rig_undo(RIG_ID, OWN_STEPS, false);
    ck_assert_str_eq(rig_sh("cat a sub/.git/HEAD"), "old\ntwo\n");
}

TEST(a_damaged_line_that_is_still_json_is_noticed) {
    commit_during_a_call();
    rig_sh("sed '4s/sub/sob/' " JOURNAL " >../edited; cat ../edited >" JOURNAL);
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "has 1 damaged line");
    rig_undo(RIG_ID, OWN_STEPS, true);
    ck_assert_str_eq(rig_sh("cat a sub/.git/HEAD"), "old\ntwo\n");
}

static bool fill_a_small_disk(bool with_noise) {
    if (!use_a_small_disk("a full disk"))
        return false;
    rig_sh("echo old >a.txt; echo old >z.log");
    rig_start(RIG_ID);
    rig_begin();
    rig_sh("rm a.txt");
    small_disk_fill("z.log", with_noise);
    rig_end();
    rig_stop();
    return true;
}

TEST(an_undo_on_a_full_disk_frees_room_first) {
    if (!fill_a_small_disk(false))
        return;
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    ck_assert_str_eq(rig_sh("cat *"), "old\nold\n");
    small_disks_end();
}

TEST(what_did_not_fit_in_the_store_outlives_the_undos_reversal) {
    if (!fill_a_small_disk(true))
        return;
    AUTO_FREE char *sum = strdup(rig_sh("cksum <z.log"));
    rig_undo(RIG_ID, OWN_STEPS, true);
    small_disk_resize(scratch_dir(), 8 * DISK_BYTES);
    AUTO_FREE char *undo = strdup(rig.undo_id);
    assert_contains(rig_undo(undo, OWN_STEPS, true), "stays: an undo moved it here");
    ck_assert_str_eq(rig_sh("cat z.log.undo-* | cksum"), sum);
    small_disks_end();
}

TEST(so_does_what_a_later_undo_moved_aside_when_a_killed_one_is_reversed) {
    rig_setup("echo old >a");
    rig_start(RIG_ID);
    rig_call("echo new >a");
    rig_stop();
    rig_undo(RIG_ID, OWN_STEPS, false);
    rig_sh("set -- ../mcp-box/checkpoints/boxes/undo-*; sed '$d' $1 >../cut; cat ../cut >$1;"
           "echo kept >z.log.undo-3f9a1c");
    AUTO_FREE char *undo = strdup(rig.undo_id);
    rig_undo(undo, OWN_STEPS, true);
    ck_assert_str_eq(rig_sh("cat *"), "new\nkept\n");
}
