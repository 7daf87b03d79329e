#include "os/path_trace.h"

#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "os/path.h"

#define LINKS_MAX 40 /* the kernel's limit */

static int follow(struct path_trace *trace, const char *path, struct error *err);

static void go_up(struct path_trace *trace) {
    strv_add(&trace->left, buf_str(&trace->end));
    buf_truncate(&trace->end, path_parent_len(buf_view(&trace->end)));
}

static int go_down(struct path_trace *trace, struct span name, struct error *err) {
    struct buf *at = &trace->end;
    size_t folder_len = at->len;
    if (folder_len > 1)
        buf_add_char(at, '/');
    buf_add_span(at, name);
    if (at->len >= PATH_MAX)
        return error_set(err, "the path %.200s... is too long", buf_str(at));
    struct stat status;
    if (lstat_cached(trace->cache, buf_str(at), &status) < 0 || !S_ISLNK(status.st_mode))
        return 0;
    char target[PATH_MAX];
    ssize_t len = readlink(buf_str(at), target, sizeof target - 1);
    if (len < 0)
        return 0;
    target[len] = '\0';
    if (trace->links.len == LINKS_MAX)
        return error_set(err, "%s leads through too many symlinks", buf_str(at));
    strv_add(&trace->links, buf_str(at));
    buf_truncate(at, folder_len);
    return follow(trace, target, err);
}

static int follow(struct path_trace *trace, const char *path, struct error *err) {
    if (path[0] == '/')
        buf_truncate(&trace->end, 1);
    struct span step;
    for (struct span rest = span_of(path); text_split(&rest, '/', &step);) {
        if (span_is(step, ".."))
            go_up(trace);
        else if (step.len > 0 && !span_is(step, ".") && go_down(trace, step, err) < 0)
            return -1;
    }
    return 0;
}

int path_trace_make(const char *path, struct path_trace *trace, struct error *err) {
    buf_add_char(&trace->end, '/');
    return follow(trace, path, err);
}

void path_trace_free(struct path_trace *trace) {
    strv_free(&trace->links);
    strv_free(&trace->left);
    buf_free(&trace->end);
}
