/* Where the AI clients look for their servers. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "clients/main_folder.h"
#include "os/client_files.h"
#include "os/dirs.h"
#include "os/path.h"
#include "unit/unit.h"

static void assert_user_file(enum client_id id, const char *expected) {
    struct error err;
    AUTO_FREE char *path = client_files_user_file(&client_files[id], &err);
    assert_span(span_of(path), expected);
}

TEST(variables_move_a_clients_file) {
    static const struct {
        enum client_id id;
        const char *variable, *value, *file;
    } cases[] = {
        {CLIENT_CLAUDE_CODE, "CLAUDE_CONFIG_DIR", "~/c", "/h/c/.claude.json"},
        {CLIENT_CODEX, "CODEX_HOME", "/c/", "/c/config.toml"},
        {CLIENT_GEMINI, "GEMINI_CLI_HOME", "", "/h/.gemini/settings.json"},
        {CLIENT_GEMINI, "GEMINI_CLI_HOME", "/g", "/g/.gemini/settings.json"},
        /* Each of these three wins over those before it. */
        {CLIENT_OPENCLAW, "OPENCLAW_HOME", "/o", "/o/.openclaw/openclaw.json"},
        {CLIENT_OPENCLAW, "OPENCLAW_STATE_DIR", "/s", "/s/openclaw.json"},
        {CLIENT_OPENCLAW, "OPENCLAW_CONFIG_PATH", "/f.json", "/f.json"},
        {CLIENT_OPENCODE, "XDG_CONFIG_HOME", "/x", "/x/opencode/opencode.json"},
#ifdef __APPLE__
        {CLIENT_ZED, "XDG_CONFIG_HOME", "/x", "/h/.config/zed/settings.json"},
#else
        {CLIENT_ZED, "XDG_CONFIG_HOME", "/x", "/x/zed/settings.json"},
#endif
    };
    ck_assert_int_eq(setenv("HOME", "/h", 1), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_eq(setenv(cases[i].variable, cases[i].value, 1), 0);
        assert_user_file(cases[i].id, cases[i].file);
    }
}

/* The right values are those of `claude mcp add` in version 2.1.358. */
TEST(claude_codes_local_scope_is_the_main_work_tree) {
    static const char *const cases[][2] = {
        {"plain/sub", "/plain/sub"},     {"main/sub", "/main"},
        {"tree/sub", "/main"},           {"copy", "/copy"},
        {"main/module", "/main/module"}, {"main/nested", "/main/nested"},
        {"bare-tree", "/bare.git"},
    };
    scratch_put("main/.git/worktrees/tree/commondir", "../..\n");
    scratch_put("main/.git/worktrees/tree/gitdir", "../../../../tree/.git\n");
    scratch_put("tree/.git", "gitdir: ../main/.git/worktrees/tree\n");
    scratch_put("copy/.git", "gitdir: ../main/.git/worktrees/tree\n");
    scratch_put("main/module/.git", "gitdir: ../.git/modules/module\n");
    scratch_put("main/nested/.git/HEAD", "");
    scratch_put("bare.git/worktrees/t/commondir", "../..\n");
    scratch_put("bare.git/worktrees/t/gitdir", "../../../bare-tree/.git\n");
    scratch_put("bare-tree/.git", "gitdir: ../bare.git/worktrees/t\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *folder = path_tidy(scratch_dir(), cases[i][0]);
        AUTO_FREE char *found = main_folder_of(folder);
        assert_span(span_of(path_below(found, scratch_dir())), cases[i][1]);
    }
}
