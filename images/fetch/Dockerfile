# Every step that needs the network comes before the sources, so an edit rebuilds offline.
# The first two stages are the same for every C server, which lets the images share their layers.
ARG BASE_DEBIAN=debian:trixie-slim

FROM ${BASE_DEBIAN} AS base
COPY ca-bundle.pem images/common/install.sh /build/
RUN sh /build/install.sh ca-certificates sqlite3

FROM base AS compiler
RUN sh /build/install.sh gcc libc6-dev

# The name of gumbo's library package changes with each Debian release; this one brings it in.
FROM base AS runtime
RUN sh /build/install.sh curl libgumbo-dev
COPY images/common/finish.sh /build/
RUN sh /build/finish.sh

FROM compiler AS server
RUN sh /build/install.sh libcurl4-openssl-dev libgumbo-dev
COPY images/common/compile.sh /build/
COPY src /build/src
RUN sh /build/compile.sh fetch -lcurl -lgumbo

FROM runtime
COPY --from=server /usr/local/bin/mcp-box-fetch /usr/local/bin/
