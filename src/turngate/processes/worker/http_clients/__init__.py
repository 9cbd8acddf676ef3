"""Hooks Python's HTTP clients, so that Turngate sees model requests and can answer them.

Each hook stands just above the network. So it sees a request after the agent's own transports and
middleware have changed it, and never sees one that they answer themselves.
"""

import os
import sys
import time

from ..on_import import after_import

# Taken as the process starts: an agent may later clear its environment.
ADDRESS = os.environ.get("TURNGATE_OBSERVER")
STARTED = time.time()
# Once a client's module is imported, `attach` in this module of ours is called with it.
_HOOKS = {
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
    "urllib3": "urllib3",
    "urllib.request": "urllib",
}


def hook_clients() -> None:
    after_import(_HOOKS, _attach)


def _attach(name: str) -> None:
    try:
        __import__(f"{__name__}.{_HOOKS[name]}", fromlist=["attach"]).attach(sys.modules[name])
    except (AttributeError, ImportError):
        # It is a module of the user's with that name, or a release that is built otherwise.
        return
