/* What a spec means for a remote server, which has no box. */
#pragma once

#include "spec/option.h"

#define REMOTE_HAS_NO_BOX                                                                          \
    "a remote server has no box; only the tool rules, the lock, masking and the log apply"

static inline bool spec_is_remote(const struct spec *spec) {
    return spec->source.kind == SOURCE_REMOTE;
}

/* Whether the option has a meaning for a remote server. All others describe a box. */
bool remote_spec_takes(const struct option *option);
/* Whether such a server can have a grant of this kind. */
bool remote_spec_grants(enum grant_kind kind);
/* Fails if the finished spec's headers or arguments do not suit its kind of source. */
int remote_spec_check(const struct spec *spec, struct error *err);

/* Takes "NAME: VALUE", or the NAME=VALUE that a mapping in a file gives. No error quotes a value.
 */
setter add_header;
/* The name in one of a spec's `headers`, and its value. */
struct span header_name(const char *header);
const char *header_value(const char *header);
bool remote_spec_has_header(const struct spec *spec, const char *name);
