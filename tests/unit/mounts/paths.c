/* The path policy: which mounts are refused, and what is read-only in the others. */
#include <sys/resource.h>

#include "mounts/path_scan.h"
#include "os/client_files.h"
#include "os/platform.h"
#include "os/process.h"
#include "unit/mounts/path_model.h"
#include "unit/typed.h"
#include "unit/unit.h"

#define SPECS ".config/mcp-box"
#define SERVERS(entries) "version: 1\\nservers: {" entries "}"

/* `put FILE [TEXT]` and `link TARGET NAME` make the folders that they need. */
static void run(const char *script) {
    AUTO_FREE char *whole =
        text_format("set -e; PATH=$TOOLS; put() { mkdir -p \"$(dirname \"$1\")\"; printf '%%b' "
                    "\"${2-}\" >\"$1\"; }; "
                    "link() { mkdir -p \"$(dirname \"$2\")\"; ln -s \"$1\" \"$2\"; }; %s",
                    script);
    char *const argv[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, whole, NULL};
    AUTO_BUF struct buf output = {0};
    struct error err;
    ck_assert_int_eq(
        process_run(&(struct process_request){.argv = argv, .timeout_s = 60}, KIB, &output, &err),
        0);
}

static void set_path(const char *variable, const char *name) {
    AUTO_FREE char *path = path_tidy(scratch_dir(), name);
    ck_assert_int_eq(setenv(variable, path, 1), 0);
}

/* The scratch folder is the home folder and the current one, and has the workspace w. */
static void set_up(const char *script) {
    ck_assert(chdir(scratch_dir()) == 0 && setenv("TOOLS", getenv("PATH"), 0) == 0 &&
              setenv("PATH", "/bin", 1) == 0);
    set_path("HOME", ".");
    set_path("MCP_BOX_SYSTEM_DIR", "system");
    unsetenv("XDG_STATE_HOME");
    run("rm -rf ./* ./.[a-z]*; mkdir w");
    run(script);
}

static int plan(const char *line, struct mounts *mounts, struct error *err) {
    AUTO_SPEC struct spec spec = spec_of(line);
    AUTO(protection_free) struct protection protection = {0};
    if (mounts_check(&spec, mounts, err) < 0)
        return -1;
    return protect_mounts(&spec, mounts, &protection, err);
}

/* `expected` has all the protected paths in the workspace, sorted, with spaces between. */
static void assert_protected(const char *line, const char *expected) {
    AUTO(mounts_free) struct mounts mounts = {0};
    AUTO_STRV struct strv found = {0};
    AUTO_BUF struct buf text = {0};
    struct error err;
    ck_assert_msg(plan(line, &mounts, &err) == 0, "%s, expecting '%s': %s", line, expected,
                  err.text);
    for (size_t i = 0; i < mounts.len; i++)
        if (mounts.items[i].role == MOUNT_PROTECTED)
            strv_add(&found, mounts.items[i].target + strlen(WORKSPACE_TARGET "/"));
    strv_sort(&found);
    strv_join(&found, " ", &text);
    assert_span(buf_view(&text), expected);
}

static void assert_refused(const char *line, const char *part) {
    AUTO(mounts_free) struct mounts mounts = {0};
    struct error err;
    ck_assert_msg(plan(line, &mounts, &err) < 0, "%s was not refused with '%s'", line, part);
    assert_contains(err.text, part);
}

static void assert_each_protected(const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        set_up(cases[i][0]);
        assert_protected("shell -w w", cases[i][1]);
    }
}

TEST(what_tools_run_in_a_project_is_protected) {
    static const char *const cases[][2] = {
        {"put w/src/main.c; put w/Makefile; put w/.github/workflows/ci.yml", ""},
        {"put w/.github/hooks/a.json; put w/a/b/.github/mcp.json; put w/.agents/x",
         ".agents .github/hooks a/b/.github/mcp.json"},
        {"put w/a/.ENVRC; put w/a/b/c/.envrc; put w/node_modules/.envrc", "a/.ENVRC"},
        {"put w/s/stop; link ../../s/stop w/.claude/hooks/stop", ".claude s/stop"},
        {"put w/real; link real w/step; link step w/.envrc", "real"},
        {"put w/.git/config '[core]\\nhooksPath = ci/hooks'; put w/ci/hooks/x", ".git ci/hooks"},
        {"put .gitconfig '[include]\\npath = w/more'; put w/more '[core]\\nhooksPath = ~/w/h'; put "
         "w/h/x",
         "h more"},
    };
    assert_each_protected(cases, COUNT_OF(cases));
    set_up("put p/w/tasks; link ../w/tasks p/.vscode/tasks.json");
    assert_protected("shell -w p/w", "tasks");
}

TEST(what_a_link_in_a_sensitive_place_leads_to_is_protected) {
    static const char *const cases[][2] = {
        {"put w/s; put w/other; link ~/w/s " SPECS "/servers.yaml", "s"},
        {"put w/s; link ../../w/s " SPECS "/servers.json", "s"},
        {"put w/s; put " SPECS "/x; ln w/s " SPECS "/servers.yml", "s"},
        {"put w/p; link ~/w/p " SPECS "/policies/p.yaml", "p"},
        {"put w/p/a.yaml; link ~/w/p " SPECS "/policies", "p"},
        {"put w/p; link ~/w/p elsewhere/p.yaml; link ~/elsewhere " SPECS "/policies", "p"},
        {"put w/l '{\"version\":1,\"servers\":{}}'; link ~/w/l " SPECS "/mcp-box.lock", "l"},
        {"put w/s; link ~/w/s system/servers.yaml", "s"},
        {"put w/t/x; link ~/w/t/x .local/state/mcp-box/trust/x.json", "t/x"},
        {"put w/logs/x; link ~/w/logs .local/state/mcp-box/logs", "logs"},
        {"put w/a; put w/b; link ~/w/a .claude/skills/s/scripts/a; link ~/w/b "
         ".config/Code/User/mcp.json",
         "a b"},
        {"put w/tool; link ~/w/tool .local/bin/tool", "tool"},
        /* A link, or what is absent, is protected through its folder. */
        {"put w/v1/s; link ../v1 w/d/now; link ~/w/d/now/s " SPECS "/servers.yaml", "d v1/s"},
        {"put w/d/other; link ~/w/d/later/s " SPECS "/servers.yaml", "d"},
        /* A box can make these. */
        {"link ~/w .local/share/mcp-box/servers/memory/x", ""},
        {"link loop .claude/loop", ""},
    };
    assert_each_protected(cases, COUNT_OF(cases));
}

TEST(what_cannot_be_protected_is_refused) {
    static const char *const cases[][2] = {
        {"link ~/w/s " SPECS "/servers.yaml", "w/s does not exist yet"},
        {"link ~/w/rc .bashrc", "w/rc does not exist yet"},
        {"put w/v1/s; link v1 w/now; link ~/w/now/s " SPECS "/servers.yaml", "w/now is a symlink"},
        {"put rc; link ~/rc w/rc; link w/rc .zshrc", "w/rc is a symlink"},
        {"link ~/w " SPECS "/policies", "is the mount itself"},
        {"link ~/w .claude/skills/s", "is the mount itself"},
        {"link ~ .claude/skills/s", "holds the mount"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up(cases[i][0]);
        assert_refused("shell -w w", cases[i][1]);
        assert_protected("shell -w w --policy readonly", "");
        assert_protected("shell -w w --allow-sensitive-mount",
                         access("w/v1", F_OK) == 0 ? "v1/s" : "");
    }
    set_up("put w/s; link ~/w/s " SPECS "/servers.yaml");
    assert_refused("shell --mount w/s:/s:rw", "is the mount itself");
    assert_protected("shell -w w --unprotect s", "");
}

TEST(a_linked_credential_cannot_even_be_read) {
    set_up("put w/ssh/key; put w/notes/a; link ~/w/ssh/key .ssh/id_ed25519");
    assert_refused("shell --mount w", ".ssh/id_ed25519 leads");
    assert_protected("shell -w w/notes", "");
    assert_protected("shell -w w --allow-sensitive-mount", "ssh/key");
}

TEST(our_own_files_stay_protected_in_a_sensitive_mount) {
    set_up("put " SPECS
           "/servers.yaml; put .local/state/mcp-box/trust/x; put .bashrc; put .claude/x");
    assert_refused("shell -w .", "your home folder");
    assert_protected("shell -w .config --allow-sensitive-mount", "mcp-box");
    assert_protected("shell -w .local --allow-sensitive-mount", "state/mcp-box/trust");
    assert_protected("shell -w .claude --allow-sensitive-mount", "");

    struct error err;
    AUTO_FREE char *own = platform_own_path(&err);
    ck_assert(own != NULL && setenv("OWN", own, 1) == 0);
    run("link \"$(dirname \"$OWN\")\" built");
    assert_refused("shell -w built", "the mcp-box binary");
    assert_protected("shell -w built --allow-sensitive-mount", strrchr(own, '/') + 1);
}

TEST(so_do_certificates_and_the_program_that_a_client_starts) {
    set_up("put w/ca.pem; put w/bin/mcp-box; put w/bin/other; chmod +x w/bin/*");
    set_path("SSL_CERT_FILE", "w/ca.pem");
    set_path("PATH", "w/bin");
    assert_protected("shell -w w", "bin/mcp-box ca.pem");
}

static void set_up_command(const char *command, const char *script) {
    AUTO_FREE char *spec = text_format(
        "version: 1\nservers:\n  other:\n    from: fetch\n    secrets:\n      A: |-\n        %s\n",
        command);
    struct error err;
    set_up("put " SPECS "/x; put w/t.sh; put 'w/a b/t'; put w/sub/u; put w/idle");
    run(script);
    ck_assert_int_eq(file_replace(SPECS "/servers.yaml", span_of(spec), 0600, &err), 0);
}

TEST(what_any_servers_secret_uses_is_protected) {
    static const char *const cases[][3] = {
        {"file:~/w/t.sh", "", "t.sh"},
        {"file:~/w/later", "", ""},
        {"cmd:echo idle token >/dev/null", "", ""},
        {"cmd:~/w/t.sh --quiet", "", "t.sh"},
        {"cmd:w/t.sh", "", "t.sh"},
        {"cmd:w/later.sh", "", ""},
        {"cmd:sh \"$HOME/w/a b/t\"|cat ${HOME}/w/sub/u", "", "a b/t sub/u"},
        {"cmd:cd ~/w/sub && python3 u", "", "sub/u"},
        {"cmd:cd ~/w/sub; cat w/idle", "", "idle"},
        {"cmd:sh -c 'echo $(w/t.sh)'", "", "t.sh"},
        {"cmd:tool --config=w/t.sh <$(pwd)/w/sub/u", "", "sub/u t.sh"},
        {"cmd:~/bin/get", "link ~/w/t.sh bin/get", "t.sh"},
        {"cmd:~/get", "ln w/t.sh get", "t.sh"},
        {"cmd:~/get", "put get \"#!$HOME/w/sub/u -x\\n\"", "sub/u"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up_command(cases[i][0], cases[i][1]);
        assert_protected("shell -w w", cases[i][2]);
    }
    set_up_command("cmd:~/w/t.sh", "put p/spec.yaml '" SERVERS("shell: ") "'");
    assert_protected("shell -f p/spec.yaml -w w --secret B=file:w/idle", "idle t.sh");
    set_up_command("file:~/w/now", "link t.sh w/now");
    assert_refused("shell -w w", "another server's secret");
    assert_protected("other -w w", "t.sh");
}

TEST(so_are_the_folders_where_its_programs_are_looked_for) {
    set_up_command("cmd:get", "put tools/get; put tools/sh; chmod +x tools/*");
    ck_assert_int_eq(setenv("PATH", "w/sub:tools:w:w/later", 1), 0);
    assert_protected("shell -w w", "sub");
    ck_assert_int_eq(setenv("PATH", "w/later:tools", 1), 0);
    assert_refused("shell -w w", "a folder on the PATH of a secret's command");
    ck_assert(setenv("PATH", ":../tools", 1) == 0 && chdir("w") == 0);
    assert_refused("shell -w .", "is the mount itself");
    run("rm ~/" SPECS "/servers.yaml");
    assert_protected("shell -w .", "");
}

TEST(each_clients_files_are_refused_and_protected) {
    for (const struct client_files *client = client_files; client < client_files + CLIENT_KINDS;
         client++) {
        struct error err;
        if (client->user_file != NULL) {
            AUTO_FREE char *file = NULL;
            set_up("");
            unsetenv("XDG_CONFIG_HOME");
            ck_assert((file = client_files_user_file(client, &err)) != NULL &&
                      setenv("FILE", file, 1) == 0);
            run("put \"$FILE\"; link \"$FILE\" shortcut");
            assert_refused("shell --mount shortcut:/f", strstr(file, "/.aws/") != NULL
                                                            ? "where credentials are kept"
                                                            : "an AI client's configuration");
        }
        if (client->project_file != NULL) {
            AUTO_FREE char *top =
                text_format("%.*s", (int)strcspn(client->project_file, "/"), client->project_file);
            ck_assert_int_eq(setenv("FILE", client->project_file, 1), 0);
            set_up("put \"w/$FILE\"");
            /* Most of .github is no client's. */
            assert_protected("shell -w w",
                             strcmp(top, ".github") == 0 ? client->project_file : top);
        }
    }
}

TEST(a_place_that_a_variable_moves_is_sensitive_there) {
    static const char *const cases[][3] = {
        {"CLAUDE_CONFIG_DIR", "w", "w"},
        {"CODEX_HOME", "w", "w/in"},
        {"COPILOT_HOME", "w/in", "w"},
        {"GEMINI_CLI_HOME", "w", "w/.gemini"},
        {"OPENCLAW_HOME", "w", "w"},
        {"OPENCLAW_STATE_DIR", "w", "w"},
        {"OPENCLAW_CONFIG_PATH", "w/in/c.json", "w"},
        {"MCP_BOX_SYSTEM_DIR", "w", "w"},
        {"XDG_STATE_HOME", "w", "w"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *line = text_format("shell --mount %s", cases[i][2]);
        set_up("mkdir w/in w/.gemini");
        assert_protected(line, "");
        set_path(cases[i][0], cases[i][1]);
        assert_refused(line, "--allow-sensitive-mount");
        unsetenv(cases[i][0]);
    }
    ck_assert_int_eq(setenv("CLAUDE_CONFIG_DIR", "~/w", 1), 0);
    assert_refused("shell -w w", "an AI client's configuration");
}

TEST(a_link_that_a_box_could_have_planted_is_not_mounted_through) {
    set_up("put out/f; put w/sub/f; link ../out w/away; link sub w/near; link ../gone w/gone; link "
           "loop w/loop; link w/away shortcut");
    assert_refused("shell -w w --mount w/away/f:/f", "w/away is a symlink that leads out of");
    assert_refused("shell -w w --mount shortcut:/f", "w/away is a symlink that leads out of");
    assert_refused("shell -w w --mount w/near:/f:rw", "w/near is a symlink in");
    assert_refused("shell -w w --mount w/loop:/f", "cannot resolve");
    assert_refused("shell -w w/gone --mount w:/w:rw", "w/gone is a symlink");
    assert_protected("shell -w w --mount w/near:/f", "");
    assert_protected("shell --mount w --mount w/away:/f", "");
}

TEST(no_tree_of_links_lets_a_box_change_what_the_host_reads) {
    AUTO_FREE char *root = path_tidy(scratch_dir(), "root");
    size_t held = 0;
    for (int i = 0; i < 300; i++) {
        AUTO_BUF struct buf script = {0};
        struct error err = {.text = ""};
        random_bytes(&script, 20 + random_below(100));
        enum model_outcome outcome = model_run(root, buf_view(&script), &err);
        ck_assert_msg(outcome != MODEL_BROKEN, "in round %d: %s", i, err.text);
        held += outcome == MODEL_HELD;
    }
    /* Refusing everything would pass too. */
    ck_assert_uint_gt(held, 100);
}

TEST(a_search_that_runs_out_of_descriptors_fails) {
    set_up("put w/sub/.envrc");
    AUTO_SPEC struct spec spec = spec_of("shell -w w");
    AUTO(mounts_free) struct mounts mounts = {0};
    struct error err;
    ck_assert_int_eq(mounts_check(&spec, &mounts, &err), 0);
    AUTO_PATH_SCAN struct path_scan scan = {.spec = &spec, .mounts = &mounts};
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
    int limited = setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    int result = path_scan_projects(&scan, true, &err);
    ck_assert(setrlimit(RLIMIT_NOFILE, &usual) == 0 && limited == 0);
    ck_assert_int_lt(result, 0);
    assert_contains(err.text, "cannot look for protected paths");
}
