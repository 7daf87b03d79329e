#include "box/plan.h"

#include <stdio.h>

#include "base/file.h"
#include "box/time_zone.h"
#include "box/volumes.h"
#include "box/workspace.h"
#include "image/dir_source.h"
#include "image/metadata.h"
#include "image/places.h"
#include "launcher/open.h"
#include "mounts/file_mount.h"
#include "mounts/hide.h"
#include "mounts/mounts.h"
#include "mounts/remote.h"
#include "mounts/symlinks.h"
#include "os/path.h"
#include "os/platform.h"
#include "os/say.h"
#include "os/settings.h"
#include "spec/argument_secrets.h"
#include "spec/decisions.h"
#include "spec/describe.h"
#include "spec/remote_spec.h"
#include "wire/frame.h"

int plan_name_box(struct plan *plan, struct error *err) {
    unsigned char random[3];
    if (platform_random(random, sizeof random, err) < 0)
        return -1;
    snprintf(plan->id, sizeof plan->id, "%s-%02x%02x%02x", plan->spec->label, random[0], random[1],
             random[2]);
    return 0;
}

static int read_bundle(struct plan *plan, struct error *err) {
    const char *setting = setting_text(SETTING_CA_BUNDLE);
    if (setting == NULL)
        return 0;
    AUTO_FREE char *path = path_absolute(NULL, setting, err);
    if (path == NULL || symlinks_check(&plan->mounts, path, err) < 0)
        return -1;
    if (file_read(path, SETUP_MAX_BYTES / 2, &plan->certificates, err) < 0)
        return -1;
    const char *pem = buf_str(&plan->certificates);
    if (strstr(pem, "-----BEGIN CERTIFICATE-----") == NULL ||
        strstr(pem, "PRIVATE KEY-----") != NULL)
        return error_set(err, "%s has to hold PEM certificates, and no private key", path);
    return 0;
}

/* A box with no network starts whatever the bundle holds, but needs it once `mcp-box allow` has
 * given it a host. */
static int read_certificates(struct plan *plan, struct error *err) {
    if (plan->spec->network != NETWORK_NONE)
        return read_bundle(plan, err);
    if (decisions_obstacle(plan->spec) == NULL && read_bundle(plan, NULL) < 0)
        buf_free(&plan->certificates);
    return 0;
}

static int open_launcher(struct plan *plan, struct error *err) {
    plan->launcher = launcher_open(&plan->spec->launcher, err);
    if (plan->launcher == NULL)
        return -1;
    if (plan->launcher->ops->read_info(plan->launcher, false, &plan->launcher_info, err) < 0)
        return -1;
    if (plan->launcher->ops->find_runtime(plan->launcher, plan->spec->runtime, &plan->runtime,
                                          err) < 0)
        return -1;
    plan->init = launcher_find_init(plan->launcher_info.arch);
    if (plan->init == NULL)
        return error_set(err,
                         "the engine runs %s, and this binary has no init for that; install the "
                         "mcp-box build for that architecture",
                         plan->launcher_info.arch);
    return 0;
}

static struct limits enforceable_limits(struct limits wanted, const struct launcher_info *info) {
    /* The engine refuses a CPU limit above what it has. */
    uint64_t all_millicpus = (uint64_t)info->cpus * 1000;
    if (all_millicpus > 0 && wanted.millicpus > all_millicpus)
        wanted.millicpus = all_millicpus;
    return (struct limits){.memory_bytes = info->limits_memory ? wanted.memory_bytes : 0,
                           .millicpus = info->limits_cpu ? wanted.millicpus : 0,
                           .pids = info->limits_pids ? wanted.pids : 0};
}

int plan_check_mounts(const struct spec *spec, struct mounts *mounts, struct error *err) {
    bool is_remote = !spec_is_remote(spec) && launcher_is_remote(&spec->launcher);
    return (is_remote ? remote_mounts_check : mounts_check)(spec, mounts, err);
}

/* Only looks and decides: it makes no image and no folder. */
static int plan_make(struct plan *plan, const struct spec *spec, struct error *err) {
    *plan = (struct plan){.spec = spec, .started = timestamp_now()};
    if (plan_check_mounts(spec, &plan->mounts, err) < 0)
        return -1;
    if (read_certificates(plan, err) < 0)
        return error_wrap(err, "%s", setting_name(SETTING_CA_BUNDLE));
    argument_secrets_warn(spec);
    box_time_zone_choose(spec, &plan->zone);
    if (plan_name_box(plan, err) < 0)
        return -1;
    if (open_launcher(plan, err) < 0)
        return -1;
    plan->limits = enforceable_limits(spec->limits, &plan->launcher_info);
    return 0;
}

/* We know where our own images keep their programs. Any other may keep them anywhere. */
static void find_image_places(struct plan *plan) {
    const struct launcher_ops *ops = plan->launcher->ops;
    const struct source *source = &plan->spec->source;
    const struct mount *workspace = mounts_with_role(&plan->mounts, MOUNT_WORKSPACE);
    bool is_ours =
        source->kind != SOURCE_IMAGE && source->kind != SOURCE_GIT && source->base == NULL;
    image_find_places(&plan->image, &plan->image_places);
    if (is_ours || workspace == NULL || ops->image_has_path == NULL)
        return;
    struct box_config config = plan_box_config(plan);
    if (ops->image_has_path(plan->launcher, &config, workspace->source))
        strv_add(&plan->image_places.programs, workspace->source);
}

static int plan_get_image(struct plan *plan, struct error *err) {
    if (plan->launcher->ops->get_image(plan->launcher, &plan->spec->source, &plan->image, err) < 0)
        return -1;
    find_image_places(plan);
    dir_source_cover_modules(plan->spec, &plan->image);
    return image_metadata_command(plan->spec, &plan->image, &plan->command, &plan->folder, err);
}

static int plan_create_folders(struct plan *plan, struct error *err) {
    struct box_config config = plan_box_config(plan);
    if (volumes_fill(plan->launcher, &config, err) < 0)
        return -1;
    return mounts_create(&plan->mounts, err);
}

static void warn_unless_enforced(uint64_t limit, bool is_enforced, const char *what) {
    if (limit != 0 && !is_enforced)
        say("warning: this engine cannot limit %s, so the box has no such limit; give the engine "
            "that cgroup controller",
            what);
}

static void warn_of_limits(const struct plan *plan) {
    const struct limits *wanted = &plan->spec->limits;
    const struct launcher_info *info = &plan->launcher_info;
    warn_unless_enforced(wanted->memory_bytes, info->limits_memory, "memory");
    warn_unless_enforced(wanted->millicpus, info->limits_cpu, "CPU time");
    if (!info->node_limits_pids)
        warn_unless_enforced(wanted->pids, info->limits_pids, "processes");
    warn_unless_enforced(plan->limits.memory_bytes, info->limits_swap, "swap");
}

static void tell_of_narrowed_network(const struct spec *spec) {
    if (spec->narrowed_policy != NULL)
        say("the box reaches only the hosts that are listed, not the network of the policy %s; add "
            "--network public for the public internet as well, or --network allowlist to confirm",
            spec->narrowed_policy);
}

/* What follows the protected paths' mounts, at the first start and at each restart. */
static int finish_mounts(struct plan *plan, struct error *err) {
    if (hide_create_covers(&plan->mounts, err) < 0)
        return -1;
    if (plan->spec->uses_real_paths &&
        real_path_add_data(&plan->mounts, &plan->image_places, err) < 0)
        return -1;
    return real_path_add(&plan->mounts, &plan->protection, &plan->image_places, err);
}

int plan_renew_mounts(struct plan *plan, struct error *err) {
    if (plan->launcher_info.is_remote)
        return 0;
    if (protect_again(plan->spec, &plan->mounts, &plan->protection, err) < 0)
        return -1;
    return finish_mounts(plan, err);
}

static int prepare_host_folders(struct plan *plan, struct error *err) {
    if (plan_create_folders(plan, err) < 0)
        return -1;
    if (protect_mounts(plan->spec, &plan->mounts, &plan->protection, err) < 0)
        return -1;
    if (finish_mounts(plan, err) < 0)
        return -1;
    workspace_serve_real_path(plan->spec, &plan->mounts, &plan->command);
    workspace_say_what_is_missing(plan->spec, &plan->mounts, &plan->image_places);
    file_mount_warn(&plan->mounts);
    return 0;
}

int plan_prepare(struct plan *plan, const struct spec *spec, struct error *err) {
    if (spec_is_remote(spec)) {
        *plan = (struct plan){.spec = spec, .started = timestamp_now()};
        return plan_name_box(plan, err);
    }
    if (plan_make(plan, spec, err) < 0)
        return -1;
    if (plan_get_image(plan, err) < 0)
        return -1;
    /* Last, as getting an image can take minutes, during which the folders may change. */
    if (!plan->launcher_info.is_remote && prepare_host_folders(plan, err) < 0)
        return -1;
    warn_of_limits(plan);
    tell_of_narrowed_network(spec);
    return 0;
}

struct box_config plan_box_config(const struct plan *plan) {
    return (struct box_config){
        .id = plan->id,
        .started = plan->started.text,
        .init = plan->init,
        .image = &plan->image,
        .mounts = &plan->mounts,
        .runtime = plan->runtime,
        .limits = plan->limits,
        /* The pages of /tmp count toward the memory limit. At half of that, a full /tmp reports
         * ENOSPC instead of getting the server killed. */
        .scratch_bytes = plan->spec->limits.memory_bytes / 2,
        .tmp_is_executable = plan->spec->exec_tmp,
        .needs_zone_folder = box_time_zone_needs_folder(&plan->zone, &plan->mounts),
        .has_network = plan->spec->network == NETWORK_BRIDGE,
    };
}

cJSON *plan_describe(const struct plan *plan) {
    cJSON *described = cJSON_CreateObject();
    jtree_attach(described, "spec", spec_describe(plan->spec, &plan->mounts, &plan->limits));
    if (spec_is_remote(plan->spec)) {
        /* With the process ID, it tells `stop` which process this is. */
        cJSON_AddStringToObject(described, "process_space", platform_process_space());
        return described;
    }
    cJSON *image = cJSON_AddObjectToObject(described, "image");
    cJSON_AddStringToObject(image, "tag", plan->image.tag);
    cJSON_AddStringToObject(image, "id", plan->image.id);
    cJSON_AddStringToObject(image, "source", plan->image.source);
    if (plan->image.digest[0] != '\0')
        cJSON_AddStringToObject(image, "digest", plan->image.digest);
    cJSON_AddStringToObject(described, "engine", plan->launcher->address);
    return described;
}

void plan_free(struct plan *plan) {
    launcher_close(&plan->launcher);
    image_free(&plan->image);
    strv_free(&plan->command);
    mounts_free(&plan->mounts);
    protection_free(&plan->protection);
    image_places_free(&plan->image_places);
    time_zone_free(&plan->zone);
    buf_free(&plan->certificates);
}
