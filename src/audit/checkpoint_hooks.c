#include "audit/checkpoint_hooks.h"

#include "base/json.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/say.h"

static int check_out_of_reach(const struct mounts *mounts, struct error *err) {
    AUTO_FREE char *named = dirs_path(DIR_STATE, "checkpoints", err);
    AUTO_FREE char *store = named != NULL ? path_real(named, err) : NULL;
    if (store == NULL)
        return -1;
    for (size_t i = 0; i < mounts->len; i++) {
        const char *source = mounts->items[i].source;
        if (mounts->items[i].writable && (path_within(store, source) || path_within(source, store)))
            return error_set(err,
                             "the box could change its own checkpoints in %s through %s; set "
                             "XDG_STATE_HOME to a folder that it cannot reach",
                             store, source);
    }
    return 0;
}

static void say_other_mounts(const struct mounts *mounts, const struct mount *workspace) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (mount->writable && !mount->is_copy && mount->role != MOUNT_HOME &&
            (workspace == NULL || !path_within(mount->source, workspace->source)))
            say("checkpoints cover only a --workspace, and not %s", mount->target);
    }
}

static void find_barriers(const struct plan *plan, struct barriers *barriers) {
    const struct mount *workspace = mounts_with_role(&plan->mounts, MOUNT_WORKSPACE);
    barriers_from_mounts(barriers, &plan->mounts, workspace->source);
}

/* A command's whole run counts as one call. */
static int take_first(const struct plan *plan, const char *workspace, struct tracker **tracker,
                      struct buf *left_out, struct error *err) {
    AUTO_BARRIERS struct barriers barriers = {0};
    if (check_out_of_reach(&plan->mounts, err) < 0)
        return -1;
    find_barriers(plan, &barriers);
    *tracker = tracker_open(plan->id, workspace, &plan->spec->coverage, &barriers, err);
    if (*tracker == NULL)
        return -1;
    if (tracker_describe_left_out(*tracker, left_out, err) < 0)
        return -1;
    return plan->spec->is_command ? tracker_begin(*tracker, 1, err) : 0;
}

int checkpoint_hooks_open(const struct plan *plan, struct tracker **tracker, struct error *err) {
    const struct mount *workspace = mounts_with_role(&plan->mounts, MOUNT_WORKSPACE);
    if (!plan->spec->checkpoints)
        return 0;
    if (workspace != NULL && !workspace->writable)
        workspace = NULL;
    say_other_mounts(&plan->mounts, workspace);
    if (workspace == NULL)
        return 0;
    AUTO_BUF struct buf left_out = {0};
    if (take_first(plan, workspace->source, tracker, &left_out, err) < 0)
        return error_wrap(err, "cannot take a checkpoint, so the box was not started");
    if (left_out.len > 0)
        say("%s", buf_str(&left_out));
    return 0;
}

void checkpoint_hooks_mounts_changed(struct tracker *tracker, const struct plan *plan) {
    AUTO_BARRIERS struct barriers barriers = {0};
    if (tracker == NULL)
        return;
    find_barriers(plan, &barriers);
    tracker_set_barriers(tracker, &barriers);
}

int checkpoint_hooks_call_begins(struct tracker *tracker, uint64_t call, struct error *err) {
    if (tracker != NULL && tracker_begin(tracker, call, err) < 0)
        return error_wrap(err, "cannot take a checkpoint");
    return 0;
}

/* Without this checkpoint, what the shutdown changes counts as changed between calls. */
void checkpoint_hooks_stopping(struct tracker *tracker) {
    if (tracker != NULL)
        (void)tracker_stopping(tracker, NULL);
}

static void add_outcome(struct tracker *tracker,
                        int (*take)(struct tracker *, cJSON *, struct error *),
                        struct stderr_writer *errors, struct buf *fields) {
    AUTO_JTREE cJSON *files = cJSON_CreateObject();
    AUTO_BUF struct buf text = {0};
    struct error err;
    int result = take(tracker, files, &err);
    if (result >= 0)
        result = jtree_print(files, false, &text, &err);
    if (result < 0) {
        buf_add_str(fields, ",\"checkpoint_error\":");
        json_put_str(fields, err.text);
        stderr_writer_line(errors,
                           "mcp-box: warning: cannot take a checkpoint: ", span_of(err.text));
    } else if (cJSON_GetArraySize(files) > 0) {
        buf_printf(fields, ",\"files\":%s", buf_str(&text));
    }
}

void checkpoint_hooks_call_ends(struct tracker *tracker, struct stderr_writer *errors,
                                struct buf *fields) {
    if (tracker != NULL)
        add_outcome(tracker, tracker_end, errors, fields);
}

void checkpoint_hooks_call_goes_on(struct tracker *tracker, struct stderr_writer *errors,
                                   struct buf *fields) {
    if (tracker != NULL)
        add_outcome(tracker, tracker_report, errors, fields);
}

void checkpoint_hooks_exit(struct tracker *tracker, const char *id, struct stderr_writer *errors,
                           struct buf *fields) {
    if (tracker == NULL)
        return;
    add_outcome(tracker, tracker_finish, errors, fields);
    AUTO_BUF struct buf hint = {0};
    buf_printf(&hint, "the workspace changed; see `mcp-box diff %s`, or `mcp-box undo %s`", id, id);
    if (tracker_saw_changes(tracker))
        stderr_writer_line(errors, "mcp-box: ", buf_view(&hint));
}
