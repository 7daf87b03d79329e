#include "checkpoint/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <git2.h>
#include <git2/sys/odb_backend.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "host/dirs.h"

#define LOCK_WAIT_MS 30000 /* half of what the official clients allow a call */
#define LOCK_RETRY_MS 10
#define FASTEST_COMPRESSION 1

int vault_git_error(struct error *err, const char *what) {
    const git_error *last = git_error_last();
    return error_set(err, "%s: %s", what, last != NULL ? last->message : "libgit2 failed");
}

static int open_files(struct vault *vault, struct error *err) {
    static const char *const folders[] = {"objects", "boxes", "known"};
    AUTO_FREE char *lock = dirs_prepare(DIR_STATE, "checkpoints/lock", err);
    if (lock == NULL || (vault->path = dirs_path(DIR_STATE, "checkpoints", err)) == NULL)
        return -1;
    AUTO_FD int top = open(vault->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (top < 0 || (mkdirat(top, folders[i], 0700) < 0 && errno != EEXIST))
            return error_errno(err, "cannot create %s/%s", vault->path, folders[i]);
    if ((vault->objects_fd = openat(top, "objects", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (vault->lock_fd = openat(top, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_errno(err, "cannot open the store %s", vault->path);
    return 0;
}

static int open_objects(struct vault *vault, struct error *err) {
    AUTO_FREE char *objects = text_format("%s/objects", vault->path);
    if (objects == NULL)
        return error_no_memory(err);
    if (git_libgit2_init() < 0 || git_odb_new(&vault->odb) < 0 ||
        git_odb_backend_loose(&vault->backend, objects, FASTEST_COMPRESSION, 0, 0700, 0400) < 0)
        return vault_git_error(err, "cannot open the store");
    if (git_odb_add_backend(vault->odb, vault->backend, 1) == 0)
        return 0;
    vault->backend->free(vault->backend);
    return vault_git_error(err, "cannot open the store");
}

struct vault *vault_open(struct error *err) {
    struct vault *vault = malloc(sizeof *vault);
    if (vault == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    *vault = (struct vault){.objects_fd = -1, .lock_fd = -1};
    if (open_files(vault, err) < 0 || open_objects(vault, err) < 0)
        vault_close(&vault);
    return vault;
}

void vault_close(struct vault **vault) {
    if (*vault == NULL)
        return;
    git_odb_free((*vault)->odb);
    fd_close(&(*vault)->objects_fd);
    fd_close(&(*vault)->lock_fd);
    free((*vault)->path);
    free(*vault);
    *vault = NULL;
}

int flock_within(int fd, int operation, int timeout_ms) {
    int64_t deadline = clock_ms() + timeout_ms;
    while (flock(fd, operation | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || clock_ms() >= deadline)
            return -1;
        clock_sleep_ms(LOCK_RETRY_MS);
    }
    return 0;
}

/* The generation is the lock file's size. */
int vault_lock(struct vault *vault, bool exclusive, struct error *err) {
    struct stat status;
    if (flock_within(vault->lock_fd, exclusive ? LOCK_EX : LOCK_SH, LOCK_WAIT_MS) < 0 ||
        fstat(vault->lock_fd, &status) < 0)
        return errno == EWOULDBLOCK
                   ? error_set(err, "another mcp-box is busy with %s; try again", vault->path)
                   : error_errno(err, "cannot lock %s", vault->path);
    if (status.st_nlink == 0)
        return error_set(err, "the store %s has been deleted; restart the box", vault->path);
    vault->generation = (uint64_t)status.st_size;
    return 0;
}

void vault_unlock(struct vault *vault) {
    (void)flock(vault->lock_fd, LOCK_UN);
}

int vault_next_generation(struct vault *vault, struct error *err) {
    if (ftruncate(vault->lock_fd, (off_t)++vault->generation) < 0)
        return error_errno(err, "cannot write to %s", vault->path);
    return 0;
}

/* git_odb_write would trust the empty file that a power cut leaves in place of an object. */
int vault_put(struct vault *vault, struct span bytes, struct object_id *id, struct error *err) {
    const char *data = bytes.len > 0 ? bytes.ptr : "";
    git_oid oid;
    if (git_odb_hash(&oid, data, bytes.len, GIT_OBJECT_BLOB) < 0)
        return vault_git_error(err, "cannot hash it");
    memcpy(id->bytes, oid.id, sizeof id->bytes);
    char path[OBJECT_HEX_BYTES + 1];
    struct stat status;
    object_id_path(id, path);
    if (fstatat(vault->objects_fd, path, &status, 0) == 0) {
        if (status.st_size > 0)
            return 0;
        (void)unlinkat(vault->objects_fd, path, 0);
    }
    if (vault->backend->write(vault->backend, &oid, data, bytes.len, GIT_OBJECT_BLOB) < 0)
        return vault_git_error(err, "cannot write to the store");
    return 0;
}

int vault_get(struct vault *vault, const struct object_id *id, struct buf *out, struct error *err) {
    git_oid oid = {0};
    git_odb_object *object = NULL;
    memcpy(oid.id, id->bytes, sizeof id->bytes);
    if (git_odb_read(&object, vault->odb, &oid) < 0)
        return vault_git_error(err, "the checkpoint store is damaged");
    buf_clear(out);
    buf_add(out, git_odb_object_data(object), git_odb_object_size(object));
    git_odb_object_free(object);
    return buf_check(out, err);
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
