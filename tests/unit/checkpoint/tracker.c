#include "unit/checkpoint/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define NOTHING "{\"added\":[],\"changed\":[],\"deleted\":[]}"

/* A file is read at every checkpoint until its stamp is a clock tick old. */
static void let_stamps_settle(void) {
    clock_sleep_ms(80);
}

TEST(a_call_lists_what_it_added_changed_and_deleted) {
    rig_setup("echo 1 >same; echo 1 >edited; echo 1 >gone; echo 1 >mode");
    rig_start(RIG_ID);
    ck_assert_str_eq(rig_call("echo 2 >edited; rm gone; chmod 600 mode; mkdir d; : >d/new"),
                     "{\"added\":[\"d/\",\"d/new\"],\"changed\":[\"edited\",\"mode\"],"
                     "\"deleted\":[\"gone\"]}");
    rig_sh("echo mine >between");
    ck_assert_str_eq(rig_call("touch same"), NOTHING);
    rig_stop();
}

TEST(a_same_size_edit_with_its_time_put_back_is_seen) {
    rig_setup("echo aaaa >f; touch -t 200101010000 f");
    let_stamps_settle();
    rig_start(RIG_ID);
    assert_contains(rig_call("echo bbbb >f; touch -t 200101010000 f"), "\"changed\":[\"f\"]");
    assert_contains(rig_call("echo cccc >f; touch -t 200101010000 f"), "\"changed\":[\"f\"]");
    let_stamps_settle();
    rig_stop();
    rig_sh("echo dddd >f; touch -t 200101010000 f");
    rig_start("box-000002");
    rig_call("rm f");
    rig_stop();
    assert_contains(rig_diff("box-000002", OWN_STEPS), "\n-dddd\n");
}

TEST(a_write_through_a_mapping_is_seen_by_the_end) {
    rig_setup("echo aaaa >f");
    rig_start(RIG_ID);
    rig_begin();
    AUTO_FD int fd = open("f", O_RDWR);
    char *bytes = mmap(NULL, 4, PROT_WRITE, MAP_SHARED, fd, 0);
    ck_assert(bytes != MAP_FAILED);
    bytes[0] = 'b';
    let_stamps_settle();
    rig_end();
    bytes[1] = 'c';
    rig_stop();
    assert_contains(rig_diff(RIG_ID, ALL_STEPS), "\n+bcaa\n");
}

TEST(a_change_is_seen_anywhere_in_a_large_settled_tree) {
    rig_setup("mkdir -p a/b c; for d in a a/b c; do (cd $d; seq 1000 1799 | xargs touch); done");
    let_stamps_settle();
    rig_start(RIG_ID);
    for (int i = 0; i < 30; i++) {
        static const char *const folders[] = {"a", "a/b", "c"};
        AUTO_BUF struct buf path = {0};
        AUTO_BUF struct buf expected = {0};
        buf_printf(&path, "%s/%zu", folders[i % 3], 1000 + random_below(800));
        buf_printf(&expected, "{\"added\":[],\"changed\":[\"%s\"],\"deleted\":[]}", path.data);
        rig_begin();
        AUTO_FD int fd = open(path.data, O_WRONLY | O_APPEND);
        ck_assert_int_eq(write(fd, "x", 1), 1);
        ck_assert_str_eq(rig_end(), expected.data);
    }
    assert_contains(rig_call("mv a/b ../b; mkdir a/b"), "\"deleted\":[\"a/b/1000\",");
    rig_stop();
}

TEST(git_files_have_no_say) {
    rig_setup(
        "mkdir -p .git/info; echo '*' >.git/info/exclude; echo .env >.gitignore; echo a >.env");
    rig_start(RIG_ID);
    assert_contains(rig_call("echo '*' >.gitignore; echo '* binary' >.gitattributes; echo b >.env"),
                    "\"added\":[\".gitattributes\"],\"changed\":[\".env\",\".gitignore\"]");
    rig_stop();
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "\n-a\n+b\n");
}

TEST(what_is_left_out_is_reported) {
    rig_setup("mkdir .git node_modules build; : >build/kept; : >a.log; mkfifo pipe\n"
              "head -c 2000 /dev/zero >big");
    rig.coverage.max_file_bytes = 1999;
    strv_add(&rig.coverage.exclude, "*.log");
    strv_add(&rig.coverage.include, "build");
    rig_start(RIG_ID);
    AUTO_BUF struct buf text = {0};
    assert_ok(tracker_describe_left_out(rig.tracker, &text, &rig.err));
    ck_assert_str_eq(buf_str(&text),
                     "checkpoints leave out .git (the workspace's own repository), a.log "
                     "(excluded), big (over the size limit), node_modules (excluded), pipe (a "
                     "special file)");
    ck_assert_str_eq(rig_call("echo >>big; rm -r node_modules build/kept"),
                     "{\"added\":[],\"changed\":[\"big\"],\"deleted\":[\"build/kept\","
                     "\"node_modules\"],\"not_covered\":[\"big\",\"node_modules\"],"
                     "\"left_out\":4}");
    rig_stop();
}

TEST(patterns_match_names_paths_and_folders) {
    AUTO(coverage_free) struct coverage coverage = {0};
    static const char *const good[] = {"*.log", "./top", "docs/*/out", "cache/"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_ok(coverage_add_pattern(&coverage.exclude, good[i], &rig.err));
    ck_assert(coverage_excludes(&coverage, "a/b.log", "b.log", false));
    ck_assert(coverage_excludes(&coverage, "top", "top", false));
    ck_assert(!coverage_excludes(&coverage, "a/top", "top", false));
    ck_assert(coverage_excludes(&coverage, "docs/a/out", "out", true));
    ck_assert(!coverage_excludes(&coverage, "docs/a/b/out", "out", true));
    ck_assert(coverage_excludes(&coverage, "a/cache", "cache", true));
    ck_assert(!coverage_excludes(&coverage, "a/cache", "cache", false));
    ck_assert(!coverage_excludes(&coverage, "build", "build", false));
    static const char *const bad[] = {"", "/", "./", "**/x"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_int_eq(coverage_add_pattern(&coverage.exclude, bad[i], &rig.err), -1);
}

TEST(a_deep_tree_is_cut_off_and_reported) {
    rig_setup(":");
    rig_start(RIG_ID);
    rig_call("p=d; for i in 1 2 3 4 5 6 7; do p=$p/$p; done; mkdir -p $p");
    rig_stop();
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "/d (nested too deep)");
}

TEST(a_long_report_is_cut_and_counted) {
    rig_setup(":");
    rig_start(RIG_ID);
    const char *report = rig_call("seq -f %0100g 1000 | xargs touch");
    ck_assert_uint_lt(strlen(report), 17 * KIB);
    assert_contains(report, "\"omitted\":843");
    assert_contains(rig_call("echo >$(printf %0100d 500)"), "0500\"],\"deleted\":[]}");
    rig_stop();
}

TEST(calls_that_overlap_share_a_checkpoint) {
    rig_setup(":");
    rig_start(RIG_ID);
    rig_begin();
    ck_assert_str_eq(rig_call(": >two"), "{\"added\":[\"two\"],\"changed\":[],\"deleted\":[],"
                                         "\"shared\":{\"first\":1,\"last\":2}}");
    rig_sh(": >one");
    assert_contains(rig_end(), "[\"one\",\"two\"]");
    ck_assert_str_eq(rig_call(":"), NOTHING);
    rig_stop();
    assert_contains(rig_diff(RIG_ID, ONLY_CALL(2)), "b/one");
    assert_contains(rig_diff(RIG_ID, ONLY_CALL(1)), "calls 1 to 2 overlapped");
    ck_assert_str_eq(rig_diff(RIG_ID, ONLY_CALL(3)), "");
}

/* Returns the print from before. */
static struct print begin_overfilling(void) {
    rig_setup("echo precious >f");
    struct print before = rig_print();
    rig.coverage.max_total_bytes = 4 * KIB;
    rig_start(RIG_ID);
    rig_begin();
    rig_sh("rm f; head -c 5000 /dev/zero >fill");
    return before;
}

TEST(past_the_total_a_call_is_refused_and_the_last_one_can_be_undone) {
    struct print before = begin_overfilling();
    ck_assert_int_eq(tracker_end(rig.tracker, NULL, &rig.err), -1);
    ck_assert_int_eq(tracker_begin(rig.tracker, 2, &rig.err), -1);
    assert_contains(rig.err.text, "over 4 KiB (passed at 'fill'); raise --checkpoint-max-total");
    rig_sh("rm fill");
    rig.calls = 2;
    ck_assert_str_eq(rig_call(":"), NOTHING);
    rig_stop();
    assert_contains(rig_diff(RIG_ID, OWN_STEPS), "no checkpoint could be taken when a call");
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_print(before);
}

TEST(filling_the_workspace_does_not_prevent_the_undo) {
    struct print before = begin_overfilling();
    ck_assert_int_eq(tracker_finish(rig.tracker, NULL, &rig.err), -1);
    rig_kill();
    rig_undo(RIG_ID, OWN_STEPS, true);
    assert_print(before);
}

TEST(a_call_is_refused_once_the_store_or_the_workspace_has_gone) {
    rig_setup(":");
    rig_start(RIG_ID);
    rig_sh("mv ../work ../moved; mkdir ../work");
    ck_assert_int_eq(tracker_begin(rig.tracker, 1, &rig.err), -1);
    assert_contains(rig.err.text, "is not the folder that the box was given");
    rig_sh("rmdir ../work; mv ../moved ../work; rm -r ../mcp-box");
    ck_assert_int_eq(tracker_begin(rig.tracker, 1, &rig.err), -1);
    assert_contains(rig.err.text, "has been deleted");
    rig_kill();
}

/* Turns "x" into a folder, a symlink out of the workspace, a FIFO and a file, over and over. */
static void churn(void) {
    for (;;) {
        bool done = mkdir("x", 0755) == 0 && rmdir("x") == 0 && symlink("../outside", "x") == 0 &&
                    unlink("x") == 0 && mkfifo("x", 0644) == 0 && unlink("x") == 0 &&
                    close(creat("x", 0644)) == 0 && unlink("x") == 0 &&
                    symlink("../outside/secret", "x") == 0 && unlink("x") == 0;
        if (!done)
            _exit(1);
    }
}

TEST(a_workspace_that_keeps_changing_neither_blocks_nor_leaks) {
    rig_setup("mkdir ../outside; echo classified >../outside/secret");
    pid_t child = fork();
    if (child == 0)
        churn();
    rig_start(RIG_ID);
    for (int i = 0; i < 300; i++) {
        rig_begin();
        ck_assert_ptr_null(strstr(rig_end(), "x/secret"));
    }
    int status;
    ck_assert(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    ck_assert(WIFSIGNALED(status));
    rig_stop();
    /* The ID that git gives "classified\n". */
    rig_sh("id=$(printf 'blob 11\\0classified\\n' | sha1sum | cut -c3-40)\n"
           "test -z \"$(find ../mcp-box -name $id)\"");
}

TEST(two_boxes_in_one_workspace_say_so) {
    rig_setup(":");
    rig_start("other-000001");
    struct tracker *other = rig.tracker;
    rig_start(RIG_ID);
    rig_call(": >alone");
    clock_sleep_ms(2);
    assert_ok(tracker_begin(other, 1, &rig.err));
    rig_call("sleep 0.01; : >together");
    rig_stop();
    ck_assert_ptr_null(strstr(rig_diff(RIG_ID, ONLY_CALL(1)), "other-000001"));
    assert_contains(rig_diff(RIG_ID, ONLY_CALL(2)), "other-000001 was at work");
    {
        AUTO_UNDO struct undo undo = {0};
        ck_assert_int_eq(undo_prepare(&undo, RIG_ID, OWN_STEPS, &rig.err), -1);
        assert_contains(rig.err.text, "other-000001 is at work");
    }
    rig.tracker = other;
    rig_end();
    rig_undo(RIG_ID, OWN_STEPS, false);
    ck_assert_str_eq(rig_sh("ls"), "");
    rig_stop();
}

TEST(calls_that_end_together_in_a_large_workspace_share_a_scan) {
    size_t shared = 0;
    rig_setup("i=0; while [ $((i += 1)) -le 2000 ]; do : >$i; done");
    rig_start(RIG_ID);
    for (int i = 0; i < 20; i++)
        rig_begin();
    for (int i = 1; i < 20; i++)
        shared += strstr(rig_end(), "\"from_earlier_scan\":true") != NULL;
    ck_assert_uint_gt(shared, 0);
    rig_sh("echo late >1");
    assert_contains(rig_end(), "\"changed\":[\"1\"]");
    rig_stop();
}
