/* The options that say what goes into a server's image beside its source: the functions that the
 * table in options.c names for them. */
#pragma once

#include "spec/option.h"

#define PACKAGES_MAX 256
#define NIX_PACKAGE_PREFIX "nix:"

setter add_package, set_base, add_with, set_python, set_build_from;
absolutizer absolutize_package;
source_check check_installable, check_with, check_python, check_build_from;

/* Whether it asks for packages or a base, and so has an image of its own even as a built-in. */
bool source_has_additions(const struct source *source);

/* A pin is made for one set of `with`, `python` and `build_from`, and records them under this key.
 * source_put_choices appends that text, which is empty if none of them is set. */
#define PIN_CHOICES "choices"
void source_put_choices(const struct source *source, struct buf *out);
/* Whether `pin`, a JSON object, was made with the source's choices. */
bool source_suits_pin(const struct source *source, struct span pin);
