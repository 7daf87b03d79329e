#include "init/time_zone.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "init/account.h"
#include "wire/paths.h"
#include "wire/setup.h"

static bool image_has(const char *name) {
    const char *folder = getenv("TZDIR");
    AUTO_FREE char *path =
        text_format("%s/%s", folder != NULL ? folder : "/usr/share/zoneinfo", name);
    return path != NULL && access(path, R_OK) == 0;
}

static bool is_scratch(const char *folder) {
    struct statfs status;
    return statfs(folder, &status) == 0 && status.f_type == TMPFS_MAGIC &&
           access(folder, W_OK) == 0;
}

static int make_folders_above(char *path, struct error *err) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        bool is_there = access(path, F_OK) == 0 || mkdir(path, 0755) == 0;
        *slash = '/';
        if (!is_there)
            return error_errno(err, "cannot create %s in the box", path);
    }
    return 0;
}

static int write_rules(const char *folder, const char *name, const char *hex, struct error *err) {
    AUTO_BUF struct buf rules = {0};
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    for (; text_hex_value(hex[0]) >= 0 && text_hex_value(hex[1]) >= 0; hex += 2)
        buf_add_char(&rules, (char)(text_hex_value(hex[0]) << 4 | text_hex_value(hex[1])));
    if (path == NULL || rules.failed)
        return error_no_memory(err);
    if (make_folders_above(path, err) < 0)
        return -1;
    return file_replace(path, buf_view(&rules), 0644, err);
}

/* TZ stays a name, as Node and Java have zones of their own and read no file. */
int time_zone_install(struct span setup, struct error *err) {
    const char *name = setup_get(setup, SETUP_ZONE);
    const char *hex = setup_get(setup, SETUP_ZONE_RULES);
    if (name == NULL)
        return 0;
    if (setenv("TZ", name, 1) < 0)
        return error_no_memory(err);
    if (hex == NULL || image_has(name))
        return 0;
    const char *folder = is_scratch(ZONE_DIR) ? ZONE_DIR : ACCOUNT_DIR "/zoneinfo";
    if (write_rules(folder, name, hex, err) < 0)
        return -1;
    return setenv("TZDIR", folder, 1) < 0 ? error_no_memory(err) : 0;
}
