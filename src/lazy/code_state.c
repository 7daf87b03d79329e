#include "lazy/code_state.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/platform.h"
#include "spec/own_code.h"

#define FILES_MAX 20000
#define DEPTH_MAX 32

struct walk {
    struct sha256 hash;
    size_t count;
};

/* These change without an edit, and the server does not run what is in them. */
static bool is_passed_over(const char *name) {
    return strcmp(name, "node_modules") == 0 || strcmp(name, "venv") == 0 ||
           strcmp(name, "__pycache__") == 0;
}

static int add_path(struct walk *walk, const char *path, int depth, struct error *err) {
    struct stat status;
    if (++walk->count > FILES_MAX || depth > DEPTH_MAX)
        return error_set(err, "the code has too many files to tell whether it was edited");
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot look at %s", path);
    if (!S_ISDIR(status.st_mode)) {
        int64_t facts[] = {status.st_size, (int64_t)status.st_ino, platform_change_time(&status)};
        sha256_add(&walk->hash, (struct span){path, strlen(path) + 1});
        sha256_add(&walk->hash, (struct span){(const char *)facts, sizeof facts});
        return 0;
    }
    AUTO_STRV struct strv names = {0};
    if (dirs_list(path, "", &names, err) < 0)
        return -1;
    strv_add(&names, ".env"); /* of the hidden names, such as .git and .venv, only this counts */
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *inner = path_tidy(path, names.items[i]);
        if (!is_passed_over(names.items[i]) && add_path(walk, inner, depth + 1, err) < 0)
            return -1;
    }
    return 0;
}

int code_state_put(const struct spec *spec, struct buf *out, struct error *err) {
    if (spec->source.kind != SOURCE_DIR)
        return 0;
    struct walk walk = {.hash = sha256_begin()};
    for (size_t i = 0; i < spec->mounts.len; i++) {
        const struct mount *mount = &spec->mounts.items[i];
        if (path_below(mount->target, CODE_TARGET) != NULL &&
            add_path(&walk, mount->source, 0, err) < 0)
            return -1;
    }
    buf_printf(out, "%s\n", sha256_end(&walk.hash).hex);
    return 0;
}
