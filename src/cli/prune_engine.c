#include "cli/prune.h"

#include "box/plan.h"
#include "image/metadata.h"
#include "image/recipe.h"
#include "launcher/docker/containers.h"

/* A box that a live mcp-box has created and not yet started is not dead. */
static bool is_dead(const cJSON *container) {
    const char *state = jtree_text(container, "State");
    return strcmp(state, "exited") == 0 || strcmp(state, "dead") == 0 ||
           (strcmp(state, "created") == 0 && containers_is_orphan(container));
}

static bool is_used(const cJSON *containers, const char *image, const char *volume) {
    const cJSON *container;
    const cJSON *mount;
    cJSON_ArrayForEach(container, containers) {
        if (is_dead(container))
            continue;
        if (image != NULL && strcmp(jtree_text(container, "ImageID"), image) == 0)
            return true;
        cJSON_ArrayForEach(mount, jtree_get(container, "Mounts")) {
            if (volume != NULL && strcmp(jtree_text(mount, "Name"), volume) == 0)
                return true;
        }
    }
    return false;
}

static int list_labelled(const struct engine *engine, const char *what, const char *label,
                         cJSON **list, struct error *err) {
    AUTO_JTREE cJSON *filters = cJSON_CreateObject();
    AUTO_BUF struct buf path = {0};
    jtree_append_string(cJSON_AddArrayToObject(filters, "label"), label);
    buf_add_str(&path, what);
    if (engine_add_json_query(&path, "filters", filters, err) < 0)
        return -1;
    return engine_call(engine, &(struct engine_call){.reply = list}, err, "%s", buf_str(&path));
}

/* Never forced: the engine keeps what somebody else's container or image still needs. */
static void remove_unused(struct pruning *pruning, const struct engine *engine, const char *kind,
                          const char *name) {
    struct engine_call call = {.method = "DELETE"};
    struct error failure;
    int result =
        pruning->is_dry_run ? 0 : engine_call(engine, &call, &failure, "/%ss/%s", kind, name);
    if (call.status != HTTP_CONFLICT && call.status != HTTP_NOT_FOUND)
        pruning_note(pruning, kind, name, result, &failure);
}

/* Our builds end by setting our labels, so anything built on top has another last step. */
static bool was_built_by_us(const struct engine *engine, const cJSON *image) {
    AUTO_JTREE cJSON *history = NULL;
    struct error ignored;
    return engine_call(engine, &(struct engine_call){.reply = &history}, &ignored,
                       "/images/%s/history", jtree_text(image, "Id")) == 0 &&
           strstr(jtree_text(cJSON_GetArrayItem(history, 0), "CreatedBy"), "LABEL " LABEL_SOURCE) !=
               NULL;
}

/* A user's image that was built on ours inherits the label, so the tag has to be ours as well. */
static void prune_image(struct pruning *pruning, const struct engine *engine, const cJSON *image) {
    struct recipe current = {0};
    struct error unknown;
    AUTO_STRV struct strv tags = {0};
    (void)recipe_open(containers_label(image, LABEL_RECIPE), &current, &unknown);
    jtree_read_strings(jtree_get(image, "RepoTags"), &tags);
    for (size_t i = 0; i < tags.len; i++)
        if (span_starts(span_of(tags.items[i]), IMAGE_REPOSITORY) && current.tag[0] != '\0' &&
            strcmp(tags.items[i], current.tag) != 0)
            remove_unused(pruning, engine, "image", tags.items[i]);
    if (!tags.failed && (tags.len == 0 || strv_has(&tags, "<none>:<none>")) &&
        was_built_by_us(engine, image))
        remove_unused(pruning, engine, "image", jtree_text(image, "Id"));
}

static bool is_current_init(const char *sha256) {
    for (size_t i = 0; i < asset_count; i++)
        if (strcmp(assets[i].sha256, sha256) == 0)
            return true;
    return false;
}

int prune_engine(struct pruning *pruning, const struct engine *engine, struct error *err) {
    AUTO_JTREE cJSON *containers = NULL;
    AUTO_JTREE cJSON *images = NULL;
    AUTO_JTREE cJSON *packages = NULL;
    AUTO_JTREE cJSON *volumes = NULL;
    if (containers_list(engine, &containers, err) < 0 ||
        list_labelled(engine, "/images/json", LABEL_RECIPE, &images, err) < 0 ||
        list_labelled(engine, "/images/json", LABEL_METADATA, &packages, err) < 0 ||
        list_labelled(engine, "/volumes", LABEL_INIT, &volumes, err) < 0)
        return -1;
    const cJSON *item;
    cJSON_ArrayForEach(item, containers) {
        if (is_dead(item))
            pruning_note(pruning, "container", containers_label(item, LABEL_ID),
                         pruning->is_dry_run
                             ? 0
                             : containers_remove(engine, jtree_text(item, "Id"), false, err),
                         err);
    }
    cJSON_ArrayForEach(item, images) {
        if (!is_used(containers, jtree_text(item, "Id"), NULL))
            prune_image(pruning, engine, item);
    }
    cJSON_ArrayForEach(item, packages) {
        if (!is_used(containers, jtree_text(item, "Id"), NULL) &&
            containers_label(item, LABEL_RECIPE)[0] == '\0')
            prune_image(pruning, engine, item);
    }
    cJSON_ArrayForEach(item, jtree_get(volumes, "Volumes")) {
        if (!is_current_init(containers_label(item, LABEL_INIT)) &&
            !is_used(containers, NULL, jtree_text(item, "Name")))
            remove_unused(pruning, engine, "volume", jtree_text(item, "Name"));
    }
    return 0;
}
