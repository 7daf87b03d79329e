/* The model's way into the code under test. */
#include "unit/checkpoint/model.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checkpoint/patch.h"

static unsigned calls_until_kill; /* 0 for never */

static void count_towards_kill(void) {
    if (calls_until_kill > 0 && --calls_until_kill == 0)
        (void)raise(SIGKILL);
}

/* These two stand in front of the C library's, throughout the unit tests. */

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    static int (*real)(int, const char *, int, const char *);
    if (real == NULL)
        *(void **)&real = dlsym(RTLD_NEXT, "renameat");
    count_towards_kill();
    return real(from_folder, from, to_folder, to);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int unlinkat(int folder, const char *name, int flags) {
    static int (*real)(int, const char *, int);
    if (real == NULL)
        *(void **)&real = dlsym(RTLD_NEXT, "unlinkat");
    count_towards_kill();
    return real(folder, name, flags);
}

struct tracker *model_open_box(const char *workspace, const struct coverage *coverage,
                               struct error *err) {
    AUTO_BARRIERS struct barriers barriers = {0};
    strv_add(&barriers.read_only, MODEL_READ_ONLY);
    return tracker_open(MODEL_BOX, workspace, coverage, &barriers, err);
}

static void log_actions(const struct undo_plan *undo_plan) {
    for (size_t i = 0; i < undo_plan->len; i++) {
        const struct action *action = &undo_plan->actions[i];
        const char *why = action->conflict != NULL ? action->conflict : action->remark;
        model_log("  %s, from kind %c to %c %s", action->path,
                  action->now.kind != ITEM_ABSENT ? action->now.kind : '-',
                  action->want.kind != ITEM_ABSENT ? action->want.kind : '-',
                  why != NULL ? why : "");
    }
}

static struct attempt undo_until(const char *id, struct selection selection, bool force,
                                 unsigned nth) {
    AUTO_UNDO struct undo undo = {0};
    struct attempt attempt = {0};
    attempt.has_failed = undo_prepare(&undo, id, selection, &attempt.err) < 0;
    if (attempt.has_failed)
        return attempt;
    log_actions(&undo.undo_plan);
    attempt.is_held_up = undo_is_held_up(&undo);
    attempt.is_inexact = undo.history.is_inexact;
    attempt.is_refused =
        !force && (undo.undo_plan.conflicts > 0 || (undo.history.is_inexact && undo.edits > 0));
    calls_until_kill = nth;
    if (!attempt.is_refused && undo.edits > 0)
        attempt.has_failed = undo_perform(&undo, &attempt.err) < 0;
    return attempt;
}

struct attempt model_undo(const char *id, struct selection selection, bool force) {
    return undo_until(id, selection, force, 0);
}

bool model_undo_until_killed(const char *id, struct selection selection, bool force, unsigned nth) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        (void)undo_until(id, selection, force, nth);
        _exit(0);
    }
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        model_fail("the undo crashed");
    return status != 0;
}

int model_diff(const char *id, struct error *err) {
    AUTO_HISTORY struct history history = {0};
    AUTO_BUF struct buf text = {0};
    if (history_open(&history, id, err) < 0 ||
        history_select(&history, (struct selection){0}, err) < 0)
        return -1;
    for (size_t i = 0; i < history.changes.len; i++)
        if (patch_write(history.store, &history.changes.items[i], (struct patch_style){0}, &text,
                        &(struct patch_counts){0}, err) < 0)
            return -1;
    return 0;
}
