#include "trust/trust.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"
#include "spec/resolve.h"
#include "unit/unit.h"

#define SPEC "p/mcp-box.yaml"
#define SERVERS(entries) "version: 1\nservers: {" entries "}\n"
#define SHELL(settings) SERVERS("s: {from: shell, " settings "}")

/* The scratch folder gets home/, etc/, the project p/ and the folder out/ beside it. */
static void set_up(void) {
    AUTO_FREE char *home = path_tidy(scratch_dir(), "home");
    AUTO_FREE char *system = path_tidy(scratch_dir(), "etc");
    ck_assert(chdir(scratch_dir()) == 0 && setenv("HOME", home, 1) == 0 &&
              setenv("MCP_BOX_SYSTEM_DIR", system, 1) == 0);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_STATE_HOME");
    unsetenv("XDG_DATA_HOME");
    scratch_put("out/file", "");
    scratch_put("p/sub/file", "");
}

/* Lists them as "who kind what;", with the scratch folder left out of paths. */
static void assert_needs(const char *file, const char *text, const char *expected) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    AUTO_BUF struct buf got = {0};
    struct error err;
    scratch_put(file, text);
    ck_assert_msg(specset_load_unchecked(&specset, file, &err) == 0 &&
                      project_grants_find(&specset, &grants, &err) == 0,
                  "%s", err.text);
    for (size_t i = 0; i < grants.len; i++) {
        const struct project_grant *grant = &grants.items[i];
        const char *rest = path_below(grant->what, scratch_dir());
        buf_printf(&got, "%s %s %s;", grant->who, grant->kind, rest != NULL ? rest : grant->what);
    }
    assert_span(buf_view(&got), expected);
}

/* `part` is of the error, or NULL if the file has to load. */
static void assert_loading(const char *file, const char *part) {
    AUTO_SPECSET struct specset specset = {0};
    struct error err = {.text = ""};
    int result = trust_load_specset(&specset, file, &err);
    ck_assert_msg((result == 0) == (part == NULL), "it gave %d: %s", result, err.text);
    if (part != NULL)
        assert_contains(err.text, part);
}

static void approve(const char *file) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    struct error err;
    ck_assert(specset_load_unchecked(&specset, file, &err) == 0 &&
              project_grants_find(&specset, &grants, &err) == 0 &&
              trust_approve(&specset, &grants, &err) == 0);
}

TEST(every_way_out_of_the_folder_is_found) {
    static const char *const cases[][2] = {
        {SHELL("workspace: ., env: {A: b}, network: public, allow_hosts: example.com"), ""},
        {SHELL("workspace: new/deep, mounts: [sub, sub/file:/f], policy: dev"), ""},
        {SHELL("policy: trusted, network: none, protect: true"), ""},
        {SERVERS("s: {from: \"npm:left-pad\"}, t: {from: \"image:alpine\"}"), ""},
        {SHELL("workspace: ../out"), "s write /out;"},
        {SHELL("workspace: ../p2"), "s write /p2;"},
        {SHELL("workspace: ~/x, policy: readonly"), "s read /home/x;"},
        {SHELL("mounts: [link/file:/f]"), "s read /out/file;"},
        {SHELL("workspace: link/new"), "s write /out/new;"},
        {SHELL("workspace: .git/hooks"), "s write /p/.git/hooks;"},
        {SHELL("mounts: [mcp-box.yaml:/f:rw]"), "s write /p/mcp-box.yaml;"},
        {SERVERS("shell: {workspace: .}, fetch: {mounts: sub}"), "fetch link /p/sub;"},
        {SERVERS("shell: {workspace: sub}, fetch: {mounts: dangling}"), "fetch link /p/dangling;"},
        {SHELL("env: [NOT_SET_ANYWHERE]"), "s variable NOT_SET_ANYWHERE;"},
        {SHELL("secrets: {A: , B: \"env:C\", D: \"file:link/file\", E: \"cmd:touch x\"}"),
         "s variable A;s variable C;s file /out/file;s command touch x;"},
        {SHELL("allow_hosts: [\"HOST.internal.:80\"]"), "s host host.internal:80;"},
        {SHELL("allow_hosts: [\"127.0.0.1:80\"]"), "s host localhost:80;"},
        {SHELL("allow_hosts: [host.docker.internal]"), "s host host.docker.internal;"},
        {SHELL("allow_private_hosts: [\"nas.lan:80\"]"), "s host nas.lan:80;"},
        {SHELL("policy: trusted"), "s bridge ;s unprotect ;"},
        {SHELL("policy: mine"), "s variable MINE;"},
        {SHELL("unprotect: .git, audit: no, allow_sensitive_mount: yes"),
         "s sensitive ;s unprotect .git;s audit ;"},
        {SERVERS("sqlite: "), "sqlite data ;"},
        {SERVERS("s: {from: \"nix:nixpkgs#hello\"}"), "s build nix:nixpkgs#hello;"},
        {SERVERS("s: {from: \"git:/srv/x\"}"), "s build git:/srv/x;"},
        {SERVERS("s: {from: \"npm:x\", install_scripts: true}"), "s scripts ;"},
        {"version: 1\npolicies: {q: {network: bridge}}", "policy q bridge ;"},
    };
    set_up();
    scratch_put("home/.config/mcp-box/policies/a.yaml",
                "version: 1\npolicies: {mine: {secrets: MINE}}");
    ck_assert(symlink("../out", "p/link") == 0 && symlink("sub/later", "p/dangling") == 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_needs(SPEC, cases[i][0], cases[i][1]);
    assert_needs("home/mcp-box.yaml", SHELL("workspace: notes"), "s write /home/notes;");
}

TEST(a_mount_of_what_would_be_protected_needs_approval) {
    static const char *const cases[][2] = {
        {SHELL("workspace: ."), ""},
        {SHELL("workspace: ci"), ""},
        {SHELL("workspace: ci/hooks, policy: readonly"), ""},
        {SHELL("workspace: ci/hooks"), "s write /p/ci/hooks;"},
        {SHELL("mounts: [ci/hooks/lib:/lib2:rw]"), "s write /p/ci/hooks/lib;"},
        {SHELL("workspace: absent"), "s write /p/absent;"},
        {SHELL("workspace: editor"), "s write /p/editor;"},
        {SHELL("workspace: sub/store"), "s write /p/sub/store;"},
    };
    set_up();
    scratch_put("p/.git/config", "[core]\nhooksPath = ci/hooks\n");
    scratch_put("home/.gitconfig", "[core]\nhooksPath = absent\n");
    scratch_put("p/ci/hooks/lib/file", "");
    scratch_put("p/editor/tasks.json", "");
    scratch_put("p/sub/.git", "gitdir: store\n");
    ck_assert_int_eq(symlink("editor", "p/.vscode"), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_needs(SPEC, cases[i][0], cases[i][1]);
    assert_needs("p/ci/hooks/mcp-box.yaml", SHELL("workspace: ."), "s write /p/ci/hooks;");
    assert_loading("p/ci/hooks/mcp-box.yaml", "`mcp-box trust --dry-run /");
}

TEST(an_approval_covers_one_path_its_bytes_and_their_reach) {
    struct error err;
    set_up();
    scratch_put(SPEC, SHELL("mounts: link"));
    scratch_put("p/copy.yaml", SHELL("mounts: link"));
    ck_assert(symlink("../out", "p/link") == 0 && symlink("p", "alias") == 0);
    assert_loading(SPEC, "reaches beyond its folder (s can read /");
    approve(SPEC);
    assert_loading(SPEC, NULL);
    assert_loading("alias/mcp-box.yaml", NULL);
    assert_loading("p/copy.yaml", "reaches beyond");

    scratch_put(SPEC, SHELL("mounts: link, args: x"));
    assert_loading(SPEC, "has changed since you approved it");
    scratch_put(SPEC, SHELL("mounts: link"));
    ck_assert(unlink("p/link") == 0 && symlink("../home", "p/link") == 0);
    assert_loading(SPEC, "reaches further than when you approved it");
    approve(SPEC);
    assert_loading(SPEC, NULL);
    ck_assert_int_eq(trust_revoke(SPEC, &err), 1);
    ck_assert_int_eq(trust_revoke(SPEC, &err), 0);
    assert_loading(SPEC, "reaches beyond");
}

static void put_lock(const char *packages) {
    AUTO_FREE char *text =
        text_format("{\"version\":1,\"servers\":{\"s\":{\"from\":\"npm:a\",\"permissions\":[],"
                    "\"tools\":{},\"pin\":{\"packages\":{%s}}}}}",
                    packages);
    scratch_put("p/mcp-box.lock", text);
}

TEST(locking_again_ends_the_approval_of_the_former_pin) {
    AUTO_SPECSET struct specset before = {0};
    AUTO_SPECSET struct specset after = {0};
    AUTO_PROJECT_GRANTS struct project_grants grants = {0};
    struct error err;
    set_up();
    scratch_put(SPEC, SERVERS("s: {from: \"npm:a\", secrets: A}"));
    put_lock("\"node_modules/old\":{}");
    approve(SPEC);
    ck_assert_int_eq(trust_load_grants(&before, SPEC, &grants, &err), 0);
    put_lock("\"node_modules/new\":{}");
    ck_assert(specset_load_unchecked(&after, SPEC, &err) == 0 &&
              project_grants_renew_pins(&after, &grants, &err) == 0 &&
              trust_approve(&after, &grants, &err) == 0);
    assert_loading(SPEC, NULL);
    put_lock("\"node_modules/old\":{}");
    assert_loading(SPEC, "reaches further");
}

TEST(a_lock_cannot_place_a_package_outside_the_servers_folder) {
    static const char *const cases[] = {
        "\"node_modules/../../x\":{}",
        "\"\\u002e./x\":{}",
        "\"/build\":{}",
        "\"node_modules/x\":{\"link\":true,\"resolved\":\"../../usr\"}",
        "\"node_modules/x\":{\"resolved\":\"file:/build\"}",
    };
    set_up();
    scratch_put(SPEC, SERVERS("s: {from: \"npm:a\", secrets: A}"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_lock(cases[i]);
        assert_loading(SPEC, "has a package outside its folder");
    }
    put_lock("\"node_modules/a..b\":{\"link\":true,\"resolved\":\"packages/b\"}");
    approve(SPEC);
    assert_loading(SPEC, NULL);
}

TEST(a_stored_approval_of_version_1_is_read_and_no_other) {
    set_up();
    scratch_put(SPEC, SHELL("secrets: A"));
    AUTO_FREE char *path = path_tidy(scratch_dir(), SPEC);
    struct digest of_path = sha256_of(span_of(path));
    struct digest of_text = sha256_of(span_of(SHELL("secrets: A")));
    AUTO_FREE char *name = text_format("home/.local/state/mcp-box/trust/%s.json", of_path.hex);
    for (int version = 1; version <= 2; version++) {
        AUTO_FREE char *record =
            text_format("{\"version\": %d, \"path\": \"%s\", \"sha256\": \"%s\", \"grants\": "
                        "[{\"who\": \"s\", \"kind\": \"variable\", \"what\": \"A\"}]}",
                        version, path, of_text.hex);
        scratch_put(name, record);
        assert_loading(SPEC, version == 1 ? NULL : "reaches beyond");
    }
    scratch_put(name, "{\"vers");
    assert_loading(SPEC, "reaches beyond");
}

static void resolve_from(const char *file, const char *server, struct spec *spec) {
    AUTO_SPECSET struct specset specset = {0};
    struct error err;
    spec_free(spec);
    ck_assert_msg(specset_load_unchecked(&specset, file, &err) == 0 &&
                      resolve_without_lock(&specset, server, &(struct overrides){0}, spec, &err) ==
                          0,
                  "%s", err.text);
}

TEST(the_users_entries_win_over_the_systems) {
    AUTO_SPEC struct spec spec = {0};
    set_up();
    scratch_put("etc/servers.yaml",
                SERVERS("a: {from: shell, policy: q}, b: {from: shell, args: system}"));
    scratch_put("etc/policies/q.yaml", "version: 1\npolicies: {q: {limits: {pids: 10}}}");
    resolve_from(NULL, "a", &spec);
    ck_assert_uint_eq(spec.limits.pids, 10);
    scratch_put("home/.config/mcp-box/servers.yml",
                SERVERS("b: {from: shell, secrets: A}") "policies: {q: {limits: {pids: 20}}}");
    resolve_from(NULL, "a", &spec);
    ck_assert_uint_eq(spec.limits.pids, 20);
    resolve_from(NULL, "b", &spec);
    ck_assert(spec.args.len == 0 && spec.secrets.len == 1);
    assert_loading("home/.config/mcp-box/servers.yml", NULL);

    scratch_put(SPEC, "version: 1\npolicies: {q: {}}");
    assert_loading(SPEC, "there is already a policy named 'q'");
    scratch_put(SPEC, "version: 1\npolicies: {readonly: {}}");
    assert_loading(SPEC, "there is already a policy named 'readonly'");
    assert_loading("p", "is not a plain file");
    assert_loading("p/none.yaml", "No such file");
}

TEST(a_project_gets_neither_the_users_settings_nor_their_data) {
    AUTO_SPEC struct spec users = {0};
    AUTO_SPEC struct spec projects = {0};
    set_up();
    scratch_put("home/.config/mcp-box/servers.yaml", SERVERS("sqlite: {secrets: A}"));
    scratch_put(SPEC, SERVERS("sqlite: "));
    resolve_from(NULL, "sqlite", &users);
    resolve_from(SPEC, "sqlite", &projects);
    ck_assert(users.secrets.len == 1 && projects.secrets.len == 0);
    ck_assert_str_ne(mounts_with_role(&users.mounts, MOUNT_DATA)->source,
                     mounts_with_role(&projects.mounts, MOUNT_DATA)->source);
}
