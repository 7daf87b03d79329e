/* Files in a folder that a box can write. `top` is that folder, which we opened; a `path` below it
 * has no "." or "..". No link is followed at any step, and only plain files are read. Each function
 * gives -1 with errno. */
#pragma once

#include "base/file.h"
#include "base/strv.h"

/* Returns a descriptor of the folder at `path`. */
int files_open_folder(int top, const char *path);
/* Appends a file of at most `max_bytes`. `status` may be NULL. */
int files_read(int top, const char *path, size_t max_bytes, struct buf *out, struct stat *status);
/* Appends the names in a folder. Fails with EFBIG if the list would pass `max_names`. */
int files_list(int top, const char *path, size_t max_names, struct strv *names);
/* Replaces a file in one step, and makes the folders above it. If `like` is not NULL, the file gets
 * its time and mode. */
int files_write(int top, const char *path, struct span contents, const struct stat *like);
/* A file that is absent counts as removed. */
int files_remove(int top, const char *path);

/* One of git's lock files, such as index.lock. Start with {0}. */
struct lock_file {
    int top;
    const char *name; /* NULL unless it is held */
};

#define AUTO_LOCK_FILE AUTO(lock_file_release)

/* Creates `name`, which is borrowed, in `top` itself, with `owner` as its contents. Fails with
 * EEXIST if another program holds it. */
int lock_file_take(struct lock_file *lock, int top, const char *name, const char *owner);
void lock_file_release(struct lock_file *lock);
/* Removes the lock if `owner`, who was killed, has left it. */
void lock_file_break(int top, const char *name, const char *owner);
