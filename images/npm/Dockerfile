ARG BASE_NODE=node:22-trixie-slim

# No code of the package's runs in this stage, the only one that knows the registry's address, which
# may hold a token.
FROM ${BASE_NODE} AS fetched
# First, so that no two builds share a layer of this stage, which each removes when it is done.
COPY . /build/
USER 0
ARG NPM_REGISTRY
RUN node /build/images/npm/install.mjs fetch

FROM ${BASE_NODE}
USER 0
COPY --from=fetched /out/ /
RUN node /build/install.mjs finish && sh /build/finish.sh
COPY images/node/rename.cjs /opt/mcp-box/
ENV NODE_OPTIONS=--require=/opt/mcp-box/rename.cjs
