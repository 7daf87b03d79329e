/* Which files of a workspace its checkpoints cover. No file in the workspace has a say in it. */
#pragma once

#include "base/strv.h"

#define COVERAGE_FILE_DEFAULT_BYTES (32 * MIB)
#define COVERAGE_FILE_MAX_BYTES (256 * MIB) /* a file is held in memory while it is stored */
#define COVERAGE_TOTAL_DEFAULT_BYTES ((uint64_t)2048 * MIB)
#define COVERAGE_TOTAL_MAX_BYTES ((uint64_t)1 << 44) /* the most that an option can say */

/* {0} is the default. A pattern is a glob on a name, or on the whole path if it has a slash before
 * its end; a slash at its end restricts it to folders. */
struct coverage {
    struct strv exclude; /* besides the usual dependency and build folders */
    struct strv include; /* wins over both */
    uint64_t max_file_bytes;
    uint64_t max_total_bytes;
};

uint64_t coverage_max_file(const struct coverage *coverage);
uint64_t coverage_max_total(const struct coverage *coverage);

/* `path` is relative to the workspace, and `name` is its last part. */
bool coverage_excludes(const struct coverage *coverage, const char *path, const char *name,
                       bool is_folder);

/* Checks a pattern that a user typed, and appends it. */
int coverage_add_pattern(struct strv *patterns, const char *text, struct error *err);
void coverage_free(struct coverage *coverage);
