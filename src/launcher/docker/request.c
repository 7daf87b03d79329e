#include "launcher/docker/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "os/path.h"
#include "wire/frame.h"
#include "wire/setup.h"

#define NANOS_PER_MILLI 1e6

static struct caller identity_in_box(const struct plan *plan) {
    return plan->engine_info.root_is_caller ? (struct caller){0, 0} : plan->caller;
}

static bool has_any_of(const struct mount *mount, const char *characters) {
    return strpbrk(mount->source, characters) != NULL || strpbrk(mount->target, characters) != NULL;
}

/* SELinux keeps a container from a folder that is not labelled for containers. The engine may give
 * that label to the data folder, which is ours, and never to one of the user's. */
static bool can_relabel(const struct mount *mount) {
    return mount->role == MOUNT_DATA && mount->writable && !has_any_of(mount, ":");
}

static bool selinux_would_deny_a_mount(const struct plan *plan) {
    for (size_t i = 0; plan->engine_info.has_selinux && i < plan->mounts.len; i++)
        if (!can_relabel(&plan->mounts.items[i]))
            return true;
    return false;
}

static void add_list_of_one(cJSON *object, const char *name, const char *text) {
    jtree_append_string(cJSON_AddArrayToObject(object, name), text);
}

static void add_controls(const struct plan *plan, cJSON *host) {
    cJSON_AddTrueToObject(host, "ReadonlyRootfs");
    add_list_of_one(host, "CapDrop", "ALL");
    cJSON *security = cJSON_AddArrayToObject(host, "SecurityOpt");
    jtree_append_string(security, "no-new-privileges");
    if (!plan->engine_info.seccomp_is_default)
        jtree_append_string(security, "seccomp=builtin");
    if (selinux_would_deny_a_mount(plan))
        jtree_append_string(security, "label=disable");
    cJSON_AddStringToObject(host, "IpcMode", "private");
    /* Otherwise /sys/fs/cgroup, where the init reads the box's limits, could be the machine's. */
    if (plan->engine_info.has_cgroup_v2)
        cJSON_AddStringToObject(host, "CgroupnsMode", "private");
    /* The engine's own init would take PID 1 from ours. */
    cJSON_AddFalseToObject(host, "Init");
    /* In the box's own network namespace, so that the init can listen on 53, 80 and 443. */
    cJSON_AddStringToObject(cJSON_AddObjectToObject(host, "Sysctls"),
                            "net.ipv4.ip_unprivileged_port_start", "0");
    if (plan->engine_info.is_rootless && plan->engine_info.is_podman)
        cJSON_AddStringToObject(host, "UsernsMode", "keep-id");
    else if (plan->engine_info.remaps_users)
        cJSON_AddStringToObject(host, "UsernsMode", "host");
}

static void add_limits(const struct plan *plan, cJSON *host) {
    const struct limits *limits = &plan->limits;
    if (limits->memory_bytes != 0)
        cJSON_AddNumberToObject(host, "Memory", (double)limits->memory_bytes);
    if (limits->memory_bytes != 0 && plan->engine_info.limits_swap)
        cJSON_AddNumberToObject(host, "MemorySwap", (double)limits->memory_bytes);
    if (limits->millicpus != 0)
        cJSON_AddNumberToObject(host, "NanoCpus", (double)limits->millicpus * NANOS_PER_MILLI);
    if (limits->pids != 0)
        cJSON_AddNumberToObject(host, "PidsLimit", (double)limits->pids);
}

static void add_init_label(const struct plan *plan, cJSON *volume) {
    cJSON_AddStringToObject(cJSON_AddObjectToObject(volume, "Labels"), LABEL_INIT,
                            plan->init->sha256);
}

static cJSON *add_mount(cJSON *host, const char *type, const char *source, const char *target,
                        bool writable) {
    cJSON *mount = jtree_append_object(cJSON_GetObjectItemCaseSensitive(host, "Mounts"));
    cJSON_AddStringToObject(mount, "Type", type);
    cJSON_AddStringToObject(mount, "Source", source);
    cJSON_AddStringToObject(mount, "Target", target);
    cJSON_AddBoolToObject(mount, "ReadOnly", !writable);
    return mount;
}

/* Engines take some things only in this older form, which cannot hold a colon. */
static void add_bind_text(cJSON *host, const char *source, const char *target,
                          const char *options) {
    cJSON *binds = cJSON_GetObjectItemCaseSensitive(host, "Binds");
    AUTO_FREE char *text = text_format("%s:%s:%s", source, target, options);
    /* The engine refuses an empty one. */
    jtree_append_string(binds != NULL ? binds : cJSON_AddArrayToObject(host, "Binds"),
                        text != NULL ? text : "");
}

/* No copying, which would let an image fill the volume with an init of its own. Podman ignores a
 * mount's VolumeOptions. */
static void add_init_volume(const struct plan *plan, cJSON *host, bool writable) {
    if (plan->engine_info.is_podman) {
        add_bind_text(host, plan->init_volume, INIT_DIR, writable ? "rw,nocopy" : "ro,nocopy");
        return;
    }
    cJSON *mount = add_mount(host, "volume", plan->init_volume, INIT_DIR, writable);
    cJSON *volume = cJSON_AddObjectToObject(mount, "VolumeOptions");
    cJSON_AddTrueToObject(volume, "NoCopy");
    add_init_label(plan, volume);
}

static int add_bind(const struct plan *plan, cJSON *host, const struct mount *mount,
                    struct error *err) {
    /* The shared label, as several boxes of one server have the same data folder. */
    if (plan->engine_info.has_selinux && can_relabel(mount)) {
        add_bind_text(host, mount->source, mount->target, "rw,z");
        return 0;
    }
    /* Podman joins a mount's fields with commas and reads that as CSV, so the name of a folder,
     * which a box may have chosen, could add options or another source. */
    if (plan->engine_info.is_podman && has_any_of(mount, ",\"\r\n")) {
        if (has_any_of(mount, ":"))
            return error_set(err,
                             "cannot mount %s: Podman misreads a path that has a colon as well as "
                             "a comma, a quote or a line break; rename it",
                             mount->source);
        add_bind_text(host, mount->source, mount->target, mount->writable ? "rw" : "ro,bind");
        return 0;
    }
    cJSON *bind = add_mount(host, "bind", mount->source, mount->target, mount->writable);
    /* Otherwise the file systems mounted below a read-only folder would stay writable. */
    if (!mount->writable)
        cJSON_AddTrueToObject(cJSON_AddObjectToObject(bind, "BindOptions"), "NonRecursive");
    return 0;
}

/* Docker empties these, so that programs ask the init. Podman leaves the image's name servers, and
 * may copy in the host's own names. */
static void empty_name_files(const struct plan *plan, cJSON *host) {
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (mounts_with_target(&plan->mounts, files[i]) == NULL)
            add_mount(host, "bind", "/dev/null", files[i], false);
}

static int add_mounts(const struct plan *plan, cJSON *host, struct error *err) {
    add_init_volume(plan, host, false);
    if (plan->engine_info.is_podman && plan->spec->network != NETWORK_BRIDGE)
        empty_name_files(plan, host);
    for (size_t i = 0; i < plan->mounts.len; i++)
        if (add_bind(plan, host, &plan->mounts.items[i], err) < 0)
            return -1;
    return 0;
}

/* Its pages count toward the memory limit. At half of that, a full one reports ENOSPC instead of
 * getting the server killed. */
static void add_tmpfs(const struct plan *plan, cJSON *tmpfs, const char *target, const char *mode,
                      bool executable) {
    struct caller user = identity_in_box(plan);
    char size[32] = "";
    char options[160];
    if (plan->spec->limits.memory_bytes != 0)
        snprintf(size, sizeof size, ",size=%llu",
                 (unsigned long long)plan->spec->limits.memory_bytes / 2);
    /* Podman's way to say the same, and to start empty. */
    char owner[32] = "U,notmpcopyup";
    if (!plan->engine_info.is_podman)
        snprintf(owner, sizeof owner, "uid=%u,gid=%u", (unsigned)user.uid, (unsigned)user.gid);
    snprintf(options, sizeof options, "rw,nosuid,nodev,%s,mode=%s,%s%s",
             executable ? "exec" : "noexec", mode, owner, size);
    cJSON_AddStringToObject(tmpfs, target, options);
}

/* An image's volumes would otherwise be writable, unbounded folders on the host's disk. */
static int add_scratch(const struct plan *plan, cJSON *host, struct error *err) {
    cJSON *tmpfs = cJSON_AddObjectToObject(host, "Tmpfs");
    add_tmpfs(plan, tmpfs, "/tmp", "1777", plan->spec->exec_tmp);
    add_tmpfs(plan, tmpfs, "/run", "755", false);
    /* Podman would make one of its own here, executable and unbounded. */
    if (plan->engine_info.is_podman && mounts_with_target(&plan->mounts, "/var/tmp") == NULL)
        add_tmpfs(plan, tmpfs, "/var/tmp", "1777", plan->spec->exec_tmp);
    for (size_t i = 0; i < plan->image.volumes.len; i++) {
        AUTO_FREE char *target = path_tidy("/", plan->image.volumes.items[i]);
        if (target == NULL)
            return error_no_memory(err);
        /* For a relative path the engine makes a volume in spite of the tmpfs, as Podman does for
         * one with a colon. */
        if (plan->image.volumes.items[i][0] != '/' || path_below(target, INIT_DIR) != NULL ||
            strcmp(target, "/") == 0 ||
            (plan->engine_info.is_podman && strchr(target, ':') != NULL))
            return error_set(err, "refusing the image %s: it has a volume at %s; use another image",
                             plan->image.tag, plan->image.volumes.items[i]);
        if (jtree_get(tmpfs, target) == NULL && mounts_with_target(&plan->mounts, target) == NULL)
            add_tmpfs(plan, tmpfs, target, "755", false);
    }
    return 0;
}

/* Returns the HostConfig. */
static cJSON *add_basics(const struct plan *plan, cJSON *request, enum network network) {
    cJSON_AddStringToObject(request, "Image", plan->image.id);
    add_list_of_one(request, "Entrypoint", INIT_PATH);
    cJSON_AddArrayToObject(request, "Cmd");
    cJSON_AddStringToObject(request, "WorkingDir", "/");
    cJSON_AddStringToObject(request, "StopSignal", "SIGTERM");
    add_list_of_one(cJSON_AddObjectToObject(request, "Healthcheck"), "Test", "NONE");
    cJSON *labels = cJSON_AddObjectToObject(request, "Labels");
    cJSON_AddStringToObject(labels, LABEL_ID, plan->id);
    cJSON_AddStringToObject(labels, LABEL_OWNER, plan->owner);
    cJSON_AddStringToObject(labels, LABEL_STARTED, plan->started.text);
    /* With this the engine skips its network set-up, which is half of a container's start. */
    cJSON_AddBoolToObject(request, "NetworkDisabled", network != NETWORK_BRIDGE);

    cJSON *host = cJSON_AddObjectToObject(request, "HostConfig");
    cJSON_AddStringToObject(host, "NetworkMode", network == NETWORK_BRIDGE ? "bridge" : "none");
    cJSON_AddTrueToObject(host, "AutoRemove");
    cJSON_AddArrayToObject(host, "Mounts");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(host, "LogConfig"), "Type", "none");
    return host;
}

cJSON *request_create(const struct plan *plan, struct error *err) {
    static const char *const stdio[] = {"AttachStdin", "AttachStdout", "AttachStderr", "OpenStdin",
                                        "StdinOnce"};
    cJSON *request = cJSON_CreateObject();
    cJSON *host = add_basics(plan, request, plan->spec->network);
    struct caller identity = identity_in_box(plan);
    char user[32];
    snprintf(user, sizeof user, "%u:%u", (unsigned)identity.uid, (unsigned)identity.gid);
    cJSON_AddStringToObject(request, "User", user);
    cJSON_AddStringToObject(request, "Hostname", BOX_HOSTNAME);
    for (size_t i = 0; i < COUNT_OF(stdio); i++)
        cJSON_AddTrueToObject(request, stdio[i]);
    add_controls(plan, host);
    add_limits(plan, host);
    if (add_mounts(plan, host, err) == 0 && add_scratch(plan, host, err) == 0 &&
        (request != NULL || error_no_memory(err) == 0))
        return request;
    cJSON_Delete(request);
    return NULL;
}

cJSON *request_create_volume_helper(const struct plan *plan) {
    cJSON *request = cJSON_CreateObject();
    cJSON *host = add_basics(plan, request, NETWORK_NONE);
    add_init_volume(plan, host, true);
    return request;
}

cJSON *request_create_volume(const struct plan *plan) {
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "Name", plan->init_volume);
    add_init_label(plan, request);
    return request;
}

static void add_each(struct buf *setup, enum setup_tag tag, const struct strv *texts) {
    for (size_t i = 0; i < texts->len; i++)
        setup_add(setup, tag, texts->items[i]);
}

void request_setup(const struct plan *plan, struct buf *setup) {
    const struct spec *spec = plan->spec;
    add_each(setup, SETUP_ARGUMENT, &plan->command);
    add_each(setup, SETUP_VARIABLE, &spec->env);
    add_each(setup, SETUP_NESTED, &plan->protection.nested);
    if (plan->certificates.len > 0)
        setup_add(setup, SETUP_CERTIFICATES, buf_str(&plan->certificates));
    const struct mount *workspace = mounts_with_target(&plan->mounts, WORKSPACE_TARGET);
    if (plan->folder != NULL || workspace != NULL)
        setup_add(setup, SETUP_FOLDER, plan->folder != NULL ? plan->folder : workspace->target);
    if (spec->network != NETWORK_BRIDGE)
        setup_add(setup, SETUP_ISOLATED, "");
}

static enum setup_mode mode_of(const struct mount *mount) {
    if (mount->role == MOUNT_PROTECTED || mount->role == MOUNT_PINNED)
        return mount->role == MOUNT_PINNED ? MODE_PINNED : MODE_PROTECTED;
    return mount->writable ? MODE_WRITABLE : MODE_READ_ONLY;
}

/* The limits are those asked for, so that one which the engine cannot enforce fails. */
void request_check(const struct plan *plan, struct buf *setup) {
    const struct limits *asked = &plan->spec->limits;
    struct caller user = identity_in_box(plan);
    setup_add(setup, SETUP_CHECK, "");
    setup_addf(setup, SETUP_USER, "%u:%u", (unsigned)user.uid, (unsigned)user.gid);
    setup_addf(setup, SETUP_MEMORY, "%" PRIu64, asked->memory_bytes);
    setup_addf(setup, SETUP_MILLICPUS, "%" PRIu64, asked->millicpus);
    setup_addf(setup, SETUP_PIDS, "%" PRIu64, asked->pids);
    if (!plan->spec->exec_tmp)
        setup_addf(setup, SETUP_MOUNT, "%c/tmp", MODE_NO_EXEC);
    for (size_t i = 0; i < plan->mounts.len; i++)
        setup_addf(setup, SETUP_MOUNT, "%c%s", mode_of(&plan->mounts.items[i]),
                   plan->mounts.items[i].target);
}
