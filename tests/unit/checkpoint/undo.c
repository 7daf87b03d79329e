#include "unit/checkpoint/rig.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Runs `script` as a box's only call, and returns the workspace's print from before. */
static struct print one_call(const char *setup, const char *script) {
    rig_setup(setup);
    struct print before = rig_print();
    rig_start(RIG_ID);
    rig_call(script);
    rig_stop();
    return before;
}

static void assert_round_trip(const char *setup, const char *script) {
    struct print before = one_call(setup, script);
    struct print after = rig_print();
    ck_assert_str_ne(before.hex, after.hex);
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    assert_print(before);
    ck_assert_str_eq(rig_undo(rig.undo_id, OWN_STEPS, false), "");
    assert_print(after);
    rig_sh("chmod u+rwx $HOME/work; chmod -R u+rwx $HOME/work");
}

TEST(modes_empty_folders_and_links_come_back) {
    assert_round_trip("mkdir -p empty a/b sticky; echo x >a/b/f; echo y >run; ln -s /nowhere l\n"
                      "chmod 4711 run 2>/dev/null || chmod 711 run # Nix's sandbox forbids set-ID\n"
                      "chmod 640 a/b/f; chmod 1777 sticky; chmod 500 a/b",
                      "chmod -R u+w .; rm -r *; mkdir new; chmod 700 .");
}

TEST(taking_permissions_away_hides_nothing) {
    assert_round_trip("mkdir d; echo old >d/f", "echo new >d/f; : >d/g; chmod 0 d/* d .");
}

TEST(a_folder_of_many_pages_comes_back) {
    assert_round_trip("seq 1500 | xargs touch", "rm 7*; echo x >1; echo x >999; : >1234a");
}

TEST(a_folder_may_shrink_to_one_page) {
    assert_round_trip("seq 600 | xargs touch", "rm 1*");
}

TEST(a_link_out_of_the_workspace_is_never_followed) {
    assert_round_trip("mkdir d ../out; echo in >d/f; echo in >g; echo in >h; echo out >../out/f",
                      "rm -r d g h; ln -s ../out d; ln -s ../out/f g; ln ../out/f h");
    ck_assert_str_eq(rig_sh("ls ../out; cat ../out/f"), "f\nout\n");
}

TEST(nor_is_one_made_since) {
    struct print before = one_call("mkdir d ../out; echo old >d/f", "rm d/f");
    rig_sh("rmdir d; ln -s ../out d");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "d is no longer a folder\n");
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_print(before);
    ck_assert_str_eq(rig_sh("ls ../out"), "");
}

TEST(nor_one_in_place_of_the_workspace) {
    one_call("echo old >f", "rm f");
    rig_sh("mv ../work ../moved; ln -s moved ../work");
    AUTO_UNDO struct undo undo = {0};
    ck_assert_int_eq(undo_prepare(&undo, RIG_ID, OWN_STEPS, &rig.err), -1);
    assert_contains(rig.err.text, "no longer a folder");
}

TEST(a_conflict_is_named_and_forcing_can_be_undone) {
    struct print before = one_call("echo 1 >a; echo 1 >b; echo 1 >c", "echo 2 | tee a b c d");
    rig_sh("echo mine >a; rm b; echo mine >d");
    struct print mine = rig_print();
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false),
                     "a has changed since\nb has been deleted since\nd has changed since\n");
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_print(before);
    rig_undo(rig.undo_id, OWN_STEPS, false);
    assert_print(mine);
}

TEST(edits_between_calls_are_the_users) {
    rig_setup("echo 1 >both; echo 1 >users");
    struct print before = rig_print();
    rig_start(RIG_ID);
    rig_call("echo box1 >both; mkdir d");
    rig_sh("echo user | tee both users d/users");
    rig_call("echo box2 >both");
    rig_stop();
    const char *patch = rig_diff(RIG_ID, OWN_STEPS);
    ck_assert_ptr_null(strstr(patch, "+user"));
    assert_contains(patch, "3 paths changed while no call was open");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false),
                     "both was edited between two calls that changed it\n"
                     "d stays: it is not empty\n");
    ck_assert_str_eq(rig_undo(RIG_ID, ONLY_CALL(2), false), "");
    ck_assert_str_eq(rig_sh("cat both users d/users"), "user\nuser\nuser\n");
    ck_assert_str_eq(rig_undo(RIG_ID, ALL_STEPS, false), "");
    assert_print(before);
}

TEST(a_folder_that_gained_files_is_moved_aside_only_by_force) {
    one_call("echo 1 >p", "rm p; mkdir p");
    rig_sh("echo mine >p/mine");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false),
                     "p is a folder that has gained files since\n");
    rig_undo(RIG_ID, OWN_STEPS, true);
    ck_assert_str_eq(rig_sh("cat p p.undo-*/mine"), "1\nmine\n");
}

TEST(what_is_not_covered_is_never_destroyed) {
    rig.coverage.max_file_bytes = 10;
    one_call("echo 1 >grows; seq 10 >big; mkdir .git",
             "seq 10 | tee grows >new; rm -r big .git; mkfifo pipe; mkdir -p app/node_modules");
    ck_assert_str_eq(
        rig_undo(RIG_ID, OWN_STEPS, false),
        ".git cannot be restored: it was not covered\n"
        "app stays: it is not empty\n"
        "app/node_modules stays: it is not covered, so removing it could not be undone\n"
        "big cannot be restored: it was not covered\n"
        "new stays: it is not covered, so removing it could not be undone\n");
    ck_assert_str_eq(rig_sh("test ! -e pipe; cat grows; tail -qn1 new grows.undo-*"),
                     "1\n10\n10\n");
}

static void assert_refused(const char *why) {
    AUTO_UNDO struct undo undo = {0};
    ck_assert_int_eq(undo_prepare(&undo, RIG_ID, OWN_STEPS, &rig.err), -1);
    assert_contains(rig.err.text, why);
}

TEST(a_box_is_not_undone_during_a_call) {
    rig_setup(":");
    rig_start(RIG_ID);
    rig_begin();
    assert_refused("box-000001 is still running a call");
    rig_end();
    rig_stop();
}

TEST(a_running_box_of_an_earlier_release_is_not_undone) {
    rig_setup(":");
    rig_start(RIG_ID);
    AUTO_STORE struct store *store = store_open(&rig.err);
    AUTO_FREE char *path = journal_path(store, RIG_ID);
    AUTO_FREE char *script = text_format(
        "j='%s'; old=$(sed 's/\"takes_turns\":true,//; s/,\"sum\":\"[0-9a-f]*\"//' \"$j\"); "
        "printf '%%s\\n' \"$old\" >\"$j\"",
        path);
    rig_sh(script);
    assert_refused("is still running, or being undone");
    rig_stop();
}

TEST(a_box_is_undone_between_calls_again_and_again) {
    rig_setup("echo 0 >f; echo 0 >mine");
    rig_start(RIG_ID);
    rig_call("echo 1 >f; echo 1 >new");
    rig_sh("echo edited >mine");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    ck_assert_str_eq(rig_sh("cat *"), "0\nedited\n");
    ck_assert_str_eq(rig_call("echo 2 >f"), "{\"added\":[],\"changed\":[\"f\"],\"deleted\":[]}");
    rig_call("echo 3 >f; echo 3 >new");
    ck_assert_str_eq(rig_undo(RIG_ID, ONLY_CALL(3), false), "");
    ck_assert_str_eq(rig_sh("cat *"), "2\nedited\n");
    rig_call("echo 4 >f");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    ck_assert_str_eq(rig_sh("cat *"), "0\nedited\n");
    rig_sh("echo edited >f");
    rig_call("echo 5 >f");
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false),
                     "f was edited between two calls that changed it\n");
    rig_stop();
}

TEST(a_call_waits_for_an_undo) {
    rig_setup("echo 0 >f");
    rig_start(RIG_ID);
    rig_call("echo 1 >f");
    int prepared[2];
    char byte = 0;
    ck_assert_int_eq(pipe(prepared), 0);
    pid_t child = fork();
    if (child == 0) {
        struct undo undo = {0};
        if (undo_prepare(&undo, RIG_ID, OWN_STEPS, NULL) < 0 || write(prepared[1], "x", 1) != 1)
            _exit(1);
        clock_sleep_ms(100); /* a call that did not wait would run now */
        _exit(undo_perform(&undo, NULL) < 0);
    }
    close(prepared[1]);
    ck_assert_int_eq(read(prepared[0], &byte, 1), 1);
    ck_assert_str_eq(rig_call("cp f seen"), "{\"added\":[\"seen\"],\"changed\":[],\"deleted\":[]}");
    ck_assert_str_eq(rig_sh("cat seen"), "0\n");
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    rig_stop();
}

TEST(a_call_that_mcp_box_did_not_survive_can_be_undone) {
    rig_setup("echo 1 >f");
    struct print before = rig_print();
    rig_start(RIG_ID);
    rig_begin();
    rig_sh("rm f");
    rig_kill();
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "no checkpoint could be taken");
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_print(before);
}

/* The limit on a file's size kills the process in the middle of writing "m". */
static void interrupt_undo(void) {
    pid_t child = fork();
    if (child == 0) {
        AUTO_UNDO struct undo undo = {0};
        if (undo_prepare(&undo, RIG_ID, OWN_STEPS, &rig.err) == 0 &&
            setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 &&
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0)
            (void)undo_perform(&undo, &rig.err);
        _exit(0);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
    ck_assert_str_eq(rig_sh("cat a m z"), "old\nnew\nnew\n");
}

#define THREE_FILES "echo old | tee a z; seq 9999 >m", "echo new | tee a m z added"

TEST(an_interrupted_undo_can_be_finished) {
    struct print before = one_call(THREE_FILES);
    interrupt_undo();
    ck_assert_str_eq(rig_undo(RIG_ID, OWN_STEPS, false), "");
    assert_print(before);
}

TEST(an_interrupted_undo_can_be_undone) {
    one_call(THREE_FILES);
    struct print after = rig_print();
    interrupt_undo();
    AUTO_STRV struct strv ids = {0};
    assert_ok(journal_list(&ids, &rig.err));
    rig_undo(ids.items[1], OWN_STEPS, true);
    assert_print(after);
}

TEST(an_edit_made_while_the_undo_runs_stops_it) {
    one_call("echo old >f", "echo new >f");
    AUTO_UNDO struct undo undo = {0};
    assert_ok(undo_prepare(&undo, RIG_ID, OWN_STEPS, &rig.err));
    rig_sh("echo just now >f");
    ck_assert_int_eq(undo_perform(&undo, &rig.err), -1);
    assert_contains(rig.err.text, "stopped at f: it has just been changed");
    ck_assert_str_eq(rig_sh("ls -A; cat f"), "f\njust now\n");
}
