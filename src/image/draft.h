/* Makes an image that holds other people's files, which is any but a plain built-in's. It is made
 * under a passing name, the draft, and gets its tag once it has been vetted. Runs in the worker. */
#pragma once

#include "image/job.h"

/* The caller fills in the job's engine, source, refresh and origin. After a failure the tag is as
 * it was. */
int draft_make_image(struct image_job job, const char *tag, struct error *err);
