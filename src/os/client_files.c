#include "os/client_files.h"

#include "base/text.h"
#include "os/env.h"
#include "os/path.h"

#define MACOS_APP_FOLDER "Library/Application Support"

#ifdef __APPLE__
#define IS_MACOS true
#else
#define IS_MACOS false
#endif

/* clang-format off */
const struct client_files client_files[CLIENT_KINDS] = {
    [CLIENT_CLAUDE_DESKTOP] = {
        .user_file = "APP/Claude/claude_desktop_config.json", .places = {"APP/Claude"}},
    [CLIENT_CLAUDE_CODE] = {
        .user_file = "~/.claude.json", .folder_variable = "CLAUDE_CONFIG_DIR",
        .places = {"~/.claude", "/etc/claude-code", "/" MACOS_APP_FOLDER "/ClaudeCode"},
        .project_file = ".mcp.json", .project_paths = {".mcp.json", ".claude"}},
    [CLIENT_CURSOR] = {
        .user_file = "~/.cursor/mcp.json", .places = {"~/.cursor"},
        .project_file = ".cursor/mcp.json", .project_paths = {".cursor"}},
    [CLIENT_VSCODE] = {
        .user_file = "APP/Code/User/mcp.json", .places = {"APP/Code", "APP/Code - Insiders"},
        .project_file = ".vscode/mcp.json", .project_paths = {".vscode"}},
    [CLIENT_WINDSURF] = {
        .user_file = "~/.codeium/windsurf/mcp_config.json",
        .places = {"~/.codeium", "CONFIG/devin"},
        .project_paths = {".windsurf", ".devin"}},
    [CLIENT_ZED] = {
        .user_file = "CONFIG/zed/settings.json", .places = {"CONFIG/zed"},
        .ignores_xdg_on_macos = true,
        .project_file = ".zed/settings.json", .project_paths = {".zed"}},
    [CLIENT_CODEX] = {
        .user_file = "~/.codex/config.toml", .folder_variable = "CODEX_HOME",
        .places = {"~/.codex"},
        .project_file = ".codex/config.toml", .project_paths = {".codex"}},
    [CLIENT_GEMINI] = {
        .user_file = "~/.gemini/settings.json", .home_variable = "GEMINI_CLI_HOME",
        .places = {"~/.gemini", "/etc/gemini-cli", "/" MACOS_APP_FOLDER "/GeminiCli"},
        .project_file = ".gemini/settings.json", .project_paths = {".gemini"}},
    [CLIENT_OPENCODE] = {
        .user_file = "CONFIG/opencode/opencode.json", .places = {"CONFIG/opencode"},
        .project_file = "opencode.json",
        .project_paths = {"opencode.json", "opencode.jsonc", ".opencode"}},
    [CLIENT_OPENCLAW] = {
        .user_file = "~/.openclaw/openclaw.json", .file_variable = "OPENCLAW_CONFIG_PATH",
        .folder_variable = "OPENCLAW_STATE_DIR", .home_variable = "OPENCLAW_HOME",
        .places = {"~/.openclaw"}},
    [CLIENT_COPILOT] = {
        .folder_variable = "COPILOT_HOME", .places = {"~/.copilot"},
        .project_paths = {".github/hooks", ".github/copilot", ".github/agents", ".github/mcp.json",
                          ".github/lsp.json", ".github/extensions"}},
    [CLIENT_ANTIGRAVITY] = {
        .places = {"~/.gemini"}, .project_paths = {".agents"}},
};
/* clang-format on */

static const char *variable_value(const char *name) {
    return name != NULL ? env_get(name) : NULL;
}

/* NULL unless it is absolute, as the XDG standard asks. */
static const char *xdg_config_folder(void) {
    const char *folder = env_or("XDG_CONFIG_HOME", "");
    return folder[0] == '/' ? folder : NULL;
}

/* What the first word of the client's `user_file` stands for. */
static const char *user_base(const struct client_files *client) {
    const char *home = variable_value(client->home_variable);
    if (client->user_file[0] == '~')
        return home != NULL ? home : "~";
    if (IS_MACOS && span_starts(span_of(client->user_file), "APP/"))
        return "~/" MACOS_APP_FOLDER;
    if ((IS_MACOS && client->ignores_xdg_on_macos) || xdg_config_folder() == NULL)
        return "~/.config";
    return xdg_config_folder();
}

static char *joined(const char *start, const char *rest, struct error *err) {
    AUTO_FREE char *spelled = text_format("%s%s", start, rest);
    return path_absolute(NULL, spelled, err);
}

char *client_files_user_file(const struct client_files *client, struct error *err) {
    const char *file = variable_value(client->file_variable);
    const char *folder = variable_value(client->folder_variable);
    if (file != NULL)
        return joined(file, "", err);
    if (folder != NULL)
        return joined(folder, strrchr(client->user_file, '/'), err);
    return joined(user_base(client), strchr(client->user_file, '/'), err);
}

static bool is_covered(const struct strv *places, const char *path) {
    for (size_t i = 0; i < places->len; i++)
        if (path_below(path, places->items[i]) != NULL)
            return true;
    return false;
}

/* Adds nothing if `start` is NULL. */
static void add_place(struct strv *places, const char *start, const char *rest) {
    if (start == NULL)
        return;
    AUTO_FREE char *path = joined(start, rest, NULL);
    places->failed |= path == NULL;
    if (path != NULL && !is_covered(places, path))
        strv_add(places, path);
}

static void add_in_home(struct strv *places, const char *home, const char *folder,
                        const char *rest) {
    AUTO_FREE char *start = path_tidy(home, folder);
    add_place(places, start, rest);
}

static void add_every_meaning(const struct client_files *client, const char *home,
                              const char *listed, struct strv *places) {
    const char *rest = strchr(listed, '/');
    if (listed[0] == '/') {
        add_place(places, listed, "");
    } else if (listed[0] == '~') {
        add_place(places, home, rest);
        add_place(places, variable_value(client->home_variable), rest);
    } else {
        add_in_home(places, home, ".config", rest);
        add_place(places, xdg_config_folder(), rest);
        if (span_starts(span_of(listed), "APP/"))
            add_in_home(places, home, MACOS_APP_FOLDER, rest);
    }
}

void client_files_places(const char *home, struct strv *places) {
    for (const struct client_files *client = client_files; client < client_files + CLIENT_KINDS;
         client++) {
        for (size_t i = 0; i < COUNT_OF(client->places) && client->places[i] != NULL; i++)
            add_every_meaning(client, home, client->places[i], places);
        if (client->user_file != NULL)
            add_every_meaning(client, home, client->user_file, places);
        add_place(places, variable_value(client->file_variable), "");
        add_place(places, variable_value(client->folder_variable), "");
    }
}
