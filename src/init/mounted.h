/* Confirms that the engine has made the read-only mounts, and notices when a protected path loses
 * its own. The kernel drops such a mount when the host replaces the file under it. */
#pragma once

#include "base/strv.h"
#include "init/channel.h"

/* Start with {.table = -1}. */
struct mounted {
    struct strv paths; /* the protected ones; one that has been reported is "" */
    int table;         /* the mount table, which polls as POLLPRI after a change */
    int64_t looked_at;
};

/* Fails, naming the path, unless each that should be read-only is. */
int mounted_confirm(struct mounted *mounted, struct span setup, struct error *err);

struct pollfd mounted_prepare(const struct mounted *mounted);
/* Tells the host of each protected path that is no longer read-only. It looks if the mount table
 * has changed, and once a second, as a shared folder finds out only when it is asked. */
void mounted_watch(struct mounted *mounted, struct init_channel *channel,
                   const struct pollfd *table);
