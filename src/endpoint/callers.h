/* Who may use the endpoint. A caller is whoever holds one token; only its digest is kept. */
#pragma once

#include "endpoint/options.h"
#include "os/sha256.h"
#include "spec/spec.h"

struct endpoint_caller {
    char name[NAME_MAX_BYTES + 1]; /* empty for a token that was given none */
    struct digest token;
    bool is_shared; /* another has been seen with the same token */
};

struct callers {
    struct endpoint_caller *items;
    size_t len;
    size_t from_flags; /* how many come before those of the folder */
    const char *folder;
    bool needs_no_token; /* everybody is then the first caller */
    char *stored_path;   /* of the token that we made, if that is in use */
};

/* The caller frees them, also after a failure. */
int callers_open(struct callers *callers, const struct endpoint_options *options,
                 struct error *err);
/* Reads the folder of tokens again. One that cannot be used is left out, and `err` names it. */
int callers_reload(struct callers *callers, struct error *err);

/* Whose the value of an Authorization header is, or NULL. It holds until the next reload. */
const struct endpoint_caller *callers_find(const struct callers *callers,
                                           struct span authorization);
bool callers_have(const struct callers *callers, const struct endpoint_caller *caller);
bool caller_equals(const struct endpoint_caller *a, const struct endpoint_caller *b);
void callers_free(struct callers *callers);
