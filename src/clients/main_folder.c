/* This follows Claude Code rather than git: any .git counts, even an empty one. */
#include "clients/main_folder.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"

/* The real path that the file `name` in `folder` holds after `prefix`. NULL if it holds none. */
static char *read_pointer(const char *folder, const char *name, const char *prefix) {
    AUTO_FREE char *path = folder != NULL ? path_tidy(folder, name) : NULL;
    AUTO_BUF struct buf text = {0};
    struct stat status;
    if (path == NULL || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        file_read(path, PATH_MAX, &text, NULL) < 0 || text.len == 0 ||
        !span_starts(buf_view(&text), prefix))
        return NULL;
    buf_truncate(&text, strcspn(text.data, "\r\n"));
    AUTO_FREE char *named = path_tidy(folder, text.data + strlen(prefix));
    return path_real(named, NULL);
}

/* `entry` is the .git in `top`. A folder is a worktree only if the repository points back at it. */
static char *main_folder_at(const char *top, const char *entry) {
    AUTO_FREE char *own = read_pointer(top, ".git", "gitdir: ");
    AUTO_FREE char *common = read_pointer(own, "commondir", "");
    AUTO_FREE char *back = read_pointer(own, "gitdir", "");
    if (common == NULL || back == NULL || strcmp(back, entry) != 0)
        return text_copy(span_of(top));
    return path_tidy(common, text_ends(common, "/.git") ? ".." : ".");
}

char *main_folder_of(const char *folder) {
    AUTO_BUF struct buf top = {0};
    for (buf_add_str(&top, folder);; buf_truncate(&top, path_parent_len(buf_view(&top)))) {
        AUTO_FREE char *entry = path_tidy(buf_str(&top), ".git");
        struct stat status;
        if (stat(entry, &status) == 0)
            return main_folder_at(buf_str(&top), entry);
        if (top.len <= 1)
            return text_copy(span_of(folder));
    }
}
