/* The names that an undo gives: to a file that it writes, before it renames that into place, and to
 * one that it moves aside. */
#pragma once

#include <stdio.h>

#include "checkpoint/journal.h"
#include "os/sha256.h"

struct draft_name {
    char text[sizeof ".mcp-box-0123456789abcdef"];
};

/* The box cannot know it. It is the same at each undo of one box, so a second run finds what an
 * interrupted one left. */
static inline struct draft_name draft_name_for(const struct journal *journal, const char *name) {
    struct draft_name draft;
    struct sha256 hash = sha256_begin();
    sha256_add(&hash, (struct span){(const char *)&journal->created_ms, sizeof(int64_t)});
    sha256_add(&hash, span_of(journal->id));
    sha256_add(&hash, span_of(name));
    snprintf(draft.text, sizeof draft.text, ".mcp-box-%.16s", sha256_end(&hash).hex);
    return draft;
}

#define REMARK_KEPT_ASIDE "stays: an undo moved it here, as no checkpoint held it"

/* Whether `journal` is an undo's, and `path` is a name that it or a later one moved a file to. */
static inline bool draft_is_aside(const struct journal *journal, const char *path) {
    const char *slash = strrchr(path, '/');
    return span_starts(span_of(journal->id), "undo-") &&
           strstr(slash != NULL ? slash + 1 : path, ".undo-") != NULL;
}
