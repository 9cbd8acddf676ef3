#!/bin/sh
# The Dockerfile's first stage: fills /opt/turngate from /source, with no more than a run needs.
set -eu

python=/opt/turngate/bin/python
uv_version=$(sed -n 's/^UV_VERSION = "\(.*\)"/\1/p' /source/src/turngate/action/locks.py)
export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

(apt-get update -qq && apt-get install -qq --no-install-recommends binutils >/dev/null) &
binutils=$!

# The installers live outside the environment that they fill, and so stay out of the image.
python3 -m venv --without-pip /opt/turngate
python3 -m venv /tmp/installers
/tmp/installers/bin/pip install --quiet "uv==$uv_version"

# uv reads none of pip's settings. It is given the usual two, and pip steps in if that is too little.
[ -z "${PIP_INDEX_URL:-}" ] || export UV_DEFAULT_INDEX="$PIP_INDEX_URL"
[ -z "${PIP_CERT:-}" ] || export SSL_CERT_FILE="$PIP_CERT"
install() {
  /tmp/installers/bin/uv pip install --quiet --no-cache --python "$python" "$@" ||
    /tmp/installers/bin/pip --python "$python" install --quiet --no-compile "$@"
}
install --require-hashes --requirement /source/requirements.lock
install --no-deps /source

cd /opt/turngate/lib/python*/site-packages
find . -type d -name tests -prune -exec rm -r {} +
find . -type f -regextype posix-extended -regex '.*\.(pyi|pyx|pxd|pxi|c|h|a)' -delete
rm -rf ./*.dist-info/RECORD ./*.dist-info/sboms
# The scoring libraries import numpy, lxml and nltk, but reach none of these parts.
rm -rf numpy/distutils numpy/f2py numpy/fft numpy/ma numpy/polynomial numpy/random numpy/testing \
  numpy/_core/_simd.* numpy/_core/*_tests.* lxml/html lxml/isoschematron lxml/objectify.* \
  lxml/builder.* lxml/sax.* absl/testing nltk/app nltk/test joblib* cloudpickle*
# rich needs these only for Markdown and source code, which Turngate does not print.
rm -rf pygments* markdown_it* mdurl*

# Debugging symbols are most of some libraries. numpy's were relinked, which strip can break.
wait "$binutils"
find . -name '*.so' -not -path './numpy*' -exec strip --strip-unneeded {} +

# Importing leaves bytecode for just what a run loads. It also shows that nothing above was needed.
"$python" -I -X no_debug_ranges - <<'PYTHON'
import importlib, pkgutil, turngate
import aiohttp.web, genai_prices.data, jinja2.sandbox, rich.progress

for module in pkgutil.walk_packages(turngate.__path__, "turngate."):
    if not module.name.endswith(("__main__", "pytest_plugin", "boot")):
        importlib.import_module(module.name)
PYTHON
# The price list is 2 MB of source, which its bytecode can stand in for.
mv genai_prices/__pycache__/data.*.pyc genai_prices/data.pyc && rm genai_prices/data.py
"$python" -IB -c "import deepdiff, genai_prices.data, nltk.translate, rouge_score.rouge_scorer, sacrebleu"
