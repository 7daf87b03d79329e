#include "spec/own_mount.h"

#include "spec/own_start.h"

int own_mount_add(struct spec *spec, struct error *err) {
    if (spec->source.kind != SOURCE_DIR)
        return 0;
    AUTO_OWN_CODE struct own_code code = {0};
    struct error cause;
    /* One server whose code is not there yet does not keep a whole spec from being reviewed. */
    if (own_code_read(&spec->source, &code, &cause) < 0)
        return spec->is_preview && cause.kind == ERROR_NOT_FOUND ? 0 : error_copy(err, &cause);
    char *source = code.is_alone ? code.script : code.folder;
    AUTO_FREE char *target = own_code_in_box(&code, source);
    const struct mount *rival = mounts_with_target(&spec->mounts, target);
    if (rival != NULL)
        return error_set(err, "the server's code goes at %s, where %s is mounted; move that",
                         target, rival->source);
    /* Otherwise a box that has its own code in its workspace could choose what the next start
     * fetches, even if it has no network itself. */
    own_code_list_deciding(&code, &spec->own_files);
    if (mounts_put(&spec->mounts, &(struct mount){.source = source, .target = target}, err) < 0)
        return -1;
    /* Said now, and not after the minutes that an image may take. */
    AUTO_STRV struct strv command = {0};
    if (spec->is_preview || spec->command.len > 0)
        return 0;
    return own_start_command(&spec->source, &code, &spec->args, &command, err);
}
