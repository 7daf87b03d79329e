#include "unit/unit.h"

#include "spec/resolve.h"

#define HEX64 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct source parsed(const char *text) {
    struct source source = {0};
    struct error err;
    ck_assert_msg(source_parse(text, "/base", &source, &err) == 0, "%s: %s", text, err.text);
    return source;
}

TEST(a_source_splits_into_package_and_version) {
    static const char *const cases[][3] = {
        {"npm:left-pad", "left-pad", ""},
        {"npm:@scope/name@^1.2", "@scope/name", "^1.2"},
        {"npm:name@latest", "name", ""},
        {"pypi:My_Server.x[cli]>=1,<2", "my-server-x", "[cli]>=1,<2"},
        {"pypi:tool@1.0", "tool", "==1.0"},
        {"image:host:5000/a/b:v1@sha256:" HEX64, "host:5000/a/b", ":v1@sha256:" HEX64},
        {"image:docker.io/library/redis:7", "redis", ":7"},
        {"image:docker.io/mcp/time", "mcp/time", ""},
        {"image:docker.io/other.example/x", "docker.io/other.example/x", ""},
        {"git:https://example.com/a.git/#v1", "https://example.com/a.git", "v1"},
        {"git:git@example.com:a/b", "git@example.com:a/b", ""},
        {"git://example.com/a", "git://example.com/a", ""},
        {"git:file:///srv/a#main", "/srv/a", "main"},
        {"git:../a", "/a", ""},
        {"nix:nixpkgs#hello", "nixpkgs#hello", ""},
        {"nix:path:./f#a", "path:/base/f#a", ""},
        {"dir:a/b", "/base/a/b", ""},
        {"./a:b/c#/", "/base/a:b/c#", ""},
        {"../a#python", "/a", "python"},
        {"/srv/a.js", "/srv/a.js", ""},
        {".", "/base", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct source source = parsed(cases[i][0]);
        ck_assert_str_eq(source.package, cases[i][1]);
        ck_assert_str_eq(source.version, cases[i][2]);
    }
}

TEST(what_a_package_manager_would_take_for_more_than_a_name_is_refused) {
    static const char *const cases[] = {
        "npm:",
        "npm:-g",
        "npm:a/b",
        "npm:a@",
        "npm:a@npm:b",
        "npm:a@git://x",
        "npm:a@../x",
        "npm:@/a",
        "pypi:--pre",
        "pypi:a b",
        "pypi:a@https://x",
        "pypi:a;b",
        "pypi:a[",
        "pypi:a==",
        "image:Upper",
        "image:a/../b",
        "image:a:",
        "image:a@sha256:1",
        "image:a?x",
        "git:",
        "git:-u",
        "git:x#-y",
        "git:x#a^",
        "git:https://token@example.com/a",
        "git:ssh://u:pw@example.com/a",
        "nix:",
        "nix:--impure",
        "nix:a\nb",
        "nix:\x1b[2J",
        "pip:a",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct source source = {0};
        struct error err;
        ck_assert_msg(source_parse(cases[i], "/", &source, &err) < 0, "took %s", cases[i]);
        ck_assert_ptr_null(strstr(err.text, "token"));
    }
}

TEST(a_name_is_the_package_s_alone_and_stays) {
    char name[SOURCE_NAME_BYTES];
    struct source source = parsed("npm:@modelcontextprotocol/server-memory@1.0.0");
    source_name(&source, name);
    /* Users' data folders have this name. */
    ck_assert_str_eq(name, "server-memory-72f1ca08e58f7471");
    static const char *const rivals[] = {"npm:@other/server-memory", "npm:server-memory",
                                         "pypi:server-memory", "image:server-memory"};
    AUTO_STRV struct strv seen = {0};
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        strv_add(&seen, name);
        source = parsed(rivals[i]);
        source_name(&source, name);
        ck_assert(!strv_has(&seen, name));
    }
}

TEST(any_source_reads_back_from_its_text_and_has_a_valid_name) {
    static const char *const kinds[] = {"npm:", "pypi:", "image:", "git:", "nix:"};
    static const char *const pieces[] = {"a",  "B",        "1",          "@",     "/",    ":",
                                         "#",  ".",        "-",          "_",     "==",   "[x]",
                                         "//", "library/", "docker.io/", "path:", ".git", "é"};
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++) {
        AUTO_BUF struct buf text = {0};
        buf_add_str(&text, random_item(kinds));
        for (size_t count = random_below(7); count > 0; count--)
            buf_add_str(&text, random_item(pieces));
        struct source source = {0};
        struct error err;
        if (source_parse(buf_str(&text), "/base", &source, &err) < 0)
            continue;
        struct source again = parsed(source.text);
        char name[SOURCE_NAME_BYTES];
        source_name(&source, name);
        if (strcmp(again.text, source.text) != 0 || !source_same_package(&again, &source) ||
            !spec_is_name(name))
            ck_abort_msg("%s gave %s, %s and %s", buf_str(&text), source.text, again.text, name);
        accepted++;
    }
    ck_assert_uint_gt(accepted, 1000);
}

TEST(a_profile_applies_to_its_package_at_any_version_and_to_no_other) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_SPEC struct spec known = {0};
    AUTO_SPEC struct spec other = {0};
    struct error err;
    const struct overrides none = {0};
    ck_assert_int_eq(setenv("XDG_CONFIG_HOME", scratch_dir(), 1), 0);
    ck_assert_int_eq(specset_load(&specset, &err), 0);
    ck_assert_int_eq(resolve_without_lock(&specset, "npm:@modelcontextprotocol/server-memory@0.6",
                                          &none, &known, &err),
                     0);
    ck_assert_int_eq(
        resolve_without_lock(&specset, "npm:@other/server-memory", &none, &other, &err), 0);
    ck_assert_str_eq(known.source.version, "0.6");
    ck_assert_ptr_nonnull(mounts_with_role(&known.mounts, MOUNT_DATA));
    ck_assert_uint_eq(other.mounts.len + other.env.len, 0);
}
