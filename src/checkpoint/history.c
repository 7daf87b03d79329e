#include "checkpoint/history.h"

#include "checkpoint/array.h"
#include "checkpoint/compare.h"

#define CHANGES_MAX_BYTES (512 * MIB)
#define SHARED_NOTES_MAX 5

struct gathering {
    struct changes *changes;
    size_t step;
};

static int gather(void *context, const char *path, const struct item *before,
                  const struct item *after, struct error *err) {
    struct gathering *gathering = context;
    struct changes *changes = gathering->changes;
    if ((changes->bytes += sizeof(struct change) + strlen(path)) > CHANGES_MAX_BYTES)
        return error_set(err, "there are too many changes to hold; take one call at a time, with "
                              "--call N");
    struct change *items = array_grow(changes->items, changes->len, sizeof *items);
    if (items == NULL)
        return error_no_memory(err);
    changes->items = items;
    items[changes->len] = (struct change){strdup(path), *before, *after, gathering->step};
    return items[changes->len++].path != NULL ? 0 : error_no_memory(err);
}

static int rank_of(char byte) {
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

static int compare_changes(const void *first, const void *second) {
    const struct change *a = first;
    const struct change *b = second;
    size_t i = 0;
    while (a->path[i] != '\0' && a->path[i] == b->path[i])
        i++;
    int order = rank_of(a->path[i]) - rank_of(b->path[i]);
    return order != 0 ? order : (a->step > b->step) - (a->step < b->step);
}

static void sort_changes(struct changes *changes) {
    if (changes->len > 0)
        qsort(changes->items, changes->len, sizeof *changes->items, compare_changes);
}

static void free_changes(struct changes *changes) {
    for (size_t i = 0; i < changes->len; i++)
        free(changes->items[i].path);
    free(changes->items);
    *changes = (struct changes){0};
}

static void merge(struct changes *changes, bool across_gaps) {
    size_t kept = 0;
    for (size_t i = 0; i < changes->len; i++) {
        struct change change = changes->items[i];
        struct change *last = kept > 0 ? &changes->items[kept - 1] : NULL;
        if (last == NULL || strcmp(last->path, change.path) != 0 ||
            !(across_gaps || item_same(&last->after, &change.before))) {
            changes->items[kept++] = change;
            continue;
        }
        free(change.path);
        last->after = change.after;
        if (item_same(&last->before, &last->after))
            free(changes->items[--kept].path);
    }
    changes->len = kept;
}

void changes_merge(struct changes *changes) {
    merge(changes, false);
}

int history_open(struct history *history, const char *id, struct error *err) {
    if ((history->vault = vault_open(err)) == NULL || vault_lock(history->vault, false, err) < 0)
        return -1;
    history->is_running = journal_is_in_use(history->vault, id);
    if (journal_load(history->vault, id, &history->journal, err) < 0)
        return -1;
    history->was_cut_short = history->journal.steps[history->journal.len - 1].is_open;
    /* A box must not be able to prevent its undo by filling the workspace. */
    history->journal.coverage.max_total_bytes = COVERAGE_TOTAL_MAX_BYTES;
    history->scanner = (struct scanner){history->vault, history->journal.workspace,
                                        .coverage = &history->journal.coverage};
    return 0;
}

static bool is_selected(const struct step *step, struct selection selection) {
    if (selection.call != 0)
        return step->first_call <= selection.call && selection.call <= step->last_call;
    return selection.all || step->kind != STEP_IDLE;
}

static bool changed_anything(const struct step *step) {
    return !step->is_open && (step->before.mode != step->after.mode ||
                              object_id_compare(&step->before.id, &step->after.id) != 0);
}

static int close_step(struct history *history, struct step *step, struct error *err) {
    if (step->is_open && scanner_take(&history->scanner, &step->after, err) < 0)
        return error_wrap(err, "cannot read the workspace as it is now");
    if (step->is_open && history->is_running)
        strv_addf(&history->notes, "%s is still running, so this is the state so far",
                  history->journal.id);
    else if (step->is_open || step->is_late)
        strv_addf(&history->notes,
                  "no checkpoint could be taken when %s ended, so later edits, yours too, are "
                  "counted as its own",
                  step->kind == STEP_CALLS ? "a call" : "the box");
    history->is_inexact |= step->is_open || step->is_late;
    if (step->is_open)
        step->ended_ms = INT64_MAX;
    step->is_open = false;
    return 0;
}

/* Whether a call of `rival` was open during a selected step that changed something. */
static bool overlaps(const struct journal *own, const struct journal *rival, bool rival_runs,
                     struct selection selection) {
    for (size_t i = 0, j = 0; i < own->len && j < rival->len;) {
        const struct step *ours = &own->steps[i];
        const struct step *theirs = &rival->steps[j];
        int64_t their_end = !theirs->is_open ? theirs->ended_ms
                            : rival_runs     ? INT64_MAX
                                             : theirs->began_ms;
        if (is_selected(ours, selection) && changed_anything(ours) && theirs->kind == STEP_CALLS &&
            theirs->began_ms < ours->ended_ms && ours->began_ms < their_end)
            return true;
        if (ours->ended_ms < their_end)
            i++;
        else
            j++;
    }
    return false;
}

static int note_rivals(struct history *history, struct selection selection, struct error *err) {
    const struct journal *own = &history->journal;
    AUTO_STRV struct strv ids = {0};
    if (journal_list(&ids, err) < 0)
        return -1;
    for (size_t i = 0; i < ids.len; i++) {
        AUTO_JOURNAL struct journal rival = {0};
        struct error ignored;
        if (strcmp(ids.items[i], own->id) == 0 ||
            journal_load(history->vault, ids.items[i], &rival, &ignored) < 0 ||
            strcmp(rival.workspace, own->workspace) != 0)
            continue;
        bool runs = journal_is_in_use(history->vault, rival.id);
        if (overlaps(own, &rival, runs, selection))
            strv_addf(&history->notes,
                      "%s was at work in this workspace at the same time; some of these changes "
                      "may be its",
                      rival.id);
        const struct step *last = &rival.steps[rival.len - 1];
        if (runs && last->is_open && last->kind == STEP_CALLS && history->busy_rival == NULL) {
            history->busy_rival = rival.id;
            rival.id = NULL;
        }
    }
    return 0;
}

static int note_idle_changes(struct history *history, struct error *err) {
    AUTO(free_changes) struct changes idle = {0};
    for (size_t i = 0; i < history->journal.len; i++) {
        const struct step *step = &history->journal.steps[i];
        if (step->kind == STEP_IDLE && changed_anything(step) &&
            compare_trees(history->vault, &step->before, &step->after, gather,
                          &(struct gathering){&idle, i}, err) < 0)
            return -1;
    }
    sort_changes(&idle);
    merge(&idle, true);
    if (idle.len > 0)
        strv_addf(&history->notes,
                  "%zu path%s changed while no call was open, by you or by a process in the box; "
                  "--all includes such changes",
                  idle.len, idle.len == 1 ? "" : "s");
    return 0;
}

/* What was left out at the start and at the end. Whatever came and went is among the changes. */
static int gather_left_out(struct history *history, const struct step *first,
                           const struct step *last, struct error *err) {
    if (compare_left_out(history->vault, &first->before, gather,
                         &(struct gathering){&history->left_out, 0}, err) < 0 ||
        compare_left_out(history->vault, last->is_open ? &last->before : &last->after, gather,
                         &(struct gathering){&history->left_out, 1}, err) < 0)
        return -1;
    sort_changes(&history->left_out);
    merge(&history->left_out, true);
    return 0;
}

static int no_such_call(const struct journal *journal, uint64_t call, struct error *err) {
    return error_set(err, "%s has no checkpoint for call %llu; `mcp-box logs %s` lists its calls",
                     journal->id, (unsigned long long)call, journal->id);
}

int history_select(struct history *history, struct selection selection, struct error *err) {
    struct journal *journal = &history->journal;
    const struct step *only = NULL;
    for (size_t i = 0, shared = 0; i < journal->len; i++) {
        struct step *step = &journal->steps[i];
        if (!is_selected(step, selection))
            continue;
        if (close_step(history, step, err) < 0 ||
            compare_trees(history->vault, &step->before, &step->after, gather,
                          &(struct gathering){&history->changes, i}, err) < 0)
            return -1;
        if (step->first_call != step->last_call && changed_anything(step) &&
            shared++ < SHARED_NOTES_MAX)
            strv_addf(&history->notes, "calls %llu to %llu overlapped, and share one checkpoint",
                      (unsigned long long)step->first_call, (unsigned long long)step->last_call);
        only = selection.call != 0 ? step : NULL;
    }
    if (selection.call != 0 && only == NULL)
        return no_such_call(journal, selection.call, err);
    sort_changes(&history->changes);
    if (gather_left_out(history, only != NULL ? only : &journal->steps[0],
                        only != NULL ? only : &journal->steps[journal->len - 1], err) < 0 ||
        note_rivals(history, selection, err) < 0 ||
        (only == NULL && !selection.all && note_idle_changes(history, err) < 0))
        return -1;
    return strv_check(&history->notes, err);
}

void history_free(struct history *history) {
    free_changes(&history->changes);
    free_changes(&history->left_out);
    strv_free(&history->notes);
    free(history->busy_rival);
    scanner_free(&history->scanner);
    journal_free(&history->journal);
    vault_close(&history->vault);
}
