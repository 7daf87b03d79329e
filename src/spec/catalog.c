#include "spec/catalog.h"

#include <stdio.h>

#include "base/text.h"

#define ENTRIES_MAX 1024

static const char *const kind_names[] = {[ENTRY_SERVER] = "server", [ENTRY_POLICY] = "policy"};

const struct entry *catalog_find(const struct catalog *catalog, enum entry_kind kind,
                                 const char *name, bool is_builtin) {
    for (size_t i = 0; i < catalog->len; i++) {
        const struct entry *entry = &catalog->items[i];
        if (entry->kind == kind && entry->is_builtin == is_builtin &&
            strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

static int check_new(const struct catalog *catalog, enum entry_kind kind, const char *name,
                     bool is_builtin, struct error *err) {
    if (!spec_is_name(name))
        return error_set(err, "'%s' cannot name a %s; use up to %d letters, digits, - and _", name,
                         kind_names[kind], NAME_MAX_BYTES);
    /* A policy's name has to mean one thing, or `--policy readonly` could not be relied on. */
    if (catalog_find(catalog, kind, name, is_builtin) != NULL ||
        (kind == ENTRY_POLICY && catalog_find(catalog, kind, name, true) != NULL))
        return error_set(err, "there is already a %s named '%s'; rename one", kind_names[kind],
                         name);
    if (catalog->len == ENTRIES_MAX)
        return error_set(err, "there are more than %d servers and policies", ENTRIES_MAX);
    return 0;
}

struct entry *catalog_add(struct catalog *catalog, enum entry_kind kind, const char *name,
                          bool is_builtin, struct error *err) {
    if (check_new(catalog, kind, name, is_builtin, err) < 0)
        return NULL;
    struct entry *items = realloc(catalog->items, (catalog->len + 1) * sizeof *items);
    if (items == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    catalog->items = items;
    struct entry *entry = &items[catalog->len++];
    *entry = (struct entry){.kind = kind, .is_builtin = is_builtin};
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

void catalog_free(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->len; i++)
        layer_free(&catalog->items[i].layer);
    free(catalog->items);
    *catalog = (struct catalog){0};
}
