#include "git/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "git/box_config.h"
#include "git/files.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/sha256.h"

#define BASE_HEADING "version 1\n"
#define BASE_MAX_BYTES (128 * MIB)
#define DEAD_MARK "found-dead"
#define KEY_HEX_BYTES 32
#define BOX_LINGERS_S 10 /* twice what SECURITY.md promises */
#define CREATE_LOCK_MS 5000

static char *holder_of(const struct repository *repository, struct error *err) {
    struct digest key = sha256_of(span_of(repository->own_path));
    AUTO_FREE char *name = text_format("git/%.*s", KEY_HEX_BYTES, key.hex);
    AUTO_FREE char *path = dirs_path(DIR_STATE, name, err);
    return path != NULL ? path_real(path, err) : NULL;
}

static int open_locked(struct private_folder *folder, int timeout_ms) {
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder->fd < 0 ? -1 : fd_lock(folder->fd, LOCK_EX, timeout_ms);
}

static int make_skeleton(struct private_folder *folder, const char *target) {
    static const char *const folders[] = {"git",           "git/refs",    "git/refs/heads",
                                          "git/refs/tags", "git/objects", "git/objects/pack",
                                          "git/hooks"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdirat(folder->fd, folders[i], 0777) < 0)
            return -1;
    folder->git_fd = files_open_folder(folder->fd, "git");
    AUTO_FREE char *pointer = text_format("gitdir: %s" TARGET_GIT "\n", target);
    return folder->git_fd < 0 ? -1 : files_write(folder->fd, "git-file", span_of(pointer), NULL);
}

int private_folder_create(struct private_folder *folder, const struct repository *repository,
                          const char *box_id, const char *target, struct error *err) {
    *folder = PRIVATE_FOLDER_CLOSED;
    AUTO_FREE char *holder = holder_of(repository, err);
    if (holder == NULL || dirs_create(holder, 0700, true, err) < 0)
        return -1;
    AUTO_FREE char *path = path_tidy(holder, box_id);
    if (mkdir(path, 0700) < 0)
        return error_errno(err, "cannot create %s", path);
    folder->path = text_copy(span_of(path));
    if (open_locked(folder, CREATE_LOCK_MS) < 0 || make_skeleton(folder, target) < 0)
        return error_errno(err, "cannot set up %s", path);
    (void)files_remove(folder->fd, DEAD_MARK); /* another run may have come before the lock */
    AUTO_FREE char *objects = text_format("%s" TARGET_OBJECTS, target);
    return box_config_write(repository, folder->git_fd, objects, err);
}

/* A folder with no base was never given to a box. */
static int load_base(struct private_folder *folder, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (files_read(folder->fd, "base-refs", BASE_MAX_BYTES, &text, NULL) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot read %s/base-refs", folder->path);
    if (!span_starts(buf_view(&text), BASE_HEADING))
        return error_set(err, "%s is from a later mcp-box; run that one with --git", folder->path);
    refs_parse_stored(span_skip(buf_view(&text), strlen(BASE_HEADING)), &folder->base.refs);
    folder->git_fd = files_open_folder(folder->fd, "git");
    return index_file_read(&folder->base.index, folder->fd, "base-index", err);
}

int private_folder_take_over(struct private_folder *folder, const char *path, struct error *err) {
    *folder = PRIVATE_FOLDER_CLOSED;
    folder->path = text_copy(span_of(path));
    if (open_locked(folder, 0) < 0)
        return 0;
    int mark = openat(folder->fd, DEAD_MARK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    fd_close(&mark);
    return load_base(folder, err) < 0 ? -1 : 1;
}

bool private_folder_is_deserted(const struct private_folder *folder) {
    struct stat mark;
    return fstatat(folder->fd, DEAD_MARK, &mark, 0) == 0 &&
           time(NULL) - mark.st_mtime > BOX_LINGERS_S;
}

int private_folder_list(const struct repository *repository, struct strv *paths,
                        struct error *err) {
    AUTO_FREE char *holder = holder_of(repository, err);
    return holder != NULL ? dirs_list_paths(holder, "", paths, err) : -1;
}

const char *private_folder_box(const struct private_folder *folder) {
    return strrchr(folder->path, '/') + 1;
}

char *private_folder_scratch_index(const struct private_folder *folder) {
    return path_tidy(folder->path, "scratch-index");
}

int private_folder_save_base(const struct private_folder *folder, bool with_index,
                             struct error *err) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, BASE_HEADING);
    refs_put_stored(&folder->base.refs, &text);
    if (with_index && index_file_write(&folder->base.index, folder->fd, "base-index", err) < 0)
        return -1;
    if (files_write(folder->fd, "base-refs", buf_view(&text), NULL) < 0)
        return error_errno(err, "cannot write %s/base-refs", folder->path);
    return 0;
}

/* The base goes first: with it, a half-removed folder would read as if the box had deleted refs. */
void private_folder_remove(const struct private_folder *folder) {
    if (folder->path != NULL && (folder->fd < 0 || files_remove(folder->fd, "base-refs") == 0))
        dirs_remove(folder->path);
}

void private_folder_close(struct private_folder *folder) {
    fd_close(&folder->git_fd);
    fd_close(&folder->fd);
    refs_free(&folder->base.refs);
    index_file_free(&folder->base.index);
    stamps_free(&folder->stamps);
    free(folder->path);
    *folder = PRIVATE_FOLDER_CLOSED;
}
