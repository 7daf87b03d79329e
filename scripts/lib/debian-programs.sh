# shellcheck shell=bash
# Runs a program of another Debian release, whatever the machine's own is. Only /usr is replaced, so
# that an engine still sees the folders that it is asked to mount.
source "$ROOT/scripts/lib/debian-tree.sh"

# Usage: unpack_program RELEASE PACKAGE [OTHER_PACKAGE...]
# Makes $STORE/RELEASE-PACKAGE, which stays as it is until that folder is deleted.
unpack_program() {
    local tree=$STORE/$1-$2 expiry
    # Sid's index expires within a week, so the machine's rule for its mirror's age applies here too.
    expiry=$(apt-config dump Acquire::Check-Valid-Until)
    unpack_tree "$tree" "$1" "${*:2} apparmor iptables" ${expiry:+"--aptopt=$expiry"}
    # Links that installing the packages would make. The machine's choice of firewall is kept.
    ln -sf /etc/alternatives/ip{,6}tables{,-save,-restore} "$tree/usr/sbin"
}

# Usage: exec_in_release RELEASE PACKAGE COMMAND...
exec_in_release() {
    mount --bind "$STORE/$1-$2/usr" /usr
    exec "${@:3}"
}
