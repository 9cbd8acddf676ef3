"""Runs first in each Python process of an observed agent, and hooks its HTTP clients.

Any Python that the agent starts may load this, so it does nothing in one that is too old.
"""

# ruff: noqa: PTH120, UP036

import os
import sys

_here = os.path.dirname(os.path.realpath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != _here]

if sys.version_info >= (3, 8):
    # The worker's folder is loaded under a private name, so that Turngate is not importable.
    _package = type(sys)("_turngate_hooks")
    _package.__path__ = [os.path.dirname(_here)]
    sys.modules[_package.__name__] = _package
    __import__("_turngate_hooks.http_clients", fromlist=["hook_clients"]).hook_clients()

# The `sitecustomize` that this one hides, such as Debian's or a tracer's, must still run.
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
