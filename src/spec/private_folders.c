#include "spec/private_folders.h"

#include <ctype.h>

#include "base/alphabet.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"

#define VOLUME_NAME_MAX_BYTES 128

/* A private folder's path, relative to mcp-box's own DIR_DATA. `top` sets each kind of folder
 * apart, and is "" or ends in a slash. The caller frees the path. */
static char *name_folder(const struct spec *spec, bool has_entry, const char *top) {
    /* A package has one folder, whether it is named as a source or by its profile. */
    char owner[sizeof spec->name];
    memcpy(owner, spec->name, sizeof owner);
    if (!has_entry && spec->source.kind != SOURCE_BUILTIN)
        source_name(&spec->source, owner);
    /* A project chooses its servers' names, and must not get at another's data by that. */
    return spec->project[0] != '\0' ? text_format("%sprojects/%s/%s", top, spec->project, owner)
                                    : text_format("%sservers/%s", top, owner);
}

static int add_folder(struct spec *spec, bool has_entry, enum mount_role role, struct error *err) {
    AUTO_FREE char *name = name_folder(spec, has_entry, role == MOUNT_HOME ? "homes/" : "");
    AUTO_FREE char *source = dirs_path(DIR_DATA, name, err);
    AUTO_FREE char *target = text_copy(span_of(role == MOUNT_HOME ? HOME_TARGET : DATA_TARGET));
    struct mount mount = {.source = source, .target = target, .writable = true, .role = role};
    return source != NULL ? mounts_put(&spec->mounts, &mount, err) : -1;
}

static int add_data(struct spec *spec, bool has_entry, struct error *err) {
    bool has_workspace = mounts_with_target(&spec->mounts, WORKSPACE_TARGET) != NULL;
    const struct mount *rival = mounts_with_target(&spec->mounts, DATA_TARGET);
    if (spec->data == DATA_OFF ||
        (spec->data == DATA_WITHOUT_WORKSPACE && (has_workspace || rival != NULL)))
        return 0;
    if (rival != NULL)
        return error_set(err, "--data needs " DATA_TARGET ", where %s is mounted; move that",
                         rival->source);
    return add_folder(spec, has_entry, MOUNT_DATA, err);
}

int add_volume(struct spec *spec, const struct choice *choice, struct error *err) {
    const char *text = choice->text;
    size_t name_len = strspn(text, ALNUM "_.-");
    if (!isalnum((unsigned char)text[0]) || name_len > VOLUME_NAME_MAX_BYTES ||
        !span_starts(span_of(text + name_len), ":/") || strchr(text + name_len + 1, ':') != NULL)
        return error_set(
            err, "'%.100s' is not a volume; the form is NAME:PATH, such as cache:/app/cache", text);
    AUTO_FREE char *target = path_tidy("/", text + name_len + 1);
    if (mount_check_target(target, err) < 0)
        return -1;
    AUTO_FREE char *volume = text_format("%.*s:%s", (int)name_len, text, target);
    if (!strv_has(&spec->volumes, volume))
        strv_add(&spec->volumes, volume);
    return 0;
}

/* A volume lies outside the data folder, where a box could swap it for a link. */
static int mount_volume(struct spec *spec, bool has_entry, const char *volume, struct error *err) {
    AUTO_FREE char *folder = name_folder(spec, has_entry, "volumes/");
    AUTO_FREE char *name = text_format("%s/%.*s", folder, SPAN_ARG(text_before(volume, ":")));
    AUTO_FREE char *target = text_copy(span_of(strchr(volume, ':') + 1));
    const struct mount *rival = mounts_with_target(&spec->mounts, target);
    /* A profile may have asked for /data, where a `docker run` line puts its volume. */
    if (rival != NULL && rival->role == MOUNT_DATA && strcmp(target, DATA_TARGET) == 0)
        return 0;
    if (rival != NULL)
        return error_set(err,
                         "--named-volume %s needs the place where %s is mounted; move one of them",
                         volume, rival->source);
    AUTO_FREE char *source = dirs_path(DIR_DATA, name, err);
    struct mount mount = {
        .source = source, .target = target, .writable = true, .role = MOUNT_VOLUME};
    return source != NULL ? mounts_put(&spec->mounts, &mount, err) : -1;
}

int private_folders_add(struct spec *spec, bool has_entry, struct error *err) {
    if (add_data(spec, has_entry, err) < 0)
        return -1;
    for (size_t i = 0; i < spec->volumes.len; i++)
        if (mount_volume(spec, has_entry, spec->volumes.items[i], err) < 0)
            return -1;
    return spec->keeps_home ? add_folder(spec, has_entry, MOUNT_HOME, err) : 0;
}
