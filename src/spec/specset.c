#include "spec/specset.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define ENTRIES_MAX 1024

static const char *const kind_names[] = {[ENTRY_SERVER] = "server", [ENTRY_POLICY] = "policy"};

/* Tiers are loaded in order, so the last match is the one that counts. */
const struct entry *specset_find(const struct specset *specset, enum entry_kind kind,
                                 const char *name, bool is_builtin) {
    for (size_t i = specset->len; i-- > 0;) {
        const struct entry *entry = &specset->items[i];
        if (entry->kind == kind && entry->is_builtin == is_builtin &&
            strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

/* Whether `entry` keeps a file of this tier from using its name. `--policy readonly` has to mean
 * what the user thinks, so no file replaces a built-in policy, and a project's replaces none at
 * all. */
static bool clashes(const struct entry *entry, enum tier tier) {
    return entry->tier == tier ||
           (entry->kind == ENTRY_POLICY && (entry->is_builtin || tier == TIER_PROJECT));
}

static int check_new(const struct specset *specset, enum entry_kind kind, const char *name,
                     enum tier tier, struct error *err) {
    if (!spec_is_name(name))
        return error_set(err, "'%s' cannot name a %s; use up to %d letters, digits, - and _", name,
                         kind_names[kind], NAME_MAX_BYTES);
    const struct entry *rival = specset_find(specset, kind, name, false);
    if (rival == NULL)
        rival = specset_find(specset, kind, name, true);
    if (rival != NULL && clashes(rival, tier))
        return error_set(err, "there is already a %s named '%s'; rename one", kind_names[kind],
                         name);
    if (specset->len == ENTRIES_MAX)
        return error_set(err, "there are more than %d servers and policies", ENTRIES_MAX);
    return 0;
}

struct entry *specset_add(struct specset *specset, enum entry_kind kind, const char *name,
                          enum tier tier, struct error *err) {
    if (check_new(specset, kind, name, tier, err) < 0)
        return NULL;
    struct entry *entry = ARRAY_ADD(specset->items, specset->len);
    *entry = (struct entry){.kind = kind, .tier = tier, .is_builtin = tier == TIER_BUILTIN};
    snprintf(entry->name, sizeof entry->name, "%s", name);
    return entry;
}

bool specset_overlooks_project(const struct specset *specset) {
    return !specset->is_project && access(PROJECT_SPEC_NAME, F_OK) == 0;
}

const struct entry *specset_require(const struct specset *specset, enum entry_kind kind,
                                    const char *name, struct error *err) {
    const struct entry *entry = specset_find(specset, kind, name, false);
    if (entry == NULL)
        entry = specset_find(specset, kind, name, true);
    if (entry != NULL)
        return entry;
    struct suggestion near = {.word = name};
    for (size_t i = 0; i < specset->len; i++)
        if (specset->items[i].kind == kind)
            suggestion_consider(&near, specset->items[i].name);
    if (kind == ENTRY_SERVER && name[0] == '@' && strchr(name, '/') != NULL)
        error_format(err, "unknown server '%s'; for the npm package, write npm:%s", name, name);
    else if (specset_overlooks_project(specset) && near.best != NULL)
        error_format(err, "unknown %s '%s'; did you mean '%s'? Or, " PROJECT_SPEC_HINT,
                     kind_names[kind], name, near.best);
    else if (specset_overlooks_project(specset))
        error_format(err, "unknown %s '%s'; " PROJECT_SPEC_HINT, kind_names[kind], name);
    else if (near.best != NULL)
        error_format(err, "unknown %s '%s'; did you mean '%s'?", kind_names[kind], name, near.best);
    else if (kind == ENTRY_SERVER)
        error_format(err,
                     "unknown server '%s'; `mcp-box list` shows them all, and a package is "
                     "written npm:NAME or pypi:NAME",
                     name);
    else
        error_format(err, "unknown %s '%s'; `mcp-box list` shows them all", kind_names[kind], name);
    return NULL;
}

static void entry_free(struct entry *entry) {
    free(entry->origin);
    layer_free(&entry->layer);
}

static bool is_own_server(const struct entry *entry) {
    return entry->kind == ENTRY_SERVER && !entry->is_builtin;
}

void specset_drop_own_servers(struct specset *specset) {
    size_t kept = 0;
    for (size_t i = 0; i < specset->len; i++) {
        if (is_own_server(&specset->items[i]))
            entry_free(&specset->items[i]);
        else
            specset->items[kept++] = specset->items[i];
    }
    specset->len = kept;
}

int specset_own_servers(const struct specset *specset, struct strv *names, struct error *err) {
    for (size_t i = 0; i < specset->len; i++)
        if (is_own_server(&specset->items[i]) && !strv_has(names, specset->items[i].name))
            strv_add(names, specset->items[i].name);
    if (names->len == 0 && specset_overlooks_project(specset))
        return error_set(err, "%s defines no servers; " PROJECT_SPEC_HINT, specset->spec_path);
    if (names->len == 0)
        return error_set(err, "%s defines no servers; add some%s", specset->spec_path,
                         specset->is_project ? "" : ", or name another file with -f");
    return 0;
}

void specset_free(struct specset *specset) {
    for (size_t i = 0; i < specset->len; i++)
        entry_free(&specset->items[i]);
    free(specset->items);
    free(specset->spec_path);
    free(specset->lock_path);
    buf_free(&specset->lock_text);
    secret_refs_free(&specset->known_secrets);
    *specset = (struct specset){0};
}
