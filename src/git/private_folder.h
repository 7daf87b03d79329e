/* A box's own git folder, which it sees as .git. It lies in the state folder, under
 * git/REPOSITORY/BOX, beside what only the host can reach:
 *
 *   git/       what the box sees
 *   git-file   for a linked worktree: a .git file that names where the box sees git/
 *   base-refs  "version 1", a newline, and the base's refs (see crossing.h and refs.h)
 *   base-index the base's index
 *   found-dead made by the first run that found the folder's own run gone
 *
 * Its run holds a lock on the folder, so one that is not locked was left by a run that was killed.
 */
#pragma once

#include "git/crossing.h"

struct private_folder {
    char *path;
    int fd;
    int git_fd;
    struct git_state base;
    struct stamps stamps;   /* of both sides, when they were last found equal */
    bool holds_back_staged; /* the two differ all the same, until the box has done its work */
};

#define PRIVATE_FOLDER_CLOSED ((struct private_folder){.fd = -1, .git_fd = -1})

/* `target` is as for TARGET_OBJECTS. Close the folder after either of these, also after a failure.
 */
int private_folder_create(struct private_folder *folder, const struct repository *repository,
                          const char *box_id, const char *target, struct error *err);
/* Takes over the folder of a run that was killed. Returns 1, or 0 if it is in use. */
int private_folder_take_over(struct private_folder *folder, const char *path, struct error *err);
void private_folder_close(struct private_folder *folder);

/* Appends the paths of all the private folders for this work tree. */
int private_folder_list(const struct repository *repository, struct strv *paths, struct error *err);
/* The name of the box that it was made for. Borrowed. */
const char *private_folder_box(const struct private_folder *folder);
/* A path for index_file_parse, which the caller frees. */
char *private_folder_scratch_index(const struct private_folder *folder);
int private_folder_save_base(const struct private_folder *folder, bool with_index,
                             struct error *err);
/* For one that was taken over: whether its box, which outlives a killed run by some seconds, has
 * surely gone. */
bool private_folder_is_deserted(const struct private_folder *folder);
void private_folder_remove(const struct private_folder *folder);

/* Below `target`, the box sees the repository's objects, and for a linked worktree git/. */
#define TARGET_OBJECTS "/objects"
#define TARGET_GIT "/git"
