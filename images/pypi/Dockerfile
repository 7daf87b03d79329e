ARG BASE_PYTHON=python:3.13-slim-trixie

# A stage of its own keeps an index address that may hold a token out of the image.
FROM ${BASE_PYTHON} AS fetched
ARG PYPI_INDEX
COPY . /build/
RUN python3 -I /build/images/pypi/install.py

FROM ${BASE_PYTHON}
COPY --from=fetched /out/ /
RUN sh /build/finish.sh
ENV PATH=/opt/server/bin:$PATH
