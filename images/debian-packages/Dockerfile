ARG BASE
FROM ${BASE}
USER 0
COPY ca-bundle.pem packages.txt images/common/install.sh images/debian-packages/add.sh /build/
RUN sh /build/add.sh
