#include "git/stamps.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "os/platform.h"

#define NS_PER_S 1000000000LL
#define FINE_TICK_NS (NS_PER_S / 50)
#define COARSE_TICK_NS (2 * NS_PER_S) /* where times are whole seconds */

struct stamp {
    int top;
    char *path;
    int64_t changed_ns; /* 0 if nothing is there */
};

static int64_t change_time(int top, const char *path) {
    struct stat status;
    if (fstatat(top, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    return platform_change_time(&status);
}

static int64_t age_ns(int64_t changed_ns) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return llabs(now.tv_sec * NS_PER_S + now.tv_nsec - changed_ns);
}

static bool is_recent(int64_t changed_ns) {
    return age_ns(changed_ns) < (changed_ns % NS_PER_S == 0 ? COARSE_TICK_NS : FINE_TICK_NS);
}

bool stamps_changed_within(int folder, int ms) {
    return age_ns(change_time(folder, ".")) < ms * (NS_PER_S / 1000);
}

void stamps_add(struct stamps *stamps, int top, const char *path) {
    struct stamp stamp = {top, text_copy(span_of(path)), change_time(top, path)};
    stamps->is_too_recent |= is_recent(stamp.changed_ns);
    *ARRAY_ADD(stamps->items, stamps->len) = stamp;
}

bool stamps_have_changed(const struct stamps *stamps) {
    for (size_t i = 0; i < stamps->len; i++) {
        const struct stamp *stamp = &stamps->items[i];
        if (change_time(stamp->top, stamp->path) != stamp->changed_ns)
            return true;
    }
    return stamps->len == 0 || stamps->is_too_recent;
}

void stamps_free(struct stamps *stamps) {
    for (size_t i = 0; i < stamps->len; i++)
        free(stamps->items[i].path);
    free(stamps->items);
    *stamps = (struct stamps){0};
}
