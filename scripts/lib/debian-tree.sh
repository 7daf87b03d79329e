# shellcheck shell=bash
# A tree is a folder of a Debian release's packages, unpacked and not installed. It gives us that
# release's compilers and libraries, for any architecture, and leaves the machine's own alone.

TREES=${MCP_BOX_TEST_STORE:-/var/cache/mcp-box-test}
# What the Makefile runs, and what `make all unit servers` links.
TREE_TOOLS=(coreutils dash diffutils findutils make pkgconf util-linux)
TREE_LIBRARIES=(check lib{archive,c6,cjson,curl4-openssl,git2,gumbo,sqlite3,ssl,uv1,yaml}-dev)

# Usage: unpack_tree FOLDER RELEASE PACKAGES [MMDEBSTRAP_OPTION...]
# Does nothing if the folder already holds those packages.
unpack_tree() {
    local tree=$1 release=$2 packages=$3 mirror
    [[ $(cat "$tree/unpacked" 2>/dev/null) != "$release $packages" ]] || return 0
    need_packages bases
    need_root "unpacking Debian $release"
    say "unpacking packages of Debian $release into $tree"
    mirror=$(debian_mirror)
    "${AS_ROOT[@]}" rm -rf "$tree" || return
    "${AS_ROOT[@]}" mkdir -p "$tree" || return
    "${AS_ROOT[@]}" mmdebstrap --quiet --variant=extract --include="$packages" "${@:4}" \
        --aptopt='Acquire::Languages "none"' --aptopt='Acquire::Retries "3"' \
        "$release" "$tree" ${mirror:+"$mirror"} || return
    echo "$release $packages" | "${AS_ROOT[@]}" tee "$tree/unpacked" >/dev/null
}

# Usage: unpack_compiler RELEASE
# Makes $TREES/RELEASE-gcc, which can build everything.
unpack_compiler() { unpack_tree "$TREES/$1-gcc" "$1" "gcc ${TREE_TOOLS[*]} ${TREE_LIBRARIES[*]}"; }

# Usage: make_in_tree FOLDER MAKE_WORD...
# Runs make as the caller, in a mount namespace where the tree's /usr stands over the machine's.
make_in_tree() {
    need_root "building with $1"
    # The checkout is the current folder before the mount, in case it lies under /usr.
    # shellcheck disable=SC2016 # for the inner shell
    "${AS_ROOT[@]}" env -C "$ROOT" LC_ALL=C PATH=/usr/bin:/bin unshare --mount \
        sh -c 'mount --bind "$1/usr" /usr && shift && exec "$@"' sh "$1" \
        setpriv --reuid "$(id -u)" --regid "$(id -g)" --clear-groups \
        make -s -j"$(cores)" "${@:2}" >&2
}
