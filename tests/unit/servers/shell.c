#include "servers/shell/shell.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/utf8.h"
#include "servers/shell/capture.h"
#include "unit/servers/driver.h"

static struct answer run_with(const char *script, const char *more) {
    struct builtin_server server = shell_server();
    ck_assert_int_eq(chdir(scratch_dir()), 0);
    return call_tool(&server, "run_command", "{`command`:`%s`%s}", script, more);
}

static struct answer run(const char *script) {
    return run_with(script, "");
}

/* Waits for a script to write a process id into the file, and removes the file. */
static pid_t take_pid(const char *name) {
    AUTO_BUF struct buf text = {0};
    struct error err;
    await(file_read(name, KIB, &text, &err) == 0 && text.len > 0);
    unlink(name);
    return (pid_t)strtol(buf_str(&text), NULL, 10);
}

/* An orphan may stay a zombie, where nothing reaps. */
static bool is_running(pid_t pid) {
    AUTO_BUF struct buf status = {0};
    struct error err;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return file_read(path, KIB, &status, &err) == 0 && strstr(buf_str(&status), ") Z") == NULL;
}

TEST(a_command_gives_its_streams_and_status) {
    struct answer answer = run("printf out; echo err >&2; exit 3");
    ck_assert(answer.is_error);
    ck_assert_str_eq(answer.text, "out\n[stderr]\nerr\n[exit status 3]");
    assert_json(
        answer.structured,
        "{`stdout`:`out`,`stderr`:`err\\n`,`status`:3,`timed_out`:false,`truncated`:false}");
    ck_assert(!run("true").is_error);
    ck_assert_str_eq(run("kill -9 $$").text, "[ended by signal 9]\n[exit status 137]");
    assert_refused(run("--version"), "--version: command not found");
}

TEST(binary_output_is_valid_json) {
    assert_json(json_get(run("printf 'a\\\\0\\\\377\\\\303\\\\251'").structured, "stdout"),
                "`a\\u0000\xEF\xBF\xBD\xC3\xA9`");
}

TEST(cwd_is_used_or_refused_before_anything_runs) {
    run("mkdir 'a b'; touch file");
    assert_contains(run_with("pwd", ",`cwd`:`a b`").text, "/a b\n");
    assert_refused(run_with("touch ran", ",`cwd`:`absent`"), "absent: No such file");
    assert_refused(run_with("touch ran", ",`cwd`:`file`"), "file: Not a directory");
    ck_assert_int_lt(access("ran", F_OK), 0);
}

TEST(a_command_may_be_longer_than_an_argument) {
    AUTO_BUF struct buf script = {0};
    buf_printf(&script, "wc -c <<'E'\\n%*s\\nE\\ntest -e /dev/fd/3 || exit 4", 300000, "$x");
    ck_assert_str_eq(run(buf_str(&script)).text, "300001\n[exit status 4]");
}

TEST(the_worst_output_stays_small_and_keeps_both_ends) {
    struct answer answer =
        run("{ echo first; head -c 20M /dev/zero; echo last; } | tee /dev/stderr");
    ck_assert(!answer.is_error);
    ck_assert_uint_lt(answer.structured.len, 2 * MIB);
    assert_has_json(answer.structured.ptr, "`stderr`:`first\\n");
    assert_has_json(answer.structured.ptr,
                    "last\\n`,`status`:0,`timed_out`:false,`truncated`:true");
    assert_contains(answer.structured.ptr, " of 20971531 bytes left out");
}

TEST(a_capture_cuts_only_long_streams_and_only_between_characters) {
    static const char *const characters[] = {"a", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x98\x80"};
    static const size_t halves[] = {1, 3, 4, 5, 25};
    for (size_t i = 0; i < 20; i++) {
        AUTO_BUF struct buf stream = {0};
        AUTO_BUF struct buf kept = {0};
        AUTO(shell_capture_free) struct shell_capture capture = {0};
        while (stream.len < halves[i % COUNT_OF(halves)] * SHELL_KEEP_BYTES / 2)
            buf_add_str(&stream, random_item(characters));
        for (struct span rest = buf_view(&stream), part; rest.len > 0;
             rest = span_skip(rest, part.len))
            shell_capture_add(&capture, part = span_head(rest, random_below(70000)));
        bool is_cut = shell_capture_put(&capture, false, &kept);
        ck_assert(is_cut == (stream.len > 2 * SHELL_KEEP_BYTES));
        ck_assert(is_cut || span_equals(buf_view(&kept), buf_view(&stream)));
        ck_assert(utf8_is_valid(buf_view(&kept)));
        size_t end = min_size(stream.len, SHELL_KEEP_BYTES - UTF8_MAX_BYTES);
        ck_assert(memcmp(kept.data, stream.data, end) == 0);
        ck_assert(memcmp(kept.data + kept.len - end, stream.data + stream.len - end, end) == 0);
    }
}

TEST(a_timeout_kills_the_group_and_keeps_the_output) {
    struct answer answer =
        run_with("trap '' TERM; sleep 600 & echo $! >pid; echo so far; wait", ",`timeout`:1");
    assert_refused(answer, "so far\n[timed out after 1 s");
    assert_has_json(answer.structured.ptr, "`status`:137,`timed_out`:true");
    pid_t pid = take_pid("pid");
    await(!is_running(pid));
    assert_refused(run_with("true", ",`timeout`:60000"), "from 0.01 to 3600");
}

TEST(a_background_process_holds_up_no_call_and_may_go_on_writing) {
    struct answer answer = run("(until test -e go; do sleep 0.01; done; "
                               "head -c 1M /dev/zero && touch done) & echo started");
    assert_contains(answer.text, "started\n[a background process runs on");
    run("touch go");
    await(access("done", F_OK) == 0);
}

TEST(a_command_inherits_neither_the_protocol_stream_nor_the_signal_set_up) {
    struct builtin_server server = shell_server();
    struct peer peer = peer_start(&server);
    peer_call(&peer, 1, "run_command",
              "{`command`:`cat; yes | head -1; echo ${PIPESTATUS[0]}; kill -HUP $$`}");
    assert_has_json(peer_receive(&peer), "`stdout`:`y\\n141\\n`,`stderr`:``,`status`:129");
    peer_stop(&peer, 0);
}

TEST(cancellation_and_both_ways_out_leave_no_process) {
    static const int signals[] = {0, SIGTERM};
    static const char *const waits = "{`command`:`sleep 600 & echo $! >pid; wait`}";
    struct builtin_server server = shell_server();
    ck_assert_int_eq(chdir(scratch_dir()), 0);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct peer peer = peer_start(&server);
        peer_call(&peer, 1, "run_command", waits);
        pid_t cancelled = take_pid("pid");
        peer_call(&peer, 2, "run_command", waits);
        pid_t running = take_pid("pid");
        peer_call(&peer, 3, "run_command", "{`command`:`sleep 600 &>/dev/null & echo $! >pid`}");
        assert_has_json(peer_receive(&peer), "`id`:3,");
        pid_t left = take_pid("pid");
        peer_cancel(&peer, "1");
        await(!is_running(cancelled));
        ck_assert(is_running(running) && is_running(left));
        peer_stop(&peer, signals[i]);
        await(!is_running(running) && !is_running(left));
    }
}
