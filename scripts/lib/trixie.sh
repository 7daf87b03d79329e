# shellcheck shell=bash
# Runs a program of Debian trixie's, whatever the machine's release. Only /usr is replaced, so that
# an engine still sees the folders that it is asked to mount.

# Usage: unpack_trixie PACKAGE [PACKAGE...]
unpack_trixie() {
    local tree=$STORE/trixie-$1 mirror
    [[ ! -e $tree ]] || return 0
    need_packages bases
    say "unpacking Debian trixie's $1"
    mirror=$(debian_mirror)
    rm -rf "$tree.new"
    mmdebstrap --quiet --variant=extract --include="$* apparmor iptables" \
        --aptopt='Acquire::Languages "none"' --aptopt='Acquire::Retries "3"' \
        trixie "$tree.new" ${mirror:+"$mirror"}
    # Links that installing the packages would make. The machine's choice of firewall is kept.
    ln -s /etc/alternatives/ip{,6}tables{,-save,-restore} "$tree.new/usr/sbin"
    mv "$tree.new" "$tree"
}

# Usage: exec_in_trixie PACKAGE COMMAND...
exec_in_trixie() {
    mount --bind "$STORE/trixie-$1/usr" /usr
    exec "${@:2}"
}
