#include "checkpoint/database_plan.h"

#include "base/text.h"
#include "checkpoint/array.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/draft.h"
#include "checkpoint/handle.h"

#define PAGE_MIN_BYTES 512
#define EDITED_BETWEEN "belongs to a database that was edited between two calls that changed it"

struct planner {
    struct history *history;
    bool *is_taken; /* for each of the history's changes: it belongs to a database */
    struct database_actions *actions;
    struct changes *changes;
    struct error *err;
};

/* A database's files at one checkpoint. */
struct state {
    struct item parts[DATABASE_PARTS];
};

/* What the selected steps did to the files that go by one name. */
struct story {
    const char *path;
    const char *name;
    struct span folder;
    /* Each part's run of the history's changes. */
    size_t first[DATABASE_PARTS];
    size_t count[DATABASE_PARTS];
    struct state now;
    struct state want;
    struct state last; /* after the last step that changed its data */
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

/* Merely reading a database makes an empty WAL, which says the same as none. */
static bool holds_nothing(const struct item *item) {
    static const struct object_id empty = {{0xe6, 0x9d, 0xe2, 0x9b, 0xb2, 0xd1, 0xd6,
                                            0x43, 0x4b, 0x8b, 0x29, 0xae, 0x77, 0x5a,
                                            0xd8, 0xc2, 0xe4, 0x8c, 0x53, 0x91}};
    return item->kind == ITEM_ABSENT ||
           (item->kind == ITEM_FILE && object_id_compare(&item->id, &empty) == 0);
}

/* SQLite makes the file when it opens it, and writes nothing until the first commit. */
static bool is_unwritten_database(const char *path, const struct item *item) {
    return item->kind == ITEM_FILE && holds_nothing(item) &&
           (text_ends(path, ".db") || text_ends(path, ".sqlite") || text_ends(path, ".sqlite3"));
}

static bool same_data(const struct state *a, const struct state *b) {
    for (size_t part = 0; part < DATABASE_DATA_PARTS; part++) {
        const struct item *ours = &a->parts[part];
        const struct item *theirs = &b->parts[part];
        bool both_empty = part != PART_MAIN && holds_nothing(ours) && holds_nothing(theirs);
        if (!both_empty && !item_same(ours, theirs))
            return false;
    }
    return true;
}

static bool any_data_part(const struct state *state, bool (*test)(const struct item *)) {
    for (size_t part = 0; part < DATABASE_DATA_PARTS; part++)
        if (test(&state->parts[part]))
            return true;
    return false;
}

static bool starts_as(const struct vault *vault, const struct item *item,
                      bool (*test)(struct span)) {
    struct object_head head;
    return item->kind == ITEM_FILE && vault_peek(vault, &item->id, &head) &&
           test((struct span){head.start, sizeof head.start});
}

/* A journal that is not in use is empty, or starts with zeros. */
static bool may_be_journal(const struct vault *vault, const struct item *item) {
    struct object_head head;
    return item->kind == ITEM_FILE &&
           (!vault_peek(vault, &item->id, &head) || head.size == 0 || head.start[0] == '\0');
}

/* People name files "travel-journal", so that name alone is not enough. */
static bool looks_like_database(const struct vault *vault, const struct state *state) {
    const struct item *parts = state->parts;
    if (parts[PART_WAL].kind != ITEM_ABSENT || parts[PART_SHM].kind != ITEM_ABSENT)
        return true;
    if (item_is_left_out(&parts[PART_MAIN]) && may_be_journal(vault, &parts[PART_JOURNAL]))
        return true;
    return starts_as(vault, &parts[PART_MAIN], database_is_main_file) ||
           starts_as(vault, &parts[PART_JOURNAL], database_is_journal);
}

static int read_state(struct planner *planner, struct story *story, const struct item *tree,
                      struct state *state) {
    struct history *history = planner->history;
    AUTO_DIRLIST struct dirlist listing = {0};
    int result = dirlist_load_at(history->vault, tree, story->folder, &listing, planner->err);
    story->has_damaged_listing |= result == OBJECT_DAMAGED;
    if (result < 0 && result != OBJECT_DAMAGED)
        return -1;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        state->parts[part] = *dirlist_find(&listing, database_part_name(story->name, part).text);
        story->has_folder |= state->parts[part].kind == ITEM_FOLDER;
    }
    if (tree == &history->now)
        story->has_draft =
            dirlist_find(&listing, draft_name_for(&history->journal, story->name).text)->kind !=
            ITEM_ABSENT;
    story->has_main_file |= state->parts[PART_MAIN].kind != ITEM_ABSENT;
    if (!story->looks_like_database)
        story->looks_like_database = looks_like_database(history->vault, state);
    return 0;
}

static char *part_path(const struct story *story, size_t part) {
    return text_format("%s%s", story->path, database_suffix(part));
}

static int note_read_only(struct planner *planner, struct story *story, const struct step *step) {
    const struct reach *reach = journal_reach(&planner->history->journal, step);
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *path = part_path(story, part);
        if (path == NULL)
            return error_no_memory(planner->err);
        story->was_read_only |= reach_barrier(reach, path) != NULL;
    }
    return 0;
}

static int follow_step(struct planner *planner, struct story *story, const struct step *step) {
    struct state before;
    struct state after;
    if (read_state(planner, story, &step->before, &before) < 0 ||
        read_state(planner, story, &step->after, &after) < 0 ||
        note_read_only(planner, story, step) < 0)
        return -1;
    if (story->steps++ == 0)
        story->want = before;
    if (same_data(&before, &after))
        return 0;
    if (!story->data_changed && !same_data(&story->want, &before))
        story->want = before;
    if (story->data_changed && !same_data(&story->last, &before)) {
        /* Later calls may have been undone already. */
        story->was_edited_between |= !story->is_as_a_step_left_it;
        story->has_dropped_edit |=
            before.parts[PART_MAIN].kind == ITEM_FILE && !same_data(&story->now, &before);
    }
    story->is_as_a_step_left_it |= same_data(&story->now, &after);
    story->data_changed = true;
    story->last = after;
    return 0;
}

/* The first step from `from` on that changed any part, or SIZE_MAX. `passed` counts, for each part,
 * the changes that are earlier. */
static size_t next_step(const struct changes *changes, const struct story *story, size_t from,
                        size_t passed[DATABASE_PARTS]) {
    size_t next = SIZE_MAX;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        const struct change *own = changes->items + story->first[part];
        while (passed[part] < story->count[part] && own[passed[part]].step < from)
            passed[part]++;
        if (passed[part] < story->count[part])
            next = min_size(next, own[passed[part]].step);
    }
    return next;
}

static int read_story(struct planner *planner, struct story *story) {
    const struct history *history = planner->history;
    size_t passed[DATABASE_PARTS] = {0};
    if (read_state(planner, story, &history->now, &story->now) < 0)
        return -1;
    for (size_t step = 0; (step = next_step(&history->changes, story, step, passed)) != SIZE_MAX;
         step++)
        if (follow_step(planner, story, &history->journal.steps[step]) < 0)
            return -1;
    return 0;
}

/* An undo takes the main file away first, and puts it back last. */
static bool was_interrupted(const struct story *story) {
    const struct item *now = story->now.parts;
    if (now[PART_MAIN].kind != ITEM_ABSENT ||
        (!story->has_draft && story->want.parts[PART_MAIN].kind != ITEM_ABSENT))
        return false;
    for (size_t part = PART_WAL; part < DATABASE_DATA_PARTS; part++)
        if (!holds_nothing(&now[part]) && !item_same(&now[part], &story->want.parts[part]) &&
            !item_same(&now[part], &story->last.parts[part]))
            return false;
    return true;
}

static const char *find_conflict(const struct story *story) {
    if (same_data(&story->now, &story->want))
        return NULL;
    if (story->was_edited_between)
        return EDITED_BETWEEN;
    if (story->is_as_a_step_left_it || was_interrupted(story))
        return NULL;
    return story->now.parts[PART_MAIN].kind == ITEM_ABSENT
               ? "belongs to a database that has been deleted since"
               : "belongs to a database that has changed since";
}

static bool is_open(const struct planner *planner, const struct story *story) {
    AUTO_HANDLE struct handle folder = HANDLE_NONE;
    const char *name = NULL;
    return handle_open_folder_of(&folder, planner->history->journal.workspace, story->path, 0,
                                 &name) == 0 &&
           database_is_open(folder.fd, name);
}

/* Whether the undo turns a folder above the database back into a file. */
static bool has_no_place(const struct planner *planner, const struct story *story) {
    const struct changes *changes = &planner->history->changes;
    for (const char *slash = story->path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO_FREE char *folder = text_format("%.*s", (int)(slash - story->path), story->path);
        size_t count = 0;
        size_t first = folder != NULL ? changes_find(changes, folder, &count) : 0;
        if (count > 0 && item_has_contents(&changes->items[first].before))
            return true;
    }
    return false;
}

/* 0, OBJECT_DAMAGED or -1. */
static int check_stored(struct planner *planner, const struct state *state, size_t parts) {
    AUTO_BUF struct buf contents = {0};
    int result = 0;
    for (size_t part = 0; part < parts && result == 0; part++)
        if (item_has_contents(&state->parts[part]))
            result =
                vault_get(planner->history->vault, &state->parts[part].id, &contents, planner->err);
    return result;
}

/* The ruling goes to each part that differs from what is wanted, and a conflict to the first. */
static int add_rulings(struct planner *planner, const struct story *story, bool restores,
                       struct ruling ruling) {
    ruling.is_made = true;
    if (ruling.conflict == NULL && story->has_dropped_edit)
        ruling.conflict = EDITED_BETWEEN;
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        const struct item *now = &story->now.parts[part];
        const struct item *want = &story->want.parts[part];
        bool is_named = !item_same(now, want) ||
                        (part == PART_MAIN && (ruling.remark != NULL || story->has_dropped_edit));
        if (!is_named)
            continue;
        AUTO_FREE char *path = part_path(story, part);
        struct change change = {.before = restores ? *want : *now, .after = *now, .ruling = ruling};
        if (path == NULL)
            return error_no_memory(planner->err);
        if (changes_add(planner->changes, path, change, planner->err) < 0)
            return -1;
        ruling.conflict = NULL;
    }
    return 0;
}

static int leave(struct planner *planner, const struct story *story, const char *remark) {
    return add_rulings(planner, story, false, (struct ruling){.remark = remark});
}

static int leave_damaged(struct planner *planner, const struct story *story) {
    return add_rulings(planner, story, false,
                       (struct ruling){.remark = "cannot be restored: the store's copy of the "
                                                 "database is damaged",
                                       .is_obstacle = true});
}

static int leave_open(struct planner *planner, const struct story *story) {
    return add_rulings(planner, story, false,
                       (struct ruling){.conflict = "belongs to a database that a program has "
                                                   "open; close it, as even --force leaves it",
                                       .remark = "belongs to a database that a program has open",
                                       .is_obstacle = true});
}

static int restore(struct planner *planner, struct story *story) {
    struct item *index = &story->want.parts[PART_SHM];
    AUTO_BUF struct buf contents = {0};
    if (item_is_left_out(index) || item_is_irreplaceable(&story->now.parts[PART_SHM]))
        *index = story->now.parts[PART_SHM];
    if (item_has_contents(index) &&
        vault_get(planner->history->vault, &index->id, &contents, planner->err) < 0)
        *index = story->now.parts[PART_SHM];

    struct database_actions *actions = planner->actions;
    struct database_action *items = array_grow(actions->items, actions->len, sizeof *items);
    if (items == NULL)
        return error_no_memory(planner->err);
    actions->items = items;
    struct database_action *action = &items[actions->len++];
    memcpy(action->now, story->now.parts, sizeof action->now);
    memcpy(action->want, story->want.parts, sizeof action->want);
    if ((action->path = strdup(story->path)) == NULL)
        return error_no_memory(planner->err);
    return add_rulings(planner, story, true, (struct ruling){.conflict = find_conflict(story)});
}

/* The data is as it should be. An index or an empty WAL is put right only if that is harmless. */
static int tidy(struct planner *planner, struct story *story) {
    if (story->was_read_only || any_data_part(&story->want, item_is_left_out) ||
        is_open(planner, story))
        return 0;
    int stored = check_stored(planner, &story->want, DATABASE_DATA_PARTS);
    return stored == 0 ? restore(planner, story) : stored == OBJECT_DAMAGED ? 0 : -1;
}

static int decide(struct planner *planner, struct story *story) {
    bool wants_main_file = story->want.parts[PART_MAIN].kind != ITEM_ABSENT;
    if (story->has_damaged_listing)
        return leave_damaged(planner, story);
    if (!same_data(&story->want, &(struct state){0}) && has_no_place(planner, story))
        return 0;
    if (same_data(&story->now, &story->want))
        return tidy(planner, story);
    if (!story->data_changed)
        return 0;
    if (story->was_read_only)
        return leave(planner, story, "stays: the box could not write all of the database");
    if (any_data_part(&story->want, item_is_left_out))
        return leave(planner, story, "cannot be restored: the database was not covered whole");
    if (!wants_main_file && any_data_part(&story->now, item_is_irreplaceable))
        return leave(planner, story,
                     "stays: the database is not covered whole, so removing it could not be "
                     "undone");
    if (!wants_main_file && draft_is_aside(&planner->history->journal, story->path))
        return leave(planner, story, REMARK_KEPT_ASIDE);
    int stored = check_stored(planner, &story->want, DATABASE_DATA_PARTS);
    if (stored == 0)
        stored = check_stored(planner, &story->now, DATABASE_DATA_PARTS);
    if (stored < 0)
        return stored == OBJECT_DAMAGED ? leave_damaged(planner, story) : -1;
    return is_open(planner, story) ? leave_open(planner, story) : restore(planner, story);
}

/* Returns 1 if none of the parts' changes belongs to another database, 0 if one does, or -1. */
static int find_changes(struct planner *planner, struct story *story) {
    for (size_t part = 0; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *path = part_path(story, part);
        if (path == NULL)
            return error_no_memory(planner->err);
        story->first[part] = changes_find(&planner->history->changes, path, &story->count[part]);
        if (story->count[part] > 0 && planner->is_taken[story->first[part]])
            return 0;
    }
    return 1;
}

/* Does nothing unless `main_path` turns out to name a database. */
static int plan_database(struct planner *planner, struct span main_path) {
    AUTO_FREE char *path = text_format("%.*s", SPAN_ARG(main_path));
    if (path == NULL)
        return error_no_memory(planner->err);
    const char *slash = strrchr(path, '/');
    struct story story = {path, slash != NULL ? slash + 1 : path,
                          .folder = span_between(path, slash != NULL ? slash : path)};
    int is_free = find_changes(planner, &story);
    if (is_free <= 0)
        return is_free;
    if (read_story(planner, &story) < 0)
        return -1;
    story.looks_like_database |= is_unwritten_database(path, &story.now.parts[PART_MAIN]);
    bool is_database = story.looks_like_database && story.has_main_file && !story.has_folder;
    if (!is_database && !story.has_damaged_listing)
        return 0;
    for (size_t part = 0; part < DATABASE_PARTS; part++)
        for (size_t i = 0; i < story.count[part]; i++)
            planner->is_taken[story.first[part] + i] = true;
    size_t rulings = planner->changes->len;
    if (decide(planner, &story) < 0)
        return -1;
    return story.has_dropped_edit && planner->changes->len == rulings ? leave(planner, &story, NULL)
                                                                      : 0;
}

/* A quick test, which passes few other files. An encrypted database is known only by its size. */
static bool may_be_main_file(const struct vault *vault, const struct item *item) {
    struct object_head head;
    if (item->kind != ITEM_FILE)
        return item_is_irreplaceable(item);
    if (!vault_peek(vault, &item->id, &head))
        return true;
    return database_is_main_file((struct span){head.start, sizeof head.start}) ||
           (head.size > 0 && head.size % PAGE_MIN_BYTES == 0);
}

/* It may have become a database since the last step, or gained other parts. */
static bool may_be_main_file_now(const struct planner *planner, const char *path) {
    const struct node *node = node_at(&planner->history->scanner.root, path);
    if (node != NULL && (may_be_main_file(planner->history->vault, &node->item) ||
                         is_unwritten_database(path, &node->item)))
        return true;
    for (size_t part = PART_WAL; part < DATABASE_PARTS; part++) {
        AUTO_FREE char *other = text_format("%s%s", path, database_suffix(part));
        if (other == NULL || node_at(&planner->history->scanner.root, other) != NULL)
            return true;
    }
    return false;
}

/* `own` is all of one path's changes. */
static int plan_path(struct planner *planner, const struct change *own, size_t count) {
    const struct vault *vault = planner->history->vault;
    struct span stem = database_stem(own->path);
    if (own->path[0] == '\0')
        return 0;
    bool may_be_main = may_be_main_file(vault, &own->before) ||
                       may_be_main_file(vault, &own[count - 1].after) ||
                       may_be_main_file_now(planner, own->path);
    if (may_be_main && plan_database(planner, span_of(own->path)) < 0)
        return -1;
    return own->path[stem.len] != '\0' ? plan_database(planner, stem) : 0;
}

static int plan_all(struct planner *planner) {
    const struct changes *all = &planner->history->changes;
    for (size_t i = 0, count = 0; i < all->len; i += count) {
        changes_find(all, all->items[i].path, &count);
        if (!planner->is_taken[i] && plan_path(planner, &all->items[i], count) < 0)
            return -1;
    }
    for (size_t i = 0; i < all->len; i++)
        if (!planner->is_taken[i] &&
            changes_add(planner->changes, all->items[i].path, all->items[i], planner->err) < 0)
            return -1;
    changes_sort(planner->changes);
    return 0;
}

int database_plan(struct history *history, struct database_actions *actions,
                  struct changes *changes, struct error *err) {
    bool *is_taken = calloc(history->changes.len + 1, sizeof *is_taken);
    if (is_taken == NULL)
        return error_no_memory(err);
    int result = plan_all(&(struct planner){history, is_taken, actions, changes, err});
    free(is_taken);
    return result;
}
