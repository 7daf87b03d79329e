#include "cli/check_keys.h"

#include "mounts/hide.h"
#include "mounts/hide_scan.h"
#include "spec/resolve.h"

#define POLICY "hide-secrets"
#define SHOWN_MAX 10

static int find_key_files(const struct mounts *mounts, struct strv *found, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO_SPEC struct spec policy = {0};
    if (specset_load(&specset, err) < 0)
        return -1;
    const struct entry *entry = specset_require(&specset, ENTRY_POLICY, POLICY, err);
    if (entry == NULL || resolve_policy(entry, &policy, err) < 0)
        return -1;
    return hide_scan(&policy.hide, mounts, found, err);
}

void check_keys(const struct plan *plan, struct buf *note) {
    AUTO_STRV struct strv found = {0};
    struct error err;
    if (plan->spec->network == NETWORK_NONE || plan->mounts.len == 0)
        return;
    if (find_key_files(&plan->mounts, &found, &err) < 0) {
        buf_printf(note, "not known: %s", err.text);
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < found.len; i++)
        if (hide_is_visible(&plan->mounts, found.items[i]) && count++ < SHOWN_MAX)
            buf_printf(note, "%s%s", count > 1 ? ", " : "the box has a network, and can read ",
                       found.items[i]);
    if (count > SHOWN_MAX)
        buf_printf(note, " and %zu more", count - SHOWN_MAX);
    if (count > 0)
        buf_add_str(note, "; add --policy " POLICY ", or --hide GLOB");
}
