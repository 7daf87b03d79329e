/* What becomes of a log whose file is taken away while its box runs. */
#include "audit/log.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "audit/chain.h"
#include "audit/log_folder.h"
#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "unit/unit.h"

#define ID "shell-3f9a1c"

static struct error err;
static struct audit_log box_log;
static struct buf text;

static int record(const char *event) {
    return audit_write(&box_log, event, span_of("{}"), &err);
}

static void begin(void) {
    ck_assert_int_eq(chdir(scratch_dir()), 0);
    AUTO_FREE char *here = getcwd(NULL, 0);
    ck_assert(setenv("XDG_STATE_HOME", here, 1) == 0 && audit_open(&box_log, ID, &err) == 0);
    ck_assert(record("start") == 0 && record("call") == 0 && record("result") == 0);
}

/* Records one more call, and checks the chain of the file that is at the log's path. */
static void assert_goes_on(uint64_t records, const char *part) {
    struct chain chain = chain_begin(ID);
    ck_assert_int_eq(record("call"), 0);
    buf_clear(&text);
    ck_assert_int_eq(file_read(box_log.path, MIB, &text, &err), 0);
    for (struct span rest = buf_view(&text), line; text_split(&rest, '\n', &line);)
        ck_assert_msg(chain_add(&chain, line, &err) == 0, "%s", err.text);
    ck_assert_uint_eq(chain.records, records);
    assert_contains(text.data, part);
    ck_assert(log_folder_is_live(ID));
}

TEST(a_removed_log_or_folder_comes_back_whole) {
    begin();
    ck_assert_int_eq(unlink(box_log.path), 0);
    assert_goes_on(5, "removed or replaced");
    dirs_remove("mcp-box");
    assert_goes_on(7, "\"event\":\"result\"");
    ck_assert_int_eq(rename("mcp-box", "elsewhere"), 0);
    assert_goes_on(9, "\"event\":\"result\"");
    assert_goes_on(10, "\"event\":\"start\"");
}

TEST(a_file_in_its_place_is_kept_beside_it) {
    AUTO_STRV struct strv names = {0};
    begin();
    ck_assert_int_eq(file_replace(box_log.path, span_of("notes"), 0600, &err), 0);
    assert_goes_on(5, "removed or replaced");
    ck_assert(dirs_list("mcp-box/logs", "", &names, &err) == 0 && names.len == 2);
    buf_clear(&text);
    ck_assert(chdir("mcp-box/logs") == 0 && file_read(names.items[1], MIB, &text, &err) == 0);
    assert_span(buf_view(&text), "notes");
}

TEST(an_emptied_log_starts_again_and_says_what_it_had) {
    begin();
    struct digest head = box_log.head;
    ck_assert_int_eq(truncate(box_log.path, 0), 0);
    assert_goes_on(3, "it had 3 records");
    assert_contains(text.data, head.hex);
    assert_contains(text.data, "\"event\":\"start\"");
}

TEST(nothing_is_accepted_until_the_log_can_be_put_back) {
    begin();
    dirs_remove("mcp-box");
    ck_assert_int_eq(file_replace("mcp-box", span_of(""), 0600, &err), 0);
    ck_assert_int_eq(record("call"), -1);
    assert_contains(err.text, "mcp-box is not a folder");
    ck_assert_int_eq(unlink("mcp-box"), 0);
    assert_goes_on(5, "\"lost\":1");
}

TEST(nor_while_there_is_no_room) {
    struct rlimit usual;
    begin();
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &usual) == 0);
    int limited =
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)box_log.size + 9, usual.rlim_max});
    int appended = record("call");
    int removed = unlink(box_log.path);
    int put_back = record("call");
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &usual), 0);
    ck_assert(limited == 0 && appended == -1 && removed == 0 && put_back == -1);
    assert_contains(err.text, "make room");
    assert_goes_on(5, "\"lost\":2");
}
