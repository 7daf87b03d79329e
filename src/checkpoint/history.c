#include "checkpoint/history.h"

#include "checkpoint/compare.h"
#include "checkpoint/reserve.h"

#define SHARED_NOTES_MAX 5
#define NAMED_PATHS_MAX 5

/* Where the paths that a walk visits go. Those whose list is NULL are dropped. */
struct gathering {
    struct changes *changes;
    size_t step;
    const struct barriers *barriers; /* NULL to take no notice of them */
    struct strv *changed_barriers;   /* each read-only path in which something changed, once */
    struct changes *damaged;
};

static int gather(void *context, const char *path, const struct item *before,
                  const struct item *after, struct error *err) {
    const struct gathering *gathering = context;
    const char *barrier =
        gathering->barriers != NULL ? barriers_find(gathering->barriers, path) : NULL;
    if (barrier != NULL) {
        if (gathering->changed_barriers != NULL && !strv_has(gathering->changed_barriers, barrier))
            strv_add(gathering->changed_barriers, barrier);
        return 0;
    }
    struct changes *list = after->kind == ITEM_DAMAGED ? gathering->damaged : gathering->changes;
    struct change change = {.before = *before, .after = *after, .step = gathering->step};
    return list != NULL ? changes_add(list, path, change, err) : 0;
}

int history_open(struct history *history, const char *id, struct error *err) {
    if ((history->store = store_open(err)) == NULL)
        return -1;
    if (store_lock(history->store, false, err) < 0)
        return -1;
    history->is_running = journal_is_in_use(history->store, id);
    if (journal_load(history->store, id, &history->journal, err) < 0)
        return -1;
    history->was_cut_short = history->journal.steps[history->journal.len - 1].is_open;
    /* A box must not be able to prevent its undo by filling the workspace. */
    history->journal.coverage.max_total_bytes = COVERAGE_TOTAL_MAX_BYTES;
    history->scanner =
        (struct scanner){history->store, history->journal.workspace,
                         .coverage = &history->journal.coverage, .skips_what_does_not_fit = true};
    return 0;
}

int history_look(struct history *history, struct error *err) {
    reserve_release_if_needed(history->store->top_fd, RESERVE_FOR_BOXES);
    reserve_release_if_needed(history->store->top_fd, RESERVE_FOR_UNDO);
    return scanner_take(&history->scanner, &history->now, err);
}

static bool is_selected(const struct journal_step *step, struct selection selection) {
    if (selection.call != 0)
        return step->first_call <= selection.call && selection.call <= step->last_call;
    return selection.all || step->kind != STEP_IDLE;
}

static int close_step(struct history *history, struct journal_step *step, struct error *err) {
    if (step->is_open && history->now.kind == ITEM_ABSENT && history_look(history, err) < 0)
        return error_wrap(err, "cannot read the workspace as it is now");
    if (step->is_open && history->is_running)
        strv_addf(&history->notes, "%s is still running, so this is the state so far",
                  history->journal.id);
    else if (step->is_open || step->is_late)
        strv_addf(&history->notes,
                  "no checkpoint could be taken when %s ended, so later edits, yours too, are "
                  "counted as its own",
                  step->kind == STEP_CALLS ? "a call" : "the box");
    /* The time between calls is taken only on request, and then with the user's edits. */
    bool is_resting = history->is_running && step->kind == STEP_IDLE;
    history->is_inexact |= (step->is_open && !is_resting) || step->is_late || step->has_lost_lines;
    if (step->is_open) {
        step->after = history->now;
        step->ended_ms = INT64_MAX;
    }
    step->is_open = false;
    return 0;
}

/* Whether a call of `other` was open during a selected step that changed something. */
static bool overlaps(const struct journal *own, const struct journal *other, bool other_runs,
                     struct selection selection) {
    for (size_t i = 0, j = 0; i < own->len && j < other->len;) {
        const struct journal_step *ours = &own->steps[i];
        const struct journal_step *theirs = &other->steps[j];
        int64_t their_end = !theirs->is_open ? theirs->ended_ms
                            : other_runs     ? INT64_MAX
                                             : theirs->began_ms;
        if (is_selected(ours, selection) && journal_step_has_changes(ours) &&
            theirs->kind == STEP_CALLS && theirs->began_ms < ours->ended_ms &&
            ours->began_ms < their_end)
            return true;
        if (ours->ended_ms < their_end)
            i++;
        else
            j++;
    }
    return false;
}

static int note_other_boxes(struct history *history, struct selection selection,
                            struct error *err) {
    const struct journal *own = &history->journal;
    AUTO_STRV struct strv ids = {0};
    if (journal_list(&ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.len; i++) {
        AUTO_JOURNAL struct journal other = {0};
        if (strcmp(ids.items[i], own->id) == 0 ||
            journal_load(history->store, ids.items[i], &other, NULL) < 0 ||
            strcmp(other.workspace, own->workspace) != 0)
            continue;
        bool runs = journal_is_in_use(history->store, other.id);
        if (overlaps(own, &other, runs, selection))
            strv_addf(&history->notes,
                      "%s was at work in this workspace at the same time; some of these changes "
                      "may be its",
                      other.id);
        const struct journal_step *last = &other.steps[other.len - 1];
        if (runs && last->is_open && last->kind == STEP_CALLS && history->busy_box == NULL) {
            history->busy_box = other.id;
            other.id = NULL;
        }
    }
    return 0;
}

static int note_idle_changes(struct history *history, struct error *err) {
    AUTO_CHANGES struct changes idle = {0};
    for (size_t i = 0; i < history->journal.len; i++) {
        const struct journal_step *step = &history->journal.steps[i];
        if (step->kind == STEP_IDLE && journal_step_has_changes(step) &&
            compare_trees(history->store, &step->before, &step->after, gather,
                          &(struct gathering){
                              &idle, i, .barriers = journal_barriers(&history->journal, step)},
                          err) < 0)
            return -1;
    }
    changes_sort(&idle);
    changes_merge_across_gaps(&idle);
    if (idle.len > 0)
        strv_addf(&history->notes,
                  "%zu path%s changed while no call was open, by you or by a process in the box; "
                  "--all includes such changes",
                  idle.len, idle.len == 1 ? "" : "s");
    return 0;
}

/* What was left out at the start and at the end. Whatever came and went is among the changes. */
static int gather_left_out(struct history *history, const struct journal_step *first,
                           const struct journal_step *last, struct error *err) {
    if (compare_left_out(history->store, &first->before, gather,
                         &(struct gathering){&history->left_out, .step = 0}, err) < 0)
        return -1;
    if (compare_left_out(history->store, last->is_open ? &last->before : &last->after, gather,
                         &(struct gathering){&history->left_out, .step = 1}, err) < 0)
        return -1;
    changes_sort(&history->left_out);
    changes_merge_across_gaps(&history->left_out);
    return 0;
}

static int no_such_call(const struct journal *journal, uint64_t call, struct error *err) {
    return error_set(err, "%s has no checkpoint for call %llu; `mcp-box logs %s` lists its calls",
                     journal->id, (unsigned long long)call, journal->id);
}

static void note_barriers(struct history *history, const struct strv *changed_barriers) {
    AUTO_BUF struct buf note = {0};
    for (size_t i = 0; i < min_size(changed_barriers->len, NAMED_PATHS_MAX); i++) {
        buf_add_str(&note, i > 0 ? ", " : "");
        item_put_path(&note, "", changed_barriers->items[i]);
    }
    if (changed_barriers->len > NAMED_PATHS_MAX)
        buf_printf(&note, " and %zu more", changed_barriers->len - NAMED_PATHS_MAX);
    if (changed_barriers->len > 0)
        strv_addf(&history->notes,
                  "the box could not write to %s, so what changed there is not counted as its own",
                  buf_str(&note));
}

static void note_damage(struct history *history) {
    const struct journal *journal = &history->journal;
    changes_sort(&history->damaged);
    for (size_t i = 0, count = 0; i < history->damaged.len; i += count) {
        AUTO_BUF struct buf path = {0};
        changes_find(&history->damaged, history->damaged.items[i].path, &count);
        item_put_path(&path, "", history->damaged.items[i].path);
        strv_addf(&history->notes,
                  "the store's listing of the folder %s is damaged, so some changes in it are "
                  "not known",
                  buf_str(&path));
    }
    if (journal->damaged_lines > 0)
        strv_addf(&history->notes,
                  "%s/boxes/%s" JOURNAL_SUFFIX " has %zu damaged line%s, so edits of yours around "
                  "that time may be counted as the box's",
                  history->store->path, journal->id, journal->damaged_lines,
                  journal->damaged_lines == 1 ? "" : "s");
}

static int gather_step(struct history *history, size_t index, struct strv *changed_barriers,
                       struct error *err) {
    const struct journal_step *step = &history->journal.steps[index];
    struct gathering gathering = {&history->changes, index,
                                  journal_barriers(&history->journal, step), changed_barriers,
                                  &history->damaged};
    return compare_trees(history->store, &step->before, &step->after, gather, &gathering, err);
}

int history_select(struct history *history, struct selection selection, struct error *err) {
    struct journal *journal = &history->journal;
    const struct journal_step *only = NULL;
    AUTO_STRV struct strv changed_barriers = {0};
    for (size_t i = 0, shared = 0; i < journal->len; i++) {
        struct journal_step *step = &journal->steps[i];
        if (!is_selected(step, selection))
            continue;
        if (close_step(history, step, err) < 0)
            return -1;
        if (gather_step(history, i, &changed_barriers, err) < 0)
            return -1;
        if (step->first_call != step->last_call && journal_step_has_changes(step) &&
            shared++ < SHARED_NOTES_MAX)
            strv_addf(&history->notes, "calls %llu to %llu overlapped, and share one checkpoint",
                      (unsigned long long)step->first_call, (unsigned long long)step->last_call);
        only = selection.call != 0 ? step : NULL;
    }
    if (selection.call != 0 && only == NULL)
        return no_such_call(journal, selection.call, err);
    changes_sort(&history->changes);
    note_barriers(history, &changed_barriers);
    note_damage(history);
    if (gather_left_out(history, only != NULL ? only : &journal->steps[0],
                        only != NULL ? only : &journal->steps[journal->len - 1], err) < 0)
        return -1;
    if (note_other_boxes(history, selection, err) < 0)
        return -1;
    if (only == NULL && !selection.all && note_idle_changes(history, err) < 0)
        return -1;
    return 0;
}

void history_free(struct history *history) {
    changes_free(&history->changes);
    changes_free(&history->left_out);
    changes_free(&history->damaged);
    strv_free(&history->notes);
    free(history->busy_box);
    scanner_free(&history->scanner);
    journal_free(&history->journal);
    store_close(&history->store);
    *history = (struct history){0};
}
