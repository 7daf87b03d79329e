#include "checkpoint/tracker.h"

#include <unistd.h>

#include "base/file.h"
#include "checkpoint/compare.h"
#include "checkpoint/journal.h"
#include "checkpoint/scanner.h"

#define REPORT_MAX_BYTES (16 * KIB) /* of names in one audit record */
#define NAMED_LEFT_OUT_MAX 5
#define CLOCK_SLACK_NS 3000000000U /* a file system's clock may lag ours by a tick */

struct tracker {
    struct vault *vault;
    struct scanner scanner;
    int journal;
    uint64_t opened_ns;
    struct step step; /* the one in progress */
    size_t open_calls;
    bool saw_changes;
};

struct report {
    cJSON *files;
    size_t bytes;
    size_t omitted;
};

static int report_change(void *context, const char *path, const struct item *before,
                         const struct item *after, struct error *err) {
    struct report *report = context;
    if ((report->bytes += strlen(path) + sizeof "\"\",") > REPORT_MAX_BYTES) {
        report->omitted++;
        return 0;
    }
    AUTO_BUF struct buf name = {0};
    item_put_path(&name, "", path);
    if ((after->kind != ITEM_ABSENT ? after : before)->kind == ITEM_FOLDER)
        buf_add_char(&name, '/');
    cJSON *list = cJSON_GetObjectItem(report->files, compare_verb(before, after));
    document_append_string(list, buf_str(&name));
    if (item_is_left_out(before) || item_is_left_out(after)) {
        if ((list = cJSON_GetObjectItem(report->files, "not_covered")) == NULL)
            list = cJSON_AddArrayToObject(report->files, "not_covered");
        document_append_string(list, buf_str(&name));
    }
    return buf_check(&name, err);
}

static int report_step(struct vault *vault, const struct step *step, cJSON *files,
                       struct error *err) {
    struct report report = {.files = files};
    cJSON_AddArrayToObject(files, "added");
    cJSON_AddArrayToObject(files, "changed");
    cJSON_AddArrayToObject(files, "deleted");
    if (compare_trees(vault, &step->before, &step->after, report_change, &report, err) < 0)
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

/* Ends the step in progress with a checkpoint, reports on it if there are `files`, and begins the
 * next. */
static int advance_locked(struct tracker *tracker, enum step_kind next, uint64_t call, cJSON *files,
                          struct error *err) {
    struct step ended = tracker->step;
    if (scanner_take(&tracker->scanner, &ended.after, err) < 0 ||
        journal_mark(tracker->journal, &ended.after, next, call, ended.is_late, err) < 0)
        return -1;
    tracker->step = (struct step){next, call, call, .before = ended.after};
    if (ended.kind == STEP_NONE || next == STEP_NONE)
        scanner_remember(&tracker->scanner);
    tracker->saw_changes |=
        ended.kind != STEP_NONE && (ended.before.mode != ended.after.mode ||
                                    object_id_compare(&ended.before.id, &ended.after.id) != 0);
    return files != NULL ? report_step(tracker->vault, &ended, files, err) : 0;
}

static int advance(struct tracker *tracker, enum step_kind next, uint64_t call, cJSON *files,
                   struct error *err) {
    int result = vault_lock(tracker->vault, false, err);
    if (result == 0)
        result = advance_locked(tracker, next, call, files, err);
    vault_unlock(tracker->vault);
    return result;
}

static int start(struct tracker *tracker, const char *id, struct error *err) {
    const struct scanner *scanner = &tracker->scanner;
    if (vault_lock(tracker->vault, false, err) < 0)
        return -1;
    tracker->journal =
        journal_create(tracker->vault, id, scanner->workspace, scanner->coverage, err);
    if (tracker->journal < 0)
        return -1;
    if (advance(tracker, STEP_IDLE, 0, NULL, err) == 0)
        return 0;
    AUTO_FREE char *path = journal_path(tracker->vault, id);
    if (path != NULL)
        (void)unlink(path);
    return -1;
}

struct tracker *tracker_open(const char *id, const char *workspace, const struct coverage *coverage,
                             struct error *err) {
    struct tracker *tracker = malloc(sizeof *tracker);
    if (tracker == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    struct vault *vault = vault_open(err);
    *tracker = (struct tracker){vault, .scanner = {vault, workspace, .coverage = coverage},
                                .journal = -1, .opened_ns = stamp_now_ns()};
    if (vault != NULL && start(tracker, id, err) == 0)
        return tracker;
    tracker_close(tracker);
    return NULL;
}

void tracker_close(struct tracker *tracker) {
    if (tracker == NULL)
        return;
    fd_close(&tracker->journal);
    scanner_free(&tracker->scanner);
    vault_close(&tracker->vault);
    free(tracker);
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
    if (compare_left_out(tracker->vault, &tracker->step.before, describe, &description, err) < 0)
        return -1;
    if (description.count > NAMED_LEFT_OUT_MAX)
        buf_printf(out, " and %zu more", description.count - NAMED_LEFT_OUT_MAX);
    return buf_check(out, err);
}

int tracker_begin(struct tracker *tracker, uint64_t call, struct error *err) {
    if ((tracker->open_calls > 0 ? journal_join(tracker->journal, call, err)
                                 : advance(tracker, STEP_CALLS, call, NULL, err)) < 0)
        return -1;
    tracker->step.last_call = call;
    tracker->open_calls++;
    return 0;
}

/* While other calls are open, the step goes on, and this call's record has what it did so far. */
static int report_so_far(struct tracker *tracker, cJSON *files, struct error *err) {
    struct step so_far = tracker->step;
    int result = vault_lock(tracker->vault, false, err);
    if (result == 0)
        result = scanner_take(&tracker->scanner, &so_far.after, err);
    if (result == 0)
        result = report_step(tracker->vault, &so_far, files, err);
    vault_unlock(tracker->vault);
    return result;
}

int tracker_end(struct tracker *tracker, cJSON *files, struct error *err) {
    if (--tracker->open_calls > 0)
        return report_so_far(tracker, files, err);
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
