#include "os/self.h"

#include <fcntl.h>

#include "base/file.h"
#include "os/env.h"
#include "os/platform.h"

#define HANDED_FD 3
#define HAND_OVER_STALL_MS 60000 /* the copy reads it before it does anything else */

/* `rest` and the result end in NULL. The result borrows its texts; the caller frees the list. */
static char **join(char *const *first, size_t first_count, char *const *rest) {
    size_t rest_count = 0;
    while (rest != NULL && rest[rest_count] != NULL)
        rest_count++;
    char **all = memory_alloc(first_count + rest_count + 1, sizeof *all);
    for (size_t i = 0; i < first_count + rest_count; i++)
        all[i] = i < first_count ? first[i] : rest[i - first_count];
    return all;
}

static pid_t spawn(const struct self_request *request, int handed, struct error *err) {
    const struct strv *variables = request->variables;
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    AUTO_FREE char **argv = join(&binary, 1, request->words->items);
    AUTO_FREE char **envp =
        variables != NULL ? join(variables->items, variables->len, environ) : NULL;
    const int fds[PROCESS_FDS] = {request->stdio[0], request->stdio[1], request->stdio[2], handed};
    pid_t pid = process_spawn(argv, envp != NULL ? envp : environ, fds, false);
    return pid < 0 ? error_errno(err, "cannot run %s", binary) : pid;
}

/* The reading end is kept off HANDED_FD: where a descriptor is copied onto itself, some systems
 * still close it on exec. */
static int open_hand_over(int *reader, int *writer) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return -1;
    *writer = ends[1];
    *reader = fcntl(ends[0], F_DUPFD_CLOEXEC, HANDED_FD + 1);
    fd_close(&ends[0]);
    return *reader < 0 ? -1 : fd_set_nonblocking(*writer, true);
}

pid_t self_start(const struct self_request *request, struct error *err) {
    if (request->handed.len == 0)
        return spawn(request, PROCESS_FD_OURS, err);
    AUTO_FD int reader = -1;
    AUTO_FD int writer = -1;
    if (open_hand_over(&reader, &writer) < 0)
        return error_errno(err, "cannot make a pipe");
    pid_t pid = spawn(request, reader, err);
    fd_close(&reader);
    if (pid < 0 || fd_write_all(writer, request->handed, HAND_OVER_STALL_MS) == 0)
        return pid;
    process_abort(&(struct process){.pid = pid, .output = -1, .errors = -1});
    return error_errno(err, "cannot write to a new copy of mcp-box");
}

int self_read_handed(size_t max_bytes, struct buf *handed, struct error *err) {
    AUTO_FD int reader = HANDED_FD;
    if (fd_read_all(reader, max_bytes, handed) < 0)
        return error_errno(err, "cannot read from the mcp-box that started this one");
    return 0;
}
