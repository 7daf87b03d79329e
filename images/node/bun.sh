#!/bin/sh
# Starts Bun, of which npm has installed only the build for this machine.
exec /opt/server/node_modules/@oven/bun-linux-*/bin/bun --no-install "$@"
