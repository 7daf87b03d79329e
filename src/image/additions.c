#include "image/additions.h"

#include "base/file.h"
#include "base/text.h"
#include "image/base.h"
#include "image/dockerfile.h"
#include "image/nix_closure.h"
#include "image/progress.h"
#include "image/read_file.h"
#include "os/dirs.h"
#include "os/path.h"
#include "spec/image_options.h"
#include "spec/reference.h"

#define TURN_TIMEOUT_MS (3600 * 1000) /* as long as another worker's installation may take */

struct addition {
    const char *recipe;
    const char *announcement; /* may be NULL */
    const char *contents;     /* stands for all that it adds, in its name */
    const char *folder;       /* the Dockerfile's FOLDER: a path in the context; may be NULL */
    tar_filler add_files;
    const void *files;
};

/* A name that only the engine can read is taken as it is. */
static int hash_parent(const struct engine *engine, const char *parent, struct sha256 *hash,
                       struct error *err) {
    struct reference parts;
    AUTO_IMAGE struct image image = {0};
    if (reference_parse(parent, &parts, NULL) == 0 && image_find(engine, parent, &image, err) < 0)
        return -1;
    sha256_add(hash, span_of(image.id[0] != '\0' ? image.id : parent));
    return 0;
}

static int build(const struct image_job *job, const char *parent, const struct recipe *recipe,
                 const struct addition *addition, const char *tag, struct error *err) {
    if (addition->announcement != NULL)
        progress_report(PROGRESS_STEP, "%s", addition->announcement);
    enum build_kind kind = job->source->base != NULL ? BUILD_SCRIPTS : BUILD_OURS;
    struct dockerfile_options options = {.recipe = recipe,
                                         .base = parent,
                                         .folder = addition->folder,
                                         .add_files = addition->add_files,
                                         .files = addition->files,
                                         .tag = tag,
                                         .kind = kind,
                                         .ignores_cache = job->refresh == REFRESH_AFRESH,
                                         .is_quiet = true};
    return dockerfile_build(job->engine, &options, err);
}

/* Servers that start together take turns, so that the first builds it for them all. */
static char *add(const struct image_job *job, const char *parent, const struct addition *addition,
                 struct error *err) {
    struct recipe recipe;
    if (recipe_open(addition->recipe, &recipe, err) < 0)
        return NULL;
    struct sha256 hash = sha256_begin();
    sha256_add(&hash, span_of(recipe.hash.hex));
    sha256_add(&hash, span_of(sha256_of(span_of(addition->contents)).hex));
    if (hash_parent(job->engine, parent, &hash, err) < 0)
        return NULL;
    struct digest digest = sha256_end(&hash);
    AUTO_FREE char *lock_name = text_format("acquisitions/%.32s.lock", digest.hex);
    AUTO_FD int turn = dirs_lock(lock_name, TURN_TIMEOUT_MS, err);
    if (turn < 0)
        return NULL;
    AUTO_FREE char *tag = text_format(ADDITIONS_REPOSITORY ":%.32s", digest.hex);
    AUTO_IMAGE struct image image = {0};
    int found = job->refresh == REFRESH_AFRESH ? 0 : image_find(job->engine, tag, &image, err);
    if (found < 0 || (found == 0 && build(job, parent, &recipe, addition, tag, err) < 0))
        return NULL;
    jtree_append_string(cJSON_GetObjectItemCaseSensitive(job->metadata, "additions"), tag);
    return text_copy(span_of(tag));
}

static int add_folder(struct tar *tar, const void *path, struct error *err) {
    return tar_add_disk(tar, path, err);
}

char *additions_find_zones(void) {
    return path_is_folder(ZONES_PATH) ? path_real(ZONES_PATH, NULL) : NULL;
}

/* A base that has no time zones gets this machine's, which takes no network. */
static char *add_zones(const struct image_job *job, const char *parent, struct error *err) {
    AUTO_FREE char *zones = additions_find_zones();
    if (zones == NULL || !image_lacks_file(job->engine, parent, ZONES_PATH "/UTC"))
        return text_copy(span_of(parent));
    const struct addition addition = {.recipe = "time-zones",
                                      .contents = "",
                                      .folder = zones + 1,
                                      .add_files = add_folder,
                                      .files = zones};
    return add(job, parent, &addition, err);
}

static int add_list(struct tar *tar, const void *list, struct error *err) {
    return tar_add_file(tar, "packages.txt", span_of(list), false, err);
}

/* The names travel as data in a file, never in the Dockerfile. */
static char *add_from_debian(const struct image_job *job, const char *parent,
                             const struct strv *names, struct error *err) {
    if (names->len == 0)
        return text_copy(span_of(parent));
    AUTO_BUF struct buf list = {0};
    strv_join(names, " ", &list);
    AUTO_FREE char *announcement = text_format("installing from Debian: %.500s", buf_str(&list));
    const struct addition addition = {.recipe = "debian-packages",
                                      .announcement = announcement,
                                      .contents = buf_str(&list),
                                      .add_files = add_list,
                                      .files = buf_str(&list)};
    return add(job, parent, &addition, err);
}

/* Of programs with one name, that of the first package is linked. */
static int link_programs(struct tar *tar, const char *package, struct strv *linked,
                         struct error *err) {
    AUTO_FREE char *folder = text_format("%s/bin", package);
    AUTO_STRV struct strv names = {0};
    if (path_is_folder(folder) && dirs_list(folder, "", &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        if (strv_has(linked, names.items[i]))
            continue;
        strv_add(linked, names.items[i]);
        AUTO_FREE char *link = text_format("programs/%s", names.items[i]);
        AUTO_FREE char *target = text_format("%s/%s", folder, names.items[i]);
        if (tar_add_link(tar, link, target, err) < 0)
            return -1;
    }
    return 0;
}

static int add_closure(struct tar *tar, const void *context, struct error *err) {
    const struct nix_packages *packages = context;
    AUTO_STRV struct strv linked = {0};
    if (tar_add_folder(tar, "programs", err) < 0)
        return -1;
    for (size_t i = 0; i < packages->len; i++)
        if (link_programs(tar, packages->results[i].path, &linked, err) < 0)
            return -1;
    for (size_t i = 0; i < packages->closure.len; i++)
        if (tar_add_disk(tar, packages->closure.items[i], err) < 0)
            return -1;
    return 0;
}

static char *add_from_nix(const struct image_job *job, const char *parent,
                          const struct strv *installables, struct error *err) {
    if (installables->len == 0)
        return text_copy(span_of(parent));
    AUTO(nix_packages_free) struct nix_packages packages = {0};
    if (nix_packages_build(job->engine, installables, &packages, err) < 0)
        return NULL;
    AUTO_BUF struct buf paths = {0};
    for (size_t i = 0; i < packages.len; i++)
        buf_printf(&paths, "%s\n", packages.results[i].path);
    AUTO_FREE char *store = path_tidy(packages.results[0].path, "..");
    AUTO_FREE char *announcement =
        text_format("loading a closure of %zu store paths", packages.closure.len);
    const struct addition addition = {.recipe = "nix-packages",
                                      .announcement = announcement,
                                      .contents = buf_str(&paths),
                                      .folder = store + 1,
                                      .add_files = add_closure,
                                      .files = &packages};
    return add(job, parent, &addition, err);
}

char *additions_add_packages(const struct image_job *job, const char *parent, struct error *err) {
    const struct strv *packages = &job->source->packages;
    AUTO_STRV struct strv debian = {0};
    AUTO_STRV struct strv nix = {0};
    for (size_t i = 0; i < packages->len; i++) {
        if (span_starts(span_of(packages->items[i]), NIX_PACKAGE_PREFIX))
            strv_add(&nix, packages->items[i] + strlen(NIX_PACKAGE_PREFIX));
        else
            strv_add(&debian, packages->items[i]);
    }
    AUTO_FREE char *with_debian = add_from_debian(job, parent, &debian, err);
    return with_debian != NULL ? add_from_nix(job, with_debian, &nix, err) : NULL;
}

char *additions_prepare_base(const struct image_job *job, const struct recipe *recipe,
                             struct error *err) {
    AUTO_FREE char *base =
        base_get(job->engine, recipe, job->source, job->refresh == REFRESH_AFRESH, err);
    if (base != NULL && job->source->base == NULL && base_from_setting(recipe) != NULL)
        cJSON_AddStringToObject(job->metadata, "base", base);
    AUTO_FREE char *with_zones = base != NULL ? add_zones(job, base, err) : NULL;
    return with_zones != NULL ? additions_add_packages(job, with_zones, err) : NULL;
}
