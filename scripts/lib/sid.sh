# shellcheck shell=bash
# Runs a program of Debian sid's, whatever the machine's release. Only /usr is replaced, so that an
# engine still sees the folders that it is asked to mount.
source "$ROOT/scripts/lib/debian-tree.sh"

# Usage: unpack_sid PACKAGE
# The copy stays as it is until its folder in the store is deleted.
unpack_sid() {
    local tree=$STORE/sid-$1 expiry
    # Sid's index expires within a week, so the machine's rule for its mirror's age applies here too.
    expiry=$(apt-config dump Acquire::Check-Valid-Until)
    unpack_tree "$tree" sid "$1 apparmor iptables" ${expiry:+"--aptopt=$expiry"}
    # Links that installing the packages would make. The machine's choice of firewall is kept.
    ln -sf /etc/alternatives/ip{,6}tables{,-save,-restore} "$tree/usr/sbin"
}

# Usage: exec_in_sid PACKAGE COMMAND...
exec_in_sid() {
    mount --bind "$STORE/sid-$1/usr" /usr
    exec "${@:2}"
}
