/* Hints for git in a box that has no --git. */
#include "base/text.h"
#include "git/repository.h"
#include "mounts/path_scan_add.h"
#include "os/path.h"
#include "os/shell_word.h"
#include "run/hints.h"

/* git's own words for a lock or an object that it cannot write. */
static bool shows_failed_write(struct span text) {
    for (struct span line; text_split(&text, '\n', &line);) {
        bool names_git_file = span_contains(line, ".git/") && span_contains(line, ".lock");
        bool is_git = names_git_file || span_contains(line, "unable to create temporary file");
        if (is_git && span_contains(line, "ead-only file system"))
            return true;
    }
    return false;
}

static bool is_mounted(const struct mounts *mounts, const char *path) {
    for (size_t i = 0; i < mounts->len; i++)
        if (path_below(path, mounts->items[i].target) != NULL)
            return true;
    return false;
}

static bool put_worktree_hint(const struct plan *plan, const struct mount *mount,
                              struct buf *hint) {
    AUTO_FREE char *elsewhere = repository_elsewhere(mount->source);
    if (elsewhere == NULL || is_mounted(&plan->mounts, elsewhere))
        return false;
    buf_printf(hint, "the repository of %s is outside the box; to read it, add --mount ",
               mount->source);
    shell_word_put(hint, elsewhere);
    if (mount->writable)
        buf_add_str(hint, ", or to commit as well, --git");
    return true;
}

void hint_git(const struct failure *failure, struct buf *hint) {
    const struct plan *plan = failure->plan;
    bool has_no_repository = span_contains(failure->text, "ot a git repository");
    bool cannot_write = shows_failed_write(failure->text);
    for (size_t i = 0; i < plan->mounts.len && !plan->spec->commits; i++) {
        const struct mount *mount = &plan->mounts.items[i];
        if (has_no_repository && put_worktree_hint(plan, mount, hint))
            return;
        if (cannot_write && path_scan_covers(mount) && repository_is_at(mount->source)) {
            buf_add_str(hint,
                        ".git is read-only in the box; add --git to let it commit under your name");
            return;
        }
    }
}
