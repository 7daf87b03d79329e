#include "mounts/folder_stamps.h"

#include "base/text.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/timestamp.h"

#define NANOS_PER_MS 1000000
#define NANOS_PER_S 1000000000
/* Twice the longest step of a file system's clock: of one that counts whole seconds, and of others.
 */
#define COARSE_SETTLE_MS 4000
#define FINE_SETTLE_MS 20

void folder_stamps_add_parent(struct folder_stamps *stamps, const char *path) {
    struct span parent = {path, path_parent_len(span_of(path))};
    for (size_t i = 0; i < stamps->len; i++)
        if (span_is(parent, stamps->items[i].path))
            return;
    *ARRAY_ADD(stamps->items, stamps->len) = (struct folder_stamp){.path = text_copy(parent)};
    stamps->is_reliable = false;
}

/* Whether the folder has changed. */
static bool renew(struct folder_stamp *stamp) {
    struct folder_stamp before = *stamp;
    struct stat status;
    if (stat(stamp->path, &status) < 0)
        status = (struct stat){0};
    stamp->device = status.st_dev;
    stamp->inode = status.st_ino;
    stamp->changed = platform_change_time(&status);
    return stamp->device != before.device || stamp->inode != before.inode ||
           stamp->changed != before.changed;
}

static bool has_settled(const struct folder_stamp *stamp, int64_t now_ms) {
    int64_t wait_ms = stamp->changed % NANOS_PER_S == 0 ? COARSE_SETTLE_MS : FINE_SETTLE_MS;
    return stamp->changed / NANOS_PER_MS < now_ms - wait_ms;
}

bool folder_stamps_renew(struct folder_stamps *stamps) {
    int64_t now_ms = timestamp_now_ms();
    bool may_have_changed = !stamps->is_reliable;
    stamps->is_reliable = true;
    for (size_t i = 0; i < stamps->len; i++) {
        may_have_changed |= renew(&stamps->items[i]);
        stamps->is_reliable &= has_settled(&stamps->items[i], now_ms);
    }
    return may_have_changed;
}

void folder_stamps_free(struct folder_stamps *stamps) {
    for (size_t i = 0; i < stamps->len; i++)
        free(stamps->items[i].path);
    free(stamps->items);
    *stamps = (struct folder_stamps){0};
}
