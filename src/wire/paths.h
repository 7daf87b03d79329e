/* Names and places inside every box, on which the host and the init agree. */
#pragma once

#define BOX_HOSTNAME "mcp-box"

/* Where the launcher puts the init. */
#define INIT_DIR "/.mcp-box"
#define INIT_PATH INIT_DIR "/init"

/* Where the launcher may put the host's private socket. It has gone before the server starts. */
#define SOCKET_DIR "/dev/mcp-box"
#define SOCKET_NAME "socket"

/* Where the init puts the box's time zone, if the launcher made it writable. musl, Go and Python
 * look there unasked, and few images have it. */
#define ZONE_DIR "/etc/zoneinfo"
