ARG BASE_NODE=node:22-trixie-slim

# A stage of its own keeps npm's cache, and a registry address that may hold a token, out of the image.
FROM ${BASE_NODE} AS server
ARG NPM_REGISTRY
WORKDIR /opt/server
COPY ca-bundle.pem /build/
COPY images/filesystem/package.json images/filesystem/package-lock.json ./
RUN NODE_EXTRA_CA_CERTS=/build/ca-bundle.pem \
    npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier \
    ${NPM_REGISTRY:+"--registry=$NPM_REGISTRY"}

FROM ${BASE_NODE}
COPY ca-bundle.pem images/common/install.sh /build/
RUN sh /build/install.sh ca-certificates fd-find git ripgrep
COPY --from=server /opt/server /opt/server
COPY images/node/rename.cjs /opt/mcp-box/
ENV NODE_OPTIONS=--require=/opt/mcp-box/rename.cjs
COPY images/common/finish.sh /build/
RUN ln -s /opt/server/node_modules/.bin/mcp-server-filesystem /usr/local/bin/ && sh /build/finish.sh
# The base's entry point would hand an unknown command to node.
ENTRYPOINT []
