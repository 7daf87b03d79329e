#include "init/probe.h"

#include <ifaddrs.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/setup.h"

#define CGROUP_FILE_MAX_BYTES (4 * KIB)

static bool root_is_read_only(void) {
    struct statvfs status;
    return statvfs("/", &status) == 0 && (status.f_flag & ST_RDONLY) != 0;
}

static bool has_no_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (sets[i].effective != 0 || sets[i].permitted != 0 || sets[i].inheritable != 0)
            return false;
    unsigned long capability = 0;
    int bounded;
    while ((bounded = prctl(PR_CAPBSET_READ, capability, 0, 0, 0)) == 0)
        capability++;
    return bounded < 0 && capability > 0;
}

static bool gains_no_privileges(void) {
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
}

static bool has_seccomp_filter(void) {
    return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == SECCOMP_MODE_FILTER;
}

/* Some kernels put idle tunnel devices in every namespace; nothing here can bring one up. */
static bool has_only_loopback(void) {
    struct ifaddrs *devices;
    if (getifaddrs(&devices) != 0)
        return false;
    bool only = true;
    for (const struct ifaddrs *device = devices; device != NULL; device = device->ifa_next)
        if ((device->ifa_flags & IFF_UP) && !(device->ifa_flags & IFF_LOOPBACK))
            only = false;
    freeifaddrs(devices);
    return only;
}

static const struct {
    bool (*holds)(void);
    const char *otherwise;
} controls[] = {
    {root_is_read_only, "its root file system is writable"},
    {has_no_capabilities, "it has capabilities"},
    {gains_no_privileges, "no-new-privileges is not set"},
    {has_seccomp_filter, "it has no seccomp filter"},
};

static int refuse(const char *reason, struct error *err) {
    return error_set(err,
                     "refusing to start: the engine made a box in which %s; check the engine's "
                     "settings, and any proxy or plug-in in front of it",
                     reason);
}

int probe_confirm(struct span setup, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        if (!controls[i].holds())
            return refuse(controls[i].otherwise, err);
    if (setup_get(setup, SETUP_ISOLATED) != NULL && !has_only_loopback())
        return refuse("there is a network device besides loopback", err);
    return 0;
}

bool probe_ran_out_of_memory(void) {
    static const char *const counters[] = {"/sys/fs/cgroup/memory.events",
                                           "/sys/fs/cgroup/memory/memory.oom_control"};
    static const char label[] = "\noom_kill ";
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        AUTO_BUF struct buf text = {0};
        struct error ignored;
        if (file_read(counters[i], CGROUP_FILE_MAX_BYTES, &text, &ignored) < 0)
            continue;
        const char *count = strstr(buf_str(&text), label);
        return count != NULL && count[strlen(label)] != '0';
    }
    return false;
}
