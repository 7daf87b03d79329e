#include "checkpoint/tracker.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "checkpoint/compare.h"
#include "checkpoint/journal.h"
#include "checkpoint/reserve.h"
#include "checkpoint/scanner.h"
#include "checkpoint/turn.h"

#define REPORT_MAX_BYTES (16 * KIB) /* of names in one audit record */
#define NAMED_LEFT_OUT_MAX 5
#define CLOCK_SLACK_NS 3000000000U /* a file system's clock may lag ours by a tick */
#define SHARED_SCAN_MIN_ITEMS 2000 /* fewer are scanned in a few milliseconds */
#define SHARED_SCAN_LIFE 4         /* in multiples of the time that it took */

/* A scan in the middle of a step, which serves the records of the calls that end soon after. */
struct shared_scan {
    struct item tree;
    uint64_t generation;
    int64_t expires_ms;
};

struct tracker {
    struct store *store;
    char *workspace;
    struct scanner scanner;
    int journal;
    uint64_t opened_ns;
    struct journal_step step; /* the one in progress */
    struct shared_scan shared;
    struct barrier_watch watch;
    size_t open_calls;
    bool saw_changes;
};

struct report {
    cJSON *files;
    const struct barriers *barriers;
    size_t bytes;
    size_t omitted;
};

static int report_change(void *context, const char *path, const struct item *before,
                         const struct item *after, struct error *err) {
    struct report *report = context;
    if (after->kind == ITEM_DAMAGED)
        return -1; /* `err` names the object */
    if (barriers_find(report->barriers, path) != NULL)
        return 0;
    if ((report->bytes += strlen(path) + sizeof "\"\",") > REPORT_MAX_BYTES) {
        report->omitted++;
        return 0;
    }
    AUTO_BUF struct buf name = {0};
    item_put_path(&name, "", path);
    if ((after->kind != ITEM_ABSENT ? after : before)->kind == ITEM_FOLDER)
        buf_add_char(&name, '/');
    cJSON *list = cJSON_GetObjectItem(report->files, compare_verb(before, after));
    jtree_append_string(list, buf_str(&name));
    if (item_is_left_out(before) || item_is_left_out(after)) {
        if ((list = cJSON_GetObjectItem(report->files, "not_covered")) == NULL)
            list = cJSON_AddArrayToObject(report->files, "not_covered");
        jtree_append_string(list, buf_str(&name));
    }
    return buf_check(&name, err);
}

static int report_step(struct tracker *tracker, const struct journal_step *step, cJSON *files,
                       struct error *err) {
    struct report report = {files, .barriers = &tracker->watch.barriers};
    cJSON_AddArrayToObject(files, "added");
    cJSON_AddArrayToObject(files, "changed");
    cJSON_AddArrayToObject(files, "deleted");
    if (compare_trees(tracker->store, &step->before, &step->after, report_change, &report, err) < 0)
        return -1;
    if (report.omitted > 0)
        cJSON_AddNumberToObject(files, "omitted", (double)report.omitted);
    if (step->after.left_out > 0)
        cJSON_AddNumberToObject(files, "left_out", step->after.left_out);
    if (step->first_call != step->last_call) {
        cJSON *shared = cJSON_AddObjectToObject(files, "shared");
        cJSON_AddNumberToObject(shared, "first", (double)step->first_call);
        cJSON_AddNumberToObject(shared, "last", (double)step->last_call);
    }
    return 0;
}

/* What a call has done is recorded as far as a full disk allows. But no call begins unless every
 * covered file is in the store. */
static int scan(struct tracker *tracker, bool is_ending, struct item *tree, struct error *err) {
    tracker->scanner.skips_what_does_not_fit = is_ending;
    if (is_ending)
        reserve_release_if_needed(tracker->store->top_fd, RESERVE_FOR_BOXES);
    if (scanner_take(&tracker->scanner, tree, err) < 0)
        return -1;
    barrier_watch_update(&tracker->watch);
    return 0;
}

/* Ends the step in progress with a checkpoint, reports on it if there are `files`, and begins the
 * next. */
static int advance_locked(struct tracker *tracker, enum step_kind next, uint64_t call, cJSON *files,
                          struct error *err) {
    struct journal_step ended = tracker->step;
    if (scan(tracker, ended.kind != STEP_NONE && next != STEP_CALLS, &ended.after, err) < 0)
        return -1;
    bool has_changes = ended.kind != STEP_NONE && journal_step_has_changes(&ended);
    /* Each step with changes repeats the barriers, so that one damaged line cannot lose them. */
    bool records_barriers = tracker->watch.has_changed || has_changes;
    struct mark mark = {ended.after, next, call, ended.is_late,
                        records_barriers ? &tracker->watch.barriers : NULL};
    if (journal_mark(tracker->journal, &mark, err) < 0)
        return -1;
    tracker->watch.has_changed = false;
    tracker->shared = (struct shared_scan){0};
    tracker->step = (struct journal_step){next, call, call, .before = ended.after};
    if (ended.kind == STEP_NONE || next == STEP_NONE)
        scanner_remember(&tracker->scanner);
    tracker->saw_changes |= has_changes;
    return files != NULL ? report_step(tracker, &ended, files, err) : 0;
}

static int advance(struct tracker *tracker, enum step_kind next, uint64_t call, cJSON *files,
                   struct error *err) {
    bool is_idle = tracker->step.kind == STEP_IDLE;
    AUTO_FD int turn = is_idle ? turn_take_for_box(tracker->store, tracker->workspace, err) : -1;
    if (is_idle && turn < 0)
        return -1;
    int result = store_lock(tracker->store, false, err);
    if (result == 0)
        result = advance_locked(tracker, next, call, files, err);
    store_unlock(tracker->store);
    return result;
}

static int start(struct tracker *tracker, const char *id, struct error *err) {
    const struct scanner *scanner = &tracker->scanner;
    AUTO_FD int turn = turn_take_for_box(tracker->store, tracker->workspace, err);
    if (turn < 0 || store_lock(tracker->store, false, err) < 0)
        return -1;
    tracker->journal =
        journal_create(tracker->store, id, scanner->workspace, scanner->coverage, err);
    if (tracker->journal < 0)
        return -1;
    if (advance(tracker, STEP_IDLE, 0, NULL, err) < 0) {
        journal_remove(tracker->store, id);
        return -1;
    }
    reserve_fill(tracker->store->top_fd);
    return 0;
}

struct tracker *tracker_open(const char *id, const char *workspace, const struct coverage *coverage,
                             struct barriers *barriers, struct error *err) {
    struct store *store = store_open(err);
    if (store == NULL)
        return NULL;
    struct tracker *tracker = NEW(struct tracker);
    char *copy = text_copy(span_of(workspace));
    *tracker = (struct tracker){store, copy, .scanner = {store, copy, .coverage = coverage},
                                .journal = -1, .opened_ns = stamp_now_ns()};
    barrier_watch_start(&tracker->watch, barriers, workspace);
    if (start(tracker, id, err) == 0)
        return tracker;
    tracker_close(tracker);
    return NULL;
}

void tracker_close(struct tracker *tracker) {
    if (tracker == NULL)
        return;
    fd_close(&tracker->journal);
    scanner_free(&tracker->scanner);
    barrier_watch_free(&tracker->watch);
    store_close(&tracker->store);
    free(tracker->workspace);
    free(tracker);
}

/* The step in progress ends first, as the new mounts say nothing about it. If it cannot be ended,
 * nothing counts as read-only from here on. */
void tracker_set_barriers(struct tracker *tracker, struct barriers *barriers) {
    struct error ignored; /* the next call's checkpoint reports a failure that lasts */
    if (tracker->open_calls > 0 || advance(tracker, STEP_IDLE, 0, NULL, &ignored) < 0)
        barriers_free(barriers);
    barrier_watch_start(&tracker->watch, barriers, tracker->scanner.workspace);
}

struct description {
    struct buf *out;
    size_t count;
};

static int describe(void *context, const char *path, const struct item *before,
                    const struct item *after, struct error *err) {
    (void)before;
    struct description *description = context;
    if (description->count++ >= NAMED_LEFT_OUT_MAX)
        return 0;
    buf_add_str(description->out, description->count == 1 ? "checkpoints leave out " : ", ");
    item_put_path(description->out, "", path);
    buf_printf(description->out, " (%s)", item_reason(after->kind));
    return buf_check(description->out, err);
}

int tracker_describe_left_out(struct tracker *tracker, struct buf *out, struct error *err) {
    struct description description = {out, 0};
    if (compare_left_out(tracker->store, &tracker->step.before, describe, &description, err) < 0)
        return -1;
    if (description.count > NAMED_LEFT_OUT_MAX)
        buf_printf(out, " and %zu more", description.count - NAMED_LEFT_OUT_MAX);
    return buf_check(out, err);
}

int tracker_begin(struct tracker *tracker, uint64_t call, struct error *err) {
    int result = tracker->open_calls > 0 ? journal_join(tracker->journal, call, err)
                                         : advance(tracker, STEP_CALLS, call, NULL, err);
    if (result < 0)
        return -1;
    tracker->step.last_call = call;
    tracker->open_calls++;
    return 0;
}

static bool can_share_scan(const struct tracker *tracker) {
    return tracker->scanner.root.extent >= SHARED_SCAN_MIN_ITEMS &&
           tracker->shared.generation == tracker->store->generation &&
           clock_ms() < tracker->shared.expires_ms;
}

static int report_locked(struct tracker *tracker, cJSON *files, struct error *err) {
    struct journal_step so_far = tracker->step;
    bool shares = can_share_scan(tracker);
    if (!shares) {
        int64_t began_ms = clock_ms();
        struct shared_scan fresh = {.generation = tracker->store->generation};
        if (scan(tracker, true, &fresh.tree, err) < 0)
            return -1;
        int64_t ended_ms = clock_ms();
        fresh.expires_ms = ended_ms + SHARED_SCAN_LIFE * (ended_ms - began_ms + 1);
        tracker->shared = fresh;
    }
    so_far.after = tracker->shared.tree;
    if (report_step(tracker, &so_far, files, err) < 0)
        return -1;
    if (shares)
        cJSON_AddTrueToObject(files, "from_earlier_scan");
    return 0;
}

int tracker_report(struct tracker *tracker, cJSON *files, struct error *err) {
    int result = store_lock(tracker->store, false, err);
    if (result == 0)
        result = report_locked(tracker, files, err);
    store_unlock(tracker->store);
    return result;
}

int tracker_end(struct tracker *tracker, cJSON *files, struct error *err) {
    if (--tracker->open_calls > 0)
        return tracker_report(tracker, files, err);
    int result = advance(tracker, STEP_IDLE, 0, files, err);
    tracker->step.is_late = tracker->step.kind == STEP_CALLS;
    return result;
}

int tracker_stopping(struct tracker *tracker, struct error *err) {
    return tracker->step.kind == STEP_IDLE ? advance(tracker, STEP_SHUTDOWN, 0, NULL, err) : 0;
}

int tracker_finish(struct tracker *tracker, cJSON *files, struct error *err) {
    scanner_distrust(&tracker->scanner, tracker->opened_ns - CLOCK_SLACK_NS);
    return advance(tracker, STEP_NONE, 0, tracker->step.kind != STEP_IDLE ? files : NULL, err);
}

bool tracker_saw_changes(const struct tracker *tracker) {
    return tracker->saw_changes;
}
