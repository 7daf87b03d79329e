#!/bin/sh
# Installs the Debian packages that /build/packages.txt names, on a base or on a built-in's image.
set -euf

fail() {
    echo "mcp-box cause: $1"
    exit 1
}

command -v apt-get >/dev/null ||
    fail "the base has no apt-get, so it cannot take Debian packages; use nix: packages, or a --base made from Debian"

# A built-in's image has no accounts, which packages' scripts need. It gets Debian's while they run.
accounts=$(readlink /etc/passwd || true)
if [ "$accounts" = /run/mcp-box/passwd ]; then
    rm -f /etc/passwd /etc/group /etc/shadow /etc/gshadow /var/lib/dpkg/statoverride
    cp /usr/share/base-passwd/passwd.master /etc/passwd
    cp /usr/share/base-passwd/group.master /etc/group
fi

# Otherwise apt takes a name that it does not know for a regular expression.
echo 'APT::Cmd::Pattern-Only "true";' >/build/apt.conf
# shellcheck disable=SC2046 # one word for each name
{ APT_CONFIG=/build/apt.conf sh /build/install.sh $(cat /build/packages.txt) 2>&1 && touch /build/done; } | tee /build/log

if [ ! -e /build/done ]; then
    errors=$(sed -n 's/^E\(rror\)\{0,1\}: //p' /build/log | head -n 3 | tr '\n' ';' | cut -c 1-500)
    case $errors in
    *"Failed to fetch"*) advice=" behind a proxy or mirror, set MCP_BOX_BUILD_PROXY or MCP_BOX_CA_BUNDLE" ;;
    *"Unable to locate"* | *"no installation candidate"*) advice=" --package takes the name of a Debian package, which may differ from its program's" ;;
    *) advice="" errors=${errors%;} ;;
    esac
    fail "apt-get failed: ${errors:-no reason given}$advice"
fi

if [ "$accounts" = /run/mcp-box/passwd ]; then
    ln -sf /run/mcp-box/passwd /etc/passwd
    ln -sf /run/mcp-box/group /etc/group
fi
rm -rf /build
