"""Runs a function once a library has been imported, which may be as late as in a turn.

This is loaded as every observed Python process starts, so it imports next to nothing.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any


def after_import(names: Collection[str], attach: Callable[[str], None]) -> None:
    """Calls `attach` with the name of each of these modules, now or when it has been imported."""
    sys.meta_path.insert(0, _Finder(names, attach))
    for name in names:
        if name in sys.modules:
            attach(name)


class _Finder:
    def __init__(self, names: Collection[str], attach: Callable[[str], None]) -> None:
        self._names, self._attach = names, attach

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._names:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        # A namespace package has no loader: it is a folder of the user's, such as `agents/`.
        # A loader with no attributes of its own cannot be wrapped.
        if spec and hasattr(spec.loader, "exec_module") and hasattr(spec.loader, "__dict__"):
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    self._attach(name)

            spec.loader.exec_module = exec_module
        return spec
