#include "os/caller.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "os/env.h"

struct caller caller_identity(void) {
    uint64_t uid;
    uint64_t gid;
    if (getuid() == 0 && text_to_uint(span_of(env_get("SUDO_UID")), UINT32_MAX - 1, &uid) &&
        text_to_uint(span_of(env_get("SUDO_GID")), UINT32_MAX - 1, &gid))
        return (struct caller){(uid_t)uid, (gid_t)gid};
    return (struct caller){getuid(), getgid()};
}

const char *caller_registered_home(void) {
    static _Thread_local char home[PATH_MAX];
    char storage[16 * KIB];
    struct passwd entry;
    struct passwd *found = NULL;
    if (home[0] == '\0' &&
        getpwuid_r(caller_identity().uid, &entry, storage, sizeof storage, &found) == 0 &&
        found != NULL)
        snprintf(home, sizeof home, "%s", found->pw_dir);
    return home[0] == '/' ? home : NULL;
}

const char *caller_home(struct error *err) {
    const char *home = env_or("HOME", "");
    if (home[0] != '/' && (home = caller_registered_home()) == NULL)
        error_format(err, "cannot find your home folder; set HOME to an absolute path");
    return home;
}
