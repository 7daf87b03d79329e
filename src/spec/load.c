/* Where the catalog's files are. */
#include "spec/catalog.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "host/assets.h"
#include "host/dirs.h"
#include "host/env.h"
#include "host/path.h"
#include "spec/lock.h"
#include "spec/options.h"
#include "spec/reader.h"

#define SYSTEM_FOLDER "/etc/mcp-box"
#define POLICIES_FOLDER "policies"
#define LOCK_NAME "mcp-box.lock"

static const char *const suffixes[] = {".yaml", ".yml", ".json"};

/* Returns 1 if it was read, and 0 if it is not there. */
static int load_file(struct catalog *catalog, const char *path, enum tier tier, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (file_read(path, SPEC_FILE_MAX_BYTES, &text, err) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
    AUTO_FREE char *folder = path_tidy(path, "..");
    if (folder == NULL)
        return error_no_memory(err);
    if (tier == TIER_PROJECT)
        catalog->spec_digest = sha256_of(buf_view(&text));
    struct spec_file file = {path, folder, buf_view(&text), tier};
    return reader_read(catalog, &file, err) < 0 ? -1 : 1;
}

static int list_policies(const char *parent, struct strv *paths, struct error *err) {
    AUTO_FREE char *folder = path_absolute(parent, POLICIES_FOLDER, err);
    AUTO_STRV struct strv names = {0};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (folder == NULL || dirs_list(folder, suffixes[i], &names, err) < 0)
            return -1;
    for (size_t i = 0; i < names.len; i++)
        strv_addf(paths, "%s/%s", folder, names.items[i]);
    return strv_check(paths, err);
}

static int load_policies(struct catalog *catalog, const char *parent, enum tier tier,
                         struct error *err) {
    AUTO_STRV struct strv paths = {0};
    if (list_policies(parent, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.len; i++)
        if (load_file(catalog, paths.items[i], tier, err) < 0)
            return -1;
    return 0;
}

static int set_spec_path(struct catalog *catalog, const char *path, struct error *err) {
    free(catalog->spec_path);
    free(catalog->lock_path);
    catalog->spec_path = strdup(path);
    catalog->lock_path = path_tidy(path, "../" LOCK_NAME);
    return catalog->spec_path != NULL && catalog->lock_path != NULL ? 0 : error_no_memory(err);
}

/* Appends the spec files that it finds to `found`, as catalog_project_path spells them. */
static int load_folder(struct catalog *catalog, const char *folder, enum tier tier,
                       struct strv *found, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *path = text_format("%s/servers%s", folder, suffixes[i]);
        int count = path != NULL ? load_file(catalog, path, tier, err) : error_no_memory(err);
        if (count < 0 || ((i == 0 || count > 0) && set_spec_path(catalog, path, err) < 0))
            return -1;
        AUTO_FREE char *known_as = count > 0 ? catalog_project_path(path, err) : NULL;
        if (known_as != NULL)
            strv_add(found, known_as);
    }
    return load_policies(catalog, folder, tier, err);
}

char *catalog_system_folder(struct error *err) {
    return path_absolute("/", env_or("MCP_BOX_SYSTEM_DIR", SYSTEM_FOLDER), err);
}

static int list_folder(const char *folder, struct strv *paths, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        strv_addf(paths, "%s/servers%s", folder, suffixes[i]);
    strv_addf(paths, "%s/" LOCK_NAME, folder);
    strv_addf(paths, "%s/" POLICIES_FOLDER, folder);
    return list_policies(folder, paths, err);
}

int catalog_standing_paths(struct strv *paths, struct error *err) {
    AUTO_FREE char *system = catalog_system_folder(err);
    AUTO_FREE char *user = dirs_path(DIR_CONFIG, "", err);
    if (system == NULL || user == NULL || list_folder(system, paths, err) < 0)
        return -1;
    return list_folder(user, paths, err);
}

static int load_standing(struct catalog *catalog, struct strv *found, struct error *err) {
    for (size_t i = 0; i < asset_count; i++) {
        struct spec_file profile = {assets[i].path, "/", assets[i].bytes, TIER_BUILTIN};
        if (span_starts(span_of(profile.path), "profiles/") &&
            reader_read(catalog, &profile, err) < 0)
            return -1;
    }
    AUTO_FREE char *system = catalog_system_folder(err);
    if (system == NULL || load_folder(catalog, system, TIER_SYSTEM, found, err) < 0)
        return -1;
    AUTO_FREE char *user = dirs_path(DIR_CONFIG, "", err);
    return user != NULL ? load_folder(catalog, user, TIER_USER, found, err) : -1;
}

/* A link to the file is not followed: what counts as the project is where the link lies. */
char *catalog_project_path(const char *file, struct error *err) {
    AUTO_FREE char *path = path_absolute(NULL, file, err);
    if (path == NULL)
        return NULL;
    AUTO_FREE char *folder = path_tidy(path, "..");
    AUTO_FREE char *real = folder != NULL ? path_real(folder, err) : NULL;
    char *result = real != NULL ? path_tidy(real, strrchr(path, '/') + 1) : NULL;
    if (folder == NULL || (real != NULL && result == NULL))
        error_format(err, "out of memory");
    return result;
}

/* A secret that is written wrongly is passed over: its own server reports it. */
static void note_secret(struct catalog *catalog, const struct setting *setting) {
    struct error ignored;
    AUTO_FREE char *secret = setting->option->anchor(setting, &ignored);
    const char *source = secret != NULL ? strchr(secret, '=') + 1 : NULL;
    if (source != NULL && !strv_has(&catalog->secret_sources, source))
        strv_add(&catalog->secret_sources, source);
}

static int note_secrets(struct catalog *catalog, struct error *err) {
    for (size_t i = 0; i < catalog->len; i++) {
        const struct layer *layer = &catalog->items[i].layer;
        for (size_t j = 0; j < layer->len; j++)
            if (strcmp(layer->items[j].option->key, "secrets") == 0 && layer->items[j].text != NULL)
                note_secret(catalog, &layer->items[j]);
    }
    return strv_check(&catalog->secret_sources, err);
}

static int load_project(struct catalog *catalog, const char *path, struct error *err) {
    struct stat status;
    if (stat(path, &status) < 0)
        return error_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, "%s is not a plain file; name a spec, such as mcp-box.yaml", path);
    catalog_drop_own_servers(catalog);
    catalog->is_project = true;
    if (set_spec_path(catalog, path, err) < 0)
        return -1;
    return load_file(catalog, path, TIER_PROJECT, err) > 0 ? note_secrets(catalog, err) : -1;
}

int catalog_load_unchecked(struct catalog *catalog, const char *file, struct error *err) {
    AUTO_STRV struct strv standing = {0};
    if (load_standing(catalog, &standing, err) < 0 || note_secrets(catalog, err) < 0)
        return -1;
    if (file == NULL)
        return lock_load(catalog, err);
    AUTO_FREE char *path = catalog_project_path(file, err);
    if (path == NULL || (!strv_has(&standing, path) && load_project(catalog, path, err) < 0))
        return -1;
    return lock_load(catalog, err);
}

int catalog_load(struct catalog *catalog, struct error *err) {
    return catalog_load_unchecked(catalog, NULL, err);
}
