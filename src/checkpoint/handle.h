/* Opens what is in a workspace: one name at a time, never through a symlink, and without waiting
 * on a FIFO. Failures give -1 with errno. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

/* Start with HANDLE_NONE. */
struct handle {
    int fd;
    int mode_to_restore; /* or -1 */
};

#define HANDLE_NONE ((struct handle){-1, -1})
#define AUTO_HANDLE AUTO(handle_close)

/* A box can take the owner's permissions away. If the file is ours and lacks the owner's bits in
 * `needs`, it has them until the handle is closed. `type` is S_IFDIR or S_IFREG; a file of another
 * type gives ENOTDIR, or ELOOP. */
int handle_open(struct handle *handle, int parent, const char *name, mode_t type, mode_t needs);
/* Keeps errno. */
void handle_close(struct handle *handle);

/* Opens the folder that holds the real, absolute `path`, and sets *name to the last part. */
int handle_open_parent(const char *path, const char **name);

/* Opens the folder that holds `path`, which starts from the real path `top`, and sets *name to the
 * last part. `needs` is what that folder needs besides reading and searching. */
int handle_open_folder_of(struct handle *folder, const char *top, const char *path, mode_t needs,
                          const char **name);

/* Whether errno means that the file has gone, was swapped or is closed to us, as opposed to a
 * fault of this machine's. */
bool handle_is_out_of_reach(int cause);
