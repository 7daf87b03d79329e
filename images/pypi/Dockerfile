ARG BASE_PYTHON=python:3.13-slim-trixie

# A stage of its own keeps an index address that may hold a token out of the image.
FROM ${BASE_PYTHON} AS fetched
# First, so that no two builds share a layer of this stage, which each removes when it is done.
COPY . /build/
USER 0
ARG PYPI_INDEX
RUN python3 -I /build/images/pypi/install.py

FROM ${BASE_PYTHON}
USER 0
# The official base has no bytecode, and a box's read-only root would have Python compile its
# library at every start. Packages share this layer if the engine still has it.
# A file that fails only stays slow.
RUN python3 -I -m compileall -qq -j 0 -x site-packages \
    "$(python3 -I -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" || true
COPY --from=fetched /out/ /
RUN sh /build/finish.sh
ENV PATH=/opt/server/bin:$PATH
