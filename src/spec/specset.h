/* The servers and policies that can be named: the built-in profiles and the user's own files. */
#pragma once

#include "os/assets.h"
#include "os/sha256.h"
#include "spec/layer.h"

#define APPROVALS_FOLDER "trust" /* in the state folder */
#define LOCK_MAX_BYTES (16 * MIB)

enum entry_kind {
    ENTRY_SERVER,
    ENTRY_POLICY,
};

/* Where an entry was defined. A later one hides an earlier one of the same name. */
enum tier {
    TIER_BUILTIN,
    TIER_SYSTEM,
    TIER_USER,
    TIER_PROJECT, /* a file given with -f, which somebody else may have written */
};

struct entry {
    enum entry_kind kind;
    char name[NAME_MAX_BYTES + 1];
    char *origin; /* for messages: "FILE:LINE" */
    enum tier tier;
    bool is_builtin;      /* its tier is TIER_BUILTIN */
    bool keeps_real_keys; /* its lock has them in the box, so its profile brokers none */
    bool is_profile_held; /* its package gives it no profile; see trust/held_profiles.h */
    struct layer layer;
    /* A profile's file, while the layer has only its `from`; see spec/profile_files.h. */
    const struct asset *unparsed;
};

struct specset {
    struct entry *items;
    size_t len;
    /* The spec in effect: the project's, or else the user's, which need not exist. Absolute. */
    char *spec_path;
    char *lock_path; /* beside it */
    struct buf lock_text;
    bool has_lock;
    bool is_project;
    /* Of every entry that was read, also of those that a project's replace: see spec.h. */
    struct secret_refs known_secrets;
    struct digest spec_digest; /* of a project's file, as it was read */
};

#define PROJECT_SPEC_NAME "mcp-box.yaml" /* by convention */
#define PROJECT_SPEC_HINT                                                                          \
    "to use the " PROJECT_SPEC_NAME " in this folder, add -f " PROJECT_SPEC_NAME

#define AUTO_SPECSET AUTO(specset_free)

/* The built-ins, the system's files and the user's. Never looks in the current folder: a cloned
 * repository must not be able to redefine `shell`. The caller frees it, also after a failure. */
int specset_load(struct specset *specset, struct error *err);
/* The same, with the servers of `file`, unless that is NULL, in place of the system's and the
 * user's. Nobody has approved of them yet: to use them, call trust_load_specset instead. */
int specset_load_unchecked(struct specset *specset, const char *file, struct error *err);
/* The path by which a project's file is known: its folder's real path, and its own name. The
 * caller frees it. */
char *specset_project_path(const char *file, struct error *err);
/* The folder of the machine's specs. The caller frees it. */
char *specset_system_folder(struct error *err);
/* Appends the paths from which every run reads specs and a lock, whether they exist or not. */
int specset_standing_paths(struct strv *paths, struct error *err);
void specset_free(struct specset *specset);

/* Adds an empty entry, which is borrowed until the next is added. NULL on failure. */
struct entry *specset_add(struct specset *specset, enum entry_kind kind, const char *name,
                          enum tier tier, struct error *err);
void specset_drop_own_servers(struct specset *specset);
/* Appends the names of the servers that the spec defines, in its order. */
int specset_own_servers(const struct specset *specset, struct strv *names, struct error *err);

/* Whether the current folder has a PROJECT_SPEC_NAME that is not in use, for a message to name. It
 * is not read. */
bool specset_overlooks_project(const struct specset *specset);

const struct entry *specset_find(const struct specset *specset, enum entry_kind kind,
                                 const char *name, bool is_builtin);
/* The user's entry of that name, else the built-in one. NULL, with a suggestion in `err`. */
const struct entry *specset_require(const struct specset *specset, enum entry_kind kind,
                                    const char *name, struct error *err);
