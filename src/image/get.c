#include "image/get.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "image/builtin.h"
#include "image/draft.h"
#include "image/metadata.h"
#include "image/progress.h"
#include "image/pulled_source.h"
#include "image/tag.h"
#include "image/worker.h"
#include "os/dirs.h"
#include "os/settings.h"
#include "os/sha256.h"
#include "spec/image_options.h"

#define PIN_MAX_BYTES (4 * MIB)

/* The worker's arguments. An option that is not set is "". */
enum {
    WORD_SOURCE,
    WORD_REFRESH,
    WORD_SCRIPTS,
    WORD_PIN_FILE,
    WORD_ORIGIN,
    WORD_BASE,
    WORD_PYTHON,
    WORD_BUILD_FROM,
    WORD_PACKAGES, /* one a line */
    WORD_WITH,     /* one a line */
    WORD_COUNT
};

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

static int find_fallback(const struct engine *engine, const struct source *source,
                         struct image *image, struct error *err) {
    AUTO_STRV struct strv tags = {0};
    int found = tag_fallbacks(source, &tags, err);
    for (size_t i = 0; found == 0 && i < tags.len; i++)
        found = image_find(engine, tags.items[i], image, err);
    return found;
}

int image_find_source(const struct engine *engine, const struct source *source, struct image *image,
                      struct error *err) {
    char tag[TAG_BYTES];
    if (source->kind == SOURCE_REMOTE)
        return 0;
    if (tag_of_source(source, tag, err) < 0)
        return -1;
    int found = engine != NULL ? image_find(engine, tag, image, err) : 0;
    if (found == 0 && engine != NULL)
        found = find_fallback(engine, source, image, err);
    if (found <= 0)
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

static void add_lines(struct strv *words, const struct strv *items) {
    AUTO_BUF struct buf lines = {0};
    strv_join(items, "\n", &lines);
    strv_add(words, buf_str(&lines));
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
    strv_add(&words, source->base != NULL ? source->base : "");
    strv_add(&words, source->python != NULL ? source->python : "");
    strv_add(&words, source->build_from != NULL ? source->build_from : "");
    add_lines(&words, &source->packages);
    add_lines(&words, &source->with);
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

static int add_alias(const struct engine *engine, const struct source *source, const char *tag,
                     struct error *err) {
    char alias[TAG_BYTES];
    if (tag_alias(source, alias, err) < 0)
        return -1;
    return alias[0] != '\0' ? image_tag(engine, tag, alias, err) : 0;
}

int image_keep(const struct engine *engine, const struct source *pinned, const struct image *image,
               struct error *err) {
    char tag[TAG_BYTES];
    if (tag_of_source(pinned, tag, err) < 0)
        return -1;
    if (strcmp(tag, image->tag) == 0)
        return 0;
    return image_tag(engine, image->tag, tag, err) < 0 ? -1 : add_alias(engine, pinned, tag, err);
}

static char *copy_unless_empty(const char *word) {
    return word[0] != '\0' ? text_copy(span_of(word)) : NULL;
}

static void read_lines(const char *word, struct strv *items) {
    struct span line;
    for (struct span rest = span_of(word); text_split(&rest, '\n', &line);)
        if (line.len > 0)
            strv_add_span(items, line);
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
    source->base = copy_unless_empty(words->items[WORD_BASE]);
    source->python = copy_unless_empty(words->items[WORD_PYTHON]);
    source->build_from = copy_unless_empty(words->items[WORD_BUILD_FROM]);
    read_lines(words->items[WORD_PACKAGES], &source->packages);
    read_lines(words->items[WORD_WITH], &source->with);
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

/* A setting chooses the base only where it is set, which is easy to miss. */
static void report_base(const struct source *source, const struct image *former,
                        const struct image *image) {
    AUTO_FREE char *former_base = image_metadata_base(source, former);
    AUTO_FREE char *base = image_metadata_base(source, image);
    if (source->base == NULL && base[0] != '\0')
        progress_report(PROGRESS_STEP,
                        "a setting chose the base %.200s; unlike --base, it holds only for builds "
                        "that have the setting",
                        base);
    else if (former_base[0] != '\0' && base[0] == '\0')
        progress_report(PROGRESS_STEP,
                        "it is now on the usual base; to have %.200s again, add --base %.200s",
                        former_base, former_base);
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
    if (source.kind == SOURCE_BUILTIN && !source_has_additions(&source))
        return builtin_make(&job, err);
    AUTO_IMAGE struct image former = {0};
    if (job.refresh != REFRESH_NEVER && image_find_source(&engine, &source, &former, err) < 0)
        return -1;
    if (draft_make_image(job, image.tag, err) < 0)
        return -1;
    if (add_alias(&engine, &source, image.tag, err) < 0)
        return -1;
    if (image_find_source(&engine, &source, &image, err) < 0)
        return -1;
    report_base(&source, &former, &image);
    AUTO_BUF struct buf version = {0};
    image_metadata_put_version(&source, &image, &version);
    progress_report(PROGRESS_STEP, "got %s (%s)", source.text, buf_str(&version));
    return 0;
}
