#include "sandbox/sensitive.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/locate.h"
#include "host/caller.h"
#include "host/dirs.h"
#include "host/env.h"
#include "host/path.h"
#include "host/platform.h"

/* Paths without a leading slash are in the home folder; "$NAME" is an environment variable. */
static const char *const credentials[] = {".ssh",
                                          ".gnupg",
                                          ".aws",
                                          ".azure",
                                          ".kube",
                                          ".docker",
                                          ".netrc",
                                          ".git-credentials",
                                          ".npmrc",
                                          ".pypirc",
                                          ".pgpass",
                                          ".vault-token",
                                          ".password-store",
                                          ".terraform.d",
                                          ".mozilla",
                                          ".cargo/credentials.toml",
                                          ".config/gcloud",
                                          ".config/gh",
                                          ".config/op",
                                          ".config/sops",
                                          ".config/containers",
                                          ".config/google-chrome",
                                          ".config/chromium",
                                          ".local/share/keyrings",
                                          "Library/Keychains",
                                          "Library/Application Support/Google/Chrome",
                                          "/etc/shadow",
                                          "/etc/ssh",
                                          "/etc/ssl/private",
                                          "/etc/sudoers.d",
                                          "$DOCKER_CONFIG",
                                          "$GNUPGHOME",
                                          NULL};
static const char *const runtime[] = {"/run",
                                      "/var/run",
                                      "/proc",
                                      "/sys",
                                      "/dev",
                                      "/var/lib/docker",
                                      "/var/lib/containers",
                                      "/tmp/.X11-unix",
                                      ".colima",
                                      ".lima",
                                      ".orbstack",
                                      ".rd",
                                      ".local/share/docker",
                                      ".local/share/containers",
                                      "$XDG_RUNTIME_DIR",
                                      "$SSH_AUTH_SOCK",
                                      NULL};
static const char *const autostart[] = {".bashrc",
                                        ".bash_profile",
                                        ".profile",
                                        ".zshrc",
                                        ".zshenv",
                                        ".zprofile",
                                        ".gitconfig",
                                        ".config/git",
                                        ".config/fish",
                                        ".config/autostart",
                                        ".config/systemd",
                                        ".config/environment.d",
                                        ".local/bin",
                                        ".local/share/systemd",
                                        "Library/LaunchAgents",
                                        "/Library/LaunchAgents",
                                        "/Library/LaunchDaemons",
                                        "/etc/systemd",
                                        "/etc/profile.d",
                                        "/etc/cron.d",
                                        "/etc/xdg/autostart",
                                        "/var/spool/cron",
                                        NULL};
static const char *const clients[] = {".claude",
                                      ".claude.json",
                                      ".cursor",
                                      ".codex",
                                      ".gemini",
                                      ".codeium",
                                      ".copilot",
                                      ".openclaw",
                                      ".config/Claude",
                                      ".config/Code",
                                      ".config/Code - Insiders",
                                      ".config/zed",
                                      ".config/opencode",
                                      ".config/devin",
                                      "Library/Application Support/Claude",
                                      "Library/Application Support/Code",
                                      "$CODEX_HOME",
                                      "$COPILOT_HOME",
                                      NULL};

static const struct {
    const char *const *paths;
    const char *what;
} groups[] = {
    {credentials, "where credentials are kept"},
    {runtime, "where running programs are reached"},
    {autostart, "from where the host runs programs"},
    {clients, "an AI client's configuration"},
};

/* 1 if the mount is or holds `path`, 0 if not, or -1. If `path` goes through a symlink, holding
 * the link counts too: the box could point it elsewhere. */
static int holds(const struct mount *mount, const char *path, struct error *err) {
    AUTO_FREE char *step = path_tidy("/", path);
    if (step == NULL)
        return error_no_memory(err);
    for (; strlen(step) > 1; step[path_parent_len(span_of(step))] = '\0') {
        struct error unresolvable;
        AUTO_FREE char *real = path_real(step, &unresolvable);
        if (path_within(real != NULL ? real : step, mount->source))
            return 1;
        if (real != NULL && strcmp(real, step) == 0)
            return 0;
    }
    return strcmp(mount->source, "/") == 0;
}

static int refuse(const struct mount *mount, const char *relation, const char *path,
                  const char *what, struct error *err) {
    bool is_same = strcmp(mount->source, path) == 0;
    return error_set(err,
                     "refusing to mount %s: it %s %s%s%s; mount a narrower or different folder, or "
                     "pass --allow-sensitive-mount",
                     mount->source, is_same ? "is" : relation, is_same ? "" : path,
                     is_same ? "" : ", ", what);
}

static int check_not_held(const struct mount *mount, const char *path, const char *what,
                          struct error *err) {
    int held = path != NULL ? holds(mount, path, err) : 0;
    return held > 0 ? refuse(mount, "holds", path, what, err) : held;
}

static int check_apart(const struct mount *mount, const char *path, const char *what,
                       struct error *err) {
    struct error unresolvable;
    AUTO_FREE char *real = path_real(path, &unresolvable);
    if (path_within(mount->source, real != NULL ? real : path))
        return refuse(mount, "lies in", path, what, err);
    return check_not_held(mount, path, what, err);
}

/* Saves resolving most of the list. A path below an entry that `home` lacks has no link and nothing
 * in it, so a mount that exists can only hold it by holding `home`, which is checked apart. */
static bool is_moot(const struct mount *mount, const char *home, const char *listed) {
    if (listed[0] == '/')
        return false;
    struct stat status;
    AUTO_FREE char *entry = text_format("%s/%.*s", home, (int)strcspn(listed, "/"), listed);
    return entry != NULL && lstat(entry, &status) < 0 && errno == ENOENT &&
           stat(mount->source, &status) == 0;
}

static int check_listed(const struct mount *mount, const char *home, const char *listed,
                        const char *what, struct error *err) {
    const char *config = env_or("XDG_CONFIG_HOME", "");
    if (listed[0] == '$' && (listed = env_or(listed + 1, ""))[0] != '/')
        return 0;
    AUTO_FREE char *path = path_tidy(home, listed);
    if (path == NULL)
        return error_no_memory(err);
    if (!is_moot(mount, home, listed) && check_apart(mount, path, what, err) < 0)
        return -1;
    if (config[0] != '/' || !span_starts(span_of(listed), ".config/"))
        return 0;
    AUTO_FREE char *moved = path_tidy(config, listed + strlen(".config/"));
    return moved != NULL ? check_apart(mount, moved, what, err) : error_no_memory(err);
}

static int check_home(const struct mount *mount, const char *home, struct error *err) {
    if (check_not_held(mount, home, "your home folder", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const char *const *listed = groups[i].paths; *listed != NULL; listed++)
            if (check_listed(mount, home, *listed, groups[i].what, err) < 0)
                return -1;
    return 0;
}

static int check_own_files(const struct mount *mount, struct error *err) {
    for (enum dir dir = DIR_CONFIG; dir < DIR_KINDS; dir++) {
        AUTO_FREE char *path = dirs_path(dir, "", err);
        if (path == NULL || check_apart(mount, path, "where mcp-box keeps its own files", err) < 0)
            return -1;
    }
    if (!mount->writable)
        return 0;
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    return check_not_held(mount, binary, "the mcp-box binary, which the box could replace", err);
}

int sensitive_check(const struct mount *mount, struct error *err) {
    const char *home = caller_home(err);
    const char *registered = caller_registered_home();
    if (home == NULL || check_home(mount, home, err) < 0)
        return -1;
    if (registered != NULL && strcmp(registered, home) != 0 &&
        check_home(mount, registered, err) < 0)
        return -1;
    return check_own_files(mount, err);
}

int sensitive_check_engine(const struct mount *mount, struct error *err) {
    AUTO_STRV struct strv sockets = {0};
    locate_all_sockets(&sockets);
    for (size_t i = 0; i < sockets.len; i++) {
        int held = access(sockets.items[i], F_OK) == 0 ? holds(mount, sockets.items[i], err) : 0;
        if (held > 0)
            return error_set(err,
                             "refusing to mount %s: the engine's socket %s would give the box the "
                             "whole host; mount a folder that does not hold it",
                             mount->source, sockets.items[i]);
        if (held < 0)
            return -1;
    }
    return strv_check(&sockets, err);
}
