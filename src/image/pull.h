/* Has the engine pull an image. */
#pragma once

#include "image/image.h"

/* Pulls `reference` (see reference.h; its digest counts before its tag, and "latest" stands for
 * neither), then gives it `tag` too unless that is NULL. It asks anonymously first, and with the
 * user's Docker login only after a refusal. A fault that may pass is retried.
 * Returns 0, IMAGE_UNAVAILABLE, or -1, as for content that does not match its digest.
 * Runs in the worker. */
int pull_image(const struct engine *engine, const char *reference, const char *tag,
               struct error *err);
/* The same in one attempt and with no progress, so in any process. */
int pull_quietly(const struct engine *engine, const char *reference, struct error *err);

/* Engines give the cause of a failed pull only in words. Words that we do not know are taken for a
 * fault that may pass: ERROR_UNAVAILABLE. */
enum error_kind pull_error_kind(const char *message);
