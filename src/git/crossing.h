/* One passing of a box's work into the person's repository. It compares three states: the box's,
 * the host's, and the base, which is what the box had after the last crossing. */
#pragma once

#include "base/strv.h"
#include "git/import.h"
#include "git/index_file.h"
#include "git/repository.h"

struct git_state {
    struct refs refs;
    struct index_file index;
};

struct crossing {
    const struct repository *repository;
    /* These two are from the top of the work tree, and folded as in names.h. */
    const struct strv *folded_protected_paths;
    const struct strv *folded_hidden_paths;
    const char *reason; /* for the reflog */
    struct strv *news;  /* gets a sentence for all that did not simply cross */
    struct git_state *base;
    struct git_state box;
    struct git_state host;
    struct import import;
    size_t reviewed_entries;
};
