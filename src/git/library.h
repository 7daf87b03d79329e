/* What the users of libgit2 share.
 *
 * Two kinds of error matter in git/. ERROR_TAMPERED refuses something that the box made, for good.
 * After any other, the same work is tried again later. */
#pragma once

#include <git2.h>

#include "base/error.h"
#include "base/memory.h"

#define OID_HEX_BYTES 40
#define OID_RAW_BYTES 20
#define OID_SHORT_HEX_BYTES 12

#define error_refuse(err, ...) error_set_kind(err, ERROR_TAMPERED, __VA_ARGS__)

static inline const char *libgit2_reason(void) {
    const git_error *last = git_error_last();
    return last != NULL ? last->message : "no reason was given";
}
#define error_libgit2(err, what) error_set(err, "%s: %s", what, libgit2_reason())

/* AUTO_GIT(commit) declares a `git_commit *` that frees itself. */
#define AUTO_GIT(type) AUTO(drop_git_##type) git_##type
#define DEFINE_DROP(type)                                                                          \
    static inline void drop_git_##type(git_##type **slot) {                                        \
        git_##type##_free(*slot);                                                                  \
    }
DEFINE_DROP(commit)
DEFINE_DROP(config)
DEFINE_DROP(index)
DEFINE_DROP(indexer)
DEFINE_DROP(object)
DEFINE_DROP(odb_object)
DEFINE_DROP(reference)
DEFINE_DROP(reflog)
DEFINE_DROP(revwalk)
DEFINE_DROP(signature)
DEFINE_DROP(tree)
DEFINE_DROP(tree_entry)

/* False unless the text is a whole object ID. */
static inline bool oid_parse(struct span hex, git_oid *id) {
    return hex.len == OID_HEX_BYTES && git_oid_fromstrn(id, hex.ptr, hex.len) == 0;
}

struct oid_text {
    char hex[OID_HEX_BYTES + 1];
};

static inline struct oid_text oid_text_of(const git_oid *id) {
    struct oid_text text;
    git_oid_tostr(text.hex, sizeof text.hex, id);
    return text;
}
