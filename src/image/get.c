#include "image/get.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "image/builtin.h"
#include "image/dockerfile.h"
#include "image/job.h"
#include "image/metadata.h"
#include "image/progress.h"
#include "image/pulled_source.h"
#include "image/read_file.h"
#include "image/worker.h"
#include "os/dirs.h"
#include "os/settings.h"

#define FORMAT "1" /* of the images and their metadata; part of every tag */
#define PIN_MAX_BYTES (4 * MIB)
#define TAG_BYTES 160
#define METADATA_MAX_BYTES (60 * KIB) /* a label has to fit in a Dockerfile's line */

static const struct {
    int (*make)(struct image_job *job, struct error *err);
    const char *recipes[2]; /* those that it may use, whose hashes go into its tag */
} kinds[] = {
    [SOURCE_BUILTIN] = {.make = builtin_make},
    [SOURCE_NPM] = {.make = package_source_make, .recipes = {"npm"}},
    [SOURCE_PYPI] = {.make = package_source_make, .recipes = {"pypi"}},
    [SOURCE_IMAGE] = {.make = pulled_source_make},
    [SOURCE_GIT] = {.make = git_source_make, .recipes = {"npm", "pypi"}},
    [SOURCE_NIX] = {.make = nix_source_make},
};

/* The worker's arguments. */
enum {
    WORD_SOURCE,
    WORD_REFRESH,
    WORD_SCRIPTS,
    WORD_PIN_FILE,
    WORD_ORIGIN,
    WORD_COUNT
};

static void hash_text(struct sha256 *hash, const char *text) {
    sha256_add(hash, (struct span){text, strlen(text) + 1});
}

static int make_tag(const struct source *source, char tag[TAG_BYTES], struct error *err) {
    enum source_kind kind = source->kind;
    struct recipe recipe;
    if (kind == SOURCE_BUILTIN) {
        if (recipe_open(source->package, &recipe, err) < 0)
            return -1;
        snprintf(tag, TAG_BYTES, "%s", recipe.tag);
        return 0;
    }
    struct sha256 hash = sha256_begin();
    hash_text(&hash, FORMAT);
    hash_text(&hash, source->text);
    hash_text(&hash, source->install_scripts ? "scripts" : "");
    hash_text(&hash, source->pin != NULL ? source->pin : "");
    const char *const *recipes = kinds[kind].recipes;
    for (size_t i = 0; i < COUNT_OF(kinds[kind].recipes) && recipes[i] != NULL; i++) {
        if (recipe_open(recipes[i], &recipe, err) < 0)
            return -1;
        hash_text(&hash, recipe.hash.hex);
    }
    char name[SOURCE_NAME_BYTES];
    source_name(source, name);
    snprintf(tag, TAG_BYTES, IMAGE_REPOSITORY "%s/%s:%.32s", source_kind_name(kind), name,
             sha256_end(&hash).hex);
    return 0;
}

/* An image that was built here has no digest to hold on to, so it is followed by its name. */
static int is_outdated(const struct engine *engine, const struct source *source,
                       const struct image *image, struct error *err) {
    if (source->kind != SOURCE_IMAGE || source->pin != NULL ||
        pulled_source_digest(source, image) != NULL)
        return 0;
    AUTO_IMAGE struct image current = {0};
    int found = image_find(engine, pulled_source_reference(source), &current, err);
    return found <= 0 ? found : strcmp(current.id, image->id) != 0;
}

int image_find_source(const struct engine *engine, const struct source *source, struct image *image,
                      struct error *err) {
    char tag[TAG_BYTES];
    if (make_tag(source, tag, err) < 0)
        return -1;
    int found = engine != NULL ? image_find(engine, tag, image, err) : 0;
    snprintf(image->tag, sizeof image->tag, "%s", tag);
    int outdated = found > 0 ? is_outdated(engine, source, image, err) : 0;
    return outdated < 0 ? -1 : outdated > 0 ? 0 : found;
}

/* A pin can be larger than an argument may be. */
static char *save_pin(const char *pin, struct error *err) {
    char name[96];
    snprintf(name, sizeof name, "sources/%s.pin", sha256_of(span_of(pin)).hex);
    char *path = dirs_prepare(DIR_CACHE, name, err);
    if (path != NULL && file_replace(path, span_of(pin), 0600, err) == 0)
        return path;
    free(path);
    return NULL;
}

static int run_worker(const struct engine *engine, const struct source *source,
                      enum refresh refresh, const char *origin, const char *tag,
                      struct error *err) {
    AUTO_FREE char *pin_file = NULL;
    if (source->pin != NULL && (pin_file = save_pin(source->pin, err)) == NULL)
        return -1;
    AUTO_STRV struct strv words = {0};
    strv_add(&words, source->text);
    strv_addf(&words, "%d", (int)refresh);
    strv_addf(&words, "%d", (int)source->install_scripts);
    strv_add(&words, pin_file != NULL ? pin_file : "");
    strv_add(&words, origin);
    /* Whoever has chosen an origin must not be handed the work of a worker that uses another. */
    AUTO_FREE char *name_of_work = text_format("%s%s", tag, origin);
    return worker_run_shared(engine, name_of_work, &words, err);
}

int image_get_from(const struct engine *engine, const struct source *source, enum refresh refresh,
                   const char *origin, struct image *image, struct error *err) {
    bool is_builtin = source->kind == SOURCE_BUILTIN;
    if (origin == NULL)
        origin = setting_text(SETTING_SOURCE);
    if (origin == NULL || !is_builtin)
        origin = "";
    else if (!builtin_is_origin(origin))
        return error_set(err, "%s is '%.100s'; set it to nix, registry or docker",
                         setting_name(SETTING_SOURCE), origin);
    int found = image_find_source(refresh == REFRESH_NEVER ? engine : NULL, source, image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (run_worker(engine, source, refresh, origin, image->tag, err) < 0)
        return is_builtin ? error_wrap(err, "cannot get the %s image", source->text)
                          : error_wrap(err, "cannot get %s", source->text);
    found = image_find_source(engine, source, image, err);
    if (found == 0)
        return error_set(err, "the image of %s went missing as it was made; try again",
                         source->text);
    return found < 0 ? -1 : 0;
}

int image_get(const struct engine *engine, const struct source *source, enum refresh refresh,
              struct image *image, struct error *err) {
    return image_get_from(engine, source, refresh, NULL, image, err);
}

int image_keep(const struct engine *engine, const struct source *pinned, const struct image *image,
               struct error *err) {
    char tag[TAG_BYTES];
    if (make_tag(pinned, tag, err) < 0)
        return -1;
    return strcmp(tag, image->tag) == 0 ? 0 : image_tag(engine, image->tag, tag, err);
}

static int add_relabelling_dockerfile(struct tar *tar, const void *base, struct error *err) {
    AUTO_FREE char *text = text_format("FROM %s\n", (const char *)base);
    return tar_add_file(tar, "Dockerfile", span_of(text), false, err);
}

static int tag_with_label(const struct image_job *job, const char *tag, struct error *err) {
    AUTO_JTREE cJSON *labels = image_metadata_labels(job->metadata);
    if (strlen(jtree_text(labels, LABEL_METADATA)) > METADATA_MAX_BYTES)
        return error_set(err, "the names of its programs are over %zu KiB",
                         METADATA_MAX_BYTES / KIB);
    struct dockerfile_options options = {.add_files = add_relabelling_dockerfile,
                                         .files = job->draft,
                                         .tag = tag,
                                         .labels = labels,
                                         .kind = BUILD_FOREIGN,
                                         .is_quiet = true};
    return dockerfile_build(job->engine, &options, err);
}

/* Only a whole, vetted image gets the tag that runs look for. */
static int make_and_tag(struct image_job *job, const char *tag, struct error *err) {
    if (kinds[job->source->kind].make(job, err) < 0)
        return -1;
    if (image_vet(job->engine, job->draft, err) < 0)
        return -1;
    return job->needs_no_label ? image_tag(job->engine, job->draft, tag, err)
                               : tag_with_label(job, tag, err);
}

/* For an image that holds other people's files, which is any but a built-in's. */
static int make_through_draft(struct image_job job, const char *tag, struct error *err) {
    const struct source *source = job.source;
    AUTO_JTREE cJSON *wanted = source->pin != NULL ? cJSON_Parse(source->pin) : NULL;
    if (source->pin != NULL && wanted == NULL)
        return error_set(err, "cannot read the lock's pin");
    AUTO_JTREE cJSON *metadata = cJSON_CreateObject();
    AUTO_FREE char *draft = text_format("%s-draft", tag);
    job.wanted = wanted;
    job.draft = draft;
    job.metadata = metadata;
    job.pin = cJSON_AddObjectToObject(metadata, "pin");
    int result = make_and_tag(&job, tag, err);
    image_untag(job.engine, draft);
    return result;
}

static int read_words(const struct strv *words, struct source *source, struct image_job *job,
                      struct error *err) {
    uint64_t refresh = 0;
    if (words->len != WORD_COUNT ||
        !text_to_uint(span_of(words->items[WORD_REFRESH]), REFRESH_AFRESH, &refresh))
        return error_set(err, "this verb is internal; use `mcp-box build`");
    job->refresh = (enum refresh)refresh;
    job->origin = words->items[WORD_ORIGIN];
    source->install_scripts = strcmp(words->items[WORD_SCRIPTS], "1") == 0;
    const char *pin_file = words->items[WORD_PIN_FILE];
    if (pin_file[0] != '\0') {
        AUTO_BUF struct buf pin = {0};
        if (file_read(pin_file, PIN_MAX_BYTES, &pin, err) < 0)
            return -1;
        source->pin = buf_take(&pin);
    }
    const char *text = words->items[WORD_SOURCE];
    if (source_is_meant(text))
        return source_parse(text, "/", source, err);
    source_set_builtin(source, text);
    return 0;
}

int image_get_as_worker(const struct strv *words, struct error *err) {
    AUTO_SOURCE struct source source = {0};
    struct engine engine;
    struct image_job job = {.engine = &engine, .source = &source};
    if (read_words(words, &source, &job, err) < 0)
        return -1;
    if (engine_open(&engine, err) < 0)
        return -1;
    /* Another worker may have finished since our starter looked. */
    AUTO_IMAGE struct image image = {0};
    int found =
        image_find_source(job.refresh == REFRESH_NEVER ? &engine : NULL, &source, &image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (source.kind == SOURCE_BUILTIN)
        return kinds[SOURCE_BUILTIN].make(&job, err);
    if (make_through_draft(job, image.tag, err) < 0)
        return -1;
    if (image_find_source(&engine, &source, &image, err) < 0)
        return -1;
    AUTO_BUF struct buf version = {0};
    image_metadata_put_version(&source, &image, &version);
    progress_report(PROGRESS_STEP, "got %s (%s)", source.text, buf_str(&version));
    return 0;
}
