ARG BASE
FROM ${BASE}
# The store's path, without its first slash.
ARG FOLDER
COPY ${FOLDER} /${FOLDER}
COPY programs /opt/mcp-box/bin
ENV PATH=/opt/mcp-box/bin:$PATH
