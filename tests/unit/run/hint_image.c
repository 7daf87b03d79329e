#include "unit/unit.h"

#include "run/hints.h"

/* `expected` is part of the hint, or NULL if there should be none. */
static void check(hint_finder *find, const struct spec *spec, const char *text,
                  const char *expected) {
    AUTO_BUF struct buf hint = {0};
    find(&(struct failure){.plan = &(struct plan){.spec = spec}, .text = span_of(text)}, &hint);
    if (expected == NULL)
        ck_assert_msg(hint.len == 0, "%s: %s", text, buf_str(&hint));
    else
        ck_assert_msg(strstr(buf_str(&hint), expected) != NULL, "%s: %s", text, buf_str(&hint));
}

TEST(a_missing_program_is_named_with_its_package) {
    static const char *const cases[][2] = {
        {"Error: spawn git ENOENT", "no program git; add --package git"},
        {"spawnSync ffprobe ENOENT", "--package ffmpeg"},
        {"/bin/sh: 1: git: not found", "--package git"},
        {"bash: line 1: gcc: command not found", "--package gcc --package libc6-dev"},
        {"bash: line 1: frob: command not found", "no program frob; if Debian has it"},
        {"exec: \"git\": executable file not found in $PATH", "--package git"},
        {"/usr/bin/env: 'node': No such file or directory", "--package nodejs"},
        {"FileNotFoundError: [Errno 2] No such file or directory: 'pandoc'", "--package pandoc"},
        {"ImportError: Bad git executable.", "--package git"},
        {"FileNotFoundError: [Errno 2] No such file or directory: 'notes'", NULL},
        {"ENOENT: no such file or directory, open '/workspace/git'", NULL},
        {"sh: 1: ./bin/git: not found", NULL},
        {"user: not found", NULL},
        {": command not found", NULL},
        {"", NULL},
    };
    const struct spec spec = {.source.kind = SOURCE_NPM};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(hint_missing_program, &spec, cases[i][0], cases[i][1]);
}

TEST(no_package_is_suggested_that_is_there_or_cannot_be_added) {
    AUTO_SPEC struct spec spec = {.source.kind = SOURCE_IMAGE};
    check(hint_missing_program, &spec, "spawn git ENOENT", NULL);
    spec.source.kind = SOURCE_NPM;
    strv_add(&spec.source.packages, "git");
    check(hint_missing_program, &spec, "spawn git ENOENT", NULL);
}

TEST(a_missing_library_is_named) {
    const struct spec spec = {.source.kind = SOURCE_PYPI};
    check(hint_missing_library, &spec,
          "ImportError: libGL.so.1: cannot open shared object file: No such file", "libGL.so.1");
    check(hint_missing_library, &spec, "/opt/a.node: cannot open shared object file", NULL);
}

TEST(install_scripts_are_named_only_for_a_native_module_while_they_are_off) {
    struct spec spec = {.source.kind = SOURCE_NPM};
    const char *unbuilt = "Error: Cannot find module '../build/Release/pty.node'";
    check(hint_native_module, &spec, unbuilt, "add --install-scripts");
    check(hint_native_module, &spec, "Error: Cannot find module 'left-pad'", NULL);
    spec.source.install_scripts = true;
    check(hint_native_module, &spec, unbuilt, NULL);
}

TEST(the_dev_policy_is_named_only_for_a_program_that_may_not_run) {
    struct spec spec = {0};
    check(hint_no_exec, &spec, "sh: 1: cowsay: Permission denied", "--policy dev");
    check(hint_no_exec, &spec, "Error: spawn /run/home/.cache/a EACCES", "--policy dev");
    check(hint_no_exec, &spec, "sh: 1: cannot create notes: Permission denied", NULL);
    check(hint_no_exec, &spec, "sh: 1: ./run.sh: Permission denied", NULL);
    check(hint_no_exec, &spec, "cat: notes: Permission denied", NULL);
    spec.exec_tmp = true;
    check(hint_no_exec, &spec, "sh: 1: cowsay: Permission denied", NULL);
}
