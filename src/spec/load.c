/* Where the catalog's files are. */
#include "spec/catalog.h"

#include <errno.h>

#include "base/file.h"
#include "host/assets.h"
#include "host/dirs.h"
#include "host/path.h"
#include "spec/reader.h"

static int load_user_file(struct catalog *catalog, const char *path, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (file_read(path, SPEC_FILE_MAX_BYTES, &text, err) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
    AUTO_FREE char *folder = path_tidy(path, "..");
    if (folder == NULL)
        return error_no_memory(err);
    return reader_read(catalog, &(struct spec_file){path, folder, buf_view(&text), false}, err);
}

static int load_user_policies(struct catalog *catalog, struct error *err) {
    AUTO_FREE char *folder = dirs_path(DIR_CONFIG, "policies", err);
    AUTO_STRV struct strv names = {0};
    if (folder == NULL || dirs_list(folder, ".yaml", &names, err) < 0 ||
        dirs_list(folder, ".yml", &names, err) < 0 || dirs_list(folder, ".json", &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_absolute(folder, names.items[i], err);
        if (path == NULL || load_user_file(catalog, path, err) < 0)
            return -1;
    }
    return 0;
}

int catalog_load(struct catalog *catalog, struct error *err) {
    for (size_t i = 0; i < asset_count; i++) {
        struct spec_file profile = {assets[i].path, "/", assets[i].bytes, true};
        if (span_starts(span_of(profile.path), "profiles/") &&
            reader_read(catalog, &profile, err) < 0)
            return -1;
    }
    AUTO_FREE char *servers = dirs_path(DIR_CONFIG, "servers.yaml", err);
    if (servers == NULL || load_user_file(catalog, servers, err) < 0)
        return -1;
    return load_user_policies(catalog, err);
}
