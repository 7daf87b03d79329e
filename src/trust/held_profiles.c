#include "trust/held_profiles.h"

#include "base/json.h"
#include "lock/enforce.h"
#include "lock/lock_file.h"
#include "spec/profile.h"

/* A server that is not in the lock, or whose `from` has changed, is refused until it is locked
 * again, and `lock` then shows what the profile grants. */
static bool was_locked_without(const struct specset *specset, const struct entry *entry,
                               const struct entry *profile) {
    AUTO_BUF struct buf locked = {0};
    if (lock_entry(specset, entry->name, &locked, NULL) < 0)
        return true;
    return json_string_is(json_get(buf_view(&locked), "from"), lock_from(entry)) &&
           !json_string_is(json_get(buf_view(&locked), "profile"), profile->name);
}

static bool was_locked_with_real_keys(const struct specset *specset, const struct entry *entry) {
    AUTO_BUF struct buf locked = {0};
    AUTO_GRANTS struct grants grants = {0};
    bool has_secrets = false;
    if (entry->kind != ENTRY_SERVER || entry->is_builtin ||
        lock_entry(specset, entry->name, &locked, NULL) < 0 ||
        !json_string_is(json_get(buf_view(&locked), "from"), lock_from(entry)))
        return false;
    lock_read_permissions(buf_view(&locked), &grants);
    for (size_t i = 0; i < grants.len; i++) {
        if (grants.items[i].kind == GRANT_SECRET && grants.items[i].is_limited)
            return false;
        has_secrets |= grants.items[i].kind == GRANT_SECRET;
    }
    return has_secrets;
}

void held_profiles_apply_lock(struct specset *specset) {
    for (size_t i = 0; specset->has_lock && i < specset->len; i++) {
        struct entry *entry = &specset->items[i];
        const struct entry *profile = profile_later_of(specset, entry);
        if (profile != NULL && was_locked_without(specset, entry, profile))
            entry->is_profile_held = true;
        entry->keeps_real_keys = was_locked_with_real_keys(specset, entry);
    }
}

static bool has_name(const cJSON *names, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach(item, names) {
        if (span_is(span_of(cJSON_GetStringValue(item)), name))
            return true;
    }
    return false;
}

void held_profiles_allow_only(struct specset *specset, const cJSON *names) {
    for (size_t i = 0; i < specset->len; i++) {
        struct entry *entry = &specset->items[i];
        const struct entry *profile = profile_later_of(specset, entry);
        if (profile != NULL && !has_name(names, profile->name))
            entry->is_profile_held = true;
    }
}

void held_profiles_list_in_effect(const struct specset *specset, struct strv *names) {
    for (size_t i = 0; i < specset->len; i++) {
        const struct entry *profile = profile_later_of(specset, &specset->items[i]);
        if (profile != NULL && !strv_has(names, profile->name))
            strv_add(names, profile->name);
    }
}
