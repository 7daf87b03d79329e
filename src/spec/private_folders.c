#include "spec/private_folders.h"

#include "base/text.h"
#include "os/dirs.h"

/* The folder's path in our data folder. The caller frees it. */
static char *name_folder(const struct spec *spec, bool has_entry, enum mount_role role) {
    /* A package has one folder, whether it is named as a source or by its profile. */
    char owner[sizeof spec->name];
    memcpy(owner, spec->name, sizeof owner);
    if (!has_entry && spec->source.kind != SOURCE_BUILTIN)
        source_name(&spec->source, owner);
    const char *top = role == MOUNT_HOME ? "homes/" : "";
    /* A project chooses its servers' names, and must not get at another's data by that. */
    return spec->project[0] != '\0' ? text_format("%sprojects/%s/%s", top, spec->project, owner)
                                    : text_format("%sservers/%s", top, owner);
}

static int add_folder(struct spec *spec, bool has_entry, enum mount_role role, struct error *err) {
    AUTO_FREE char *name = name_folder(spec, has_entry, role);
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

int private_folders_add(struct spec *spec, bool has_entry, struct error *err) {
    if (add_data(spec, has_entry, err) < 0)
        return -1;
    return spec->keeps_home ? add_folder(spec, has_entry, MOUNT_HOME, err) : 0;
}
