#pragma once

#include "os/jtree.h"
#include "spec/spec.h"

/* The effective spec, for `inspect` and the audit log; the caller deletes it. Secrets appear as
 * their sources, variables taken from the host without their values, and credentials that were
 * written into it masked. */
cJSON *spec_describe(const struct spec *spec);
/* The same with those credentials, so that two specs can be told apart. Never show or store it. */
cJSON *spec_describe_exactly(const struct spec *spec);

/* Masks the credentials in a description. Takes NULL. */
void spec_redact_description(cJSON *described);
/* Appends the credentials that spec_describe masks. */
void spec_find_credentials(const struct spec *spec, struct strv *found);
