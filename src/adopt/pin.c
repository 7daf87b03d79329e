#include "adopt/pin.h"

#include "adopt/start.h"
#include "base/text.h"
#include "image/get.h"
#include "image/metadata.h"
#include "image/pulled_source.h"

/* Options such as --package choose the image too. */
static int find_source(struct adopt_plan *plan, const struct specset *specset,
                       struct source *source, struct error *err) {
    AUTO_START struct start start = {0};
    struct server_origin origin;
    if (start_begin(&start, plan, err) < 0)
        return -1;
    return resolve_source(specset, start.server, &start.overrides.flags, &origin, source, err);
}

static bool is_in_a_registry(const struct source *source) {
    return source->kind == SOURCE_PYPI || source->kind == SOURCE_IMAGE ||
           (source->kind == SOURCE_NPM && !source_is_tarball(source));
}

/* What stays of the version as it was written: an image's tag, or a Python package's "[extras]". */
static struct span kept_of_version(const struct source *source) {
    const char *version = source->version;
    if (source->kind == SOURCE_IMAGE)
        return text_before(version, "@");
    return span_head(span_of(version), version[0] == '[' ? strcspn(version, "]") + 1 : 0);
}

/* For the caller to free. NULL for an image that was built here. */
static char *exact_text(const struct source *source, const struct image *image) {
    AUTO_JTREE cJSON *pin = image_metadata_pin(source, image);
    const char *exact = jtree_text(pin, source->kind == SOURCE_IMAGE ? "digest" : "version");
    if (exact[0] == '\0')
        return NULL;
    struct span kept = kept_of_version(source);
    return text_format("%s:%s%.*s%s%s", source_kind_name(source->kind), source->package,
                       SPAN_ARG(kept), source->kind == SOURCE_PYPI ? "==" : "@", exact);
}

bool pin_needs_engine(const struct adopt_plan *plan) {
    return plan->spec.source.kind != SOURCE_REMOTE && plan->spec.launcher.kind == LAUNCHER_DOCKER;
}

int pin_source(struct adopt_plan *plan, const struct specset *specset, const struct engine *engine,
               struct error *err) {
    AUTO_SOURCE struct source source = {0};
    AUTO_IMAGE struct image image = {0};
    if (!pin_needs_engine(plan))
        return 0;
    if (find_source(plan, specset, &source, err) < 0)
        return -1;
    if (image_get(engine, &source, REFRESH_NEVER, &image, err) < 0)
        return -1;
    if (plan->server != NULL || !is_in_a_registry(&source))
        return 0;
    /* An image that its registry does not confirm stays unpinned. */
    if (pulled_source_confirm(engine, &source, &image, err) == -1)
        return -1;
    AUTO_FREE char *text = exact_text(&source, &image);
    if (text == NULL)
        return 0;
    if (source_parse(text, "/", &source, err) < 0)
        return -1;
    if (source_parse(text, "/", &plan->conversion.source, err) < 0)
        return -1;
    return image_keep(engine, &source, &image, err);
}
