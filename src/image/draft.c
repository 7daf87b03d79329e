#include "image/draft.h"

#include "image/dockerfile.h"
#include "image/metadata.h"
#include "image/read_file.h"
#include "spec/image_options.h"

#define METADATA_MAX_BYTES (60 * KIB) /* a label has to fit in a Dockerfile's line */

static int make_draft(struct image_job *job, struct error *err) {
    switch (job->source->kind) {
    case SOURCE_BUILTIN:
        return builtin_make_with_additions(job, err);
    case SOURCE_NPM:
    case SOURCE_PYPI:
        return package_source_make(job, err);
    case SOURCE_IMAGE:
        return pulled_source_make(job, err);
    case SOURCE_GIT:
        return git_source_make(job, err);
    case SOURCE_NIX:
        return nix_source_make(job, err);
    case SOURCE_DIR:
        return dir_source_make(job, err);
    default:
        return error_set(err, "%s has no image", job->source->text);
    }
}

static int add_relabelling_dockerfile(struct tar *tar, const void *context, struct error *err) {
    const struct image_job *job = context;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "FROM %s\n", job->draft);
    image_metadata_put_entry_point(job->metadata, &text);
    return tar_add_file(tar, "Dockerfile", buf_view(&text), false, err);
}

static int tag_with_label(const struct image_job *job, const char *tag, struct error *err) {
    AUTO_JTREE cJSON *labels = image_metadata_labels(job->metadata);
    if (strlen(jtree_text(labels, LABEL_METADATA)) > METADATA_MAX_BYTES)
        return error_set(err, "the names of its programs are over %zu KiB",
                         METADATA_MAX_BYTES / KIB);
    struct dockerfile_options options = {.add_files = add_relabelling_dockerfile,
                                         .files = job,
                                         .tag = tag,
                                         .labels = labels,
                                         .kind = BUILD_FOREIGN,
                                         .is_quiet = true};
    return dockerfile_build(job->engine, &options, err);
}

static void note_source(struct image_job *job) {
    const struct source *source = job->source;
    AUTO_BUF struct buf choices = {0};
    source_put_choices(source, &choices);
    if (choices.len > 0)
        cJSON_AddStringToObject(job->pin, PIN_CHOICES, buf_str(&choices));
    cJSON_AddStringToObject(job->metadata, "from", source->text);
    cJSON_AddArrayToObject(job->metadata, "additions");
    jtree_add_strings(job->metadata, "packages", &source->packages);
    if (source->base != NULL)
        cJSON_AddStringToObject(job->metadata, "base", source->base);
}

/* Only a whole, vetted image gets the tag that runs look for. */
static int make_and_tag(struct image_job *job, const char *tag, struct error *err) {
    note_source(job);
    if (make_draft(job, err) < 0)
        return -1;
    if (image_vet(job->engine, job->draft, err) < 0)
        return -1;
    return job->needs_no_label ? image_tag(job->engine, job->draft, tag, err)
                               : tag_with_label(job, tag, err);
}

int draft_make_image(struct image_job job, const char *tag, struct error *err) {
    const struct source *source = job.source;
    AUTO_JTREE cJSON *wanted = source->pin != NULL ? cJSON_Parse(source->pin) : NULL;
    if (source->pin != NULL && wanted == NULL)
        return error_set(err, "cannot read the lock's pin");
    AUTO_JTREE cJSON *metadata = cJSON_CreateObject();
    AUTO_FREE char *draft = image_draft_tag(job.engine, tag, "draft");
    job.wanted = wanted;
    job.draft = draft;
    job.metadata = metadata;
    job.pin = cJSON_AddObjectToObject(metadata, "pin");
    int result = make_and_tag(&job, tag, err);
    image_untag(job.engine, draft);
    return result;
}
