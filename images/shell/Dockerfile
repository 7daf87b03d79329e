# Every step that needs the network comes before the sources, so an edit rebuilds offline.
# The first two stages are the same for every C server, which lets the images share their layers.
ARG BASE_DEBIAN=debian:trixie-slim

FROM ${BASE_DEBIAN} AS base
COPY ca-bundle.pem images/common/install.sh /build/
RUN sh /build/install.sh ca-certificates sqlite3

FROM base AS compiler
RUN sh /build/install.sh gcc libc6-dev

FROM base AS runtime
RUN sh /build/install.sh curl fd-find git jq ripgrep
COPY images/common/finish.sh /build/
RUN sh /build/finish.sh

FROM compiler AS server
COPY images/common/compile.sh /build/
COPY src /build/src
RUN sh /build/compile.sh shell

FROM runtime
COPY --from=server /usr/local/bin/mcp-box-shell /usr/local/bin/
