#include "checkpoint/undo_plan.h"

#include "base/text.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/draft.h"
#include "os/caller.h"

#define NEW_FOLDER_MODE 0755
#define EDITED_BETWEEN "was edited between two calls that changed it"

struct planner {
    struct undo_plan *undo_plan;
    struct store *store;
    const struct history *history;
    const struct change *next;
    const struct change *end;
    struct error *err;
};

/* A path as it is now. */
struct plan_path {
    struct span path;
    const struct item *now;
    bool must_go;     /* a folder above it is to become a file */
    bool was_cleared; /* by an undo that was interrupted before it could put the path back */
};

/* What will be inside a folder afterwards. */
struct contents {
    bool any;
    bool foreign; /* something that the box did not put there */
};

/* Whether somebody gave the path new contents before its change `index`. An undo between two calls
 * does not: it brings back what the path held before an earlier change. */
static bool was_edited_before(const struct change *own, size_t index) {
    if (index == 0 || item_same(&own[index - 1].after, &own[index].before))
        return false;
    for (size_t i = 0; i < index; i++)
        if (item_same(&own[i].before, &own[index].before))
            return false;
    return true;
}

/* A path's own changes, oldest first, decide what it should be and whether that loses an edit. */
static void reverse(const struct change *own, size_t count, bool was_cleared,
                    struct action *action) {
    const struct item *now = &action->now;
    action->want = own[0].before;
    if (item_same(now, &action->want))
        return;
    for (size_t i = 0; i < count; i++) {
        if (was_edited_before(own, i)) {
            action->conflict = EDITED_BETWEEN;
            return;
        }
        /* Later calls may have been undone already. */
        if (item_same(now, &own[i].after))
            return;
        if (now->kind == ITEM_ABSENT &&
            (action->want.kind == ITEM_FOLDER) != (own[i].after.kind == ITEM_FOLDER))
            return;
    }
    if (!was_cleared)
        action->conflict =
            now->kind == ITEM_ABSENT ? "has been deleted since" : "has changed since";
}

/* Whether the path held an edit between two calls, and will not hold it afterwards. The later call
 * may have moved that edit to a path which the undo removes. */
static bool drops_an_edit(const struct change *own, size_t count, const struct item *want) {
    for (size_t i = 1; i < count; i++)
        if (item_has_contents(&own[i].before) && was_edited_before(own, i) &&
            !item_same(want, &own[i].before))
            return true;
    return false;
}

static void leave(struct action *action, const char *remark) {
    action->want = action->now;
    action->conflict = NULL;
    action->remark = remark;
}

/* An undo can be undone, so it destroys nothing that the store lacks. */
static void spare_left_out(struct action *action) {
    if (item_same(&action->now, &action->want))
        return;
    if (item_is_left_out(&action->want))
        leave(action, "cannot be restored: it was not covered");
    else if (item_is_irreplaceable(&action->now) && action->want.kind == ITEM_ABSENT)
        leave(action, "stays: it is not covered, so removing it could not be undone");
}

/* What is about to be replaced has to be readable too, or this undo could not be undone. */
static int spare_damaged(struct planner *planner, struct action *action) {
    AUTO_BUF struct buf contents = {0};
    const struct item *sides[] = {&action->now, &action->want};
    int result = 0;
    if (item_same(&action->now, &action->want))
        return 0;
    for (size_t i = 0; i < COUNT_OF(sides) && result == 0; i++)
        if (item_has_contents(sides[i]))
            result = store_get(planner->store, &sides[i]->id, &contents, planner->err);
    if (result != OBJECT_DAMAGED)
        return result;
    leave(action, "cannot be restored: the store's copy is damaged");
    action->is_obstacle = true;
    return 0;
}

/* A folder that gives way to a file is moved aside. SQLite would then look for an open database's
 * journal in the wrong place. */
static void spare_open_databases(const struct planner *planner, const char *path,
                                 struct action *action) {
    if (action->now.kind != ITEM_FOLDER || !item_has_contents(&action->want) ||
        !database_is_open_below(planner->history, path))
        return;
    leave(action, "holds a database that a program has open");
    action->conflict =
        "holds a database that a program has open; close it, as even --force leaves it";
    action->is_obstacle = true;
}

/* `own` is the path's changes, of which it has at least one. */
static int decide(struct planner *planner, const struct plan_path *place, const struct change *own,
                  size_t count, struct action *action) {
    if (own->verdict.is_made) {
        action->want = own->before;
        action->conflict = own->verdict.conflict;
        action->remark = own->verdict.remark;
        action->is_obstacle = own->verdict.is_obstacle;
        action->is_database_part = true;
        return 0;
    }
    reverse(own, count, place->was_cleared, action);
    if (place->must_go && action->want.kind != ITEM_ABSENT) {
        action->want = (struct item){0};
        action->conflict = "was added between calls, in a folder that has to go";
    }
    spare_left_out(action);
    spare_open_databases(planner, own->path, action);
    /* The store may have had room for it since, but its old path cannot be restored. */
    if (action->now.kind == ITEM_FILE && action->want.kind == ITEM_ABSENT &&
        draft_is_aside(&planner->history->journal, own->path))
        leave(action, REMARK_KEPT_ASIDE);
    if (spare_damaged(planner, action) < 0)
        return -1;
    if (action->conflict == NULL && drops_an_edit(own, count, &action->want))
        action->conflict = EDITED_BETWEEN;
    return 0;
}

/* Adjusts a path's action to what will be inside it, which may need it to be a folder. */
static void fit_around(struct action *action, struct contents contents) {
    if (!contents.any || action->want.kind == ITEM_FOLDER)
        return;
    if (action->now.kind != ITEM_FOLDER) {
        struct caller caller = caller_identity();
        action->want = (struct item){
            .kind = ITEM_FOLDER, .mode = NEW_FOLDER_MODE, .uid = caller.uid, .gid = caller.gid};
        action->conflict = "is no longer a folder";
        action->remark = NULL;
        action->is_database_part = false;
    } else if (action->want.kind == ITEM_ABSENT) {
        leave(action, "stays: it is not empty");
    } else if (contents.foreign) {
        action->conflict = "is a folder that has gained files since";
    }
}

static int plan_path(struct planner *planner, const struct plan_path *place, bool *is_present);

/* Plans for each child of `path` that has changes at or below it. */
static int plan_children(struct planner *planner, struct span path, const struct item *now,
                         bool must_go, struct contents *contents) {
    AUTO_DIRLIST struct dirlist listing = {0};
    if (dirlist_load(planner->store, now, &listing, planner->err) < 0)
        return -1;
    size_t start = path.len > 0 ? path.len + 1 : 0;
    size_t planned = 0;
    while (planner->next < planner->end) {
        const char *below = planner->next->path;
        if (path.len > 0 && (strncmp(below, path.ptr, path.len) != 0 || below[path.len] != '/'))
            break;
        struct span child = {below, start + strcspn(below + start, "/")};
        AUTO_FREE char *name = text_copy(span_skip(child, start));
        const struct item *item = dirlist_find(&listing, name);
        struct plan_path place = {child, item, .must_go = must_go};
        if (item->kind == ITEM_ABSENT)
            place.was_cleared =
                dirlist_find(&listing, draft_name_for(&planner->history->journal, name).text)
                    ->kind != ITEM_ABSENT;
        bool is_present = false;
        planned += item->kind != ITEM_ABSENT;
        if (plan_path(planner, &place, &is_present) < 0)
            return -1;
        contents->any |= is_present;
    }
    contents->foreign = planned < listing.len;
    contents->any |= contents->foreign;
    return 0;
}

static int plan_path(struct planner *planner, const struct plan_path *place, bool *is_present) {
    struct undo_plan *undo_plan = planner->undo_plan;
    struct span path = place->path;
    const struct item *now = place->now;
    struct action action = {.now = *now, .want = *now};
    const struct change *own = planner->next;
    while (planner->next < planner->end && span_is(path, planner->next->path))
        planner->next++;
    bool has_changes = planner->next > own;
    if (has_changes && decide(planner, place, own, (size_t)(planner->next - own), &action) < 0)
        return -1;

    /* A folder's action comes before its children's, and depends on them. */
    undo_plan->actions = array_grow(undo_plan->actions, undo_plan->len, sizeof action);
    size_t slot = undo_plan->len++;
    struct contents contents = {0};
    if (plan_children(planner, path, now,
                      place->must_go || (has_changes && item_has_contents(&action.want)),
                      &contents) < 0)
        return -1;
    fit_around(&action, contents);
    *is_present = action.want.kind != ITEM_ABSENT;
    if (item_same(now, &action.want) && action.remark == NULL && action.conflict == NULL)
        return 0;
    action.path = text_copy(path);
    undo_plan->actions[slot] = action;
    undo_plan->conflicts += action.conflict != NULL;
    undo_plan->obstacles += action.is_obstacle;
    return 0;
}

/* An undo that has nothing to change can lose nothing. */
static void drop_idle_conflicts(struct undo_plan *undo_plan) {
    for (size_t i = 0; i < undo_plan->len; i++)
        if (!item_same(&undo_plan->actions[i].now, &undo_plan->actions[i].want))
            return;
    for (size_t i = 0; i < undo_plan->len; i++) {
        struct action *action = &undo_plan->actions[i];
        if (action->conflict == NULL || action->is_obstacle)
            continue;
        action->conflict = NULL;
        undo_plan->conflicts--;
        if (action->remark == NULL) {
            free(action->path);
            action->path = NULL;
        }
    }
}

int undo_plan_make(struct undo_plan *undo_plan, struct history *history, struct error *err) {
    AUTO_CHANGES struct changes changes = {0};
    if (database_plan(history, &undo_plan->databases, &changes, err) < 0)
        return -1;
    if (changes.len == 0)
        return 0;
    struct planner planner = {.undo_plan = undo_plan,
                              .store = history->store,
                              .history = history,
                              .next = changes.items,
                              .end = changes.items + changes.len,
                              .err = err};
    bool is_present = false;
    struct plan_path top = {span_of(""), .now = &history->now};
    if (plan_path(&planner, &top, &is_present) < 0)
        return -1;
    drop_idle_conflicts(undo_plan);
    size_t kept = 0;
    for (size_t i = 0; i < undo_plan->len; i++)
        if (undo_plan->actions[i].path != NULL)
            undo_plan->actions[kept++] = undo_plan->actions[i];
    undo_plan->len = kept;
    return 0;
}

void undo_plan_free(struct undo_plan *undo_plan) {
    for (size_t i = 0; i < undo_plan->len; i++)
        free(undo_plan->actions[i].path);
    free(undo_plan->actions);
    database_actions_free(&undo_plan->databases);
    *undo_plan = (struct undo_plan){0};
}
