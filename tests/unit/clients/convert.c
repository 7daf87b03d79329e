#include "clients/convert.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "spec/options.h"
#include "unit/unit.h"

/* `entry` has ' for ", and % for a folder that is both the home and the project, and that holds the
 * folder "dir" and the file "key". Appends the outcome in the same shorthand. */
static void convert(enum scope scope, const char *entry, struct buf *outcome) {
    static char home[512];
    struct error err;
    if (home[0] == '\0' || access(home, F_OK) < 0) {
        snprintf(home, sizeof home, "%s", scratch_dir());
        ck_assert(setenv("HOME", home, 1) == 0 && chdir(home) == 0 && mkdir("dir", 0700) == 0);
        ck_assert_int_eq(file_replace("key", span_of("k"), 0600, &err), 0);
    }
    AUTO_BUF struct buf json = {0};
    for (const char *at = entry; *at != '\0'; at++)
        buf_add_str(&json, *at == '%' ? home : *at == '\'' ? "\"" : (char[]){*at, '\0'});
    struct span value;
    ck_assert_int_eq(json_parse(buf_view(&json), &value, &err), 0);

    struct target target = {.client = client_find("vscode", &err),
                            .scope = scope,
                            .project = scope == SCOPE_USER ? NULL : home};
    AUTO_CONVERSION struct conversion conversion = {0};
    AUTO_BUF struct buf text = {0};
    struct entry_request request = {.target = &target, .key = span_of("\"x\""), .json = value};
    if (convert_entry(&conversion, &request, &err) < 0) {
        buf_printf(&text, "left: %s", err.text);
    } else {
        const struct layer *flags = &conversion.overrides.flags;
        buf_add_str(&text, conversion.source.text);
        for (size_t i = 0; i < flags->len; i++)
            buf_printf(&text, " --%s %s", flags->items[i].option->flag, flags->items[i].text);
        const struct strv *lists[] = {&conversion.overrides.words, &conversion.moved,
                                      &conversion.notes};
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            buf_add_str(&text, lists[i]->len == 0 ? "" : i == 0 ? " -- " : " | ");
            strv_join(lists[i], " ", &text);
        }
    }
    for (struct span rest = buf_view(&text); rest.len > 0;) {
        bool is_home = span_starts(rest, home);
        buf_add(outcome, is_home ? "%" : rest.ptr, 1);
        rest = span_skip(rest, is_home ? strlen(home) : 1);
    }
}

static void assert_becomes(enum scope scope, const char *entry, const char *expected) {
    AUTO_BUF struct buf outcome = {0};
    convert(scope, entry, &outcome);
    assert_span(buf_view(&outcome), expected);
}

static void assert_mentions(const char *entry, const char *part) {
    AUTO_BUF struct buf outcome = {0};
    convert(SCOPE_USER, entry, &outcome);
    assert_contains(buf_str(&outcome), part);
}

TEST(package_runners_become_sources) {
    assert_becomes(SCOPE_USER, "{'command':'/opt/bin/npx','args':['-y','@a/b@latest','-y',8]}",
                   "npm:@a/b -- -y 8");
    assert_becomes(SCOPE_USER, "{'command':'npx','args':['--package=a@1','tool']}",
                   "npm:a@1 --bin tool");
    assert_becomes(SCOPE_USER, "{'command':'pnpm','args':['dlx','a']}", "npm:a");
    assert_becomes(SCOPE_USER, "{'command':'uvx','args':['A_b@1.2','-v']}", "pypi:a-b==1.2 -- -v");
    assert_becomes(SCOPE_USER, "{'command':'uvx','args':['--from','a[x]','t']}",
                   "pypi:a[x] --bin t");
}

TEST(docker_keeps_its_mounts_and_passes_only_the_variables_that_it_names) {
    assert_becomes(SCOPE_USER,
                   "{'command':'docker','args':['run','-i','--rm','-v','/a:/b:z,ro','--mount',"
                   "'type=bind,src=/c,dst=/"
                   "d','-e','MY_PAT','--env=A=b','-e','API_KEY=kkkk','--network','none',"
                   "'mcp/x:1','/usr'],'env':{'MY_PAT':'tttt','OTHER':'o'}}",
                   "image:mcp/x:1 --mount /a:/b:ro --mount /c:/d:rw --env A=b --network none "
                   "--secret MY_PAT --secret API_KEY -- /usr | API_KEY=kkkk");
}

TEST(paths_are_mounted_where_they_are) {
    assert_becomes(SCOPE_USER, "{'command':'npx','args':['a','%/dir/','--root=~/dir','/mcp']}",
                   "npm:a --mount %/dir:%/dir:rw -- %/dir --root=%/dir /mcp");
    assert_becomes(
        SCOPE_USER,
        "{'command':'npx','args':['a'],'env':{'X_CREDENTIALS':'%/key','OUT':'${userHome}/dir',"
        "'PATH':'/usr/bin','AWS_SECRET':'/usr/zzz','EMPTY_KEY':'','N':1,'GONE':null}}",
        "npm:a --mount %/key:%/key:ro --secret X_CREDENTIALS --mount %/dir:%/dir:rw "
        "--env OUT=%/dir --secret AWS_SECRET --env EMPTY_KEY --env N");
}

TEST(a_setting_with_a_secrets_name_is_a_plain_variable) {
    assert_becomes(SCOPE_USER,
                   "{'command':'npx','args':['a'],'env':{'SESSION_TTL':30,'USE_AUTH':true,"
                   "'KEY':'${KEY:-}'}}",
                   "npm:a --env SESSION_TTL --env USE_AUTH --secret KEY");
}

TEST(a_projects_paths_go_under_the_workspace) {
    assert_becomes(SCOPE_PROJECT, "{'command':'npx','args':['a','./dir']}",
                   "npm:a --mount %/dir:/workspace/dir:rw -- /workspace/dir");
    assert_becomes(SCOPE_PROJECT, "{'command':'npx','args':['a','${workspaceFolder}']}",
                   "npm:a --workspace ${workspaceFolder} -- ${workspaceFolder}");
    assert_becomes(SCOPE_PROJECT, "{'command':'npx','args':['a'],'env':{'PATH':'.'}}", "npm:a");
}

TEST(a_value_that_the_client_fills_in_moves_to_the_entrys_variables) {
    assert_becomes(SCOPE_USER, "{'command':'docker','args':['run','-e','AT=${input:at}','a']}",
                   "image:a --env AT | AT=${input:at}");
}

TEST(the_colon_in_a_clients_variable_does_not_split_a_mount) {
    assert_becomes(SCOPE_USER,
                   "{'command':'docker','args':['run','-v','${env:HOME}/dir:/d:ro','a']}",
                   "image:a --mount %/dir:/d:ro");
}

TEST(an_entrys_cwd_is_where_its_relative_paths_start) {
    assert_becomes(SCOPE_USER, "{'command':'node','args':['../key'],'cwd':'%/dir'}",
                   "dir:%/key#node");
    assert_becomes(SCOPE_PROJECT,
                   "{'command':'npx','args':['a','${workspaceFolder}/dir'],'cwd':'dir'}",
                   "npm:a --mount %/dir:/workspace/dir:rw -- /workspace/dir");
    assert_mentions("{'command':'node','args':['key'],'cwd':'${input:where}'}", "depends on where");
}

TEST(a_project_cannot_steer_our_traffic_but_the_user_can) {
    const char *entry = "{'command':'npx','args':['a'],'env':{'https_proxy':'http://p.example'}}";
    assert_becomes(SCOPE_PROJECT, entry,
                   "left: it sets https_proxy, which would act on mcp-box itself");
    assert_becomes(SCOPE_USER, entry, "npm:a");
}

TEST(what_needs_a_look_is_noted) {
    assert_mentions("{'command':'docker','args':['run','-e','NEVER_SET','a']}",
                    "image:a | NEVER_SET");
}

TEST(what_cannot_be_converted_has_a_reason) {
    static const char *const cases[][2] = {
        {"{'name':'a'}", "left: it starts no program"},
        {"{'command':'node','args':['a.js']}", "depends on where"},
        {"{'command':{'path':'npx'}}", "old or unknown form"},
        {"{'command':'npx','args':['a\\u0000b']}", "old or unknown form"},
        {"{'command':'npx','args':['-y']}", "does not say what npx"},
        {"{'command':'npx','args':['-p']}", "lacks a value"},
        {"{'command':'npx','args':['--registry=x','a']}", "npx's --registry"},
        {"{'command':'npx','args':['a','/x/${env:Y}']}", "only the client knows"},
        {"{'command':'npx','args':['a'],'disabled':true}", "switched off"},
        {"{'command':'npx','args':['a'],'envFile':'.env'}", "depends on where"},
        {"{'command':'npx','args':['a'],'env':{'LD_PRELOAD':'x'}}", "sets LD_PRELOAD"},
        {"{'command':'docker','args':['run','-e','DOCKER_HOST=ssh://u@h','a']}",
         "sets DOCKER_HOST"},
        {"{'command':'npx','args':['a'],'env':{},'env':{'LD_PRELOAD':'x'}}", "there twice"},
        {"{'command':'npx','args':['a'],'env':{'npm_config_registry':'x'}}", "may not be the one"},
        {"{'command':'uvx','args':['a'],'env':{'UV_INDEX_URL':'x'}}", "may not be the one"},
        {"{'command':'docker','args':['run','--privileged','a']}", "docker's --privileged"},
        {"{'command':'docker','args':['exec','a']}", "left: it runs 'docker'"},
        {"{'command':'/bin/mcp-box','args':['run','shell']}", "in a box already"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_mentions(cases[i][0], cases[i][1]);
}

TEST(secrets_are_told_by_name_or_by_a_password_in_a_url) {
    static const char *const secret[] = {"GITHUB_TOKEN", "apiKey=1", "DB_PASSWORD_2", "--api-key",
                                         "U=x://a:b@c"};
    static const char *const plain[] = {"PATH=/key", "KEYBOARD", "AUTHOR=token", "U=x://c/a@b", ""};
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        ck_assert_msg(looks_secret(secret[i]) && !looks_secret(plain[i]), "case %zu", i);
}
