/* The servers and policies that can be named: the built-in profiles and the user's own files. */
#pragma once

#include "spec/layer.h"

enum entry_kind {
    ENTRY_SERVER,
    ENTRY_POLICY,
};

struct entry {
    enum entry_kind kind;
    char name[NAME_MAX_BYTES + 1];
    bool is_builtin;
    struct layer layer;
};

struct catalog {
    struct entry *items;
    size_t len;
};

#define AUTO_CATALOG AUTO(catalog_free)

/* Never looks in the current folder: a cloned repository must not be able to redefine `shell`. */
int catalog_load(struct catalog *catalog, struct error *err);
void catalog_free(struct catalog *catalog);

/* Adds an empty entry, which is borrowed until the next is added. NULL on failure. */
struct entry *catalog_add(struct catalog *catalog, enum entry_kind kind, const char *name,
                          bool is_builtin, struct error *err);

const struct entry *catalog_find(const struct catalog *catalog, enum entry_kind kind,
                                 const char *name, bool is_builtin);
/* The user's entry of that name, else the built-in one. NULL, with a suggestion in `err`. */
const struct entry *catalog_require(const struct catalog *catalog, enum entry_kind kind,
                                    const char *name, struct error *err);
