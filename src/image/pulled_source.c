#include "image/pulled_source.h"

#include "base/text.h"
#include "image/job.h"
#include "image/progress.h"
#include "image/pull.h"
#include "spec/reference.h"

const char *pulled_source_reference(const struct source *source) {
    return source->text + strlen("image:");
}

/* An engine may list several: Podman has the index's and that of one platform's manifest. */
static bool is_asked_for(const struct source *source, const char *digest) {
    return strstr(source->pin != NULL ? source->pin : source->version, digest) != NULL;
}

const char *pulled_source_digest(const struct source *source, const struct image *image) {
    if (image_has_containerd_id(image) && is_asked_for(source, image->id))
        return image->id;
    const char *best = NULL;
    const cJSON *item;
    cJSON_ArrayForEach(item, image_registry_names(image)) {
        const char *at = cJSON_IsString(item) ? strchr(item->valuestring, '@') : NULL;
        if (at != NULL && !image_is_local_name(item->valuestring) &&
            span_is(source_short_repository(span_between(item->valuestring, at)),
                    source->package) &&
            (best == NULL || is_asked_for(source, at + 1)))
            best = at + 1;
    }
    return best;
}

int pulled_source_confirm(const struct engine *engine, const struct source *source,
                          struct image *image, struct error *err) {
    if (source->kind != SOURCE_IMAGE || image_is_local_name(source->package) ||
        !image_has_containerd_id(image) || pulled_source_digest(source, image) != NULL)
        return 0;
    AUTO_FREE char *reference = text_format("%s@%s", source->package, image->id);
    AUTO_FREE char *tag = text_format("%s", image->tag);
    int result = pull_quietly(engine, reference, err);
    if (result < 0)
        return result;
    int found = image_find(engine, tag, image, err);
    if (found == 0)
        return error_set(err, "the engine no longer has %s; try again", tag);
    return found < 0 ? -1 : 0;
}

/* 1 if the image is to be pulled anew, 0 if it was built here, or -1. Pulling the name of one that
 * was built here would fail, or put a stranger's image in its place. */
static int came_from_registry(const struct image_job *job, struct image *image, struct error *err) {
    int result = pulled_source_confirm(job->engine, job->source, image, err);
    if (result == -1)
        return -1;
    if (result == IMAGE_UNAVAILABLE)
        progress_report(PROGRESS_STEP,
                        "keeping the engine's %s, since its registry does not confirm having it; "
                        "`docker pull` would replace it",
                        image->tag);
    return pulled_source_digest(job->source, image) != NULL;
}

static int pull_and_hold(const struct image_job *job, const char *reference, struct error *err) {
    AUTO_IMAGE struct image image = {0};
    if (pull_image(job->engine, reference, job->draft, err) < 0)
        return -1;
    int found = image_find(job->engine, job->draft, &image, err);
    if (found == 0)
        return error_set(err, "the engine no longer has %s; try again", reference);
    if (found < 0 || pulled_source_confirm(job->engine, job->source, &image, err) < 0)
        return -1;
    return 0;
}

int pulled_source_make(struct image_job *job, struct error *err) {
    const struct source *source = job->source;
    AUTO_FREE char *reference =
        job->wanted != NULL
            ? text_format("%s@%s", source->package, jtree_text(job->wanted, "digest"))
            : text_format("%s", pulled_source_reference(source));
    struct reference parts;
    if (reference_parse(reference, &parts, err) < 0)
        return -1;
    job->needs_no_label = true;
    AUTO_IMAGE struct image present = {0};
    int found = image_find(job->engine, reference, &present, err);
    if (found < 0)
        return -1;
    int pulls = found == 0;
    if (found > 0 && job->refresh != REFRESH_NEVER)
        pulls = came_from_registry(job, &present, err);
    if (pulls < 0)
        return -1;
    return pulls ? pull_and_hold(job, reference, err)
                 : image_tag(job->engine, reference, job->draft, err);
}
