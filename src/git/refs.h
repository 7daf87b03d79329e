/* The refs of a git folder, read from its files. libgit2's reader would follow a box's links. */
#pragma once

#include "base/buf.h"
#include "git/stamps.h"

#define REF_BRANCHES "refs/heads/"
#define REF_KEPT "refs/mcp-box/" /* holds what could not go where the box put it */
#define REF_STASH "refs/stash"
#define REF_STASH_LOG "logs/refs/stash"
/* Each entry of the stash is listed as a ref, named by this and its commit's ID. */
#define REF_STASH_ENTRY "stash/"

struct ref {
    char *name;
    /* An object ID in hex, or for HEAD a branch's full name. "" if its file makes no sense. */
    char *value;
    size_t order; /* in which it was read: for the stash, oldest first */
};

/* Sorted by name. It has HEAD, MERGE_HEAD, the stash, and the branches, tags, notes, remote
 * branches and kept refs. It never has replace refs, which change what other commits mean. */
struct refs {
    struct ref *items;
    size_t len;
};

/* Open folders. They differ only for a linked worktree. */
struct git_folders {
    int own;    /* has HEAD and the index */
    int common; /* has the refs and the objects */
};

#define AUTO_REFS AUTO(refs_free)
void refs_free(struct refs *refs);

/* Also adds what it reads to `stamps`, unless that is NULL. */
int refs_read(struct git_folders folders, struct refs *refs, struct stamps *stamps,
              struct error *err);
/* Makes a git folder that holds `now` hold `wanted`. The stash's log is copied from `source`. */
int refs_write(int top, const struct refs *now, const struct refs *wanted,
               struct git_folders source, struct error *err);

/* NULL if there is no such ref. Borrowed. */
const char *refs_value(const struct refs *refs, const char *name);
/* Either may be NULL. */
bool ref_values_equal(const char *a, const char *b);
bool refs_equal(const struct refs *a, const struct refs *b);

/* The text that we store: a line "VALUE NAME" for each. */
void refs_put_stored(const struct refs *refs, struct buf *out);
void refs_parse_stored(struct span text, struct refs *refs);
/* Reads git's packed-refs, and skips each line that is not one of the refs above. */
void refs_parse_packed(struct span text, struct refs *refs);
