#include "engine/info.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"

#define CACHE_FILE "engine.json"
#define CACHE_VERSION 3
#define CACHE_MAX_BYTES (16 * KIB)
#define CACHE_LIFE_S 3600

/* All that is cached: /info also holds proxy settings, which may have passwords in them. */
static const char *const wanted[] = {
    "Architecture", "NCPU",      "SecurityOptions", "MemoryLimit",   "SwapLimit",
    "CpuCfsQuota",  "PidsLimit", "Rootless",        "CgroupVersion", "OperatingSystem"};

#ifdef __linux__
#define HOST_IS_LINUX true
#else
#define HOST_IS_LINUX false
#endif

static bool has_security_option(const cJSON *info, const char *part) {
    const cJSON *option;
    cJSON_ArrayForEach(option, jtree_get(info, "SecurityOptions")) {
        if (cJSON_IsString(option) && strstr(option->valuestring, part) != NULL)
            return true;
    }
    return false;
}

void engine_info_parse(const struct engine *engine, const cJSON *info,
                       struct engine_info *engine_info) {
    int64_t cpus = jtree_number(info, "NCPU");
    bool is_desktop = strcmp(jtree_text(info, "OperatingSystem"), "Docker Desktop") == 0;
    *engine_info = (struct engine_info){
        .cpus = cpus > 0 && cpus < INT16_MAX ? (int)cpus : 1,
        .is_podman = engine_is_podman(engine),
        .is_rootless = has_security_option(info, "name=rootless") || jtree_flag(info, "Rootless"),
        .is_in_vm = is_desktop || !HOST_IS_LINUX,
        .remaps_users = has_security_option(info, "name=userns"),
        .seccomp_is_default = !has_security_option(info, "profile=unconfined"),
        .has_selinux = has_security_option(info, "name=selinux"),
        .has_cgroup_v2 = strcmp(jtree_text(info, "CgroupVersion"), "2") == 0,
        .limits_memory = jtree_flag(info, "MemoryLimit"),
        .limits_swap = jtree_flag(info, "SwapLimit"),
        .limits_cpu = jtree_flag(info, "CpuCfsQuota"),
        .limits_pids = jtree_flag(info, "PidsLimit"),
    };
    /* Only its socket tells Docker Desktop for Linux from that for Windows, as seen in WSL. */
    bool is_desktop_for_linux = is_desktop && text_ends(engine->socket, "/desktop/docker.sock");
    engine_info->root_is_caller =
        is_desktop_for_linux || (engine_info->is_rootless && !engine_info->is_podman);
    const char *arch = jtree_text(info, "Architecture");
    snprintf(engine_info->arch, sizeof engine_info->arch, "%s",
             strcmp(arch, "x86_64") == 0    ? "amd64"
             : strcmp(arch, "aarch64") == 0 ? "arm64"
                                            : arch);
}

static void set_flag(cJSON *info, const char *name, bool value) {
    cJSON_DeleteItemFromObjectCaseSensitive(info, name);
    cJSON_AddBoolToObject(info, name, value);
}

/* Podman's /info denies a CPU limit under cgroup v2, and claims limits that it ignores when it is
 * rootless. Its own API names the controllers that it has. */
void engine_info_amend(cJSON *info, const cJSON *podman_host) {
    AUTO_STRV struct strv controllers = {0};
    if (!jtree_flag(info, "Rootless") ||
        strcmp(jtree_text(podman_host, "cgroupManager"), "systemd") == 0)
        jtree_read_strings(jtree_get(podman_host, "cgroupControllers"), &controllers);
    bool is_v2 = strcmp(jtree_text(podman_host, "cgroupVersion"), "v2") == 0;
    bool has_swap = jtree_flag(info, "SwapLimit") || is_v2;
    cJSON_DeleteItemFromObjectCaseSensitive(info, "CgroupVersion");
    cJSON_AddStringToObject(info, "CgroupVersion", is_v2 ? "2" : "1");
    set_flag(info, "MemoryLimit", strv_has(&controllers, "memory"));
    set_flag(info, "SwapLimit", strv_has(&controllers, "memory") && has_swap);
    set_flag(info, "CpuCfsQuota", strv_has(&controllers, "cpu"));
    set_flag(info, "PidsLimit", strv_has(&controllers, "pids"));
}

int engine_info_ask(const struct engine *engine, cJSON **info, struct error *err) {
    AUTO_JTREE cJSON *own = NULL;
    if (engine_call(engine, &(struct engine_call){.reply = info}, err, "/info") < 0)
        return -1;
    if (!engine_is_podman(engine))
        return 0;
    if (engine_call(engine, &(struct engine_call){.reply = &own}, err, "/libpod/info") < 0)
        return -1;
    engine_info_amend(*info, jtree_get(own, "host"));
    return 0;
}

static void describe_socket(const struct engine *engine, struct buf *key) {
    struct stat socket = {0};
    if (stat(engine->socket, &socket) < 0)
        key->failed = true;
    buf_printf(key, "%s %s %llu %lld %lld", engine->socket, engine->server,
               (unsigned long long)socket.st_ino, (long long)socket.st_ctime,
               (long long)time(NULL) / CACHE_LIFE_S);
}

static cJSON *read_cache(const char *path, const char *key) {
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    if (file_read(path, CACHE_MAX_BYTES, &text, &ignored) < 0)
        return NULL;
    cJSON *cached = cJSON_ParseWithLength(buf_str(&text), text.len);
    if (jtree_number(cached, "version") == CACHE_VERSION &&
        strcmp(jtree_text(cached, "key"), key) == 0)
        return cached;
    cJSON_Delete(cached);
    return NULL;
}

/* A cache that cannot be written only costs time. */
static void write_cache(const char *path, const char *key, cJSON *info) {
    AUTO_JTREE cJSON *cached = cJSON_CreateObject();
    cJSON_AddNumberToObject(cached, "version", CACHE_VERSION);
    cJSON_AddStringToObject(cached, "key", key);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        cJSON_AddItemReferenceToObject(cached, wanted[i],
                                       cJSON_GetObjectItemCaseSensitive(info, wanted[i]));
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    if (jtree_print(cached, false, &text, &ignored) == 0)
        (void)file_replace(path, buf_view(&text), 0600, &ignored);
}

int engine_info_read(const struct engine *engine, struct engine_info *engine_info,
                     struct error *err) {
    AUTO_BUF struct buf key = {0};
    describe_socket(engine, &key);
    AUTO_FREE char *path = key.failed ? NULL : dirs_prepare(DIR_CACHE, CACHE_FILE, err);
    AUTO_JTREE cJSON *info = path != NULL ? read_cache(path, buf_str(&key)) : NULL;
    if (info == NULL) {
        if (engine_info_ask(engine, &info, err) < 0)
            return -1;
        if (path != NULL)
            write_cache(path, buf_str(&key), info);
    }
    engine_info_parse(engine, info, engine_info);
    return 0;
}
