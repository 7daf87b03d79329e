#include "git/repository.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/text.h"
#include "git/files.h"
#include "mounts/alerts.h"
#include "mounts/gitconfig.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/shell_word.h"

#define CONFIG_MAX_BYTES MIB

static int open_folder(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The rest of the line in a small file, after `prefix`. NULL if it has no such line. */
static char *read_line(const char *folder, const char *name, const char *prefix) {
    AUTO_FD int top = open_folder(folder);
    AUTO_BUF struct buf text = {0};
    if (top < 0 || files_read(top, name, PATH_MAX, &text, NULL) < 0 || text.len == 0 ||
        !span_starts(buf_view(&text), prefix))
        return NULL;
    return text_copy(text_trim(span_skip(buf_view(&text), strlen(prefix))));
}

static char *real_from(const char *folder, const char *path) {
    AUTO_FREE char *tidy = path_tidy(folder, path);
    return path_real(tidy, NULL);
}

/* The real path that such a line holds. */
static char *read_path(const char *folder, const char *name, const char *prefix) {
    AUTO_FREE char *line = read_line(folder, name, prefix);
    return line != NULL ? real_from(folder, line) : NULL;
}

bool repository_is_at(const char *top) {
    AUTO_FREE char *entry = path_tidy(top, ".git");
    struct stat status;
    return lstat(entry, &status) == 0;
}

/* A linked worktree's git folder lies in the repository's `worktrees`, and names its .git. */
static bool is_worktree_of(const char *top, const char *own, const char *common) {
    AUTO_FREE char *entry = path_tidy(top, ".git");
    AUTO_FREE char *named = read_path(own, "gitdir", "");
    AUTO_FREE char *holder = path_tidy(own, "..");
    AUTO_FREE char *worktrees = path_tidy(common, "worktrees");
    return named != NULL && strcmp(named, entry) == 0 && strcmp(holder, worktrees) == 0;
}

/* A submodule's git folder names its work tree in its config. */
static bool is_configured_for(const char *top, const char *own) {
    AUTO_FD int folder = open_folder(own);
    AUTO_BUF struct buf config = {.secret = true};
    AUTO_STRV struct strv values = {0};
    if (folder < 0 || files_read(folder, "config", CONFIG_MAX_BYTES, &config, NULL) < 0)
        return false;
    gitconfig_values(buf_view(&config), "core", "worktree", &values);
    AUTO_FREE char *named = values.len > 0 ? real_from(own, values.items[values.len - 1]) : NULL;
    return named != NULL && strcmp(named, top) == 0;
}

/* Fills in the paths. Fails if they do not lead back to the work tree. */
static int locate(struct repository *repository, const char *top, struct error *err) {
    repository->top = text_copy(span_of(top));
    char *own = read_path(top, ".git", "gitdir: ");
    repository->has_git_file = own != NULL;
    repository->own_path = own = own != NULL ? own : path_tidy(top, ".git");
    char *common = read_path(own, "commondir", "");
    repository->common_path = common != NULL ? common : text_copy(span_of(own));
    if (path_is_link(own) || !path_is_folder(own))
        return error_set(err, "%s is not a real folder; `git status` there may say why", own);
    bool leads_back = common != NULL ? is_worktree_of(top, own, common)
                                     : !repository->has_git_file || is_configured_for(top, own);
    if (leads_back)
        return 0;
    return error_set(err,
                     "its .git leads to %s, which does not name it as a work tree; if that is "
                     "right, run `git worktree repair` in it, or set core.worktree",
                     repository->common_path);
}

static const struct repository closed = {.top_fd = -1, .folders = {-1, -1}};

char *repository_elsewhere(const char *top) {
    AUTO(repository_close) struct repository repository = closed;
    if (locate(&repository, top, NULL) < 0 || !repository.has_git_file)
        return NULL;
    return text_copy(span_of(repository.common_path));
}

static int open_folders(struct repository *repository, struct error *err) {
    struct git_folders *folders = &repository->folders;
    bool is_shared = strcmp(repository->own_path, repository->common_path) != 0;
    repository->top_fd = open_folder(repository->top);
    folders->own = open_folder(repository->own_path);
    folders->common = is_shared ? open_folder(repository->common_path) : folders->own;
    if (repository->top_fd < 0 || folders->own < 0 || folders->common < 0)
        return error_errno(err, "cannot open its git folder");
    AUTO_FD int objects = files_open_folder(folders->common, "objects");
    if (objects < 0)
        return error_errno(err, "cannot open the folder %s/objects", repository->common_path);
    return 0;
}

static int open_with_libgit2(struct repository *repository, struct error *err) {
    /* None of these changes how objects, refs or the index are stored. */
    static const char *extensions[] = {"worktreeconfig", "relativeworktrees", "partialclone"};
    static bool is_started;
    if (!is_started &&
        (git_libgit2_init() < 0 ||
         git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, COUNT_OF(extensions)) < 0))
        return error_libgit2(err, "cannot start libgit2");
    is_started = true;
    if (git_repository_open_ext(&repository->git, repository->top, GIT_REPOSITORY_OPEN_NO_SEARCH,
                                NULL) < 0)
        return error_libgit2(err, "cannot open it");
    if (git_repository_odb(&repository->objects, repository->git) < 0)
        return error_libgit2(err, "cannot open its objects");
    return 0;
}

static int refuse_for_alert(const char *entry, struct error *err) {
    AUTO_BUF struct buf word = {0};
    shell_word_put(&word, entry);
    return error_set(
        err, "a box may have made or changed its .git; look at it, then run `mcp-box dismiss %s`",
        buf_str(&word));
}

int repository_open(struct repository *repository, const char *top, struct error *err) {
    *repository = closed;
    AUTO_FREE char *entry = path_tidy(top, ".git");
    if (alerts_has(entry))
        return refuse_for_alert(entry, err);
    if (locate(repository, top, err) < 0)
        return -1;
    return open_folders(repository, err) < 0 ? -1 : open_with_libgit2(repository, err);
}

void repository_close(struct repository *repository) {
    git_odb_free(repository->objects);
    git_repository_free(repository->git);
    if (repository->folders.common != repository->folders.own)
        fd_close(&repository->folders.common);
    fd_close(&repository->folders.own);
    fd_close(&repository->top_fd);
    free(repository->top);
    free(repository->own_path);
    free(repository->common_path);
    *repository = closed;
}

static bool has_checked_out(const char *git_folder, const char *branch) {
    AUTO_FREE char *head = read_line(git_folder, "HEAD", "ref: ");
    return ref_values_equal(head, branch);
}

/* A bare repository has a HEAD, but no index and no files that would fall behind it. */
static bool has_index(const char *git_folder) {
    AUTO_FREE char *index = path_tidy(git_folder, "index");
    struct stat status;
    return lstat(index, &status) == 0;
}

bool repository_uses_elsewhere(const struct repository *repository, const char *branch) {
    AUTO_FREE char *worktrees = path_tidy(repository->common_path, "worktrees");
    AUTO_STRV struct strv names = {0};
    if (dirs_list(worktrees, "", &names, NULL) < 0)
        return true;
    strv_add(&names, "..");
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *other = path_tidy(worktrees, names.items[i]);
        if (strcmp(other, repository->own_path) != 0 && has_checked_out(other, branch) &&
            has_index(other))
            return true;
    }
    return false;
}
