/* Keeps a box from changing the protected paths that exist when it starts. watched_paths.h watches
 * them from then on. */
#pragma once

#include "spec/spec.h"

struct protection {
    struct strv paths;  /* as the scan found them; each may be absent, or a symlink */
    struct strv hidden; /* the host paths that hide.h covers */
    /* For the init to confirm that the engine mounted what we looked at: see SETUP_NESTED. */
    struct strv nested;
};

/* Adds to `mounts`, which have real sources, a read-only mount for each protected path, a cover for
 * each hidden one, and a mount for each folder above those. Creates only what hide_add_mounts
 * does. Free the protection, also after a failure. */
int protect_mounts(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                   struct error *err);
/* Replaces what protect_mounts gave by what the folders call for now. Fails, and changes nothing,
 * if one of the spec's own mounts no longer leads where it did. Their paths stay where they are in
 * memory. */
int protect_again(const struct spec *spec, struct mounts *mounts, struct protection *protection,
                  struct error *err);

/* What keeps a box from writing to a host path. */
enum safeguard {
    SAFEGUARD_NONE,
    SAFEGUARD_OWN_MOUNT,
    SAFEGUARD_NOT_NEEDED, /* it is in a read-only folder, or under another mount of the user's */
};
enum safeguard protect_safeguard_of(const struct mounts *mounts, const char *path);

/* Whether the path's folder ignores case. A mount covers one spelling, so a box may then be able
 * to write to the file by another. */
bool protect_has_other_spellings(const char *path);

void protection_free(struct protection *protection);
