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
#include "spec/reader.h"

#define SYSTEM_FOLDER "/etc/mcp-box"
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

static int load_policies(struct catalog *catalog, const char *parent, enum tier tier,
                         struct error *err) {
    AUTO_FREE char *folder = path_absolute(parent, "policies", err);
    AUTO_STRV struct strv names = {0};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (folder == NULL || dirs_list(folder, suffixes[i], &names, err) < 0)
            return -1;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_tidy(folder, names.items[i]);
        if (path == NULL || load_file(catalog, path, tier, err) < 0)
            return path == NULL ? error_no_memory(err) : -1;
    }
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

static int load_standing(struct catalog *catalog, struct strv *found, struct error *err) {
    for (size_t i = 0; i < asset_count; i++) {
        struct spec_file profile = {assets[i].path, "/", assets[i].bytes, TIER_BUILTIN};
        if (span_starts(span_of(profile.path), "profiles/") &&
            reader_read(catalog, &profile, err) < 0)
            return -1;
    }
    AUTO_FREE char *system = path_absolute("/", env_or("MCP_BOX_SYSTEM_DIR", SYSTEM_FOLDER), err);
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
    return load_file(catalog, path, TIER_PROJECT, err) > 0 ? 0 : -1;
}

int catalog_load_unchecked(struct catalog *catalog, const char *file, struct error *err) {
    AUTO_STRV struct strv standing = {0};
    if (load_standing(catalog, &standing, err) < 0)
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
