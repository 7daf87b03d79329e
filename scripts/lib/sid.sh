# shellcheck shell=bash
# Runs a program of Debian sid's, whatever the machine's release. Only /usr is replaced, so that an
# engine still sees the folders that it is asked to mount.

# Usage: unpack_sid PACKAGE
# The copy stays as it is until its folder in the store is deleted.
unpack_sid() {
    local tree=$STORE/sid-$1 mirror expiry
    [[ ! -e $tree ]] || return 0
    need_packages bases
    say "unpacking Debian sid's $1"
    mirror=$(debian_mirror)
    # Sid's index expires within a week, so the machine's rule for its mirror's age applies here too.
    expiry=$(apt-config dump Acquire::Check-Valid-Until)
    rm -rf "$tree.new"
    mmdebstrap --quiet --variant=extract --include="$1 apparmor iptables" \
        --aptopt='Acquire::Languages "none"' --aptopt='Acquire::Retries "3"' ${expiry:+"--aptopt=$expiry"} \
        sid "$tree.new" ${mirror:+"$mirror"}
    # Links that installing the packages would make. The machine's choice of firewall is kept.
    ln -s /etc/alternatives/ip{,6}tables{,-save,-restore} "$tree.new/usr/sbin"
    mv "$tree.new" "$tree"
}

# Usage: exec_in_sid PACKAGE COMMAND...
exec_in_sid() {
    mount --bind "$STORE/sid-$1/usr" /usr
    exec "${@:2}"
}
