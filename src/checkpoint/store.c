#include "checkpoint/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "checkpoint/reserve.h"
#include "git/library.h"
#include "os/dirs.h"
#include "os/platform.h"

#define OBJECT_FILE_MAX_BYTES (OBJECT_MAX_BYTES + MIB) /* random data grows when compressed */

static int open_files(struct store *store, struct error *err) {
    static const char *const folders[] = {"objects", "boxes", "known"};
    AUTO_FREE char *lock = dirs_prepare(DIR_STATE, "checkpoints/lock", err);
    if (lock == NULL || (store->path = dirs_path(DIR_STATE, "checkpoints", err)) == NULL)
        return -1;
    int top = store->top_fd = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (top < 0 || (mkdirat(top, folders[i], 0700) < 0 && errno != EEXIST))
            return error_errno(err, "cannot create %s/%s", store->path, folders[i]);
    store->objects_fd = openat(top, "objects", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->objects_fd >= 0)
        store->lock_fd = openat(top, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_fd < 0)
        return error_errno(err, "cannot open the store %s", store->path);
    return 0;
}

/* libgit2 only hashes and compares. It has no repository, so no config, attributes or hooks. */
static int start_libgit2(struct error *err) {
    return git_libgit2_init() < 0 ? error_libgit2(err, "cannot open the store") : 0;
}

struct store *store_open(struct error *err) {
    struct store *store = NEW(struct store);
    *store = (struct store){.top_fd = -1, .objects_fd = -1, .lock_fd = -1};
    if (open_files(store, err) < 0 || start_libgit2(err) < 0)
        store_close(&store);
    return store;
}

void store_close(struct store **store) {
    if (*store == NULL)
        return;
    fd_close(&(*store)->top_fd);
    fd_close(&(*store)->objects_fd);
    fd_close(&(*store)->lock_fd);
    free((*store)->path);
    free(*store);
    *store = NULL;
}

/* The generation is the lock file's size. */
int store_lock(struct store *store, bool exclusive, struct error *err) {
    struct stat status;
    if (fd_lock(store->lock_fd, exclusive ? LOCK_EX : LOCK_SH, STORE_WAIT_MS) < 0 ||
        fstat(store->lock_fd, &status) < 0)
        return errno == EWOULDBLOCK
                   ? error_set(err, "another mcp-box is busy with %s; try again", store->path)
                   : error_errno(err, "cannot lock %s", store->path);
    if (status.st_nlink == 0)
        return error_set(err, "the store %s has been deleted; restart the box", store->path);
    store->generation = (uint64_t)status.st_size;
    store->has_met_damage = false;
    return 0;
}

void store_unlock(struct store *store) {
    (void)flock(store->lock_fd, LOCK_UN);
}

int store_next_generation(struct store *store, struct error *err) {
    AUTO_FREE char *stat_caches = text_format("%s/known", store->path);
    AUTO_STRV struct strv names = {0};
    struct stat status;
    if (fstat(store->lock_fd, &status) < 0 || ftruncate(store->lock_fd, status.st_size + 1) < 0)
        return error_errno(err, "cannot write to %s", store->path);
    store->generation = (uint64_t)status.st_size + 1;
    if (dirs_list(stat_caches, "", &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = text_format("%s/%s", stat_caches, names.items[i]);
        if (unlink(path) < 0 && errno != ENOENT)
            return error_errno(err, "cannot clear %s", stat_caches);
    }
    return 0;
}

static int open_object(const struct store *store, const struct object_id *id) {
    char path[OBJECT_HEX_BYTES + 1];
    object_id_path(id, path);
    return openat(store->objects_fd, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
}

/* Returns as object_decode does. Only a lack of memory or descriptors is not the object's fault. */
static int read_object(const struct store *store, const struct object_id *id, struct buf *out) {
    AUTO_BUF struct buf file = {0};
    AUTO_FD int fd = open_object(store, id);
    if (fd >= 0 && fd_read_all(fd, OBJECT_FILE_MAX_BYTES, &file) == 0)
        return object_decode(buf_view(&file), out);
    return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? -1 : OBJECT_DAMAGED;
}

static bool holds(const struct store *store, const struct object_id *id, struct span bytes) {
    AUTO_BUF struct buf stored = {0};
    return read_object(store, id, &stored) == 0 && span_equals(buf_view(&stored), bytes);
}

/* Returns 0, or -1 with errno. */
static int move_into_place(const struct store *store, const char *draft,
                           const struct object_id *id) {
    char path[OBJECT_HEX_BYTES + 1];
    object_id_path(id, path);
    const char folder[] = {path[0], path[1], '\0'};
    if (mkdirat(store->objects_fd, folder, 0700) < 0 && errno != EEXIST)
        return -1;
    return renameat(AT_FDCWD, draft, store->objects_fd, path);
}

static int write_object(const struct store *store, const struct object_id *id, struct span file,
                        struct error *err) {
    AUTO_FREE char *draft = text_format("%s/objects/tmp_XXXXXX", store->path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot write to the store");
    bool is_written = fchmod(fd, 0400) == 0 && fd_write_all(fd, file, -1) == 0;
    if (close(fd) == 0 && is_written && move_into_place(store, draft, id) == 0)
        return 0;
    error_format_errno(err, "cannot write to the store");
    (void)unlink(draft);
    return -1;
}

static int put(struct store *store, struct span bytes, bool needs_room, struct object_id *id,
               struct error *err) {
    AUTO_BUF struct buf file = {0};
    if (object_id_of(bytes, id, err) < 0)
        return -1;
    if (holds(store, id, bytes))
        return 0;
    if (object_encode(bytes, &file, err) < 0)
        return -1;
    if (needs_room && !reserve_leaves_room(store->top_fd, file.len)) {
        error_format(err, "the disk that holds %s is full", store->path);
        return OBJECT_NO_ROOM;
    }
    return write_object(store, id, buf_view(&file), err);
}

int store_put(struct store *store, struct span bytes, struct object_id *id, struct error *err) {
    return put(store, bytes, false, id, err);
}

int store_put_if_room(struct store *store, struct span bytes, struct object_id *id,
                      struct error *err) {
    return put(store, bytes, true, id, err);
}

static int report_damage(struct store *store, const struct object_id *id, struct error *err) {
    char path[OBJECT_HEX_BYTES + 1];
    object_id_path(id, path);
    if (!store->has_met_damage)
        (void)store_next_generation(store, err);
    store->has_met_damage = true;
    error_format(err, "%s/objects/%s is missing or damaged", store->path, path);
    return OBJECT_DAMAGED;
}

int store_get(struct store *store, const struct object_id *id, struct buf *out, struct error *err) {
    struct object_id found;
    int result = read_object(store, id, out);
    if (result == OBJECT_DAMAGED)
        return report_damage(store, id, err);
    if (result < 0)
        return error_errno(err, "cannot read the store");
    if (object_id_of(buf_view(out), &found, err) < 0)
        return -1;
    return object_id_compare(&found, id) == 0 ? 0 : report_damage(store, id, err);
}

bool store_peek(const struct store *store, const struct object_id *id, struct object_head *head) {
    char start[KIB];
    AUTO_FD int fd = open_object(store, id);
    ssize_t len = fd >= 0 ? read(fd, start, sizeof start) : -1;
    return len > 0 && object_decode_head((struct span){start, (size_t)len}, head);
}

uint64_t store_fingerprint(const struct store *store, const struct object_id *id) {
    char path[OBJECT_HEX_BYTES + 1];
    struct stat status;
    object_id_path(id, path);
    if (fstatat(store->objects_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    return (uint64_t)platform_change_time(&status) ^ (uint64_t)status.st_size;
}

int object_id_of(struct span bytes, struct object_id *id, struct error *err) {
    git_oid oid;
    if (git_odb_hash(&oid, bytes.len > 0 ? bytes.ptr : "", bytes.len, GIT_OBJECT_BLOB) < 0)
        return error_libgit2(err, "cannot hash it");
    memcpy(id->bytes, oid.id, sizeof id->bytes);
    return 0;
}

int object_id_compare(const struct object_id *a, const struct object_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

void object_id_format(const struct object_id *id, char hex[OBJECT_HEX_BYTES]) {
    git_oid oid = {0};
    memcpy(oid.id, id->bytes, sizeof id->bytes);
    git_oid_tostr(hex, OBJECT_HEX_BYTES, &oid);
}

bool object_id_parse(const char *hex, struct object_id *id) {
    if (strlen(hex) != OBJECT_HEX_BYTES - 1)
        return false;
    for (size_t i = 0; i < sizeof id->bytes; i++) {
        int high = text_hex_value(hex[2 * i]);
        int low = text_hex_value(hex[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        id->bytes[i] = (unsigned char)(high << 4 | low);
    }
    return true;
}

void object_id_path(const struct object_id *id, char path[OBJECT_HEX_BYTES + 1]) {
    object_id_format(id, path + 1);
    path[0] = path[1];
    path[1] = path[2];
    path[2] = '/';
}
