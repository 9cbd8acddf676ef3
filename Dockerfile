# Any Debian image with Python 3.11 to 3.14 will do.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
COPY . /source/
RUN sh /source/image/install-turngate.sh

FROM ${BASE}
# The package git would bring Perl, and with it most of its size. So only git's libraries are
# installed, and its programs unpacked, less those for servers, mail and translated messages.
RUN cd /tmp && apt-get update -qq && apt-get download -qq git \
    && libraries=$(dpkg-deb --field git_*.deb Depends | grep -o '[^ ]*lib[^ ,]*' | grep -v perl) \
    && apt-get install -qq --no-install-recommends ca-certificates $libraries >/dev/null \
    && dpkg-deb --fsys-tarfile git_*.deb | tar -x -C / \
        --exclude=git-daemon --exclude=git-shell --exclude=git-imap-send --exclude=scalar \
        --exclude='git-http-*' --exclude='git-sh-i18n--*' \
        ./usr/bin ./usr/lib/git-core ./usr/share/git-core/templates ./usr/share/doc/git/copyright \
    && ln -sf ../../bin/git /usr/lib/git-core/git \
    && apt-get clean \
    && rm -rf git_*.deb /var/lib/apt/lists/* /var/cache/debconf/*-old /var/lib/dpkg/*-old \
    && git config --system --add safe.directory '*'
COPY --from=build /opt/turngate /opt/turngate
ENV TURNGATE_IN_CONTAINER=1 PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8

# No USER: the runner's mounts need root. No shell: it would drop INPUT_GITHUB-TOKEN.
# With -I, a json.py in the workspace cannot shadow ours.
ENTRYPOINT ["/opt/turngate/bin/python", "-I", "-m", "turngate", "action"]
