#pragma once

#include "host/document.h"
#include "spec/spec.h"

/* The effective spec, for `inspect` and the audit log; the caller deletes it. Secrets appear as
 * their sources, and variables taken from the host without their values. */
cJSON *spec_describe(const struct spec *spec);
