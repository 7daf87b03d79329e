/* The files that the binary carries: profiles, image recipes with their sources, and the init. */
#pragma once

#include "base/span.h"

struct asset {
    const char *path; /* as in the source tree; the init is "init/ARCH" */
    struct span bytes;
    const char *sha256;
};

/* In a fixed order. scripts/embed writes them. */
extern const struct asset assets[];
extern const size_t asset_count;

/* NULL if there is none. */
const struct asset *asset_find(const char *path);

#ifdef __APPLE__
#define ASSET_LABEL(name) ".pushsection __TEXT,__const\n_" #name
#else
#define ASSET_LABEL(name) ".pushsection .rodata\n" #name
#endif
#define ASSET_BYTES(name, file)                                                                    \
    __asm__(ASSET_LABEL(name) ":\n.incbin \"" file "\"\n.byte 0\n.popsection");                    \
    extern const char(name)[] __attribute__((visibility("hidden")))
