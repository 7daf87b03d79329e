/* The person who ran mcp-box. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct caller {
    uid_t uid;
    gid_t gid;
};

/* Under sudo, the user who typed it. */
struct caller caller_identity(void);

/* HOME, or else what the user database says. Borrowed; NULL if neither knows. */
const char *caller_home(struct error *err);
/* What the user database says, whatever HOME is. Borrowed; NULL if it has no entry. */
const char *caller_registered_home(void);
