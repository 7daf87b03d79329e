#include "lock/find_pin.h"

#include "base/canonical.h"
#include "base/text.h"
#include "image/dir_source.h"
#include "image/get.h"
#include "image/metadata.h"
#include "launcher/open.h"
#include "lock/lock_file.h"
#include "os/path.h"
#include "registry/find.h"
#include "spec/image_options.h"
#include "spec/resolve.h"

/* Whether the source is a flake whose folder holds the lock. Writing the lock changes that flake,
 * so no hash of it could ever match; the project's own history pins it instead. */
static bool is_own_flake(const struct specset *specset, const struct source *source) {
    const char *path =
        source->package + (span_starts(span_of(source->package), "path:") ? strlen("path:") : 0);
    AUTO_FREE char *folder = text_copy(text_before(path, "#?"));
    return source->kind == SOURCE_NIX && folder[0] == '/' &&
           path_below(specset->lock_path, folder) != NULL;
}

/* The user's own code is pinned for the manifests that it had then. */
static bool suits_manifests(const struct source *source, struct span pin) {
    struct digest now;
    return source->kind != SOURCE_DIR || (dir_source_identify(source, &now, NULL, NULL) == 0 &&
                                          json_string_is(json_get(pin, PIN_MANIFESTS), now.hex));
}

/* A package's pin without its `packages` would pass `lock --check`, yet hold no dependency. */
static bool is_whole_pin(const struct source *source, struct span pin) {
    bool has_dependencies =
        source->kind == SOURCE_NPM || source->kind == SOURCE_PYPI || source->kind == SOURCE_DIR;
    return !has_dependencies || json_type(json_get(pin, "packages")) == JSON_OBJECT;
}

/* The pin that is known before any image is got, for the caller to free; or NULL. `former` is the
 * entry in the lock whose pin may be kept. */
static char *known_pin(const struct specset *specset, const struct entry *own,
                       const struct source *source, struct span former) {
    struct span pin = json_get(former, "pin");
    if (source->kind == SOURCE_BUILTIN)
        return NULL;
    if (json_string_is(json_get(former, "from"), lock_from(own)) && is_whole_pin(source, pin) &&
        source_suits_pin(source, pin) && suits_manifests(source, pin))
        return text_copy(pin);
    return is_own_flake(specset, source) ? text_copy(span_of("{}")) : NULL;
}

static int put_pin(const cJSON *found, struct buf *pin, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (jtree_print(found, false, &text, err) < 0)
        return -1;
    return canonical_put_text(pin, &text, err);
}

/* An image that was got without a pin is also tagged with the new one, so that the first locked run
 * does not install it again. */
static int pin_in_engine(const struct engine *engine, struct source *source, bool update,
                         struct buf *pin, struct error *err) {
    AUTO_IMAGE struct image image = {0};
    enum refresh refresh =
        update && source->kind != SOURCE_BUILTIN ? REFRESH_CACHED : REFRESH_NEVER;
    if (image_get(engine, source, refresh, &image, err) < 0)
        return -1;
    if (source->pin != NULL) {
        buf_add_str(pin, source->pin);
        return 0;
    }
    AUTO_JTREE cJSON *found = image_metadata_full_pin(engine, source, &image, err);
    if (found == NULL || put_pin(found, pin, err) < 0)
        return -1;
    source->pin = text_copy(buf_view(pin));
    return image_keep(engine, source, &image, err);
}

/* 1 with the pin appended, 0 if only an engine can find it out, or -1. The versions of a package's
 * dependencies are in a file of its image, and we read no layers from a registry. */
static int pin_in_cluster(const struct launcher_choice *cluster, const struct source *source,
                          bool update, struct buf *pin, struct error *err) {
    if (source->pin != NULL) {
        buf_add_str(pin, source->pin);
        return 1;
    }
    if ((source->kind != SOURCE_BUILTIN && source->kind != SOURCE_IMAGE) ||
        source_has_additions(source))
        return 0;
    if (update)
        registry_forget_source(source);
    AUTO_IMAGE struct image image = {0};
    AUTO_LAUNCHER struct launcher *launcher = launcher_open(cluster, err);
    if (launcher == NULL || launcher->ops->get_image(launcher, source, &image, err) < 0)
        return -1;
    AUTO_JTREE cJSON *found = image_metadata_pin(source, &image);
    if (source->kind == SOURCE_IMAGE && jtree_get(found, "digest") == NULL)
        return 0;
    return put_pin(found, pin, err) < 0 ? -1 : 1;
}

int find_pin(const struct specset *specset, const struct entry *own,
             const struct launcher_choice *launcher, struct span former, bool update,
             struct buf *pin, struct error *err) {
    struct server_origin origin;
    struct engine engine;
    AUTO_SOURCE struct source source = {0};
    if (resolve_source(specset, own->name, NULL, &origin, &source, err) < 0)
        return -1;
    if (source.kind == SOURCE_REMOTE) {
        buf_add_str(pin, "{}"); /* nothing holds its operator to any code */
        return 0;
    }
    source.pin = known_pin(specset, own, &source, update ? SPAN_NONE : former);
    bool is_cluster = launcher->kind == LAUNCHER_KUBERNETES;
    int found = is_cluster ? pin_in_cluster(launcher, &source, update, pin, err) : 0;
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (engine_open(&engine, err) == 0)
        return pin_in_engine(&engine, &source, update, pin, err);
    if (!is_cluster)
        return -1;
    return error_set(err,
                     "a new pin for %s takes the engine that builds its image (%.*s); lock where "
                     "you run `mcp-box build --push`, and bring the lock here",
                     source.text, SPAN_ARG(error_cause(err)));
}
