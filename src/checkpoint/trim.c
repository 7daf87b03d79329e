/* Mark and sweep. Boxes mark what they need, newest first, so the cost of keeping each is what it
 * adds to the newer ones. */
#include "checkpoint/trim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/journal.h"
#include "checkpoint/node.h"
#include "checkpoint/reserve.h"
#include "checkpoint/turn.h"
#include "os/dirs.h"
#include "os/path.h"

#define BLOCK_BYTES 512 /* the unit of st_blocks */
#define UNMARKED SIZE_MAX

struct object {
    struct object_id id;
    uint64_t bytes;
    size_t needed_by; /* the first box that marked it */
    bool is_walked;   /* a file may have the same bytes as a listing */
};

struct candidate {
    const char *id;
    int64_t written_ms;
    bool is_running;
};

struct sweep {
    struct store *store;
    struct object *objects; /* sorted */
    size_t count;
    size_t box;
    uint64_t marked_bytes;
    struct trimmed *outcome;
    struct error *err;
};

static int list_folder(const struct sweep *sweep, const char *folder, struct strv *names) {
    AUTO_FREE char *path = text_format("%s/%s", sweep->store->path, folder);
    return dirs_list(path, "", names, sweep->err);
}

static int remove_file(const struct sweep *sweep, const char *folder, const char *name,
                       const char *suffix) {
    AUTO_FREE char *path = text_format("%s/%s/%s%s", sweep->store->path, folder, name, suffix);
    return unlink(path) < 0 && errno != ENOENT ? error_errno(sweep->err, "cannot remove %s", path)
                                               : 0;
}

/* Folders and names are listed in order, so the objects come out sorted. */
static int list_objects(struct sweep *sweep) {
    for (unsigned first = 0; first <= UINT8_MAX; first++) {
        char folder[sizeof "objects/ff"];
        AUTO_STRV struct strv names = {0};
        snprintf(folder, sizeof folder, "objects/%02x", first);
        if (list_folder(sweep, folder, &names) < 0)
            return -1;
        for (size_t i = 0; i < names.len; i++) {
            char text[OBJECT_HEX_BYTES + 1];
            struct object object = {.needed_by = UNMARKED};
            struct stat status;
            snprintf(text, sizeof text, "%02x%.39s", first, names.items[i]);
            if (!object_id_parse(text, &object.id))
                continue;
            object_id_path(&object.id, text);
            if (fstatat(sweep->store->objects_fd, text, &status, 0) == 0)
                object.bytes = (uint64_t)status.st_blocks * BLOCK_BYTES;
            *ARRAY_ADD(sweep->objects, sweep->count) = object;
        }
    }
    return 0;
}

static int compare_objects(const void *a, const void *b) {
    return object_id_compare(a, b);
}

static int mark(struct sweep *sweep, const struct item *item, size_t depth) {
    bool is_listing = item->kind == ITEM_FOLDER || item->kind == ITEM_PAGE;
    if ((!is_listing && !item_has_contents(item)) || sweep->count == 0)
        return 0;
    struct object *object =
        bsearch(&item->id, sweep->objects, sweep->count, sizeof *object, compare_objects);
    if (object == NULL)
        return 0;
    if (object->needed_by == UNMARKED) {
        object->needed_by = sweep->box;
        sweep->marked_bytes += object->bytes;
    }
    if (!is_listing || object->is_walked || object->bytes == 0 || depth > TREE_MAX_DEPTH)
        return 0;
    object->is_walked = true;
    AUTO_DIRLIST struct dirlist listing = {0};
    int result = dirlist_read(sweep->store, &item->id, &listing, sweep->err);
    if (result == OBJECT_DAMAGED) {
        strv_add(&sweep->outcome->damage, error_text(sweep->err));
        return 0;
    }
    if (result < 0)
        return -1;
    for (size_t i = 0; i < listing.len; i++)
        if (mark(sweep, &listing.items[i].item, depth + (item->kind == ITEM_FOLDER)) < 0)
            return -1;
    return 0;
}

/* Of a damaged journal, what could be read is kept. */
static int mark_box(struct sweep *sweep, const char *id) {
    AUTO_JOURNAL struct journal journal = {0};
    if (journal_load(sweep->store, id, &journal, sweep->err) < 0 && !journal.is_damaged)
        return -1;
    for (size_t i = 0; i < journal.len; i++)
        if (mark(sweep, &journal.steps[i].before, 0) < 0 ||
            mark(sweep, &journal.steps[i].after, 0) < 0)
            return error_wrap(sweep->err, "%s", id);
    return 0;
}

static int compare_candidates(const void *first, const void *second) {
    const struct candidate *a = first;
    const struct candidate *b = second;
    if (a->is_running != b->is_running)
        return b->is_running - a->is_running;
    return (a->written_ms < b->written_ms) - (a->written_ms > b->written_ms);
}

static int rank_boxes(struct sweep *sweep, const struct strv *ids, struct candidate *boxes) {
    for (size_t i = 0; i < ids->len; i++) {
        AUTO_FREE char *path = journal_path(sweep->store, ids->items[i]);
        struct stat status;
        if (stat(path, &status) < 0)
            return error_errno(sweep->err, "cannot read the checkpoints of %s", ids->items[i]);
        boxes[i] =
            (struct candidate){ids->items[i], (int64_t)(stamp_of(&status).modified_ns / 1000000),
                               journal_is_in_use(sweep->store, ids->items[i])};
    }
    qsort(boxes, ids->len, sizeof *boxes, compare_candidates);
    return 0;
}

/* Leaves sweep->box at the first one that has to go. */
static int mark_boxes(struct sweep *sweep, const struct candidate *boxes, size_t count,
                      const struct trim *trim) {
    for (size_t ended = 0; sweep->box < count; sweep->box++) {
        const struct candidate *box = &boxes[sweep->box];
        if (!box->is_running && box->written_ms <= trim->before_ms)
            break;
        if (mark_box(sweep, box->id) < 0)
            return -1;
        if (!box->is_running && ended++ > 0 && sweep->marked_bytes > trim->max_bytes)
            break;
    }
    return 0;
}

/* Removes the files, which are not folders, of one of the store's folders. */
static int clear_folder(const struct sweep *sweep, const char *folder, const char *prefix) {
    AUTO_STRV struct strv names = {0};
    if (list_folder(sweep, folder, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++)
        if (span_starts(span_of(names.items[i]), prefix) &&
            remove_file(sweep, folder, names.items[i], "") < 0)
            return -1;
    return 0;
}

/* Whatever refers to an object goes before it does, so this may be interrupted anywhere. */
static int remove_rest(struct sweep *sweep, const struct candidate *boxes, size_t count) {
    for (size_t i = sweep->box; i < count; i++)
        if (remove_file(sweep, "boxes", boxes[i].id, JOURNAL_SUFFIX) < 0)
            return -1;
    bool forgotten = false;
    for (size_t i = 0; i < sweep->count; i++) {
        char path[OBJECT_HEX_BYTES + 1];
        if (sweep->objects[i].needed_by < sweep->box)
            continue;
        if (!forgotten && store_next_generation(sweep->store, sweep->err) < 0)
            return -1;
        forgotten = true;
        object_id_path(&sweep->objects[i].id, path);
        if (remove_file(sweep, "objects", path, "") < 0)
            return -1;
    }
    if (sweep->box == 0)
        reserve_remove_all(sweep->store->top_fd);
    return clear_folder(sweep, "objects", "tmp_"); /* drafts, from a process that was killed */
}

static int trim_boxes(struct sweep *sweep, const struct candidate *boxes, size_t count,
                      const struct trim *trim) {
    struct strv *removed = &sweep->outcome->boxes;
    if (mark_boxes(sweep, boxes, count, trim) < 0)
        return -1;
    if (!trim->dry_run && remove_rest(sweep, boxes, count) < 0)
        return -1;
    for (size_t i = sweep->box; i < count; i++)
        strv_add(removed, boxes[i].id);
    for (size_t i = 0; i < sweep->count; i++) {
        if (sweep->objects[i].needed_by < sweep->box)
            continue;
        sweep->outcome->objects++;
        sweep->outcome->bytes += sweep->objects[i].bytes;
    }
    return 0;
}

static int trim_locked(struct sweep *sweep, const struct trim *trim) {
    AUTO_STRV struct strv ids = {0};
    if (journal_list(&ids, sweep->err) < 0)
        return -1;
    if (list_objects(sweep) < 0)
        return -1;
    AUTO_FREE struct candidate *boxes = memory_alloc(ids.len, sizeof *boxes);
    if (rank_boxes(sweep, &ids, boxes) < 0)
        return -1;
    return trim_boxes(sweep, boxes, ids.len, trim);
}

int trim_checkpoints(const struct trim *trim, struct trimmed *outcome, struct error *err) {
    AUTO_FREE char *path = dirs_path(DIR_STATE, "checkpoints", err);
    if (path == NULL || !path_is_folder(path))
        return path == NULL ? -1 : 0;
    AUTO_STORE struct store *store = store_open(err);
    if (store == NULL || store_lock(store, true, err) < 0)
        return -1;
    struct sweep sweep = {.store = store, .outcome = outcome, .err = err};
    int result = trim_locked(&sweep, trim);
    free(sweep.objects);
    if (!trim->dry_run)
        turn_remove_unused(store);
    return result;
}

void trimmed_free(struct trimmed *outcome) {
    strv_free(&outcome->boxes);
    strv_free(&outcome->damage);
}
