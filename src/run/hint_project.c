/* The server has looked for the current folder, which its box does not have. */
#include "run/hints.h"

#include "base/text.h"
#include "os/path.h"
#include "spec/project.h"

static bool says_it_is_missing(struct span line) {
    return span_contains(line, "ENOENT") || span_contains(line, "o such file") ||
           span_contains(line, "does not exist");
}

static bool names_folder(struct span line, const char *folder) {
    for (; line.len > 0; line = span_skip(line, 1)) {
        struct span after = span_skip(line, strlen(folder));
        if (span_starts(line, folder) && (after.len == 0 || text_is_one_of(after.ptr[0], "/'\": ")))
            return true;
    }
    return false;
}

static bool has_part_of(const struct mounts *mounts, const char *folder) {
    for (size_t i = 0; i < mounts->len; i++)
        if (path_overlaps(folder, mounts->items[i].target))
            return true;
    return false;
}

/* The host's files are not looked at, or a box could learn from this which of them exist. */
void hint_project(const struct failure *failure, struct buf *hint) {
    const struct mounts *mounts = &failure->plan->mounts;
    if (mounts_with_target(mounts, WORKSPACE_TARGET) != NULL ||
        failure->plan->launcher_info.is_remote)
        return;
    for (struct span rest = failure->text, line; text_split(&rest, '\n', &line);) {
        AUTO_FREE char *folder = says_it_is_missing(line) ? path_absolute(NULL, ".", NULL) : NULL;
        if (folder == NULL || !names_folder(line, folder))
            continue;
        if (project_can_be(folder) && !has_part_of(mounts, folder))
            buf_printf(hint, "the box does not have %s; add --project to let it work there",
                       folder);
        return;
    }
}
