#include "checkpoint/restore.h"

#include "checkpoint/swap.h"

enum pass {
    PASS_NONE,
    PASS_REMOVE,
    PASS_SHRINK, /* a file gives way to something smaller */
    PASS_REST,
};

struct restore_job {
    struct swap swap;
    enum pass pass;
};

struct restore {
    struct history *history;
    const char *aside;
    size_t unfit; /* how many jobs the disk had no room for; `err` tells of the first */
    struct error *err;
};

static uint64_t bytes_at(const struct history *history, const char *path, size_t part) {
    AUTO_FREE char *whole = database_part_path(path, part);
    const struct node *node = node_at(&history->scanner.root, whole);
    return node != NULL ? node->stamp.size : 0;
}

static enum pass pass_for(const struct history *history, const struct swap *swap) {
    uint64_t held = 0;
    bool changes = false;
    bool wants_any = false;
    for (size_t i = 0; i < swap->parts; i++) {
        changes |= !item_same(&swap->now[i], &swap->want[i]);
        wants_any |= swap->want[i].kind != ITEM_ABSENT;
        if (swap->now[i].kind == ITEM_FILE)
            held += bytes_at(history, swap->path, i);
    }
    if (!changes)
        return PASS_NONE;
    if (!wants_any)
        return PASS_REMOVE;
    return held > 0 && held > swap_wanted_bytes(history->store, swap) ? PASS_SHRINK : PASS_REST;
}

/* Once the disk is full, a path may also fail for want of a folder that did not fit. */
static int run_job(struct restore *restore, const struct restore_job *job) {
    struct error why;
    int result = swap_perform(restore->history, restore->aside, &job->swap, &why);
    if (result == 0)
        return 0;
    if (restore->unfit == 0) {
        AUTO_BUF struct buf path = {0};
        item_put_path(&path, "", job->swap.path);
        error_format(restore->err, "%s %.300s: %s",
                     result == SWAP_DISK_FULL ? "cannot put back" : "stopped at", buf_str(&path),
                     why.text);
    }
    if (result != SWAP_DISK_FULL && restore->unfit == 0)
        return -1;
    restore->unfit++;
    return 0;
}

/* Removals go from the inside out, and the rest from the outside in. */
static int run_jobs(struct restore *restore, const struct restore_job *jobs, size_t count) {
    for (enum pass pass = PASS_REMOVE; pass <= PASS_REST; pass++)
        for (size_t i = 0; i < count; i++) {
            const struct restore_job *job = &jobs[pass == PASS_REMOVE ? count - 1 - i : i];
            if (job->pass == pass && run_job(restore, job) < 0)
                return -1;
        }
    return 0;
}

/* What filled the disk is often over the size limit, and only the user may delete that. */
static int explain_full_disk(const struct restore *restore, const struct undo_plan *undo_plan) {
    AUTO_BUF struct buf text = {0};
    const char *largest = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < undo_plan->len; i++) {
        const struct action *action = &undo_plan->actions[i];
        uint64_t bytes = bytes_at(restore->history, action->path, PART_MAIN);
        if ((action->now.kind == ITEM_LARGE || action->now.kind == ITEM_NO_ROOM) && bytes > most) {
            largest = action->path;
            most = bytes;
        }
    }
    buf_add_str(&text, error_text(restore->err));
    if (restore->unfit > 1)
        buf_printf(&text, ", and likewise %zu more", restore->unfit - 1);
    buf_add_str(&text, ". Free some room");
    if (largest != NULL) {
        buf_add_str(&text, " (");
        item_put_path(&text, "", largest);
        buf_printf(&text, " has %llu KiB that no checkpoint holds, so undo does not delete it)",
                   (unsigned long long)(most / KIB));
    }
    return error_set(restore->err, "%s", buf_str(&text));
}

int restore_all(struct history *history, const struct undo_plan *undo_plan, const char *aside,
                struct error *err) {
    const struct database_actions *databases = &undo_plan->databases;
    AUTO_FREE struct restore_job *jobs =
        memory_alloc(undo_plan->len + databases->len, sizeof *jobs);
    size_t count = 0;
    for (size_t i = 0; i < undo_plan->len; i++) {
        const struct action *action = &undo_plan->actions[i];
        if (!action->is_database_part)
            jobs[count++].swap = (struct swap){action->path, &action->now, &action->want, 1};
    }
    /* Last, so that they are removed before their folders, and restored after. */
    for (size_t i = 0; i < databases->len; i++) {
        const struct database_action *action = &databases->items[i];
        jobs[count++].swap = (struct swap){action->path, action->now, action->want, DATABASE_PARTS};
    }
    for (size_t i = 0; i < count; i++)
        jobs[i].pass = pass_for(history, &jobs[i].swap);
    struct restore restore = {history, aside, .err = err};
    if (run_jobs(&restore, jobs, count) < 0)
        return -1;
    return restore.unfit > 0 ? explain_full_disk(&restore, undo_plan) : 0;
}
