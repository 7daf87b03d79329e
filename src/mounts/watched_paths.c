#include "mounts/watched_paths.h"

#include <sys/stat.h>

#include "base/text.h"
#include "mounts/fingerprint.h"
#include "mounts/path_scan.h"
#include "os/path.h"

#define WATCHED_PATHS_MAX 8192 /* twice what one scan can find */

/* Watching a folder includes all that is in it. */
static bool is_watched(const struct watched_paths *watched, const char *path) {
    for (size_t i = 0; i < watched->len; i++)
        if (path_below(path, watched->items[i].path) != NULL)
            return true;
    return false;
}

static int add_path(struct watched_paths *watched, const char *path, struct error *err) {
    enum safeguard safeguard = protect_safeguard_of(watched->mounts, path);
    if (safeguard == SAFEGUARD_NOT_NEEDED || is_watched(watched, path))
        return 0;
    if (watched->len == WATCHED_PATHS_MAX)
        return error_set(err, "there are too many protected paths to watch them all");
    *ARRAY_ADD(watched->items, watched->len) =
        (struct watched_path){.path = text_copy(span_of(path)), .safeguard = safeguard};
    folder_stamps_add_parent(&watched->parents, path);
    return 0;
}

/* The paths are sorted, so a folder comes before what is in it. */
static int add_paths(struct watched_paths *watched, const struct strv *paths, struct error *err) {
    for (size_t i = 0; i < paths->len; i++)
        if (add_path(watched, paths->items[i], err) < 0)
            return -1;
    return 0;
}

int watched_paths_set(struct watched_paths *watched, const struct strv *paths, struct error *err) {
    watched_paths_free(watched);
    if (add_paths(watched, paths, err) < 0)
        return -1;
    for (size_t i = 0; i < watched->len; i++) {
        struct watched_path *item = &watched->items[i];
        item->identity = file_identity_of(item->path);
        if (item->identity.type == 0)
            continue;
        item->has_other_spellings = protect_has_other_spellings(item->path);
        item->contents = fingerprint_of(item->path, item->has_other_spellings);
    }
    return 0;
}

static bool box_may_write(const struct watched_path *item) {
    return item->safeguard == SAFEGUARD_NONE || item->has_lost_mount || item->has_other_spellings;
}

static void compare_contents(struct watched_paths *watched, struct watched_path *item) {
    struct digest before = item->contents;
    item->contents = fingerprint_of(item->path, item->has_other_spellings);
    if (strcmp(before.hex, item->contents.hex) != 0)
        watched->changed(watched->context, item->path, before.hex[0] == '\0');
}

static void look_at(struct watched_paths *watched, struct watched_path *item, bool reads_all) {
    struct file_identity before = item->identity;
    item->identity = file_identity_of(item->path);
    bool is_replaced = !file_identity_equals(before, item->identity);
    if (is_replaced && item->safeguard == SAFEGUARD_OWN_MOUNT)
        item->has_lost_mount = true;
    if (is_replaced && item->safeguard == SAFEGUARD_NONE)
        item->is_left_to_box = watched->box_is_working;
    if (item->identity.type != 0 && box_may_write(item) && (is_replaced || reads_all))
        compare_contents(watched, item);
}

void watched_paths_glance(struct watched_paths *watched) {
    for (size_t i = 0; i < watched->len; i++)
        look_at(watched, &watched->items[i], false);
}

void watched_paths_read(struct watched_paths *watched) {
    for (size_t i = 0; i < watched->len; i++)
        look_at(watched, &watched->items[i], true);
}

void watched_paths_read_quickly(struct watched_paths *watched) {
    bool has_other_names = folder_stamps_renew(&watched->parents);
    for (size_t i = 0; i < watched->len; i++)
        if (has_other_names || watched->items[i].identity.type != 0)
            look_at(watched, &watched->items[i], true);
}

int watched_paths_search(struct watched_paths *watched, bool includes_host, size_t *work,
                         struct error *err) {
    AUTO_PATH_SCAN struct path_scan scan = {
        .spec = watched->spec, .mounts = watched->mounts, .skips_host = !includes_host};
    int result = path_scan_run(&scan, err);
    *work = scan.work;
    return add_paths(watched, &scan.paths, err) < 0 ? -1 : result;
}

void watched_paths_lose(struct watched_paths *watched, const char *path) {
    for (size_t i = 0; i < watched->len; i++)
        if (path_below(path, watched->items[i].path) != NULL)
            watched->items[i].has_lost_mount = true;
}

/* Nothing can be mounted over a link. */
static bool needs_a_mount(const struct watched_path *item) {
    bool can_have_one = S_ISREG(item->identity.type) || S_ISDIR(item->identity.type);
    return item->safeguard == SAFEGUARD_NONE && can_have_one && !item->is_left_to_box;
}

const char *watched_paths_exposed(const struct watched_paths *watched) {
    for (size_t i = 0; i < watched->len; i++)
        if (watched->items[i].has_lost_mount || needs_a_mount(&watched->items[i]))
            return watched->items[i].path;
    return NULL;
}

void watched_paths_free(struct watched_paths *watched) {
    for (size_t i = 0; i < watched->len; i++)
        free(watched->items[i].path);
    free(watched->items);
    watched->items = NULL;
    watched->len = 0;
    folder_stamps_free(&watched->parents);
}
