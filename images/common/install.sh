#!/bin/sh
# Usage: sh install.sh PACKAGE...
# Installs Debian packages, trusting the extra certificates in /build/ca-bundle.pem while it does.
set -eu
export DEBIAN_FRONTEND=noninteractive

trusted=/build/apt-trust.pem
cat /build/ca-bundle.pem >"$trusted"
if [ -f /etc/ssl/certs/ca-certificates.crt ]; then
    echo >>"$trusted"
    cat /etc/ssl/certs/ca-certificates.crt >>"$trusted"
fi

run_apt() {
    apt-get -q -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 -o Acquire::https::CAInfo="$trusted" "$@"
}
run_apt update --error-on=any
run_apt install -y --no-install-recommends "$@"
run_apt clean
rm -rf /var/lib/apt/lists/* "$trusted"

# Debian calls fd "fdfind".
if [ -x /usr/bin/fdfind ]; then
    ln -sf /usr/bin/fdfind /usr/local/bin/fd
fi

find / -xdev -type f -perm /6000 -exec chmod ug-s {} +
