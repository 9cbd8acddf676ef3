"""The script that the user's interpreter runs.

It loads this folder as a package under a private name, so that neither Turngate nor the packages
beside it become importable. Until then it imports nothing that a user's file could shadow.
"""

# Old interpreters must get as far as the message below.
# ruff: noqa: PTH120, UP031, UP036

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):
        sys.exit("Turngate needs Python 3.8 or later here; this is %d.%d." % sys.version_info[:2])
    here = os.path.dirname(os.path.realpath(__file__))
    users_path = [entry for entry in sys.path if os.path.realpath(entry) != here]
    # PYTHONPATH comes before the standard library, and may hold a `json.py`.
    standard = os.path.dirname(os.__file__)
    first = users_path.index(standard) if standard in users_path else 0
    sys.path[:] = users_path[first:]
    package = type(sys)("_turngate_worker")
    package.__path__ = [here]
    sys.modules[package.__name__] = package
    server = __import__(package.__name__ + ".server", fromlist=["serve"])
    sys.path[:] = users_path
    server.serve()
