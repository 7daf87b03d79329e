#include "spec/project.h"

#include "base/text.h"
#include "os/caller.h"
#include "os/path.h"
#include "spec/values.h"

int set_project(struct spec *spec, const struct choice *choice, struct error *err) {
    if (value_bool(choice->text, &spec->follows_project, err) < 0)
        return -1;
    spec->starts_at_real_path = spec->follows_project;
    if (spec->follows_project)
        mounts_drop_role(&spec->mounts, MOUNT_WORKSPACE);
    return 0;
}

int project_check_layer(const struct layer *layer, struct error *err) {
    const struct choice *project = layer_find(layer, "project");
    const struct choice *workspace = layer_find(layer, "workspace");
    bool is_on = false;
    if (project == NULL || workspace == NULL || !text_to_bool(project->text, &is_on) || !is_on)
        return 0;
    return error_set(err,
                     "%s makes the current folder the workspace, and %s names another; keep one",
                     project->origin, workspace->origin);
}

static bool holds_home(const char *folder, const char *home) {
    AUTO_FREE char *real = home != NULL && home[0] == '/' ? path_real(home, NULL) : NULL;
    return real != NULL && path_within(real, folder);
}

bool project_can_be(const char *folder) {
    return strcmp(folder, "/") != 0 && !holds_home(folder, caller_home(NULL)) &&
           !holds_home(folder, caller_registered_home());
}

int project_add_workspace(struct spec *spec, struct error *err) {
    if (mounts_with_target(&spec->mounts, WORKSPACE_TARGET) != NULL)
        spec->follows_project = false;
    if (!spec->follows_project)
        return 0;
    AUTO_FREE char *folder = path_absolute(NULL, ".", err);
    if (folder == NULL)
        return error_wrap(err, "cannot find the project");
    return project_can_be(folder) ? mounts_put_workspace(&spec->mounts, folder, err) : 0;
}
