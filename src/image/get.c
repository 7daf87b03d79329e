#include "image/get.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "image/acquire.h"
#include "image/dockerfile.h"
#include "image/job.h"
#include "image/metadata.h"
#include "image/progress.h"
#include "image/pulled_source.h"
#include "image/read_file.h"
#include "os/dirs.h"
#include "os/tar.h"

#define FORMAT "1" /* of the images and their facts; part of every tag */
#define PIN_MAX_BYTES (4 * MIB)
#define TAG_BYTES 160
#define METADATA_MAX_BYTES (60 * KIB) /* a label has to fit in a Dockerfile's line */

enum {
    WORD_SOURCE,
    WORD_REFRESH,
    WORD_SCRIPTS,
    WORD_PIN_FILE,
    WORD_COUNT
};

static void hash_text(struct sha256 *hash, const char *text) {
    sha256_add(hash, (struct span){text, strlen(text) + 1});
}

static int hash_recipe(struct sha256 *hash, const char *name, struct error *err) {
    struct recipe recipe;
    if (recipe_open(name, &recipe, err) < 0)
        return -1;
    hash_text(hash, recipe.hash.hex);
    return 0;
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
    if (((kind == SOURCE_NPM || kind == SOURCE_GIT) && hash_recipe(&hash, "npm", err) < 0) ||
        ((kind == SOURCE_PYPI || kind == SOURCE_GIT) && hash_recipe(&hash, "pypi", err) < 0))
        return -1;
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

int image_get(const struct engine *engine, const struct source *source, enum refresh refresh,
              struct image *image, struct error *err) {
    if (source->kind == SOURCE_BUILTIN)
        return resolver_get(engine, source->package, refresh, image, err);
    int found = image_find_source(refresh == REFRESH_NEVER ? engine : NULL, source, image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    AUTO_FREE char *pin_file = source->pin != NULL ? save_pin(source->pin, err) : NULL;
    if (source->pin != NULL && pin_file == NULL)
        return -1;
    AUTO_STRV struct strv words = {0};
    strv_add(&words, source->text);
    strv_addf(&words, "%d", (int)refresh);
    strv_addf(&words, "%d", (int)source->install_scripts);
    strv_add(&words, pin_file != NULL ? pin_file : "");
    if (strv_check(&words, err) < 0 || acquire_shared(engine, image->tag, &words, err) < 0)
        return error_wrap(err, "cannot get %s", source->text);
    if ((found = image_find_source(engine, source, image, err)) == 0)
        return error_set(err, "the image of %s went missing as it was made; try again",
                         source->text);
    return found < 0 ? -1 : 0;
}

int image_keep(const struct engine *engine, const struct source *pinned, const struct image *image,
               struct error *err) {
    char tag[TAG_BYTES];
    if (make_tag(pinned, tag, err) < 0)
        return -1;
    return strcmp(tag, image->tag) == 0 ? 0 : image_tag(engine, image->tag, tag, err);
}

cJSON *job_labels(const struct job *job) {
    AUTO_BUF struct buf metadata = {0};
    struct error ignored; /* printing the labels fails too, then */
    (void)jtree_print(job->metadata, false, &metadata, &ignored);
    cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_METADATA, buf_str(&metadata));
    return labels;
}

static int make_draft(struct job *job, struct error *err) {
    switch (job->source->kind) {
    case SOURCE_IMAGE:
        return pulled_source_make(job, err);
    case SOURCE_GIT:
        return repository_make(job, err);
    case SOURCE_NIX:
        return flake_make(job, err);
    default:
        return installer_make(job, source_kind_name(job->source->kind), NULL, err);
    }
}

static int add_label(const struct job *job, const char *tag, struct error *err) {
    char text[TAG_BYTES + 32];
    snprintf(text, sizeof text, "FROM %s\n", job->draft);
    AUTO_BUF struct buf context = {0};
    if (tar_write(&(struct tar_entry){.path = "Dockerfile", .bytes = span_of(text)}, 1, &context,
                  err) < 0)
        return -1;
    AUTO_JTREE cJSON *labels = job_labels(job);
    if (strlen(jtree_text(labels, LABEL_METADATA)) > METADATA_MAX_BYTES)
        return error_set(err, "the names of its programs are over %zu KiB",
                         METADATA_MAX_BYTES / KIB);
    struct dockerfile_options order = {.dockerfile = "Dockerfile",
                                       .tag = tag,
                                       .labels = labels,
                                       .kind = BUILD_FOREIGN,
                                       .is_quiet = true};
    struct engine_call body = {.method = "POST", .archive = buf_view(&context)};
    return dockerfile_send(job->engine, &order, &body, err);
}

/* Only a whole, vetted image gets the tag that runs look for. */
static int make(const struct engine *engine, const struct source *source, const char *tag,
                enum refresh refresh, struct error *err) {
    char draft[TAG_BYTES + sizeof "-draft"];
    snprintf(draft, sizeof draft, "%.*s-draft", TAG_BYTES, tag);
    AUTO_JTREE cJSON *wanted = source->pin != NULL ? cJSON_Parse(source->pin) : NULL;
    AUTO_JTREE cJSON *metadata = cJSON_CreateObject();
    if (source->pin != NULL && wanted == NULL)
        return error_set(err, "cannot read the lock's pin");
    struct job job = {.engine = engine,
                      .source = source,
                      .wanted = wanted,
                      .draft = draft,
                      .refresh = refresh,
                      .metadata = metadata,
                      .pin = cJSON_AddObjectToObject(metadata, "pin")};
    int result = make_draft(&job, err) < 0 ? -1 : image_vet(engine, draft, err);
    if (result == 0)
        result =
            job.needs_no_label ? image_tag(engine, draft, tag, err) : add_label(&job, tag, err);
    image_untag(engine, draft);
    return result;
}

static int read_words(const struct strv *words, struct source *source, uint64_t *refresh,
                      struct error *err) {
    if (words->len != WORD_COUNT ||
        !text_to_uint(span_of(words->items[WORD_REFRESH]), REFRESH_AFRESH, refresh))
        return error_set(err, "this verb is internal; use `mcp-box build`");
    source->install_scripts = strcmp(words->items[WORD_SCRIPTS], "1") == 0;
    AUTO_BUF struct buf pin = {0};
    const char *pin_file = words->items[WORD_PIN_FILE];
    if (pin_file[0] != '\0' && file_read(pin_file, PIN_MAX_BYTES, &pin, err) < 0)
        return -1;
    if (pin_file[0] != '\0' && (source->pin = buf_take(&pin)) == NULL)
        return error_no_memory(err);
    return source_parse(words->items[WORD_SOURCE], "/", source, err);
}

int image_get_as_worker(const struct strv *words, struct error *err) {
    if (words->len == 0 || !source_is_meant(words->items[WORD_SOURCE]))
        return resolver_work(words, err);
    AUTO_SOURCE struct source source = {0};
    AUTO_IMAGE struct image image = {0};
    struct engine engine;
    uint64_t refresh;
    if (read_words(words, &source, &refresh, err) < 0 || engine_open(&engine, err) < 0)
        return -1;
    /* Another worker may have finished since our starter looked. */
    int found = image_find_source(refresh == REFRESH_NEVER ? &engine : NULL, &source, &image, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (make(&engine, &source, image.tag, (enum refresh)refresh, err) < 0 ||
        image_find_source(&engine, &source, &image, err) < 0)
        return -1;
    AUTO_BUF struct buf version = {0};
    image_metadata_put_version(&source, &image, &version);
    progress_report(PROGRESS_STEP, "got %s (%s)", source.text, buf_str(&version));
    return 0;
}
