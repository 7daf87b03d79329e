#include "clients/client.h"

#include <unistd.h>

#include "base/text.h"
#include "clients/main_folder.h"
#include "os/path.h"

/* clang-format off */
const struct client clients[] = {
    {.name = "claude-desktop", .title = "Claude Desktop", .syntax = SYNTAX_JSON,
     .files = &client_files[CLIENT_CLAUDE_DESKTOP],
     .section = {"mcpServers"}},
    {.name = "claude-code", .title = "Claude Code", .syntax = SYNTAX_JSON,
     .files = &client_files[CLIENT_CLAUDE_CODE],
     .section = {"mcpServers"}, .local_key = "projects", .fixed = "\"type\":\"stdio\"",
     .reference = "${", .expands = "${"},
    {.name = "cursor", .title = "Cursor", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_CURSOR],
     .section = {"mcpServers"},
     .reference = "${env:", .expands = "${", .project_variable = "${workspaceFolder}"},
    {.name = "vscode", .title = "VS Code", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_VSCODE],
     .section = {"servers"}, .fixed = "\"type\":\"stdio\"",
     .reference = "${env:", .expands = "${", .project_variable = "${workspaceFolder}"},
    {.name = "windsurf", .title = "Windsurf", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_WINDSURF],
     .section = {"mcpServers"},
     .reference = "${env:", .expands = "${"},
    {.name = "zed", .title = "Zed", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_ZED],
     .section = {"context_servers"}},
    {.name = "codex", .title = "Codex", .syntax = SYNTAX_TOML,
     .files = &client_files[CLIENT_CODEX],
     .section = {"mcp_servers"}, .fixed = "\"startup_timeout_sec\":60",
     .forward_key = "env_vars"},
    {.name = "gemini", .title = "Gemini CLI", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_GEMINI],
     .section = {"mcpServers"},
     .reference = "${", .expands = "$"},
    {.name = "opencode", .title = "OpenCode", .syntax = SYNTAX_JSONC,
     .files = &client_files[CLIENT_OPENCODE],
     .preferred_name = "opencode.jsonc",
     .section = {"mcp"}, .newer_level = "servers", .fixed = "\"type\":\"local\"",
     .command_holds_args = true, .env_key = "environment",
     .reference = "{env:", .expands = "{file:"},
    {.name = "openclaw", .title = "OpenClaw", .syntax = SYNTAX_JSON5,
     .files = &client_files[CLIENT_OPENCLAW],
     .section = {"mcp", "servers"},
     .reference = "${", .expands = "${"},
};
/* clang-format on */
const size_t client_count = COUNT_OF(clients);

const struct client client_common = {.name = "", .title = "the client", .section = {"mcpServers"}};

const char *const scope_names[SCOPE_KINDS] = {"user", "project", "local"};

const struct client *client_find(const char *name, struct error *err) {
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < client_count; i++) {
        if (strcmp(clients[i].name, name) == 0)
            return &clients[i];
        buf_printf(&names, "%s%s", i > 0 ? ", " : "", clients[i].name);
    }
    error_format(err, "unknown client '%s'; choose from %s", name, buf_str(&names));
    return NULL;
}

const char *client_env_key(const struct client *client) {
    return client->env_key != NULL ? client->env_key : "env";
}

static bool client_has_scope(const struct client *client, enum scope scope) {
    return scope == SCOPE_USER ||
           (scope == SCOPE_LOCAL ? client->local_key : client->files->project_file);
}

bool client_would_expand(const struct client *client, const char *text) {
    return (client->expands != NULL && strstr(text, client->expands) != NULL) ||
           (client->reference != NULL && strstr(text, client->reference) != NULL);
}

static void prefer_other_file(struct target *target) {
    char *other = text_format("%.*s/%s", (int)path_parent_len(span_of(target->path)), target->path,
                              target->client->preferred_name);
    if (access(other, F_OK) < 0) {
        free(other);
        return;
    }
    free(target->path);
    target->path = other;
}

int target_open(struct target *target, const struct client *client, const char *scope,
                struct error *err) {
    *target = (struct target){.client = client};
    while (scope != NULL && strcmp(scope, scope_names[target->scope]) != 0)
        if (++target->scope == SCOPE_KINDS)
            return error_set(err, "unknown scope '%s'; use user, project or local", scope);
    if (client != &client_common && !client_has_scope(client, target->scope))
        return error_set(err, "%s has no %s scope; use --scope user", client->title, scope);
    if (target->scope != SCOPE_USER && (target->project = path_absolute(NULL, ".", err)) == NULL)
        return -1;
    if (target->scope == SCOPE_LOCAL)
        target->repository = main_folder_of(target->project);
    if (client == &client_common)
        return 0;
    target->path = target->scope == SCOPE_PROJECT
                       ? path_absolute(target->project, client->files->project_file, err)
                       : client_files_user_file(client->files, err);
    if (target->path == NULL)
        return -1;
    if (client->preferred_name != NULL)
        prefer_other_file(target);
    return 0;
}

struct keys target_section(const struct target *target, struct span json) {
    const struct client *client = target->client;
    struct keys keys = {0};
    if (target->scope == SCOPE_LOCAL && client->local_key != NULL)
        keys = keys_with(keys_with(keys, client->local_key), target->repository);
    for (size_t i = 0; i < COUNT_OF(client->section) && client->section[i] != NULL; i++)
        keys = keys_with(keys, client->section[i]);
    if (client->newer_level == NULL)
        return keys;
    /* A server could have that name, too; but it would have a type. */
    struct span newer = json_get(keys_follow(json, keys), client->newer_level);
    bool is_newer = newer.ptr != NULL && json_type(json_get(newer, "type")) != JSON_STRING;
    return is_newer ? keys_with(keys, client->newer_level) : keys;
}

void target_free(struct target *target) {
    free(target->path);
    free(target->project);
    free(target->repository);
    *target = (struct target){0};
}
