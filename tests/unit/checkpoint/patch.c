#include "unit/checkpoint/rig.h"

static const char *diff_of(const char *setup, const char *script) {
    rig_setup(setup);
    rig_start(RIG_ID);
    rig_call(script);
    rig_stop();
    return rig_diff(RIG_ID, OWN_STEPS);
}

TEST(a_patch_reads_as_gits_does) {
    ck_assert_str_eq(diff_of("seq 3 >edit; echo x >gone; : >mode; mkdir dir",
                             "printf '1\\nb\\n3' >edit; rm gone; chmod 600 mode; chmod 700 dir\n"
                             "printf '\\0' >binary; ln -s edit link"),
                     "diff --git a/binary b/binary\nnew file mode 100644\n"
                     "Binary files /dev/null and b/binary differ\n"
                     "Folder changed: dir (mode 0755 to 0700)\n"
                     "diff --git a/edit b/edit\n--- a/edit\n+++ b/edit\n@@ -1,3 +1,3 @@\n"
                     " 1\n-2\n-3\n+b\n+3\n\\ No newline at end of file\n"
                     "diff --git a/gone b/gone\ndeleted file mode 100644\n"
                     "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
                     "diff --git a/link b/link\nnew file mode 120000\n"
                     "--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+edit\n"
                     "\\ No newline at end of file\n"
                     "diff --git a/mode b/mode\nold mode 100644\nnew mode 100600\n");
}

TEST(escapes_in_names_and_contents_are_spelled_out) {
    const char *patch = diff_of("{ printf 'f\\033[2J\\n'; seq 9; } >hunk",
                                "printf '\\033]0;x\\a\\rhidden\\n' >\"$(printf 'a\\033[1m\\nb')\"\n"
                                "mkdir \"$(printf '\\342\\200\\256')\"; echo >>hunk");
    assert_contains(patch, "+++ \"b/a\\033[1m\\nb\"\n");
    assert_contains(patch, "\n+\\x1b]0;x\\x07\\x0dhidden\n");
    assert_contains(patch, "Folder added: \"\\342\\200\\256\"\n");
    ck_assert_ptr_null(strpbrk(patch, "\x1b\a\r"));
}

TEST(a_change_that_a_later_call_took_back_is_not_shown) {
    rig_setup("echo 1 >f");
    rig_start(RIG_ID);
    rig_call("echo 2 >f; : >scratch");
    rig_call("echo 1 >f; rm scratch");
    rig_stop();
    ck_assert_str_eq(rig_diff(RIG_ID, OWN_STEPS), "");
    assert_contains(rig_diff(RIG_ID, ONLY_CALL(2)), "\n-2\n+1\n");
}
