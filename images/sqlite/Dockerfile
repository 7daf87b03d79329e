# Every step that needs the network comes before the sources, so an edit rebuilds offline.
# The first two stages are the same for every C server, which lets the images share their layers.
ARG BASE_DEBIAN=debian:trixie-slim

FROM ${BASE_DEBIAN} AS base
COPY ca-bundle.pem images/common/install.sh /build/
RUN sh /build/install.sh ca-certificates sqlite3

FROM base AS compiler
RUN sh /build/install.sh gcc libc6-dev

FROM base AS runtime
COPY images/common/finish.sh /build/
RUN sh /build/finish.sh

FROM compiler AS server
RUN sh /build/install.sh libsqlite3-dev
COPY images/common/compile.sh /build/
COPY src /build/src
RUN sh /build/compile.sh sqlite -lsqlite3

FROM runtime
COPY --from=server /usr/local/bin/mcp-box-sqlite /usr/local/bin/
