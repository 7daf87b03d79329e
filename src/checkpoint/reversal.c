#include "checkpoint/reversal.h"

#include "base/text.h"
#include "checkpoint/array.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/draft.h"
#include "host/caller.h"

#define NEW_FOLDER_MODE 0755
#define EDITED_BETWEEN "was edited between two calls that changed it"

struct planner {
    struct reversal *reversal;
    struct vault *vault;
    const struct journal *journal;
    const struct change *next;
    const struct change *end;
    struct error *err;
};

/* A path as it is now. */
struct place {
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

/* A path's own changes, oldest first, decide what it should be and whether that loses an edit. */
static void reverse(const struct change *own, size_t count, bool was_cleared,
                    struct action *action) {
    const struct item *now = &action->now;
    action->want = own[0].before;
    if (item_same(now, &action->want))
        return;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && !item_same(&own[i - 1].after, &own[i].before)) {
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
        if (item_has_contents(&own[i].before) && !item_same(&own[i - 1].after, &own[i].before) &&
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
            result = vault_get(planner->vault, &sides[i]->id, &contents, planner->err);
    if (result != OBJECT_DAMAGED)
        return result;
    leave(action, "cannot be restored: the store's copy is damaged");
    action->is_obstacle = true;
    return 0;
}

/* `own` is the path's changes, of which it has at least one. */
static int decide(struct planner *planner, const struct place *place, const struct change *own,
                  size_t count, struct action *action) {
    if (own->ruling.is_made) {
        action->want = own->before;
        action->conflict = own->ruling.conflict;
        action->remark = own->ruling.remark;
        action->is_obstacle = own->ruling.is_obstacle;
        action->is_database_part = true;
        return 0;
    }
    reverse(own, count, place->was_cleared, action);
    if (place->must_go && action->want.kind != ITEM_ABSENT) {
        action->want = (struct item){0};
        action->conflict = "was added between calls, in a folder that has to go";
    }
    spare_left_out(action);
    /* The store may have had room for it since, but its old path cannot be restored. */
    if (action->now.kind == ITEM_FILE && action->want.kind == ITEM_ABSENT &&
        draft_is_aside(planner->journal, own->path))
        leave(action, REMARK_KEPT_ASIDE);
    if (spare_damaged(planner, action) < 0)
        return -1;
    if (action->conflict == NULL && drops_an_edit(own, count, &action->want))
        action->conflict = EDITED_BETWEEN;
    return 0;
}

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

static int plan_path(struct planner *planner, const struct place *place, bool *is_present);

/* Plans for each child of `path` that has changes at or below it. */
static int plan_children(struct planner *planner, struct span path, const struct item *now,
                         bool must_go, struct contents *contents) {
    AUTO_DIRLIST struct dirlist listing = {0};
    if (dirlist_load(planner->vault, now, &listing, planner->err) < 0)
        return -1;
    size_t start = path.len > 0 ? path.len + 1 : 0;
    size_t planned = 0;
    while (planner->next < planner->end) {
        const char *below = planner->next->path;
        if (path.len > 0 && (strncmp(below, path.ptr, path.len) != 0 || below[path.len] != '/'))
            break;
        struct span child = {below, start + strcspn(below + start, "/")};
        AUTO_FREE char *name = text_format("%.*s", SPAN_ARG(span_skip(child, start)));
        if (name == NULL)
            return error_no_memory(planner->err);
        const struct item *item = dirlist_find(&listing, name);
        struct place place = {child, item, .must_go = must_go};
        if (item->kind == ITEM_ABSENT)
            place.was_cleared =
                dirlist_find(&listing, draft_name_for(planner->journal, name).text)->kind !=
                ITEM_ABSENT;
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

static int plan_path(struct planner *planner, const struct place *place, bool *is_present) {
    struct reversal *reversal = planner->reversal;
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
    struct action *actions = array_grow(reversal->actions, reversal->len, sizeof *actions);
    if (actions == NULL)
        return error_no_memory(planner->err);
    reversal->actions = actions;
    size_t slot = reversal->len++;
    actions[slot] = (struct action){0};
    struct contents contents = {0};
    if (plan_children(planner, path, now,
                      place->must_go || (has_changes && item_has_contents(&action.want)),
                      &contents) < 0)
        return -1;
    fit_around(&action, contents);
    *is_present = action.want.kind != ITEM_ABSENT;
    if (item_same(now, &action.want) && action.remark == NULL && action.conflict == NULL)
        return 0;
    if ((action.path = strndup(path.ptr, path.len)) == NULL)
        return error_no_memory(planner->err);
    reversal->actions[slot] = action;
    reversal->conflicts += action.conflict != NULL;
    reversal->obstacles += action.is_obstacle;
    return 0;
}

/* An undo that has nothing to change can lose nothing. */
static void drop_idle_conflicts(struct reversal *reversal) {
    for (size_t i = 0; i < reversal->len; i++)
        if (!item_same(&reversal->actions[i].now, &reversal->actions[i].want))
            return;
    for (size_t i = 0; i < reversal->len; i++) {
        struct action *action = &reversal->actions[i];
        if (action->conflict == NULL || action->is_obstacle)
            continue;
        action->conflict = NULL;
        reversal->conflicts--;
        if (action->remark == NULL) {
            free(action->path);
            action->path = NULL;
        }
    }
}

int reversal_plan(struct reversal *reversal, struct history *history, struct error *err) {
    AUTO_CHANGES struct changes changes = {0};
    if (database_plan(history, &reversal->databases, &changes, err) < 0)
        return -1;
    if (changes.len == 0)
        return 0;
    struct planner planner = {
        reversal, history->vault, &history->journal, changes.items, changes.items + changes.len,
        err};
    bool is_present = false;
    if (plan_path(&planner, &(struct place){span_of(""), .now = &history->now}, &is_present) < 0)
        return -1;
    drop_idle_conflicts(reversal);
    size_t kept = 0;
    for (size_t i = 0; i < reversal->len; i++)
        if (reversal->actions[i].path != NULL)
            reversal->actions[kept++] = reversal->actions[i];
    reversal->len = kept;
    return 0;
}

void reversal_free(struct reversal *reversal) {
    for (size_t i = 0; i < reversal->len; i++)
        free(reversal->actions[i].path);
    free(reversal->actions);
    database_actions_free(&reversal->databases);
    *reversal = (struct reversal){0};
}
