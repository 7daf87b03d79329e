/* The person's repository, whose work tree a box has mounted. */
#pragma once

#include "git/library.h"
#include "git/refs.h"

struct repository {
    char *top;      /* of the work tree */
    char *own_path; /* see struct git_folders; all three are real paths */
    char *common_path;
    bool has_git_file; /* .git is a file that names own_path */
    int top_fd;
    struct git_folders folders;
    git_repository *git;
    git_odb *objects;
};

/* Whether the folder has a .git. */
bool repository_is_at(const char *top);
/* The repository's common git folder, if `top`'s .git is a file that leads to one. Else NULL. The
 * caller frees it. */
char *repository_elsewhere(const char *top);

/* An earlier box may have made the .git, so this refuses one that leads to a repository which does
 * not itself name `top` as its work tree. Close it, also after a failure. */
int repository_open(struct repository *repository, const char *top, struct error *err);
void repository_close(struct repository *repository);

/* Whether another of the repository's work trees has that branch checked out. */
bool repository_uses_elsewhere(const struct repository *repository, const char *branch);
