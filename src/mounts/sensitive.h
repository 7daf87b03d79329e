/* Host places that a box should not be given. `mount->source` is a real path. */
#pragma once

#include "spec/mount.h"

/* Refuses a mount that would expose credentials, or let the box run code on the host. */
int sensitive_check(const struct mount *mount, struct error *err);

/* Refuses a mount that shows what a link among the credentials leads to, as one of a dotfiles
 * folder may. The links in other sensitive places lead to protected paths instead. */
int sensitive_check_links(const struct mounts *mounts, struct error *err);

/* Refuses a mount that is or holds an engine's socket. No flag lifts this, and read-only does not
 * help: it does not stop a connection. */
int sensitive_check_engine(const struct mount *mount, struct error *err);
