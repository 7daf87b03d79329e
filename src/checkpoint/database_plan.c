#include "checkpoint/database_plan.h"

#include "base/text.h"
#include "checkpoint/database_likeness.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/draft.h"
#include "checkpoint/handle.h"

#define EDITED_BETWEEN "belongs to a database that was edited between two calls that changed it"
#define IN_USE "belongs to a database that a program has open"

struct database_planner {
    struct history *history;
    bool *is_taken; /* for each of the history's changes: it belongs to a database */
    struct database_actions *actions;
    struct changes *changes;
    struct error *err;
};

/* A database's files at one checkpoint. */
struct database_state {
    struct item parts[DATABASE_PARTS];
};

/* What the selected steps did to the files that go by one name. */
struct database {
    const char *path;
    const char *name;
    struct span folder;
    /* Each part's run of the history's changes. */
    size_t first[DATABASE_PARTS];
    size_t count[DATABASE_PARTS];
    struct database_state now;
    struct database_state want;
    struct database_state last;        /* after the last step that changed its data */
    struct database_state before_last; /* before that step */
    size_t steps;
    bool has_draft;
    bool has_main_file;
    bool has_folder;
    bool looks_like_database;
    bool data_changed;
    bool is_as_a_step_left_it;
    bool was_edited_between;
    bool has_dropped_edit; /* such an edit is no longer here: a call may have moved it */
    bool was_read_only;
    bool has_damaged_listing;
};

void database_actions_free(struct database_actions *actions) {
    for (size_t i = 0; i < actions->len; i++)
        free(actions->items[i].path);
    free(actions->items);
    *actions = (struct database_actions){0};
}

static bool same_data(const struct database_state *a, const struct database_state *b) {
    for (size_t part = 0; part < DATABASE_DATA_PARTS; part++) {
        const struct item *ours = &a->parts[part];
        const struct item *theirs = &b->parts[part];
        bool both_empty = part != PART_MAIN && database_part_holds_nothing(ours) &&
                          database_part_holds_nothing(theirs);
        if (!both_empty && !item_same(ours, theirs))
            return false;
    }
    return true;
}

static bool any_data_part(const struct database_state *state, bool (*test)(const struct item *)) {
    for (size_t part = 0; part < DATABASE_DATA_PARTS; part++)
        if (test(&state->parts[part]))
            return true;
    return false;
}

static int read_state(struct database_planner *planner, struct database *database,
                      const struct item *tree, struct database_state *state) {
    struct history *history = planner->history;
    AUTO_DIRLIST struct dirlist listing = {0};
    int result = dirlist_load_at(history->store, tree, database->folder, &listing, planner->err);
    database->has_damaged_listing |= result == OBJECT_DAMAGED;
    if (result < 0 && result != OBJECT_DAMAGED)
        return -1;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        state->parts[part] = *dirlist_find(&listing, database_part_name(database->name, part).text);
        database->has_folder |= state->parts[part].kind == ITEM_FOLDER;
    }
    if (tree == &history->now)
        database->has_draft =
            dirlist_find(&listing, draft_name_for(&history->journal, database->name).text)->kind !=
            ITEM_ABSENT;
    database->has_main_file |= state->parts[PART_MAIN].kind != ITEM_ABSENT;
    if (!database->looks_like_database)
        database->looks_like_database =
            database_likeness(history->store, database->path, state->parts) >=
            (tree == &history->now ? LIKENESS_UNWRITTEN : LIKENESS_SURE);
    return 0;
}

static void note_read_only(const struct database_planner *planner, struct database *database,
                           const struct journal_step *step) {
    const struct barriers *barriers = journal_barriers(&planner->history->journal, step);
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *path = database_part_path(database->path, part);
        database->was_read_only |= barriers_find(barriers, path) != NULL;
    }
}

static int follow_step(struct database_planner *planner, struct database *database,
                       const struct journal_step *step) {
    struct database_state before;
    struct database_state after;
    if (read_state(planner, database, &step->before, &before) < 0)
        return -1;
    if (read_state(planner, database, &step->after, &after) < 0)
        return -1;
    note_read_only(planner, database, step);
    if (database->steps++ == 0)
        database->want = before;
    if (same_data(&before, &after))
        return 0;
    if (!database->data_changed && !same_data(&database->want, &before))
        database->want = before;
    bool was_undone =
        same_data(&database->want, &before) || same_data(&database->before_last, &before);
    if (database->data_changed && !same_data(&database->last, &before) && !was_undone) {
        /* Later calls may have been undone already. */
        database->was_edited_between |= !database->is_as_a_step_left_it;
        database->has_dropped_edit |=
            before.parts[PART_MAIN].kind == ITEM_FILE && !same_data(&database->now, &before);
    }
    database->is_as_a_step_left_it |= same_data(&database->now, &after);
    database->data_changed = true;
    database->before_last = before;
    database->last = after;
    return 0;
}

/* The first step from `from` on that changed any part, or SIZE_MAX. `passed` counts, for each part,
 * the changes that are earlier. */
static size_t next_step(const struct changes *changes, const struct database *database, size_t from,
                        size_t passed[DATABASE_PARTS]) {
    size_t next = SIZE_MAX;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        const struct change *own = changes->items + database->first[part];
        while (passed[part] < database->count[part] && own[passed[part]].step < from)
            passed[part]++;
        if (passed[part] < database->count[part])
            next = min_size(next, own[passed[part]].step);
    }
    return next;
}

static int read_steps(struct database_planner *planner, struct database *database) {
    const struct history *history = planner->history;
    size_t passed[DATABASE_PARTS] = {0};
    if (read_state(planner, database, &history->now, &database->now) < 0)
        return -1;
    for (size_t step = 0; (step = next_step(&history->changes, database, step, passed)) != SIZE_MAX;
         step++)
        if (follow_step(planner, database, &history->journal.steps[step]) < 0)
            return -1;
    return 0;
}

/* An undo takes the main file away first, and puts it back last. */
static bool was_interrupted(const struct database *database) {
    const struct item *now = database->now.parts;
    if (now[PART_MAIN].kind != ITEM_ABSENT ||
        (!database->has_draft && database->want.parts[PART_MAIN].kind != ITEM_ABSENT))
        return false;
    for (size_t part = PART_WAL; part < DATABASE_DATA_PARTS; part++)
        if (!database_part_holds_nothing(&now[part]) &&
            !item_same(&now[part], &database->want.parts[part]) &&
            !item_same(&now[part], &database->last.parts[part]))
            return false;
    return true;
}

static const char *find_conflict(const struct database *database) {
    if (same_data(&database->now, &database->want))
        return NULL;
    if (database->was_edited_between)
        return EDITED_BETWEEN;
    if (database->is_as_a_step_left_it || was_interrupted(database))
        return NULL;
    return database->now.parts[PART_MAIN].kind == ITEM_ABSENT
               ? "belongs to a database that has been deleted since"
               : "belongs to a database that has changed since";
}

static bool is_open(const struct history *history, const char *path) {
    AUTO_HANDLE struct handle folder = HANDLE_NONE;
    const char *name = NULL;
    return handle_open_folder_of(&folder, history->journal.workspace, path, 0, &name) == 0 &&
           database_is_open(folder.fd, name);
}

bool database_is_open_below(const struct history *history, const char *path) {
    const struct node *folder = node_at(&history->scanner.root, path);
    for (size_t i = 0; folder != NULL && i < folder->count; i++) {
        const struct node *child = &folder->children[i];
        AUTO_FREE char *below = text_format("%s/%s", path, child->name);
        bool may_be_database = child->is_database || database_is_unwritten(below, &child->item);
        if (may_be_database ? is_open(history, below) : database_is_open_below(history, below))
            return true;
    }
    return false;
}

/* Whether the undo turns a folder above the database back into a file. */
static bool has_no_place(const struct database_planner *planner, const struct database *database) {
    const struct changes *changes = &planner->history->changes;
    for (const char *slash = database->path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO_FREE char *folder = text_copy(span_between(database->path, slash));
        size_t count = 0;
        size_t first = changes_find(changes, folder, &count);
        if (count > 0 && item_has_contents(&changes->items[first].before))
            return true;
    }
    return false;
}

/* 0, OBJECT_DAMAGED or -1. */
static int check_stored(struct database_planner *planner, const struct database_state *state,
                        size_t parts) {
    AUTO_BUF struct buf contents = {0};
    int result = 0;
    for (size_t part = 0; part < parts && result == 0; part++)
        if (item_has_contents(&state->parts[part]))
            result =
                store_get(planner->history->store, &state->parts[part].id, &contents, planner->err);
    return result;
}

/* The verdict goes to each part that differs from what is wanted, and a conflict to the first. */
static int add_verdicts(struct database_planner *planner, const struct database *database,
                        bool restores, struct change_verdict verdict) {
    verdict.is_made = true;
    if (verdict.conflict == NULL && database->has_dropped_edit)
        verdict.conflict = EDITED_BETWEEN;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        const struct item *now = &database->now.parts[part];
        const struct item *want = &database->want.parts[part];
        bool is_named =
            !item_same(now, want) ||
            (part == PART_MAIN && (verdict.remark != NULL || database->has_dropped_edit));
        if (!is_named)
            continue;
        AUTO_FREE char *path = database_part_path(database->path, part);
        struct change change = {
            .before = restores ? *want : *now, .after = *now, .verdict = verdict};
        if (changes_add(planner->changes, path, change, planner->err) < 0)
            return -1;
        verdict.conflict = NULL;
    }
    return 0;
}

static int leave(struct database_planner *planner, const struct database *database,
                 const char *remark) {
    return add_verdicts(planner, database, false, (struct change_verdict){.remark = remark});
}

static int leave_damaged(struct database_planner *planner, const struct database *database) {
    struct change_verdict verdict = {
        .remark = "cannot be restored: the store's copy of the database is damaged",
        .is_obstacle = true};
    return add_verdicts(planner, database, false, verdict);
}

static int leave_open(struct database_planner *planner, const struct database *database) {
    struct change_verdict verdict = {.conflict = IN_USE "; close it, as even --force leaves it",
                                     .remark = IN_USE,
                                     .is_obstacle = true};
    return add_verdicts(planner, database, false, verdict);
}

static int restore(struct database_planner *planner, struct database *database) {
    struct item *index = &database->want.parts[PART_SHM];
    AUTO_BUF struct buf contents = {0};
    if (item_is_left_out(index) || item_is_irreplaceable(&database->now.parts[PART_SHM]))
        *index = database->now.parts[PART_SHM];
    if (item_has_contents(index) &&
        store_get(planner->history->store, &index->id, &contents, planner->err) < 0)
        *index = database->now.parts[PART_SHM];

    struct database_actions *actions = planner->actions;
    struct database_action *action = ARRAY_ADD(actions->items, actions->len);
    memcpy(action->now, database->now.parts, sizeof action->now);
    memcpy(action->want, database->want.parts, sizeof action->want);
    action->path = text_copy(span_of(database->path));
    return add_verdicts(planner, database, true,
                        (struct change_verdict){.conflict = find_conflict(database)});
}

/* The data is as it should be. An index or an empty WAL is put right only if that is harmless. */
static int tidy_index(struct database_planner *planner, struct database *database) {
    if (database->was_read_only || any_data_part(&database->want, item_is_left_out) ||
        is_open(planner->history, database->path))
        return 0;
    int stored = check_stored(planner, &database->want, DATABASE_DATA_PARTS);
    return stored == 0 ? restore(planner, database) : stored == OBJECT_DAMAGED ? 0 : -1;
}

static int decide(struct database_planner *planner, struct database *database) {
    bool wants_main_file = database->want.parts[PART_MAIN].kind != ITEM_ABSENT;
    if (database->has_damaged_listing)
        return leave_damaged(planner, database);
    if (!same_data(&database->want, &(struct database_state){0}) && has_no_place(planner, database))
        return 0;
    if (same_data(&database->now, &database->want))
        return tidy_index(planner, database);
    if (!database->data_changed)
        return 0;
    if (database->was_read_only)
        return leave(planner, database, "stays: the box could not write all of the database");
    if (any_data_part(&database->want, item_is_left_out))
        return leave(planner, database, "cannot be restored: the database was not covered whole");
    if (!wants_main_file && any_data_part(&database->now, item_is_irreplaceable))
        return leave(planner, database,
                     "stays: the database is not covered whole, so removing it could not be "
                     "undone");
    if (!wants_main_file && draft_is_aside(&planner->history->journal, database->path))
        return leave(planner, database, REMARK_KEPT_ASIDE);
    int stored = check_stored(planner, &database->want, DATABASE_DATA_PARTS);
    if (stored == 0)
        stored = check_stored(planner, &database->now, DATABASE_DATA_PARTS);
    if (stored < 0)
        return stored == OBJECT_DAMAGED ? leave_damaged(planner, database) : -1;
    return is_open(planner->history, database->path) ? leave_open(planner, database)
                                                     : restore(planner, database);
}

/* False if one of the parts' changes already belongs to another database. */
static bool find_own_changes(const struct database_planner *planner, struct database *database) {
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *path = database_part_path(database->path, part);
        database->first[part] =
            changes_find(&planner->history->changes, path, &database->count[part]);
        if (database->count[part] > 0 && planner->is_taken[database->first[part]])
            return false;
    }
    return true;
}

/* Does nothing unless `main_path` turns out to name a database. */
static int plan_database(struct database_planner *planner, struct span main_path) {
    AUTO_FREE char *path = text_copy(main_path);
    const char *slash = strrchr(path, '/');
    struct database database = {.path = path,
                                .name = slash != NULL ? slash + 1 : path,
                                .folder = span_between(path, slash != NULL ? slash : path)};
    if (!find_own_changes(planner, &database))
        return 0;
    if (read_steps(planner, &database) < 0)
        return -1;
    bool is_database =
        database.looks_like_database && database.has_main_file && !database.has_folder;
    if (!is_database && !database.has_damaged_listing)
        return 0;
    for (size_t part = 0; part < DATABASE_PARTS; part++)
        for (size_t i = 0; i < database.count[part]; i++)
            planner->is_taken[database.first[part] + i] = true;
    size_t verdicts = planner->changes->len;
    if (decide(planner, &database) < 0)
        return -1;
    return database.has_dropped_edit && planner->changes->len == verdicts
               ? leave(planner, &database, NULL)
               : 0;
}

/* Whether the path may be a main file: before its changes, after them, or now. It loads no listing,
 * so it is quick, and it passes few other files. */
static bool may_be_main_file(const struct history *history, const struct change *own,
                             size_t count) {
    struct database_state states[3] = {0};
    states[0].parts[PART_MAIN] = own->before;
    states[1].parts[PART_MAIN] = own[count - 1].after;
    struct database_state *now = &states[2];
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *path = database_part_path(own->path, part);
        const struct node *node = node_at(&history->scanner.root, path);
        if (node != NULL)
            now->parts[part] = node->item;
    }
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (database_likeness(history->store, own->path, states[i].parts) != LIKENESS_NONE)
            return true;
    return false;
}

/* `own` is all of one path's changes. */
static int plan_path(struct database_planner *planner, const struct change *own, size_t count) {
    struct span stem = database_stem(own->path);
    if (own->path[0] == '\0')
        return 0;
    if (may_be_main_file(planner->history, own, count) &&
        plan_database(planner, span_of(own->path)) < 0)
        return -1;
    return own->path[stem.len] != '\0' ? plan_database(planner, stem) : 0;
}

int database_plan(struct history *history, struct database_actions *actions,
                  struct changes *changes, struct error *err) {
    const struct changes *all = &history->changes;
    AUTO_FREE bool *is_taken = memory_alloc(all->len, sizeof *is_taken);
    struct database_planner planner = {.history = history,
                                       .is_taken = is_taken,
                                       .actions = actions,
                                       .changes = changes,
                                       .err = err};
    for (size_t i = 0, count = 0; i < all->len; i += count) {
        changes_find(all, all->items[i].path, &count);
        if (!is_taken[i] && plan_path(&planner, &all->items[i], count) < 0)
            return -1;
    }
    for (size_t i = 0; i < all->len; i++)
        if (!is_taken[i] && changes_add(changes, all->items[i].path, all->items[i], err) < 0)
            return -1;
    changes_sort(changes);
    return 0;
}
