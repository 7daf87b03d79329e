/* A spec as JSON, and the credentials that were written into it. */
#pragma once

#include "os/jtree.h"
#include "spec/spec.h"

/* The spec, for `inspect` and the audit log, with the mounts and limits that its box really has.
 * The caller deletes it. Secrets appear as their sources, variables taken from the host without
 * their values, and credentials that were written into the spec redacted. */
cJSON *spec_describe(const struct spec *spec, const struct mounts *mounts,
                     const struct limits *limits);
/* A description with those credentials, which tells two servers apart; never show or store it.
 * `lazy` is always false in it, as that does not change what a server answers. */
cJSON *spec_describe_exactly(const struct spec *spec);

/* Masks the credentials in a description. Takes NULL. */
void spec_redact_description(cJSON *described);
/* Appends the credentials that spec_describe masks. */
void spec_find_credentials(const struct spec *spec, struct strv *found);
