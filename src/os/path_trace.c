#include "os/path_trace.h"

#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "os/path.h"

#define LINKS_MAX 40 /* the kernel's limit */

static int follow(struct path_trace *route, const char *path, struct error *err);

static void go_up(struct path_trace *route) {
    strv_add(&route->left, buf_str(&route->end));
    buf_truncate(&route->end, path_parent_len(buf_view(&route->end)));
}

static int go_down(struct path_trace *route, struct span name, struct error *err) {
    struct buf *at = &route->end;
    size_t folder_len = at->len;
    buf_printf(at, "%s%.*s", folder_len > 1 ? "/" : "", SPAN_ARG(name));
    if (at->len >= PATH_MAX)
        return error_set(err, "the path %.200s... is too long", buf_str(at));
    char target[PATH_MAX];
    ssize_t len = readlink(buf_str(at), target, sizeof target - 1);
    if (len < 0)
        return 0;
    target[len] = '\0';
    if (route->links.len == LINKS_MAX)
        return error_set(err, "%s leads through too many symlinks", buf_str(at));
    strv_add(&route->links, buf_str(at));
    if (strv_check(&route->links, err) < 0)
        return -1;
    buf_truncate(at, folder_len);
    return follow(route, target, err);
}

static int follow(struct path_trace *route, const char *path, struct error *err) {
    if (path[0] == '/')
        buf_truncate(&route->end, 1);
    struct span step;
    for (struct span rest = span_of(path); text_split(&rest, '/', &step);) {
        if (span_is(step, ".."))
            go_up(route);
        else if (step.len > 0 && !span_is(step, ".") && go_down(route, step, err) < 0)
            return -1;
    }
    return 0;
}

int path_trace_make(const char *path, struct path_trace *route, struct error *err) {
    buf_add_char(&route->end, '/');
    if (follow(route, path, err) < 0 || strv_check(&route->left, err) < 0)
        return -1;
    return buf_check(&route->end, err);
}

void path_trace_free(struct path_trace *route) {
    strv_free(&route->links);
    strv_free(&route->left);
    buf_free(&route->end);
}
