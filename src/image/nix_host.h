/* What this machine's Nix can build, going by its settings. */
#pragma once

#include "image/image.h"

/* The system that this program runs on, as Nix names it; "" if it is none that an engine has. */
#if defined(__linux__) && defined(__x86_64__)
#define OWN_NIX_SYSTEM "x86_64-linux"
#elif defined(__linux__) && defined(__aarch64__)
#define OWN_NIX_SYSTEM "aarch64-linux"
#else
#define OWN_NIX_SYSTEM ""
#endif

enum nix_ability {
    NIX_NATIVE,     /* it is Nix's own system */
    NIX_BUILDER,    /* a builder or an emulator takes the work */
    NIX_NO_BUILDER, /* only what a binary cache holds can be had */
};

/* `settings` is what `nix show-config --json` prints. */
enum nix_ability nix_host_ability_in(const cJSON *settings, const char *system);

/* Asks Nix. One that does not answer is taken to have a builder, so that a build is still tried. */
enum nix_ability nix_host_ability(const char *system);
