#include "spec/own_start.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "lazy/code_state.h"
#include "spec/own_mount.h"
#include "unit/file_tree.h"
#include "unit/unit.h"

#define TS "node --import=/opt/server/typescript.mjs "
#define PYTHON "/opt/server/bin/python "
#define INLINE "\xEF\xBB\xBF# /// script\r\n# dependencies = ['a']\r\n#\r\n# ///\r\n"

static const char *const files[][2] = {
    {"package.json", "{}"},
    {"alone.js", ""},
    {"Downloads/alone.py", ""},
    {"js/package.json",
     "\xEF\xBB\xBF{\"name\":\"@a/b\",\"bin\":{\"b\":\"./b.js\",\"c\":\"c.js\"}}"},
    {"js/package-lock.json", "{}"},
    {"js/b.js", ""},
    {"js/c.js", ""},
    {"js/run.sh", "#!/bin/sh\n"},
    {"js/dist/package.json", "{\"type\":\"module\"}"},
    {"js/dist/index.js", ""},
    {"js/repository/.git/HEAD", ""},
    {"js/repository/x.js", ""},
    {"ts/package.json", "{\"scripts\":{\"start\":\"node build/app.js\"}}"},
    {"ts/tsconfig.json", "{}"},
    {"ts/build/app.js", ""},
    {"ts/src/app.ts", ""},
    {"bun/a.ts", "Bun.file('x')"},
    {"two/package.json", "{\"bin\":{\"b\":\"b.js\",\"c\":\"c.js\"}}"},
    {"bad/package.json", "{,"},
    {"bad/a.js", ""},
    {"far/package.json", "{\"dependencies\":{\"a\":\"file:../js\"}}"},
    {"py/pyproject.toml", "[project]\nname = 'n'\n[project.scripts]\nserve = 'n:main'\n"},
    {"mono/a/package.json", "{\"dependencies\":{\"b\":\"*\"}}"},
    {"mono/node_modules/.keep", ""},
    {"py/uv.lock", ""},
    {"py/tools/one.py", INLINE},
    {"req/requirements.txt", "-r more/base.txt # shared\n"},
    {"req/more/base.txt", "--constraint=../pins.txt\n-r base.txt\n"},
    {"req/pins.txt", ""},
    {"req/src/pkg/__main__.py", ""},
    {"out/requirements.txt", "-r ../req/pins.txt\n"},
    {"scripts/main.py", INLINE},
    {"mixed/package.json", "{}"},
    {"mixed/requirements.txt", ""},
    {"mixed/server.py", ""},
    {"pnpm/package.json", "{}"},
    {"pnpm/pnpm-lock.yaml", ""},
    {"pnpm/index.js", ""},
    {"elf/server", "\177ELF"},
    {"elf/mac", "\xcf\xfa\xed\xfe"},
};

/* Appends "MOUNT [MANIFESTS] COMMAND", with @ for the code's place in the box; or the error. */
static void describe(const char *typed, const char *bin, struct buf *outcome) {
    AUTO_SPEC struct spec spec = {.source.bin = bin != NULL ? text_copy(span_of(bin)) : NULL};
    AUTO_OWN_CODE struct own_code code = {0};
    AUTO_STRV struct strv command = {0};
    AUTO_BUF struct buf text = {0};
    struct error err;
    if (source_parse(typed, NULL, &spec.source, &err) < 0 || own_mount_add(&spec, &err) < 0) {
        file_tree_shorten(err.text, outcome);
        return;
    }
    ck_assert(spec.mounts.len == 1 && !spec.mounts.items[0].writable);
    ck_assert_int_eq(own_code_read(&spec.source, &code, &err), 0);
    ck_assert_int_eq(own_start_command(&spec.source, &code, &spec.args, &command, &err), 0);
    buf_printf(&text, "%s [", spec.mounts.items[0].source);
    for (size_t i = 0; i < code.manifest_count; i++)
        buf_printf(&text, "%s%s", i > 0 ? " " : "", code.manifests[i].name);
    buf_add_char(&text, ']');
    for (size_t i = 0; i < command.len; i++) {
        bool is_code = span_starts(span_of(command.items[i]), CODE_TARGET);
        buf_printf(&text, " %s%s", is_code ? "@" : "",
                   command.items[i] + (is_code ? strlen(CODE_TARGET) : 0));
    }
    file_tree_shorten(buf_str(&text), outcome);
}

TEST(the_files_say_what_is_mounted_installed_and_started) {
    static const char *const cases[][3] = {
        {"./js", NULL, "%/js [package-lock.json package.json] node @/b.js"},
        {"./js", "c", "%/js [package-lock.json package.json] node @/c.js"},
        {"./js", "dist/index.js", "%/js [package-lock.json package.json] node @/dist/index.js"},
        {"./js/dist/index.js", NULL, "%/js [package-lock.json package.json] node @/dist/index.js"},
        {"./js/run.sh", NULL, "%/js [package-lock.json package.json] sh @/run.sh"},
        {"./js/repository/x.js", NULL, "%/js/repository [] node @/x.js"},
        {"./alone.js", NULL, "%/alone.js [] node @/alone.js"},
        {"./Downloads/alone.py", NULL, "%/Downloads/alone.py [] " PYTHON "@/alone.py"},
        {"./ts", NULL, "%/ts [package.json] " TS "@/src/app.ts"},
        {"./ts/build/app.js", NULL, "%/ts [package.json] node @/build/app.js"},
        {"./bun/a.ts", NULL, "%/bun [] /opt/server/bun.sh @/a.ts"},
        {"./py", NULL, "%/py [uv.lock pyproject.toml] /opt/server/bin/serve"},
        {"./py/tools/one.py", NULL, "%/py/tools [" MANIFEST_INLINE "] " PYTHON "@/one.py"},
        {"./req", NULL, "%/req [requirements.txt more/base.txt pins.txt] " PYTHON "-m pkg"},
        {"./scripts", NULL, "%/scripts [" MANIFEST_INLINE "] " PYTHON "@/main.py"},
        {"./mixed#python", NULL, "%/mixed [requirements.txt] " PYTHON "@/server.py"},
        {"./pnpm", NULL, "%/pnpm [pnpm-lock.yaml package.json] node @/index.js"},
        {"./elf/server", NULL, "%/elf/server [] @/server"},
        {"./elf/mac", "ruby", "%/elf [] ruby @/mac"},
    };
    file_tree_make(files, COUNT_OF(files));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf outcome = {0};
        describe(cases[i][0], cases[i][1], &outcome);
        assert_span(buf_view(&outcome), cases[i][2]);
    }
}

TEST(code_that_cannot_run_is_refused_with_the_reason) {
    static const char *const cases[][2] = {
        {"dir:", "the form is dir:PATH"},
        {"./gone", "%/gone: No such file"},
        {"/dev/null", "neither a folder nor a file"},
        {"./two", "choose with --bin NAME from b, c"},
        {"./bad/a.js", "its package.json is"},
        {"./far", "is at %/js, which is no package in %/far"},
        {"./mono/a", "\"b\" is linked from another folder"},
        {"./out", "includes ../req/pins.txt, which is no file in %/out"},
        {"./linked", "is a link that leaves %/linked"},
        {"./elf", "nothing there says which file is the server"},
        {"./mixed", "end the path in #python"},
        {"./elf/mac", "a program for another system"},
    };
    file_tree_make(files, COUNT_OF(files));
    file_tree_write("linked/server.py", "");
    ck_assert_int_eq(symlink("../../js", "mono/node_modules/b"), 0);
    ck_assert_int_eq(symlink("../req/pins.txt", "linked/requirements.txt"), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf outcome = {0};
        describe(cases[i][0], NULL, &outcome);
        assert_contains(buf_str(&outcome), cases[i][1]);
    }
}

TEST(a_requirements_file_in_utf16_has_its_includes_read) {
    static const char saved[] = "\xFF\xFE-\0r\0 \0\xE9\0\r\0\n\0";
    AUTO_BUF struct buf outcome = {0};
    file_tree_make(files, COUNT_OF(files));
    file_tree_write("req/é", "");
    ck_assert_int_eq(
        file_replace("req/requirements.txt", (struct span){saved, sizeof saved - 1}, 0600, NULL),
        0);
    describe("./req", NULL, &outcome);
    assert_contains(buf_str(&outcome), "[requirements.txt é]");
}

TEST(a_box_may_not_change_the_script_that_says_what_a_folder_needs) {
    AUTO_SPEC struct spec spec = {0};
    file_tree_make(files, COUNT_OF(files));
    ck_assert(source_parse("./scripts", NULL, &spec.source, NULL) == 0 &&
              own_mount_add(&spec, NULL) == 0);
    static const char *const deciding[] = {"%/scripts/main.py", "%/scripts/server.py",
                                           "%/scripts/requirements.txt"};
    for (size_t i = 0; i < COUNT_OF(deciding); i++) {
        AUTO_FREE char *path = file_tree_expand(deciding[i]);
        ck_assert_msg(strv_has(&spec.own_files, path), "%s", path);
    }
}

struct state {
    struct digest image;
    struct digest code;
};

static struct state state_of(const char *typed) {
    AUTO_SPEC struct spec spec = {0};
    AUTO_OWN_CODE struct own_code code = {0};
    AUTO_BUF struct buf text = {0};
    ck_assert(source_parse(typed, NULL, &spec.source, NULL) == 0 &&
              own_mount_add(&spec, NULL) == 0);
    ck_assert(own_code_read(&spec.source, &code, NULL) == 0 &&
              code_state_put(&spec, &text, NULL) == 0);
    return (struct state){own_start_digest(&spec.source, &code), sha256_of(buf_view(&text))};
}

TEST(only_a_manifest_changes_the_image_and_any_edit_the_lazy_cache) {
    static const struct {
        const char *source, *file, *text;
        bool changes_image, changes_code;
    } cases[] = {
        {"./js", "js/dist/index.js", "1", false, true},
        {"./js", "js/.env", "1", false, true},
        {"./js", "js/node_modules/a/index.js", "1", false, false},
        {"./js", "js/package-lock.json", "{ }", true, true},
        {"./req", "req/pins.txt", "a==1", true, true},
        {"./py/tools/one.py", "py/tools/one.py", INLINE "print()", false, true},
        {"./py/tools/one.py", "py/tools/one.py", "# /// script\n# ///", true, true},
    };
    file_tree_make(files, COUNT_OF(files));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct state before = state_of(cases[i].source);
        file_tree_write(cases[i].file, cases[i].text);
        struct state after = state_of(cases[i].source);
        ck_assert_msg((strcmp(before.image.hex, after.image.hex) != 0) == cases[i].changes_image,
                      "case %zu", i);
        ck_assert_msg((strcmp(before.code.hex, after.code.hex) != 0) == cases[i].changes_code,
                      "case %zu", i);
    }
}

TEST(a_server_is_named_after_its_project) {
    struct source source = {0};
    char name[SOURCE_NAME_BYTES];
    ck_assert_int_eq(source_parse("/home/notes/dist/index.js", NULL, &source, NULL), 0);
    source_name(&source, name);
    ck_assert(span_starts(span_of(name), "notes-"));
}
