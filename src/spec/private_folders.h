/* A server's folders that outlive its boxes: its data folder, its volumes and its home. */
#pragma once

#include "spec/option.h"

/* Adds a mount for each that the spec asks for. `has_entry` says that a spec file names the server.
 */
int private_folders_add(struct spec *spec, bool has_entry, struct error *err);

/* For the option `named_volumes`. */
setter add_volume;
