/* Where a server comes from: a built-in, a remote server's URL, or what follows npm:, pypi:,
 * image:, git:, nix: or dir:. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

#define SOURCE_MAX_BYTES 1024

enum source_kind {
    SOURCE_BUILTIN,
    SOURCE_NPM,
    SOURCE_PYPI,
    SOURCE_IMAGE,
    SOURCE_GIT,
    SOURCE_NIX,
    SOURCE_DIR,
    SOURCE_REMOTE, /* a URL. It has no image and no box */
};

struct source {
    enum source_kind kind;
    /* Means the same from any folder, and parses to this source again. */
    char text[SOURCE_MAX_BYTES + 1];
    /* What stays the same from one version to the next: a name, a repository or an installable. */
    char package[SOURCE_MAX_BYTES + 1];
    /* "" if none was asked for. A range or tag (npm), "[extra]==1.0" (pypi), ":tag" or "@digest"
     * or both (image), a revision (git), a language (dir). */
    char version[SOURCE_MAX_BYTES + 1];
    bool install_scripts;
    struct strv packages; /* sorted: Debian's NAME[=VERSION], and nix:INSTALLABLE */
    struct strv with;     /* sorted: further npm or Python packages */
    char *base;           /* the image to install on; NULL for the usual one */
    char *python;         /* a version such as 3.12, or NULL */
    char *build_from;     /* [FOLDER/]FILE in a repository; NULL for the first that it has */
    char *bin;            /* the program to run; NULL to let the package say */
    char *pin;            /* a lock's JSON object, which says exactly what to install; or NULL */
    char *locked_as;      /* with a pin: `NAME [-f FILE]`, quoted for a shell; or NULL */
};

#define AUTO_SOURCE AUTO(source_free)
void source_free(struct source *source);

/* No server's name has a colon, or starts as a path does, so such text is meant as a source. */
bool source_is_meant(const char *text);
/* Sets the first four fields. Relative paths start from `base` (NULL: the current folder). */
int source_parse(const char *text, const char *base, struct source *source, struct error *err);
void source_set_builtin(struct source *source, const char *name);

/* "npm", "pypi" and so on. */
const char *source_kind_name(enum source_kind kind);
/* Whether it is npm:URL, which has no versions. */
bool source_is_tarball(const struct source *source);
bool source_same_package(const struct source *a, const struct source *b);
/* A repository's name without the parts that engines add by default. */
struct span source_short_repository(struct span repository);

/* Names the package's data folder. It is the same for every version, and ends in a hash
 * so that no other package gets it. It is also valid in an image's name. */
#define SOURCE_NAME_BYTES 48
void source_name(const struct source *source, char name[SOURCE_NAME_BYTES]);
/* That name without the hash. It may be empty. */
void source_slug(const struct source *source, char name[SOURCE_NAME_BYTES]);
