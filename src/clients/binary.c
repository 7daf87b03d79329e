#include "clients/binary.h"

#include "base/text.h"
#include "os/env.h"
#include "os/path.h"
#include "os/platform.h"

bool binary_is_versioned(const char *path) {
    return strstr(path, "/nix/store/") != NULL || strstr(path, "/Cellar/") != NULL;
}

/* The folder's mcp-box, if it is a lasting name for `own`. */
static char *link_in(struct span folder, const char *own) {
    if (!span_starts(folder, "/") && !span_starts(folder, "~/"))
        return NULL;
    AUTO_FREE char *spelled = text_format("%.*s/mcp-box", SPAN_ARG(folder));
    char *path = path_absolute("/", spelled, NULL);
    AUTO_FREE char *real = path != NULL ? path_real(path, NULL) : NULL;
    if (real != NULL && strcmp(real, own) == 0 && !binary_is_versioned(path))
        return path;
    free(path);
    return NULL;
}

char *binary_lasting_path(struct error *err) {
    char *own = platform_own_path(err);
    AUTO_BUF struct buf folders = {0};
    buf_printf(&folders,
               "%s:~/.nix-profile/bin:~/.local/state/nix/profile/bin:/etc/profiles/per-user/%s/bin:"
               "/run/current-system/sw/bin:/nix/var/nix/profiles/default/bin:/opt/homebrew/bin:"
               "/usr/local/bin",
               env_or("PATH", ""), env_or("USER", "root"));
    struct span folder;
    for (struct span rest = buf_view(&folders); own != NULL && text_split(&rest, ':', &folder);) {
        char *link = link_in(folder, own);
        if (link != NULL) {
            free(own);
            return link;
        }
    }
    return own;
}
