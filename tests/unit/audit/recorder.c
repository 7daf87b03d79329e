#include "audit/recorder.h"

#include <unistd.h>

#include "unit/unit.h"

#define LINE_COUNT 20

/* JSON writes a control character in six bytes. */
TEST(stderr_counts_for_what_it_takes_in_the_log) {
    struct error err;
    struct redactor redactor = {0};
    struct recorder recorder = {.redactor = &redactor};
    char line[KIB];
    memset(line, '\1', sizeof line);
    line[sizeof line - 1] = '\n';
    ck_assert_int_eq(chdir(scratch_dir()), 0);
    AUTO_FREE char *here = getcwd(NULL, 0);
    ck_assert_int_eq(setenv("XDG_STATE_HOME", here, 1), 0);
    ck_assert_int_eq(audit_open(&recorder.log, "shell-3f9a1c", &err), 0);
    for (int i = 0; i < LINE_COUNT; i++)
        recorder_stderr(&recorder, (struct span){line, sizeof line});
    ck_assert_uint_eq(recorder.log.sequence, LINE_COUNT);
    ck_assert_uint_ge(recorder.box_text_bytes, (size_t)recorder.log.size);
    recorder_close(&recorder);
}
