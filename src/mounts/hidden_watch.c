#include "mounts/hidden_watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "mounts/hide.h"
#include "mounts/hide_scan.h"

/* Calls at a model's pace each get their searches, and a flood gives them 5% of its time. */
#define ALLOWANCE_MAX_MS 300
#define MS_TO_EARN_ONE 20

void hidden_watch_begin(struct hidden_watch *watch, const struct hide_rules *rules,
                        const struct mounts *mounts, const struct strv *hidden) {
    hidden_watch_free(watch);
    *watch = (struct hidden_watch){.rules = rules,
                                   .mounts = mounts,
                                   .allowance_ms = ALLOWANCE_MAX_MS,
                                   .allowance_at = clock_ms()};
    strv_add_all(&watch->covered, hidden);
    watch->identities = memory_alloc(hidden->len + 1, sizeof *watch->identities);
    for (size_t i = 0; i < hidden->len; i++)
        watch->identities[i] = file_identity_of(hidden->items[i]);
}

static void expose(struct hidden_watch *watch, const char *path) {
    if (watch->exposed == NULL)
        watch->exposed = text_copy(span_of(path));
}

/* A file that the host has removed exposes nothing, until another takes its place. */
void hidden_watch_glance(struct hidden_watch *watch) {
    for (size_t i = 0; i < watch->covered.len; i++) {
        struct file_identity now = file_identity_of(watch->covered.items[i]);
        if (now.type == 0)
            watch->identities[i] = now;
        else if (!file_identity_equals(now, watch->identities[i]))
            expose(watch, watch->covered.items[i]);
    }
}

static bool may_search(struct hidden_watch *watch) {
    int64_t earned = (clock_ms() - watch->allowance_at) / MS_TO_EARN_ONE;
    watch->allowance_at += earned * MS_TO_EARN_ONE;
    watch->allowance_ms += earned;
    if (watch->allowance_ms > ALLOWANCE_MAX_MS)
        watch->allowance_ms = ALLOWANCE_MAX_MS;
    return watch->allowance_ms >= 0;
}

static void take_match(struct hidden_watch *watch, const char *path, bool is_the_boxs) {
    if (strv_has(&watch->covered, path) || strv_has(&watch->left_to_box, path) ||
        !hide_is_visible(watch->mounts, path))
        return;
    if (is_the_boxs)
        strv_add(&watch->left_to_box, path);
    else
        expose(watch, path);
}

/* Forgets the box's files that are gone, as the host may put its own in their place. */
static void keep_only(struct strv *paths, const struct strv *found) {
    struct strv kept = {0};
    for (size_t i = 0; i < paths->len; i++)
        if (strv_has(found, paths->items[i]))
            strv_add(&kept, paths->items[i]);
    strv_free(paths);
    *paths = kept;
}

int hidden_watch_look(struct hidden_watch *watch, bool box_was_working, struct error *err) {
    if (watch->rules == NULL || watch->rules->len == 0)
        return 0;
    hidden_watch_glance(watch);
    if (!may_search(watch)) {
        watch->has_missed_a_search |= !box_was_working;
        return 0;
    }
    AUTO_STRV struct strv found = {0};
    int64_t began = clock_ms();
    int result = hide_scan(watch->rules, watch->mounts, &found, err);
    keep_only(&watch->left_to_box, &found);
    for (size_t i = 0; i < found.len; i++)
        take_match(watch, found.items[i], box_was_working && !watch->has_missed_a_search);
    watch->has_missed_a_search = false;
    watch->allowance_ms -= clock_ms() - began;
    return result;
}

void hidden_watch_free(struct hidden_watch *watch) {
    strv_free(&watch->covered);
    strv_free(&watch->left_to_box);
    free(watch->identities);
    free(watch->exposed);
    *watch = (struct hidden_watch){0};
}
