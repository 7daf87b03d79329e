#include "box/plan.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "image/get.h"
#include "image/metadata.h"
#include "mounts/file_mount.h"
#include "mounts/mounts.h"
#include "mounts/symlinks.h"
#include "os/env.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/say.h"
#include "spec/describe.h"
#include "wire/frame.h"

int plan_name_box(struct plan *plan, struct error *err) {
    unsigned char random[3];
    if (platform_random(random, sizeof random, err) < 0)
        return -1;
    snprintf(plan->id, sizeof plan->id, "%s-%02x%02x%02x", plan->spec->name, random[0], random[1],
             random[2]);
    snprintf(plan->owner, sizeof plan->owner, "%ld %s", (long)getpid(), platform_process_space());
    return 0;
}

static int choose_init(struct plan *plan, struct error *err) {
    char path[32];
    snprintf(path, sizeof path, "init/%s", plan->engine_info.arch);
    if ((plan->init = asset_find(path)) == NULL)
        return error_set(err,
                         "the engine runs %s, and this binary has no init for that; install the "
                         "mcp-box build for that architecture",
                         plan->engine_info.arch);
    snprintf(plan->init_volume, sizeof plan->init_volume, "mcp-box-init-%.16s", plan->init->sha256);
    return 0;
}

static uint64_t if_enforced(uint64_t limit, bool enforced, const char *what) {
    if (limit != 0 && !enforced)
        say("warning: this engine cannot limit %s, so the box has no such limit; give the engine "
            "that cgroup controller",
            what);
    return enforced ? limit : 0;
}

static void fit_limits(struct plan *plan) {
    const struct limits *wanted = &plan->spec->limits;
    const struct engine_info *engine_info = &plan->engine_info;
    plan->limits = (struct limits){
        .memory_bytes = if_enforced(wanted->memory_bytes, engine_info->limits_memory, "memory"),
        .millicpus = if_enforced(wanted->millicpus, engine_info->limits_cpu, "CPU time"),
        .pids = if_enforced(wanted->pids, engine_info->limits_pids, "processes"),
    };
    if_enforced(plan->limits.memory_bytes, engine_info->limits_swap, "swap");
    /* The engine refuses a limit above what it has. */
    if (plan->limits.millicpus > (uint64_t)engine_info->cpus * 1000)
        plan->limits.millicpus = (uint64_t)engine_info->cpus * 1000;
}

static int read_certificates(struct plan *plan, struct error *err) {
    const char *setting = env_get("MCP_BOX_CA_BUNDLE");
    if (setting == NULL || plan->spec->network == NETWORK_NONE)
        return 0;
    AUTO_FREE char *path = path_absolute(NULL, setting, err);
    if (path == NULL || symlinks_check(&plan->mounts, path, err) < 0 ||
        file_read(path, SETUP_MAX_BYTES / 2, &plan->certificates, err) < 0)
        return error_wrap(err, "MCP_BOX_CA_BUNDLE");
    const char *pem = buf_str(&plan->certificates);
    if (strstr(pem, "-----BEGIN CERTIFICATE-----") == NULL ||
        strstr(pem, "PRIVATE KEY-----") != NULL)
        return error_set(
            err, "MCP_BOX_CA_BUNDLE: %s has to hold PEM certificates, and no private key", path);
    return 0;
}

int plan_make(struct plan *plan, const struct spec *spec, struct error *err) {
    *plan = (struct plan){.spec = spec, .caller = caller_identity(), .started = timestamp_now()};
    if (mounts_check(spec, &plan->mounts, err) < 0 || read_certificates(plan, err) < 0 ||
        plan_name_box(plan, err) < 0 || engine_open(&plan->engine, err) < 0 ||
        engine_info_read(&plan->engine, &plan->engine_info, err) < 0 ||
        choose_init(plan, err) < 0 ||
        image_get(&plan->engine, &spec->source, REFRESH_NEVER, &plan->image, err) < 0 ||
        image_metadata_command(spec, &plan->image, &plan->command, &plan->folder, err) < 0 ||

        mounts_create(&plan->mounts, err) < 0 ||
        protect_mounts(spec, &plan->mounts, &plan->protection, err) < 0)
        return -1;
    file_mount_warn(&plan->mounts);
    fit_limits(plan);
    return 0;
}

cJSON *plan_describe(const struct plan *plan) {
    cJSON *described = cJSON_CreateObject();
    jtree_attach(described, "spec", spec_describe(plan->spec, &plan->mounts, &plan->limits));
    cJSON *image = cJSON_AddObjectToObject(described, "image");
    cJSON_AddStringToObject(image, "tag", plan->image.tag);
    cJSON_AddStringToObject(image, "id", plan->image.id);
    cJSON_AddStringToObject(image, "source", plan->image.source);
    if (plan->image.digest[0] != '\0')
        cJSON_AddStringToObject(image, "digest", plan->image.digest);
    cJSON_AddStringToObject(described, "engine", plan->engine.socket);
    return described;
}

void plan_free(struct plan *plan) {
    image_free(&plan->image);
    strv_free(&plan->command);
    mounts_free(&plan->mounts);
    protection_free(&plan->protection);
    buf_free(&plan->certificates);
}
