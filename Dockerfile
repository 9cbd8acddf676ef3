# Any Debian image with Python 3.11 to 3.13 will do.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
# Pip lives outside the environment that it fills, and so stays out of the image.
RUN python3 -m venv --without-pip /opt/turngate && python3 -m venv /tmp/installer
ENV PIP_PYTHON=/opt/turngate/bin/python PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements.lock /source/
RUN /tmp/installer/bin/pip install --quiet --no-compile --require-hashes -r /source/requirements.lock
COPY . /source/
RUN /tmp/installer/bin/pip install --quiet --no-compile --no-deps /source \
    && find /opt/turngate -type d -path '*/site-packages/*' -name tests -prune -exec rm -r {} + \
    && /opt/turngate/bin/python -m compileall -q -j 0 /opt/turngate/lib

FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory '*'
COPY --from=build /opt/turngate /opt/turngate
ENV TURNGATE_IN_CONTAINER=1 PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8

# No USER: the runner's mounts need root. No shell: it would drop INPUT_GITHUB-TOKEN.
# With -I, a json.py in the workspace cannot shadow ours.
ENTRYPOINT ["/opt/turngate/bin/python", "-I", "-m", "turngate", "action"]
