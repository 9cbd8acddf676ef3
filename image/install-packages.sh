#!/bin/sh
# Makes a virtual environment with Turngate and its locked packages. Both actions use it.
# Usage: install-packages.sh PYTHON_WITH_PIP ENVIRONMENT
set -eu

python=$1 environment=$2
source=$(cd "$(dirname "$0")/.." && pwd)
uv_version=$(sed -n 's/^UV_VERSION = "\(.*\)"/\1/p' "$source/src/turngate/action/locks.py")
installers=$(mktemp -d)
trap 'rm -rf "$installers"' EXIT

pip() { "$python" -I -m pip --disable-pip-version-check "$@"; }

# uv takes a third of pip's time, but reads none of its settings. So it is left out where they
# replace the default index, and pip steps in if it fails. Both check the lock's hashes.
if ! pip config list | grep -E '^[^=]*\.(index-url|no-index)=' >/dev/null; then
  pip install --quiet --root-user-action=ignore --target "$installers" "uv==$uv_version" || true
fi
install() {
  if [ -x "$installers/bin/uv" ]; then
    "$installers/bin/uv" pip install --quiet --no-config --no-cache \
      --python "$environment/bin/python" "$@" && return
  fi
  # A run compiles the little that it imports.
  pip --python "$environment/bin/python" install --quiet --no-compile "$@"
}

"$python" -I -m venv --clear --without-pip "$environment"
# The lock is complete, and an old pip would take an extra, such as pyjwt[crypto], for unpinned.
install --no-deps --require-hashes --requirement "$source/requirements.lock"
install --no-deps "$source"
