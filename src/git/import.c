#include "git/import.h"

#include <errno.h>

#include "base/text.h"
#include "git/files.h"
#include "git/object_format.h"
#include "os/dirs.h"

#define FILE_MAX_BYTES (OBJECT_MAX_BYTES + MIB) /* packing adds a little to what cannot shrink */
#define PACK_FILES_MAX 1024
#define STEPS_MAX 10000000 /* look-ups: some seconds */

/* In the list of what is still to do, this type stands for one whose links have been listed. */
#define READY_TO_WRITE GIT_OBJECT_INVALID

static int copy_pack(struct import *import, const char *path, const char *folder,
                     struct error *err) {
    AUTO_BUF struct buf pack = {0};
    AUTO_GIT(indexer) *indexer = NULL;
    git_indexer_progress progress = {0};
    if (files_read(import->box, path, FILE_MAX_BYTES, &pack, NULL) < 0)
        return errno == ENOENT ? error_errno(err, "a pack went while it was being read")
                               : error_refuse(err, "cannot read a pack: %s", strerror(errno));
    if (pack_measure(buf_view(&pack), &import->bytes, err) < 0)
        return -1;
    if (git_indexer_new(&indexer, folder, 0, NULL, NULL) < 0)
        return error_libgit2(err, "cannot copy a pack");
    if (git_indexer_append(indexer, pack.data, pack.len, &progress) == 0 &&
        git_indexer_commit(indexer, &progress) == 0)
        return 0;
    bool is_our_fault = git_error_last() != NULL && git_error_last()->klass == GIT_ERROR_OS;
    return error_set_kind(err, is_our_fault ? ERROR_OTHER : ERROR_TAMPERED,
                          "cannot unpack a pack: %s", libgit2_reason());
}

static int copy_packs(struct import *import, struct error *err) {
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *folder = text_format("%s/pack", import->scratch);
    if (files_list(import->box, "objects/pack", PACK_FILES_MAX, &names) < 0 && errno != ENOENT)
        return error_refuse(err, "cannot list the packs: %s", strerror(errno));
    if (dirs_create(folder, 0700, false, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = text_format("objects/pack/%s", names.items[i]);
        bool is_pack = names.items[i][0] != '.' && text_ends(path, ".pack");
        if (is_pack && copy_pack(import, path, folder, err) < 0)
            return -1;
    }
    if (git_odb_open(&import->packs, import->scratch) < 0)
        return error_libgit2(err, "cannot open the packs");
    return 0;
}

static int read_packed(struct import *import, const git_oid *id, git_object_t *type,
                       struct buf *contents, struct error *err) {
    AUTO_GIT(odb_object) *object = NULL;
    if (import->packs == NULL && copy_packs(import, err) < 0)
        return -1;
    if (git_odb_read(&object, import->packs, id) < 0)
        return error_refuse(err, "the object %s is missing", oid_text_of(id).hex);
    *type = git_odb_object_type(object);
    buf_add(contents, git_odb_object_data(object), git_odb_object_size(object));
    return 0;
}

static int read_unchecked(struct import *import, const git_oid *id, git_object_t *type,
                          struct buf *contents, struct error *err) {
    struct oid_text name = oid_text_of(id);
    AUTO_FREE char *path = text_format("objects/%.2s/%s", name.hex, name.hex + 2);
    AUTO_BUF struct buf file = {0};
    if (files_read(import->box, path, FILE_MAX_BYTES, &file, NULL) == 0)
        return object_unpack(buf_view(&file), type, contents, err);
    if (errno == EFBIG)
        return error_refuse(err, "it has a file of over %zu MiB", OBJECT_MAX_BYTES / MIB);
    return read_packed(import, id, type, contents, err);
}

/* The box can change a file between two reads, so each read checks the ID. */
static int read_object(struct import *import, const git_oid *id, git_object_t *type,
                       struct buf *contents, struct error *err) {
    git_oid actual;
    if (import->bytes > IMPORT_MAX_BYTES || import->objects > IMPORT_MAX_OBJECTS)
        return error_refuse(err, "it has over %d new objects, or over %d GiB of them",
                            IMPORT_MAX_OBJECTS, (int)(IMPORT_MAX_BYTES >> 30));
    int result = read_unchecked(import, id, type, contents, err);
    import->bytes += contents->len;
    if (result < 0)
        return -1;
    if (git_odb_hash(&actual, buf_str(contents), contents->len, *type) < 0 ||
        !git_oid_equal(&actual, id))
        return error_refuse(err, "the object %s is damaged", oid_text_of(id).hex);
    return 0;
}

static int check_type(struct object_link link, git_object_t type, struct error *err) {
    if (link.type == GIT_OBJECT_ANY || link.type == READY_TO_WRITE || link.type == type)
        return 0;
    return error_refuse(err, "%s is not a %s", oid_text_of(&link.id).hex,
                        git_object_type2string(link.type));
}

static int write_object(struct import *import, git_object_t type, const struct buf *contents,
                        struct error *err) {
    git_oid id;
    int is_valid = 0;
    if (git_object_rawcontent_is_valid(&is_valid, buf_str(contents), contents->len, type) < 0 ||
        !is_valid)
        return error_refuse(err, "a %s is malformed", git_object_type2string(type));
    if (git_odb_write(&id, import->host, buf_str(contents), contents->len, type) < 0)
        return error_libgit2(err, "cannot write an object");
    return 0;
}

/* Does the last thing on the list, which may add more. */
static int take_step(struct import *import, struct object_links *to_do, struct error *err) {
    struct object_link link = to_do->items[--to_do->len];
    AUTO_BUF struct buf contents = {0};
    git_object_t type = GIT_OBJECT_INVALID;
    size_t size;
    if (git_odb_read_header(&size, &type, import->host, &link.id) == 0)
        return check_type(link, type, err);
    if (read_object(import, &link.id, &type, &contents, err) < 0)
        return -1;
    if (check_type(link, type, err) < 0)
        return -1;
    import->objects += link.type != READY_TO_WRITE;
    if (link.type == READY_TO_WRITE || type == GIT_OBJECT_BLOB)
        return write_object(import, type, &contents, err);
    *ARRAY_ADD(to_do->items, to_do->len) = (struct object_link){link.id, READY_TO_WRITE};
    return object_list_links(type, buf_view(&contents), to_do, err);
}

int import_object(struct import *import, const git_oid *id, git_object_t type, struct error *err) {
    struct object_links to_do = {0};
    *ARRAY_ADD(to_do.items, to_do.len) = (struct object_link){*id, type};
    int result = 0;
    while (result == 0 && to_do.len > 0) {
        if (++import->steps + to_do.len > STEPS_MAX)
            result = error_refuse(err, "its trees have over %d entries", STEPS_MAX);
        else
            result = take_step(import, &to_do, err);
    }
    free(to_do.items);
    return result;
}

void import_free(struct import *import) {
    git_odb_free(import->packs);
    import->packs = NULL;
    if (import->scratch != NULL)
        dirs_remove(import->scratch);
}
