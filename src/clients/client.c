#include "clients/client.h"

#include <unistd.h>

#include "base/text.h"
#include "clients/main_folder.h"
#include "os/path.h"
#include "os/wsl.h"

const char *const scope_names[SCOPE_KINDS] = {"user", "project", "local"};

const struct client *client_find(const char *name, struct error *err) {
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < client_count; i++) {
        const char *other = clients[i].other_name;
        if (strcmp(clients[i].name, name) == 0 || (other != NULL && strcmp(other, name) == 0))
            return &clients[i];
        buf_printf(&names, "%s%s", i > 0 ? ", " : "", clients[i].name);
    }
    error_format(err, "unknown client '%s'; choose from %s", name, buf_str(&names));
    return NULL;
}

const char *client_command_key(const struct client *client) {
    return client->command_key != NULL ? client->command_key : "command";
}

const char *const *client_remote_keys(const struct client *client) {
    static const char *const usual[] = {"url",
                                        "serverUrl",
                                        "httpUrl",
                                        "uri",
                                        "type",
                                        "transport",
                                        "headers",
                                        "http_headers",
                                        "env_http_headers",
                                        "bearer_token_env_var",
                                        NULL};
    static const char *const in_lists[] = {
        "url",    "type", "transport",   "headers",        "requestOptions",
        "apiKey", "auth", "api_key_env", "api_key_header", "api_key_format",
        NULL};
    return client->has_list ? in_lists : usual;
}

struct keys client_headers_keys(const struct client *client) {
    const char *const *names = client->remote.headers_keys;
    struct keys keys = keys_with((struct keys){0}, names[0] != NULL ? names[0] : "headers");
    return names[1] != NULL ? keys_with(keys, names[1]) : keys;
}

const char *client_env_key(const struct client *client) {
    return client->env_key != NULL ? client->env_key : "env";
}

static bool client_has_scope(const struct client *client, enum scope scope) {
    return scope == SCOPE_USER ||
           (scope == SCOPE_LOCAL ? client->local_key : client->files->project_file);
}

bool client_would_expand(const struct client *client, const char *text) {
    if (client->expands_as_shell && strpbrk(text, "`\\") != NULL)
        return true;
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

static bool has_folder(const char *file) {
    AUTO_FREE char *folder = path_tidy(file, "..");
    return path_is_folder(folder);
}

/* A client that may be on either side is on Windows if only that side has its folder. */
static bool is_on_windows(const struct client_files *files, const char *linux_file) {
    if (wsl_distro() == NULL || files->side != SIDE_EITHER)
        return wsl_distro() != NULL && files->side == SIDE_WINDOWS;
    const char *home = has_folder(linux_file) ? NULL : wsl_windows_home(NULL);
    AUTO_FREE char *file = home != NULL ? client_files_windows_file(files, home) : NULL;
    return file != NULL && has_folder(file);
}

static char *find_user_file(struct target *target, struct error *err) {
    const struct client_files *files = target->client->files;
    char *linux_file = client_files_user_file(files, err);
    if (linux_file == NULL || !is_on_windows(files, linux_file))
        return linux_file;
    free(linux_file);
    target->distro = wsl_distro();
    const char *home = wsl_windows_home(err);
    if (home != NULL)
        return client_files_windows_file(files, home);
    error_format_context(err, "%s runs on Windows, outside WSL", target->client->title);
    return NULL;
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
                       : find_user_file(target, err);
    if (target->path == NULL)
        return -1;
    if (client->preferred_name != NULL)
        prefer_other_file(target);
    return 0;
}

struct keys target_section(const struct target *target, struct span json) {
    const struct client *client = target->client;
    struct keys keys = {.starts_with_list = client->has_list};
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
