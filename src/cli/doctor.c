#include "cli/verb.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/output.h"
#include "clients/binary.h"
#include "clients/client_config.h"
#include "clients/entry.h"
#include "engine/info.h"
#include "image/get.h"
#include "image/nix.h"
#include "mounts/alerts.h"
#include "os/assets.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/program.h"

/* Only a problem makes the exit status 1. */
#define OK "ok"
#define NOTE "note"
#define PROBLEM "problem"

static void add_finding(cJSON *findings, const char *check, const char *status, const char *detail,
                        const char *fix) {
    cJSON *finding = jtree_append_object(findings);
    cJSON_AddStringToObject(finding, "check", check);
    cJSON_AddStringToObject(finding, "status", status);
    cJSON_AddStringToObject(finding, "detail", detail);
    if (fix != NULL)
        cJSON_AddStringToObject(finding, "fix", fix);
}

/* `format` gives what was found and then, behind "; ", the fix: as our errors do. */
PRINTF_LIKE(4, 5)
static void find(cJSON *findings, const char *check, const char *status, const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    char *fix = text.len > 0 && strcmp(status, OK) != 0 ? strstr(text.data, "; ") : NULL;
    if (fix != NULL)
        *fix = '\0';
    add_finding(findings, check, status, buf_str(&text), fix != NULL ? fix + strlen("; ") : NULL);
}

static void check_limits(const struct engine_info *engine_info, cJSON *findings) {
    const char *const names[] = {"memory", "swap", "CPU", "processes"};
    const bool holds[] = {engine_info->limits_memory, engine_info->limits_swap,
                          engine_info->limits_cpu, engine_info->limits_pids};
    AUTO_BUF struct buf held = {0};
    AUTO_BUF struct buf missing = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buf *list = holds[i] ? &held : &missing;
        buf_printf(list, "%s%s", list->len > 0 ? ", " : "", names[i]);
    }
    if (held.len > 0)
        find(findings, "limits", OK, "enforced: %s", buf_str(&held));
    if (missing.len > 0)
        find(findings, "limits", strcmp(buf_str(&missing), "swap") == 0 ? NOTE : PROBLEM,
             "not enforced: %s; %s", buf_str(&missing),
             engine_info->is_rootless
                 ? "use cgroup v2, and set `Delegate=cpu memory pids` with `sudo "
                   "systemctl edit user@.service`"
                 : "enable those cgroup controllers in the kernel (for memory and "
                   "swap, boot with `cgroup_enable=memory swapaccount=1`)");
}

static bool check_engine(struct engine *engine, cJSON *findings) {
    struct error err;
    AUTO_JTREE cJSON *info = NULL;
    if (engine_open(engine, &err) < 0 || engine_info_ask(engine, &info, &err) < 0) {
        find(findings, "engine", PROBLEM, "%s", err.text);
        return false;
    }
    struct engine_info engine_info;
    engine_info_parse(engine, info, &engine_info);
    find(findings, "engine", OK, "%s at %s, API %s, %s", engine->server, engine->socket,
         engine->api, engine_info.is_rootless ? "rootless" : "not rootless");
    char init[32];
    snprintf(init, sizeof init, "init/%s", engine_info.arch);
    if (asset_find(init) == NULL)
        find(findings, "engine", PROBLEM,
             "it runs %s, for which this binary has no init; install that build of mcp-box",
             engine_info.arch);
    check_limits(&engine_info, findings);
    if (engine_info.has_selinux)
        find(findings, "selinux", NOTE,
             "a box that mounts a folder of yours runs without SELinux's confinement, so that the "
             "folder need not be relabelled; its other controls stay on");
    return true;
}

static void check_nix(cJSON *findings) {
    struct error err;
    AUTO_FREE char *nix = nix_find(&err);
    find(findings, "nix", OK, "%s",
         nix != NULL ? nix : "not in use, so images come from a registry or a Dockerfile");
}

static void check_folders(cJSON *findings) {
    for (enum dir dir = DIR_STATE; dir < DIR_KINDS; dir++) {
        struct error err;
        AUTO_FREE char *path = dirs_path(dir, "", &err);
        while (path != NULL && access(path, F_OK) < 0 && strlen(path) > 1)
            path[path_parent_len(span_of(path))] = '\0';
        if (path == NULL)
            find(findings, "folders", PROBLEM, "%s", err.text);
        else if (!path_is_folder(path) || access(path, W_OK | X_OK) < 0)
            find(findings, "folders", PROBLEM,
                 "%s is not a folder that you can write to; mend that, or choose another with the "
                 "XDG variables",
                 path);
    }
}

/* A change between calls is most often the user's own. */
static void check_alerts(cJSON *findings) {
    struct error err;
    AUTO_JTREE cJSON *alerts = alerts_list(&err);
    if (alerts == NULL)
        find(findings, "protected", PROBLEM, "%s", err.text);
    const cJSON *alert;
    cJSON_ArrayForEach(alert, alerts) {
        AUTO_BUF struct buf detail = {0};
        AUTO_BUF struct buf fix = {0};
        alerts_describe(alert, &detail);
        alerts_advise(alert, &fix);
        add_finding(findings, "protected", jtree_flag(alert, "during_call") ? PROBLEM : NOTE,
                    buf_str(&detail), buf_str(&fix));
    }
}

/* Of the profiles for packages, only those in use are of interest. `engine` may be NULL. */
static void check_servers(const struct engine *engine, cJSON *findings) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_BUF struct buf ready = {0};
    AUTO_BUF struct buf missing = {0};
    struct error err;
    if (specset_load(&specset, &err) < 0) {
        find(findings, "servers", PROBLEM, "%s", err.text);
        return;
    }
    for (const struct entry *entry = specset.items; entry < specset.items + specset.len; entry++) {
        AUTO_SPEC struct spec spec = {0};
        AUTO_IMAGE struct image image = {0};
        int found = 0;
        if (entry->kind != ENTRY_SERVER ||
            specset_require(&specset, ENTRY_SERVER, entry->name, &err) != entry)
            continue;
        if (resolve_without_lock(&specset, entry->name, &(struct overrides){.is_preview = true},
                                 &spec, &err) < 0 ||
            (found = image_find_source(engine, &spec.source, &image, &err)) < 0)
            find(findings, "servers", PROBLEM, "%s: %s", entry->name, err.text);
        else if (found > 0 || !entry->is_builtin || spec.source.kind == SOURCE_BUILTIN)
            buf_printf(found > 0 ? &ready : &missing, " %s", entry->name);
    }
    if (ready.len > 0)
        find(findings, "images", OK, "ready:%s", buf_str(&ready));
    if (engine != NULL && missing.len > 0)
        find(findings, "images", NOTE,
             "made on first use, which a client may not wait for:%s; run `mcp-box build%s`",
             buf_str(&missing), buf_str(&missing));
}

/* Another program's bare name is looked up in the client's PATH, which we do not know. */
static void check_command(const struct target *target, const struct client_entry *client_entry,
                          cJSON *findings) {
    const char *command = client_entry->argv.items[0];
    bool is_ours = client_entry_is_ours(client_entry);
    AUTO_FREE char *found = is_ours && command[0] != '/' ? program_find("mcp-box", NULL) : NULL;
    const char *client = target->client->name;
    if (client_would_expand(target->client, command))
        return;
    if (command[0] == '/' && access(command, X_OK) < 0)
        find(findings, client, PROBLEM, "'%s' starts %s, which is missing; %s %s",
             client_entry->name, command,
             is_ours ? "install it again, or put mcp-box's path in" : "mend its command in",
             target->path);
    else if (strcmp(command, "mcp-box") == 0 && found == NULL)
        find(findings, client, PROBLEM,
             "'%s' starts mcp-box, which is not in PATH; link it into /usr/local/bin",
             client_entry->name);
    else if (is_ours && binary_is_versioned(command) && access(target->path, W_OK) == 0)
        find(findings, client, NOTE,
             "'%s' starts %s, which an upgrade removes; install it again from a profile's mcp-box",
             client_entry->name, command);
}

static void check_entries(const struct client_config *settings, cJSON *findings) {
    const struct target *target = settings->target;
    size_t boxed = 0;
    size_t bare = 0;
    struct span key;
    struct span entry;
    struct json_cursor at = json_members(client_config_servers(settings));
    while (json_next_member(&at, &key, &entry)) {
        AUTO_CLIENT_ENTRY struct client_entry client_entry = {0};
        struct error ignored;
        if (client_entry_read(&client_entry, target->client, key, entry, &ignored) < 0)
            continue;
        ++*(client_entry_is_ours(&client_entry) ? &boxed : &bare);
        check_command(target, &client_entry, findings);
    }
    bool is_user = target->scope == SCOPE_USER;
    if (bare > 0)
        find(findings, target->client->name, NOTE,
             "%zu of %zu servers in %s run without a box; run `mcp-box adopt %s%s%s`", bare,
             bare + boxed, target->path, target->client->name, is_user ? "" : " --scope ",
             is_user ? "" : scope_names[target->scope]);
    else if (boxed > 0)
        find(findings, target->client->name, OK, "every server in %s is in a box", target->path);
}

static void check_client(const struct client *client, cJSON *findings) {
    AUTO_STRV struct strv seen = {0};
    for (enum scope scope = SCOPE_USER; scope < SCOPE_KINDS; scope++) {
        AUTO_TARGET struct target target = {0};
        AUTO_CLIENT_CONFIG struct client_config settings = {0};
        struct error err;
        if (target_open(&target, client, scope_names[scope], &err) < 0)
            continue;
        bool is_new = !strv_has(&seen, target.path);
        strv_add(&seen, target.path);
        bool is_read = client_config_read(&settings, &target, &err) == 0;
        if (is_read && (is_new || scope == SCOPE_LOCAL))
            check_entries(&settings, findings);
        else if (is_new)
            find(findings, client->name, PROBLEM, "%s", err.text);
    }
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_JTREE cJSON *findings = cJSON_CreateArray();
    struct engine engine;
    bool has_engine = check_engine(&engine, findings);
    check_nix(findings);
    check_folders(findings);
    check_alerts(findings);
    check_servers(has_engine ? &engine : NULL, findings);
    for (size_t i = 0; i < client_count; i++)
        check_client(&clients[i], findings);

    bool wants_json = invocation_flag(call, "json") != NULL;
    int status = 0;
    const cJSON *finding;
    cJSON_ArrayForEach(finding, findings) {
        if (strcmp(jtree_text(finding, "status"), PROBLEM) == 0)
            status = EXIT_FAILURE;
        if (!wants_json)
            output_line("%-8s %-15s %s", jtree_text(finding, "status"),
                        jtree_text(finding, "check"), jtree_text(finding, "detail"));
        if (!wants_json && jtree_get(finding, "fix") != NULL)
            output_line("%-24s fix: %s", "", jtree_text(finding, "fix"));
    }
    return wants_json && output_jtree(findings, err) < 0 ? -1 : status;
}

const struct verb verb_doctor = {
    .name = "doctor",
    .summary = "Check the engine, the images and the clients' entries",
    .details = "Changes nothing. Each problem comes with its fix, and makes the exit status 1.",
    .flags = {FLAG_JSON},
    .run = run,
};
