#!/bin/sh
# Usage: sh compile.sh SERVER [LIBRARY_FLAG...]
# Compiles the C server in /build/src/servers/SERVER to /usr/local/bin/mcp-box-SERVER.
set -eu
server=$1
shift

cd /build
cc -std=c17 -D_GNU_SOURCE -O2 -s -Isrc \
    -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection \
    -fPIE -pie -Wl,-z,relro,-z,now,-z,noexecstack \
    -o "/usr/local/bin/mcp-box-$server" \
    src/base/*.c src/mcp/*.c src/servers/core/*.c "src/servers/$server"/*.c -pthread "$@"
