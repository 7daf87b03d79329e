#include "init/mounted.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "wire/setup.h"

#define LOOK_INTERVAL_MS 1000

enum mount_access {
    READ_ONLY,
    WRITABLE,
    UNKNOWN,
};

static enum mount_access access_to(const char *path) {
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return UNKNOWN;
    return (status.f_flag & ST_RDONLY) != 0 ? READ_ONLY : WRITABLE;
}

static int refuse(const char *path, struct error *err) {
    return error_set(err,
                     "refusing to start: %s is not read-only in the box; unless it was replaced "
                     "just now, update the engine, and check any proxy or plug-in in front of it",
                     path);
}

int mounted_confirm(struct mounted *mounted, struct span setup, struct error *err) {
    const char *path;
    for (struct span rest = setup; (path = setup_next(&rest, SETUP_READ_ONLY)) != NULL;)
        if (access_to(path) == WRITABLE)
            return refuse(path, err);
    for (struct span rest = setup; (path = setup_next(&rest, SETUP_PROTECTED)) != NULL;) {
        if (access_to(path) != READ_ONLY)
            return refuse(path, err);
        strv_add(&mounted->paths, path);
    }
    /* Without the table, the look each second still finds a loss. */
    if (mounted->paths.len > 0)
        mounted->table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    return strv_check(&mounted->paths, err);
}

struct pollfd mounted_prepare(const struct mounted *mounted) {
    return (struct pollfd){.fd = mounted->table, .events = POLLPRI};
}

void mounted_watch(struct mounted *mounted, struct init_channel *channel,
                   const struct pollfd *table) {
    if (table->revents == 0 && clock_ms() - mounted->looked_at < LOOK_INTERVAL_MS)
        return;
    mounted->looked_at = clock_ms();
    for (size_t i = 0; i < mounted->paths.len; i++) {
        char *path = mounted->paths.items[i];
        if (path[0] == '\0' || access_to(path) == READ_ONLY)
            continue;
        init_channel_send(channel, FRAME_UNPROTECTED, STREAM_NONE, span_of(path));
        path[0] = '\0';
    }
}
