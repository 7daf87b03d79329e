/* Names and places inside every box, on which the host and the init agree. */
#pragma once

#define BOX_HOSTNAME "mcp-box"

/* Where the launcher puts the init. */
#define INIT_DIR "/.mcp-box"
#define INIT_PATH INIT_DIR "/init"
