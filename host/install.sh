#!/usr/bin/env bash
# Installs Turngate into an environment of its own, once for each job and version.
set -euo pipefail

source_folder=$(cd "$GITHUB_ACTION_PATH/.." && pwd)
environment="$RUNNER_TEMP/turngate-$(cksum <<<"$source_folder" | cut -d ' ' -f 1)"
# It also tells Turngate that this environment is not the agent's.
marker="$environment/turngate-host-action"
# The builds of setup-python find their libpython by themselves only under /opt/hostedtoolcache.
libraries="$(dirname "$(dirname "$PYTHON")")/lib"
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

if [ ! -e "$marker" ]; then
  "$PYTHON" -I -m venv --clear "$environment"
  pip=("$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check)
  # A run compiles the little that it imports.
  pip+=(--no-compile)
  "${pip[@]}" --require-hashes --requirement "$source_folder/requirements.lock"
  "${pip[@]}" --no-deps "$source_folder"
  # But not the price list: that would take a second out of conversations that are being timed.
  "$environment/bin/python" -I -c "import genai_prices.data"
  touch "$marker"
fi
echo "python=$environment/bin/python" >>"$GITHUB_OUTPUT"
echo "libraries=$libraries" >>"$GITHUB_OUTPUT"
