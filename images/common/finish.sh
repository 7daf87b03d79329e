#!/bin/sh
# The last command of every image: apt cannot run after it, as there are no accounts.
set -eu

# The init writes these two at start, so that the caller's UID and GID have names.
ln -sf /run/mcp-box/passwd /etc/passwd
ln -sf /run/mcp-box/group /etc/group

rm -rf /build
