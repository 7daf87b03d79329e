ARG BASE
FROM ${BASE}
ARG FOLDER
COPY ${FOLDER} /usr/share/zoneinfo
