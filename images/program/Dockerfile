# For the user's own Linux program or shell script. That is mounted, so the image is only a system.
ARG BASE_DEBIAN=debian:trixie-slim

FROM ${BASE_DEBIAN}
USER 0
COPY images/common/finish.sh source/roots.pem /build/
# A slim base trusts nobody. It gets the host's roots, for which the build needs no network.
RUN mkdir -p /etc/ssl/certs /opt && \
    { [ -f /etc/ssl/certs/ca-certificates.crt ] || cp /build/roots.pem /etc/ssl/certs/ca-certificates.crt; } && \
    echo '{"packages":{}}' >/opt/mcp-box.json && sh /build/finish.sh
