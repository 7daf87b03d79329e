#include "spec/catalog.h"

#include <stdio.h>

#include "base/text.h"

#define ENTRIES_MAX 1024

static const char *const kind_names[] = {[ENTRY_SERVER] = "server", [ENTRY_POLICY] = "policy"};

/* Tiers are loaded in order, so the last match is the one that counts. */
const struct entry *catalog_find(const struct catalog *catalog, enum entry_kind kind,
                                 const char *name, bool is_builtin) {
    for (size_t i = catalog->len; i-- > 0;) {
        const struct entry *entry = &catalog->items[i];
        if (entry->kind == kind && entry->is_builtin == is_builtin &&
            strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

/* A policy's name has to mean what its user thinks, or `--policy readonly` could not be relied on.
 * So only the user may replace one, and only the system's. */
static bool clashes(const struct entry *entry, enum tier tier) {
    return entry->tier == tier ||
           (entry->kind == ENTRY_POLICY && (entry->is_builtin || tier == TIER_PROJECT));
}

static int check_new(const struct catalog *catalog, enum entry_kind kind, const char *name,
                     enum tier tier, struct error *err) {
    if (!spec_is_name(name))
        return error_set(err, "'%s' cannot name a %s; use up to %d letters, digits, - and _", name,
                         kind_names[kind], NAME_MAX_BYTES);
    const struct entry *rival = catalog_find(catalog, kind, name, false);
    if (rival == NULL)
        rival = catalog_find(catalog, kind, name, true);
    if (rival != NULL && clashes(rival, tier))
        return error_set(err, "there is already a %s named '%s'; rename one", kind_names[kind],
                         name);
    if (catalog->len == ENTRIES_MAX)
        return error_set(err, "there are more than %d servers and policies", ENTRIES_MAX);
    return 0;
}

struct entry *catalog_add(struct catalog *catalog, enum entry_kind kind, const char *name,
                          enum tier tier, struct error *err) {
    if (check_new(catalog, kind, name, tier, err) < 0)
        return NULL;
    struct entry *items = realloc(catalog->items, (catalog->len + 1) * sizeof *items);
    if (items == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    catalog->items = items;
    struct entry *entry = &items[catalog->len++];
    *entry = (struct entry){.kind = kind, .tier = tier, .is_builtin = tier == TIER_BUILTIN};
    snprintf(entry->name, sizeof entry->name, "%s", name);
    return entry;
}

const struct entry *catalog_require(const struct catalog *catalog, enum entry_kind kind,
                                    const char *name, struct error *err) {
    const struct entry *entry = catalog_find(catalog, kind, name, false);
    if (entry != NULL || (entry = catalog_find(catalog, kind, name, true)) != NULL)
        return entry;
    struct suggestion near = {.word = name};
    for (size_t i = 0; i < catalog->len; i++)
        if (catalog->items[i].kind == kind)
            suggestion_consider(&near, catalog->items[i].name);
    if (near.best != NULL)
        error_format(err, "unknown %s '%s'; did you mean '%s'?", kind_names[kind], name, near.best);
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

void catalog_drop_own_servers(struct catalog *catalog) {
    size_t kept = 0;
    for (size_t i = 0; i < catalog->len; i++) {
        if (is_own_server(&catalog->items[i]))
            entry_free(&catalog->items[i]);
        else
            catalog->items[kept++] = catalog->items[i];
    }
    catalog->len = kept;
}

int catalog_own_servers(const struct catalog *catalog, struct strv *names, struct error *err) {
    for (size_t i = 0; i < catalog->len; i++)
        if (is_own_server(&catalog->items[i]) && !strv_has(names, catalog->items[i].name))
            strv_add(names, catalog->items[i].name);
    if (names->len == 0 && !names->failed)
        return error_set(err, "%s defines no servers; add some%s", catalog->spec_path,
                         catalog->is_project ? "" : ", or name another file with -f");
    return strv_check(names, err);
}

void catalog_free(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->len; i++)
        entry_free(&catalog->items[i]);
    free(catalog->items);
    free(catalog->spec_path);
    free(catalog->lock_path);
    buf_free(&catalog->lock_text);
    strv_free(&catalog->secret_sources);
    *catalog = (struct catalog){0};
}
