/* The names of sources' images. A tag ends in a hash of all that decides what is in the image. */
#pragma once

#include "base/strv.h"
#include "spec/source.h"

#define TAG_BYTES 160

/* The name that the source's image gets. */
int tag_of_source(const struct source *source, char tag[TAG_BYTES], struct error *err);

/* If an MCP_BOX_BASE_* setting chooses the source's base, its image gets this name as well; else
 * the result is "". A client seldom passes that setting on, and finds the image by this name. */
int tag_alias(const struct source *source, char tag[TAG_BYTES], struct error *err);

/* Appends the names of images that will do while there is none under tag_of_source, best first. */
int tag_fallbacks(const struct source *source, struct strv *tags, struct error *err);

/* What all the tags of this package begin with, whatever its version and options; the caller frees
 * it. For a built-in, those of its images that have additions. */
char *tag_repository(const struct source *source);
