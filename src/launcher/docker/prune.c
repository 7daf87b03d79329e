#include "launcher/docker/prune.h"

#include "image/metadata.h"
#include "image/recipe.h"
#include "launcher/docker/containers.h"

/* One pass over the engine, with all that it listed beforehand. */
struct prune_pass {
    const struct engine *engine;
    const struct prune_options *options;
    cJSON *containers;
    cJSON *builtin_images;
    cJSON *package_images;
    cJSON *volumes;
};

static void prune_pass_free(struct prune_pass *pass) {
    cJSON_Delete(pass->containers);
    cJSON_Delete(pass->builtin_images);
    cJSON_Delete(pass->package_images);
    cJSON_Delete(pass->volumes);
}

static int list_all(struct prune_pass *pass, struct error *err) {
    const struct engine *engine = pass->engine;
    if (containers_list(engine, &pass->containers, err) < 0)
        return -1;
    if (list_with_label(engine, "images/json", LABEL_RECIPE, &pass->builtin_images, err) < 0)
        return -1;
    if (list_with_label(engine, "images/json", LABEL_METADATA, &pass->package_images, err) < 0)
        return -1;
    return list_with_label(engine, "volumes", LABEL_INIT, &pass->volumes, err);
}

/* Whether a live container has the image with this ID, or the volume with this name. */
static bool is_used(const struct prune_pass *pass, const char *name) {
    const cJSON *container;
    const cJSON *mount;
    cJSON_ArrayForEach(container, pass->containers) {
        if (container_is_dead(container))
            continue;
        if (strcmp(jtree_text(container, "ImageID"), name) == 0)
            return true;
        cJSON_ArrayForEach(mount, jtree_get(container, "Mounts")) {
            if (strcmp(jtree_text(mount, "Name"), name) == 0)
                return true;
        }
    }
    return false;
}

static void prune_container(const struct prune_pass *pass, const cJSON *container) {
    const struct prune_options *options = pass->options;
    if (!container_is_dead(container))
        return;
    struct error failure;
    int result = 0;
    if (!options->is_dry_run)
        result = container_remove(pass->engine, jtree_text(container, "Id"), false, &failure);
    options->note(options->context, "container", listed_label(container, LABEL_ID),
                  result < 0 ? &failure : NULL);
}

/* Never forced: the engine keeps what somebody else's container or image still needs. */
static void remove_unused(const struct prune_pass *pass, const char *kind, const char *name) {
    const struct prune_options *options = pass->options;
    struct engine_call call = {.method = "DELETE"};
    struct error failure;
    int result = 0;
    if (!options->is_dry_run)
        result = engine_call(pass->engine, &call, &failure, "/%ss/%s", kind, name);
    if (call.status != HTTP_CONFLICT && call.status != HTTP_NOT_FOUND)
        options->note(options->context, kind, name, result < 0 ? &failure : NULL);
}

/* Our builds end by setting our labels, so anything built on top has another last step. */
static bool was_built_by_us(const struct engine *engine, const char *image_id) {
    AUTO_JTREE cJSON *history = NULL;
    struct engine_call call = {.reply = &history};
    if (engine_call(engine, &call, NULL, "/images/%s/history", image_id) < 0)
        return false;
    const char *last_step = jtree_text(cJSON_GetArrayItem(history, 0), "CreatedBy");
    return strstr(last_step, "LABEL " LABEL_SOURCE) != NULL;
}

/* A user's image that was built on ours inherits the label, so the tag has to be ours as well. */
static void prune_image(const struct prune_pass *pass, const cJSON *image) {
    const char *id = jtree_text(image, "Id");
    if (is_used(pass, id))
        return;
    struct recipe current = {0};
    AUTO_STRV struct strv tags = {0};
    (void)recipe_open(listed_label(image, LABEL_RECIPE), &current, NULL);
    jtree_read_strings(jtree_get(image, "RepoTags"), &tags);
    for (size_t i = 0; i < tags.len; i++)
        if (span_starts(span_of(tags.items[i]), IMAGE_REPOSITORY) && current.tag[0] != '\0' &&
            strcmp(tags.items[i], current.tag) != 0)
            remove_unused(pass, "image", tags.items[i]);
    bool is_untagged = tags.len == 0 || strv_has(&tags, "<none>:<none>");
    if (is_untagged && was_built_by_us(pass->engine, id))
        remove_unused(pass, "image", id);
}

static void prune_init_volume(const struct prune_pass *pass, const cJSON *volume) {
    for (size_t i = 0; i < asset_count; i++)
        if (strcmp(assets[i].sha256, listed_label(volume, LABEL_INIT)) == 0)
            return;
    if (!is_used(pass, jtree_text(volume, "Name")))
        remove_unused(pass, "volume", jtree_text(volume, "Name"));
}

int docker_prune(struct launcher *launcher, const struct prune_options *options,
                 struct error *err) {
    AUTO(prune_pass_free)
    struct prune_pass pass = {.engine = &docker_of(launcher)->engine, .options = options};
    if (list_all(&pass, err) < 0)
        return -1;
    const cJSON *item;
    cJSON_ArrayForEach(item, pass.containers) {
        prune_container(&pass, item);
    }
    cJSON_ArrayForEach(item, pass.builtin_images) {
        prune_image(&pass, item);
    }
    cJSON_ArrayForEach(item, pass.package_images) {
        if (listed_label(item, LABEL_RECIPE)[0] == '\0') /* or it was in the list above */
            prune_image(&pass, item);
    }
    cJSON_ArrayForEach(item, jtree_get(pass.volumes, "Volumes")) {
        prune_init_volume(&pass, item);
    }
    return 0;
}
