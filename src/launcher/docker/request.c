#include "launcher/docker/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "os/owner.h"
#include "os/path.h"
#include "wire/paths.h"

#define NANOS_PER_MILLI 1e6
#define GVISOR_OWN_PIDS 256
#define GVISOR_PIDS_EACH 4

/* A container's create request, while it is being written. */
struct container_request {
    const struct docker *docker;
    const struct engine_quirks *quirks;
    const struct box_config *config;
    cJSON *body;
    cJSON *host; /* the body's HostConfig */
};

struct volume_name request_init_volume_name(const struct box_config *config) {
    struct volume_name name;
    snprintf(name.text, sizeof name.text, "mcp-box-init-%.16s", config->init->sha256);
    return name;
}

static bool has_any_of(const struct mount *mount, const char *characters) {
    return strpbrk(mount->source, characters) != NULL || strpbrk(mount->target, characters) != NULL;
}

/* SELinux keeps a container from a folder that is not labelled for containers. The engine may give
 * that label to the data folder or home, which are ours, and never to one of the user's. */
static bool can_relabel(const struct mount *mount) {
    return mount_is_private(mount) && mount->writable && !has_any_of(mount, ":");
}

static bool can_relabel_all(const struct mounts *mounts) {
    for (size_t i = 0; i < mounts->len; i++)
        if (!can_relabel(&mounts->items[i]))
            return false;
    return true;
}

static void add_list_of_one(cJSON *object, const char *name, const char *text) {
    jtree_append_string(cJSON_AddArrayToObject(object, name), text);
}

static void add_user(const struct container_request *request) {
    struct caller user = docker_user(request->docker);
    AUTO_FREE char *user_text = text_format("%u:%u", (unsigned)user.uid, (unsigned)user.gid);
    cJSON_AddStringToObject(request->body, "User", user_text);
}

static void add_controls(const struct container_request *request) {
    const struct engine_info *info = &request->docker->info;
    cJSON *host = request->host;
    cJSON_AddTrueToObject(host, "ReadonlyRootfs");
    add_list_of_one(host, "CapDrop", "ALL");
    cJSON *security = cJSON_AddArrayToObject(host, "SecurityOpt");
    jtree_append_string(security, "no-new-privileges");
    if (!info->seccomp_is_default)
        jtree_append_string(security, "seccomp=builtin");
    if (info->has_selinux && !can_relabel_all(request->config->mounts))
        jtree_append_string(security, "label=disable");
    cJSON_AddStringToObject(host, "IpcMode", "private");
    /* Otherwise /sys/fs/cgroup, where the init reads the box's limits, could be the machine's. */
    if (info->has_cgroup_v2)
        cJSON_AddStringToObject(host, "CgroupnsMode", "private");
    /* The engine's own init would take PID 1 from ours. */
    cJSON_AddFalseToObject(host, "Init");
    /* In the box's own network namespace, so that the init can listen on 53, 80 and 443. */
    cJSON_AddStringToObject(cJSON_AddObjectToObject(host, "Sysctls"),
                            "net.ipv4.ip_unprivileged_port_start", "0");
    if (request->quirks->needs_keep_id)
        cJSON_AddStringToObject(host, "UsernsMode", "keep-id");
    else if (info->remaps_users)
        cJSON_AddStringToObject(host, "UsernsMode", "host");
}

static void add_runtime(const struct container_request *request) {
    const struct runtime *runtime = &request->config->runtime;
    if (runtime->name[0] != '\0')
        cJSON_AddStringToObject(request->host, "Runtime", runtime->name);
    /* Otherwise Sysbox leaves every capability in the bounding set. */
    if (runtime->kind == RUNTIME_SYSBOX)
        add_list_of_one(request->body, "Env", "SYSBOX_HONOR_CAPS=TRUE");
}

/* gVisor ends the whole box when the host refuses it a thread. So the box's own kernel keeps to the
 * limit, and the engine's is only a bound on what that can cost. */
static uint64_t pids_on_host(const struct box_config *config) {
    uint64_t pids = config->limits.pids;
    return config->runtime.kind == RUNTIME_GVISOR ? GVISOR_OWN_PIDS + GVISOR_PIDS_EACH * pids
                                                  : pids;
}

static void add_limits(const struct container_request *request) {
    const struct limits *limits = &request->config->limits;
    cJSON *host = request->host;
    if (limits->memory_bytes != 0)
        cJSON_AddNumberToObject(host, "Memory", (double)limits->memory_bytes);
    if (limits->memory_bytes != 0 && request->docker->info.limits_swap)
        cJSON_AddNumberToObject(host, "MemorySwap", (double)limits->memory_bytes);
    if (limits->millicpus != 0)
        cJSON_AddNumberToObject(host, "NanoCpus", (double)limits->millicpus * NANOS_PER_MILLI);
    if (limits->pids != 0)
        cJSON_AddNumberToObject(host, "PidsLimit", (double)pids_on_host(request->config));
}

static bool is_within(uint64_t limit, int64_t found) {
    return limit == 0 || (found > 0 && (uint64_t)found <= limit);
}

bool request_limits_are_kept(const struct box_config *config, const cJSON *host) {
    const struct limits *limits = &config->limits;
    return is_within(limits->memory_bytes, jtree_number(host, "Memory")) &&
           is_within(limits->millicpus * (uint64_t)NANOS_PER_MILLI,
                     jtree_number(host, "NanoCpus")) &&
           is_within(limits->pids != 0 ? pids_on_host(config) : 0, jtree_number(host, "PidsLimit"));
}

static void add_init_label(const struct box_config *config, cJSON *volume) {
    cJSON_AddStringToObject(cJSON_AddObjectToObject(volume, "Labels"), LABEL_INIT,
                            config->init->sha256);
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

/* Engines take some options only in this older form of a mount, which cannot hold a colon. */
static void add_bind_text(cJSON *host, const char *source, const char *target,
                          const char *options) {
    cJSON *binds = cJSON_GetObjectItemCaseSensitive(host, "Binds");
    AUTO_FREE char *text = text_format("%s:%s:%s", source, target, options);
    jtree_append_string(binds != NULL ? binds : cJSON_AddArrayToObject(host, "Binds"), text);
}

/* The engine must not copy the image's files into a volume. They could hold another init, and would
 * be root's. Returns the mount's volume options, or NULL if this engine ignores those. */
static cJSON *add_volume(const struct container_request *request, const char *name,
                         const char *target, bool writable) {
    if (request->quirks->ignores_volume_options) {
        add_bind_text(request->host, name, target, writable ? "rw,nocopy" : "ro,nocopy");
        return NULL;
    }
    cJSON *mount = add_mount(request->host, "volume", name, target, writable);
    cJSON *options = cJSON_AddObjectToObject(mount, "VolumeOptions");
    cJSON_AddTrueToObject(options, "NoCopy");
    return options;
}

static void add_init_volume(const struct container_request *request, bool writable) {
    struct volume_name name = request_init_volume_name(request->config);
    cJSON *options = add_volume(request, name.text, INIT_DIR, writable);
    if (options != NULL)
        add_init_label(request->config, options);
}

static void add_data_volume(const struct container_request *request, const char *name,
                            const char *target, bool writable) {
    cJSON *options = add_volume(request, name, target, writable);
    if (options != NULL)
        cJSON_AddStringToObject(cJSON_AddObjectToObject(options, "Labels"), LABEL_DATA, name);
}

static int add_bind(const struct container_request *request, const struct mount *mount,
                    struct error *err) {
    cJSON *host = request->host;
    if (request->docker->info.is_remote)
        return error_set(err, "cannot mount %s on an engine of another machine", mount->source);
    /* "z" is the shared label, as several boxes of one server have the same data folder. */
    if (request->docker->info.has_selinux && can_relabel(mount)) {
        add_bind_text(host, mount->source, mount->target, "rw,z");
        return 0;
    }
    /* A box may have chosen a folder's name, so as to add options or another source. */
    if (request->quirks->reads_mounts_as_csv && has_any_of(mount, ",\"\r\n")) {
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

/* When these files are empty, programs ask the init's resolver for every name. */
static void empty_name_files(const struct container_request *request) {
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (mounts_with_target(request->config->mounts, files[i]) == NULL)
            add_mount(request->host, "bind", "/dev/null", files[i], false);
}

static int add_mounts(const struct container_request *request, struct error *err) {
    const struct box_config *config = request->config;
    add_init_volume(request, false);
    if (request->quirks->keeps_name_files && !config->has_network)
        empty_name_files(request);
    for (size_t i = 0; i < config->mounts->len; i++) {
        const struct mount *mount = &config->mounts->items[i];
        if (mount->is_named)
            add_data_volume(request, mount->source, mount->target, mount->writable);
        else if (add_bind(request, mount, err) < 0)
            return -1;
    }
    struct mount socket = {.source = (char *)config->socket_folder, .target = (char *)SOCKET_DIR};
    return socket.source != NULL ? add_bind(request, &socket, err) : 0;
}

static void add_tmpfs(const struct container_request *request, cJSON *tmpfs, const char *target,
                      const char *mode, bool executable) {
    struct caller user = docker_user(request->docker);
    AUTO_BUF struct buf options = {0};
    buf_printf(&options, "rw,nosuid,nodev,%s,mode=%s,", executable ? "exec" : "noexec", mode);
    if (request->quirks->has_own_tmpfs_options)
        buf_add_str(&options, "U,notmpcopyup"); /* owned by the box's user, and empty at first */
    else
        buf_printf(&options, "uid=%u,gid=%u", (unsigned)user.uid, (unsigned)user.gid);
    if (request->config->scratch_bytes != 0)
        buf_printf(&options, ",size=%" PRIu64, request->config->scratch_bytes);
    cJSON_AddStringToObject(tmpfs, target, buf_str(&options));
}

/* For a relative path the engine makes a volume in spite of a tmpfs. `target` is the tidied path.
 */
static bool can_replace_volume(const struct container_request *request, const char *volume,
                               const char *target) {
    if (request->quirks->keeps_volumes_with_colons && strchr(target, ':') != NULL)
        return false;
    return volume[0] == '/' && strcmp(target, "/") != 0 && path_below(target, INIT_DIR) == NULL;
}

/* An image's volumes get a tmpfs too, or they would be unbounded folders on the host's disk. */
static int add_scratch(const struct container_request *request, struct error *err) {
    const struct box_config *config = request->config;
    cJSON *tmpfs = cJSON_AddObjectToObject(request->host, "Tmpfs");
    add_tmpfs(request, tmpfs, "/tmp", "1777", config->tmp_is_executable);
    add_tmpfs(request, tmpfs, "/run", "755", config->tmp_is_executable); /* HOME is here */
    if (request->quirks->adds_var_tmp && mounts_with_target(config->mounts, "/var/tmp") == NULL)
        add_tmpfs(request, tmpfs, "/var/tmp", "1777", config->tmp_is_executable);
    if (config->needs_zone_folder)
        add_tmpfs(request, tmpfs, ZONE_DIR, "755", false);
    for (size_t i = 0; i < config->image->volumes.len; i++) {
        const char *volume = config->image->volumes.items[i];
        AUTO_FREE char *target = path_tidy("/", volume);
        if (!can_replace_volume(request, volume, target))
            return error_set(err, "refusing the image %s: it has a volume at %s; use another image",
                             config->image->tag, volume);
        if (jtree_get(tmpfs, target) == NULL && mounts_with_target(config->mounts, target) == NULL)
            add_tmpfs(request, tmpfs, target, "755", false);
    }
    return 0;
}

static struct container_request begin_request(const struct docker *docker,
                                              const struct box_config *config, bool has_network) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "Image", config->image->id);
    add_list_of_one(body, "Entrypoint", INIT_PATH);
    cJSON_AddArrayToObject(body, "Cmd");
    cJSON_AddStringToObject(body, "WorkingDir", "/");
    cJSON_AddStringToObject(body, "StopSignal", "SIGTERM");
    add_list_of_one(cJSON_AddObjectToObject(body, "Healthcheck"), "Test", "NONE");
    cJSON *labels = cJSON_AddObjectToObject(body, "Labels");
    cJSON_AddStringToObject(labels, LABEL_ID, config->id);
    cJSON_AddStringToObject(labels, LABEL_OWNER, owner_label());
    cJSON_AddStringToObject(labels, LABEL_STARTED, config->started);
    /* With this the engine skips its network set-up, which is half of a container's start. */
    cJSON_AddBoolToObject(body, "NetworkDisabled", !has_network);

    cJSON *host = cJSON_AddObjectToObject(body, "HostConfig");
    cJSON_AddStringToObject(host, "NetworkMode", has_network ? "bridge" : "none");
    cJSON_AddTrueToObject(host, "AutoRemove");
    cJSON_AddArrayToObject(host, "Mounts");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(host, "LogConfig"), "Type", "none");
    return (struct container_request){docker, &docker->info.quirks, config, body, host};
}

cJSON *request_for_box(const struct docker *docker, const struct box_config *config,
                       struct error *err) {
    static const char *const stdio[] = {"AttachStdin", "AttachStdout", "AttachStderr", "OpenStdin",
                                        "StdinOnce"};
    struct container_request request = begin_request(docker, config, config->has_network);
    add_user(&request);
    cJSON_AddStringToObject(request.body, "Hostname", BOX_HOSTNAME);
    for (size_t i = 0; i < COUNT_OF(stdio); i++)
        cJSON_AddTrueToObject(request.body, stdio[i]);
    add_controls(&request);
    add_runtime(&request);
    add_limits(&request);
    int result = add_mounts(&request, err);
    if (result == 0)
        result = add_scratch(&request, err);
    if (result == 0)
        return request.body;
    cJSON_Delete(request.body);
    return NULL;
}

cJSON *request_for_init_helper(const struct docker *docker, const struct box_config *config) {
    struct container_request request = begin_request(docker, config, false);
    add_init_volume(&request, true);
    return request.body;
}

/* Podman gives what it unpacks to the container's user. */
cJSON *request_for_data_helper(const struct docker *docker, const struct box_config *config,
                               const char *volume) {
    struct container_request request = begin_request(docker, config, false);
    add_user(&request);
    add_data_volume(&request, volume, INIT_DIR "/" DATA_HELPER_FOLDER, true);
    return request.body;
}

cJSON *request_for_image_helper(const struct docker *docker, const struct box_config *config) {
    return begin_request(docker, config, false).body;
}

cJSON *request_for_init_volume(const struct box_config *config) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "Name", request_init_volume_name(config).text);
    add_init_label(config, body);
    return body;
}
