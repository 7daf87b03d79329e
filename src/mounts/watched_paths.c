#include "mounts/watched_paths.h"

#include "base/text.h"
#include "mounts/fingerprint.h"
#include "mounts/path_scan.h"
#include "os/inode.h"
#include "os/path.h"
#include "os/platform.h"

#define WATCHED_PATHS_MAX 8192 /* twice what one survey can find */

/* Without a time of birth, any change to a file has to count as a new file. */
static struct file_identity identify(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return (struct file_identity){0};
    int64_t born = inode_birth_time(path);
    if (born == 0 && !S_ISDIR(status.st_mode))
        born = platform_change_time(&status);
    return (struct file_identity){status.st_mode & S_IFMT, status.st_dev, status.st_ino, born};
}

static bool is_same_file(struct file_identity a, struct file_identity b) {
    return a.type == b.type && a.device == b.device && a.inode == b.inode && a.born == b.born;
}

/* A folder's wire stands for all that is in it. */
static bool is_watched(const struct watched_paths *wires, const char *path) {
    for (size_t i = 0; i < wires->len; i++)
        if (path_below(path, wires->items[i].path) != NULL)
            return true;
    return false;
}

static int add_wire(struct watched_paths *wires, const char *path, struct error *err) {
    enum cover cover = protect_cover_of(wires->mounts, path);
    if (cover == COVER_NOT_NEEDED || is_watched(wires, path))
        return 0;
    if (wires->len == WATCHED_PATHS_MAX)
        return error_set(err, "there are too many protected paths to watch them all");
    struct watched_path *items = realloc(wires->items, (wires->len + 1) * sizeof *items);
    if (items == NULL)
        return error_no_memory(err);
    wires->items = items;
    char *copy = text_format("%s", path);
    if (copy == NULL)
        return error_no_memory(err);
    items[wires->len++] = (struct watched_path){.path = copy, .cover = cover};
    return 0;
}

/* The paths are sorted, so a folder comes before what is in it. */
static int add_wires(struct watched_paths *wires, const struct strv *paths, struct error *err) {
    for (size_t i = 0; i < paths->len; i++)
        if (add_wire(wires, paths->items[i], err) < 0)
            return -1;
    return 0;
}

int watched_paths_set(struct watched_paths *wires, const struct strv *paths, struct error *err) {
    watched_paths_free(wires);
    if (add_wires(wires, paths, err) < 0)
        return -1;
    for (size_t i = 0; i < wires->len; i++) {
        struct watched_path *wire = &wires->items[i];
        wire->identity = identify(wire->path);
        if (wire->identity.type == 0)
            continue;
        wire->has_other_spellings = protect_has_other_spellings(wire->path);
        wire->contents = fingerprint_of(wire->path, wire->has_other_spellings);
    }
    return 0;
}

static bool box_may_write(const struct watched_path *wire) {
    return wire->cover == COVER_NONE || wire->has_lost_mount || wire->has_other_spellings;
}

static void compare_contents(struct watched_paths *wires, struct watched_path *wire) {
    struct digest before = wire->contents;
    wire->contents = fingerprint_of(wire->path, wire->has_other_spellings);
    if (strcmp(before.hex, wire->contents.hex) != 0)
        wires->changed(wires->context, wire->path, before.hex[0] == '\0');
}

static void look_at(struct watched_paths *wires, struct watched_path *wire, bool reads_all) {
    struct file_identity before = wire->identity;
    wire->identity = identify(wire->path);
    bool is_replaced = !is_same_file(before, wire->identity);
    if (is_replaced && wire->cover == COVER_OWN_MOUNT)
        wire->has_lost_mount = true;
    if (is_replaced && wire->cover == COVER_NONE)
        wire->is_left_to_box = wires->box_is_working;
    if (wire->identity.type != 0 && box_may_write(wire) && (is_replaced || reads_all))
        compare_contents(wires, wire);
}

void watched_paths_glance(struct watched_paths *wires) {
    for (size_t i = 0; i < wires->len; i++)
        look_at(wires, &wires->items[i], false);
}

void watched_paths_read(struct watched_paths *wires) {
    for (size_t i = 0; i < wires->len; i++)
        look_at(wires, &wires->items[i], true);
}

int watched_paths_search(struct watched_paths *wires, size_t *work, struct error *err) {
    AUTO_PATH_SCAN struct path_scan scan = {.spec = wires->spec, .mounts = wires->mounts};
    int result = path_scan_run(&scan, err);
    *work = scan.work;
    return add_wires(wires, &scan.paths, err) < 0 ? -1 : result;
}

void watched_paths_lose(struct watched_paths *wires, const char *path) {
    for (size_t i = 0; i < wires->len; i++)
        if (path_below(path, wires->items[i].path) != NULL)
            wires->items[i].has_lost_mount = true;
}

/* Nothing can be mounted over a link. */
static bool needs_a_mount(const struct watched_path *wire) {
    bool can_have_one = S_ISREG(wire->identity.type) || S_ISDIR(wire->identity.type);
    return wire->cover == COVER_NONE && can_have_one && !wire->is_left_to_box;
}

const char *watched_paths_exposed(const struct watched_paths *wires) {
    for (size_t i = 0; i < wires->len; i++)
        if (wires->items[i].has_lost_mount || needs_a_mount(&wires->items[i]))
            return wires->items[i].path;
    return NULL;
}

void watched_paths_free(struct watched_paths *wires) {
    for (size_t i = 0; i < wires->len; i++)
        free(wires->items[i].path);
    free(wires->items);
    wires->items = NULL;
    wires->len = 0;
}
