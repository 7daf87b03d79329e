/* Keeps a profile from a server that was locked or approved before mcp-box had that profile. Only
 * a profile that is found by its package is held back: one that an entry names was asked for. */
#pragma once

#include "os/jtree.h"
#include "spec/specset.h"

/* Holds back each later profile that the server's entry in the lock does not name, and a
 * profile's `broker` from a server that was locked with its real keys. */
void held_profiles_apply_lock(struct specset *specset);

/* Holds back each later profile that is not among `names`, an array that may be NULL. */
void held_profiles_allow_only(struct specset *specset, const cJSON *names);

/* Appends the later profiles that are in effect, each once. */
void held_profiles_list_in_effect(const struct specset *specset, struct strv *names);
