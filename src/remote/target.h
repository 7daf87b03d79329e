/* A remote server's URL and headers, with the values of their secrets filled in. */
#pragma once

#include "os/url.h"
#include "secret/secrets.h"
#include "spec/spec.h"

struct remote_target {
    struct url url;
    struct buf headers; /* "NAME: VALUE" and a newline, for each */
};

#define AUTO_REMOTE_TARGET AUTO(remote_target_free)

/* Fills a target that is {0}, which the caller frees, also after a failure. */
int remote_target_make(const struct spec *spec, const struct secrets *secrets,
                       struct remote_target *target, struct error *err);
void remote_target_free(struct remote_target *target);
/* Appends each secret that the URL names again, as the URL spells it, so that it can be masked. */
void remote_target_add_escaped(const struct spec *spec, struct secrets *secrets);
