/* Two TCP sockets on loopback that are connected to each other, for libcurl to be handed one.
 *
 * A Unix socket pair would not do: libcurl 7.88, which Debian 12 has, calls connect() on a socket
 * even when it is told that the socket is connected. Linux lets that call succeed once after a
 * non-blocking connect, which is how the first end is made. */
#pragma once

/* Both ends close on exec. The listener is gone when this returns, and the other end is checked to
 * be ours. 0, or -1. */
int tcp_pair(int ends[2]);
