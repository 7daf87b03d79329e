#!/bin/sh
# Starts Bun, of which npm has installed only the build for this machine.
for bun in /opt/server/node_modules/@oven/bun-linux-*/bin/bun; do
    exec "$bun" --no-install "$@"
done
