/* What marks a container as ours, so that it is swept if its maker dies. */
#pragma once

#define LABEL_ID "mcp-box.id"       /* on every container of ours */
#define LABEL_OWNER "mcp-box.owner" /* "PID SPACE" of the process that launched it */
