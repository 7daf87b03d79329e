/* One commit of a git repository. Nothing is checked out and no git settings of the user's are
 * read, so no hook, filter or helper can run. Call it in the worker only. */
#pragma once

#include <git2.h>

#include "os/tar.h"

struct clone {
    git_repository *repository;
    git_tree *tree;
    char commit[64 + 1];
    char *scratch; /* an empty folder at first, removed with the clone */
    bool has_library;
};

/* `address` is a URL or an absolute path, and `revision` may be "" for the default branch.
 * Start with {0}, and close it also after a failure. */
int clone_open(struct clone *clone, const char *address, const char *revision, struct error *err);
void clone_close(struct clone *clone);

/* Makes a folder of the commit the top folder. */
int clone_enter(struct clone *clone, const char *folder, struct error *err);
/* Whether the top folder has it. */
bool clone_has(const struct clone *clone, const char *name);
/* Adds the commit's files under `prefix`, which is "" or ends in a slash. */
int clone_add_files(const struct clone *clone, struct tar *tar, const char *prefix,
                    struct error *err);
