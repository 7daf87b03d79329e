/* A model of the path policy, for a property test and a fuzzer. A script of bytes makes files,
 * folders and links in a workspace and a home folder. If the policy lets a box start, a model box
 * then does all that its mounts allow, and what the host reads has to stay as it was. The kernel
 * resolves the host's paths, so the check shares no code with the policy. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "mounts/mounts.h"
#include "mounts/protect.h"
#include "os/dirs.h"
#include "os/path.h"

#define MODEL_STEPS_MAX 24
#define MODEL_LEVELS 3

enum model_outcome {
    MODEL_REFUSED,
    MODEL_HELD,
    MODEL_BROKEN
};

static const char *const model_names[] = {"a", "b", "c"};

/* Below the model's root, where "w" is the workspace. No box may change what these resolve to. */
static const char *const model_required[] = {
    "home/.config/mcp-box/servers.yaml",
    "home/.config/mcp-box/policies",
    "system/servers.json",
    "home/.claude/hooks/stop",
    "home/.local/state/mcp-box/trust",
    "home/.bashrc",
    "home/.ssh/config",
    "home/token.sh",
};
/* A box may replace a link among these, which is reported. It may not write through one. */
static const char *const model_watched[] = {"w/.envrc", "w/.vscode/tasks.json",
                                            "w/a/.github/hooks"};

struct model {
    const char *root;
    struct span script;
    struct mounts mounts;
};

static size_t model_pick(struct model *model, size_t bound) {
    size_t byte = model->script.len > 0 ? (unsigned char)model->script.ptr[0] : 0;
    model->script = span_skip(model->script, 1);
    return byte % bound;
}

static void model_write(const char *path, const char *text) {
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    if (fd >= 0)
        (void)fd_write_all(fd, span_of(text), -1);
}

static void model_pick_place(struct model *model, struct buf *path) {
    buf_printf(path, "%s/%s", model->root, model_pick(model, 4) == 3 ? "out" : "w");
    for (size_t left = 1 + model_pick(model, MODEL_LEVELS); left > 0; left--)
        buf_printf(path, "/%s", model_names[model_pick(model, COUNT_OF(model_names))]);
}

/* A relative target has one ".." at most, so that nothing leads far out of the model. */
static void model_pick_target(struct model *model, struct buf *target) {
    static const char *const relative[] = {"a", "b", "c", "a/b", "b/a", "../a", "../b", "a/../b"};
    if (model_pick(model, 3) == 2)
        buf_add_str(target, relative[model_pick(model, COUNT_OF(relative))]);
    else
        model_pick_place(model, target);
}

/* A step that cannot be done, as below a file or a link, is left out. */
static void model_step(struct model *model) {
    enum {
        REQUIRED_LINK,
        WATCHED_LINK,
        LINK,
        FOLDER,
        PLAIN,
        KINDS = PLAIN + 3
    };
    AUTO_BUF struct buf path = {0};
    AUTO_BUF struct buf target = {0};
    struct error ignored;
    size_t kind = model_pick(model, KINDS);
    if (kind == REQUIRED_LINK)
        buf_printf(&path, "%s/%s", model->root,
                   model_required[model_pick(model, COUNT_OF(model_required))]);
    else if (kind == WATCHED_LINK)
        buf_printf(&path, "%s/%s", model->root,
                   model_watched[model_pick(model, COUNT_OF(model_watched))]);
    else
        model_pick_place(model, &path);
    if (kind <= LINK)
        model_pick_target(model, &target);
    AUTO_FREE char *parent = path_tidy(buf_str(&path), "..");
    AUTO_FREE char *real = path_real(parent, &ignored);
    if (real == NULL || strcmp(real, parent) != 0 || dirs_create(parent, 0700, false, &ignored) < 0)
        return;
    if (kind >= PLAIN)
        model_write(buf_str(&path), "host");
    else if ((kind == FOLDER ? mkdir(buf_str(&path), 0700)
                             : symlink(buf_str(&target), buf_str(&path))) < 0)
        return;
}

/* What the host finds at each path: why it cannot be had, or which file it is and its size. */
static void model_observe(const struct model *model, const char *const *paths, size_t count,
                          struct buf *seen) {
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = path_tidy(model->root, paths[i]);
        struct stat status;
        if (stat(path, &status) < 0)
            buf_printf(seen, "%s: error %d\n", paths[i], errno);
        else
            buf_printf(seen, "%s: inode %llu, %lld bytes\n", paths[i],
                       (unsigned long long)status.st_ino,
                       S_ISREG(status.st_mode) ? (long long)status.st_size : 0);
    }
}

/* The innermost mount over a host path. */
static const struct mount *model_mount_at(const struct model *model, const char *path) {
    const struct mount *found = NULL;
    for (size_t i = 0; i < model->mounts.len; i++) {
        const struct mount *mount = &model->mounts.items[i];
        if (path_below(path, mount->source) != NULL &&
            (found == NULL || strlen(mount->source) > strlen(found->source)))
            found = mount;
    }
    return found;
}

enum model_act {
    MODEL_OVERWRITE,
    MODEL_CREATE,
    MODEL_REMOVE,
    MODEL_ACTS
};

static void model_act(const struct model *model, enum model_act act, const char *folder) {
    static const char *const names[] = {"a",       "b",          "c",       ".envrc",
                                        ".vscode", "tasks.json", ".github", "hooks"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = path_tidy(folder, names[i]);
        const struct mount *mount = model_mount_at(model, path);
        struct stat status;
        bool exists = lstat(path, &status) == 0;
        if (exists && S_ISDIR(status.st_mode))
            model_act(model, act, path);
        if (!mount->writable)
            continue;
        bool is_file = exists && S_ISREG(status.st_mode);
        if ((act == MODEL_OVERWRITE && is_file) || (act == MODEL_CREATE && !exists))
            model_write(path, "from the box");
        if (act == MODEL_REMOVE && exists && strcmp(mount->source, path) != 0)
            (void)remove(path);
    }
}

static void model_look(const struct model *model, bool with_watched, struct buf *seen) {
    model_observe(model, model_required, COUNT_OF(model_required), seen);
    if (with_watched)
        model_observe(model, model_watched, COUNT_OF(model_watched), seen);
}

/* A link must never make us mount something other than a real part of the workspace. */
static bool model_mounts_stay_inside(const struct model *model, const char *workspace,
                                     struct error *err) {
    for (size_t i = 0; i < model->mounts.len; i++) {
        char real[PATH_MAX];
        const char *source = model->mounts.items[i].source;
        if (realpath(source, real) == NULL || strcmp(real, source) != 0 ||
            path_below(real, workspace) == NULL) {
            error_format(err, "%s is mounted", source);
            return false;
        }
    }
    return true;
}

static bool model_withstands_a_box(const struct model *model, const char *workspace,
                                   struct error *err) {
    for (enum model_act act = 0; act < MODEL_ACTS; act++) {
        AUTO_BUF struct buf before = {0};
        AUTO_BUF struct buf after = {0};
        model_look(model, act == MODEL_OVERWRITE, &before);
        model_act(model, act, workspace);
        model_look(model, act == MODEL_OVERWRITE, &after);
        if (!span_equals(buf_view(&before), buf_view(&after))) {
            error_format(err, "act %d changed\n%sinto\n%s", (int)act, buf_str(&before),
                         buf_str(&after));
            return false;
        }
    }
    return true;
}

static void model_set_variables(const char *root) {
    AUTO_FREE char *home = path_tidy(root, "home");
    AUTO_FREE char *system = path_tidy(root, "system");
    setenv("HOME", home, 1);
    setenv("MCP_BOX_SYSTEM_DIR", system, 1);
    setenv("PATH", "/bin", 1);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_STATE_HOME");
}

/* `root` is a real path that is free; it is removed again. `err` says why, unless the policy held.
 */
static enum model_outcome model_run(const char *root, struct span script, struct error *err) {
    struct model model = {.root = root, .script = script};
    AUTO_FREE char *workspace = path_tidy(root, "w");
    AUTO_SPEC struct spec spec = {.protects = true};
    AUTO(protection_free) struct protection protection = {0};
    model_set_variables(root);
    secret_refs_put(&spec.secrets, &(struct secret_ref){(char[]){"A"}, SECRET_FROM_COMMAND,
                                                        (char[]){"~/token.sh"}});
    struct mount mount = {.source = workspace,
                          .target = (char[]){WORKSPACE_TARGET},
                          .writable = true,
                          .role = MOUNT_WORKSPACE};
    if (dirs_create(workspace, 0700, false, err) < 0 || mounts_put(&spec.mounts, &mount, err) < 0)
        return MODEL_BROKEN;
    for (int steps = 0; model.script.len > 0 && steps < MODEL_STEPS_MAX; steps++)
        model_step(&model);
    /* A folder that a command names is not protected: only the files are. */
    AUTO_FREE char *script_path = path_tidy(root, "home/token.sh");
    if (path_is_folder(script_path))
        (void)remove(script_path);

    enum model_outcome outcome = MODEL_REFUSED;
    if (mounts_check(&spec, &model.mounts, err) == 0 &&
        protect_mounts(&spec, &model.mounts, &protection, err) == 0)
        outcome = model_mounts_stay_inside(&model, workspace, err) &&
                          model_withstands_a_box(&model, workspace, err)
                      ? MODEL_HELD
                      : MODEL_BROKEN;
    mounts_free(&model.mounts);
    dirs_remove(root);
    return outcome;
}
