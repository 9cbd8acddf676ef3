"""Finds `module:function` and `file.py:function`."""

# pathlib would slow down the start of every worker.
# ruff: noqa: PTH100, PTH113, PTH118, PTH120

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .failures import is_library

_STARTING_PATH = list(sys.path)


class ContractError(Exception):
    """User code cannot be found, or takes or returns the wrong thing. It needs no traceback."""


def import_standard(name: str) -> Any:
    """Imports a slow standard module when it is needed, ahead of the user's folders."""
    users_path = list(sys.path)
    sys.path[:] = _STARTING_PATH + users_path
    try:
        return importlib.import_module(name)
    finally:
        sys.path[:] = users_path


class Loader:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = list(dict.fromkeys(folders))
        self._modules: dict[str, ModuleType] = {}
        sys.path[:0] = self._folders
        self._own = [os.path.join(folder, "") for folder in self._folders]
        _keep_no_bytecode(self._own)

    def module(self, reference: str) -> ModuleType:
        place = reference.rpartition(":")[0]
        if place not in self._modules:
            is_file = place.endswith(".py") or "/" in place or os.sep in place
            self._modules[place] = self._from_file(place) if is_file else self._by_name(place)
        return self._modules[place]

    def function(self, reference: str) -> Callable[..., Any]:
        place, _, path = reference.rpartition(":")
        module = self.module(reference)
        found: Any = module
        for name in path.split("."):
            if not hasattr(found, name):
                where = getattr(module, "__file__", None) or place
                raise ContractError(f'{where} has no "{path}"{_suggestion(found, name)}')
            found = getattr(found, name)
        if not callable(found):
            raise ContractError(f'"{path}" is not a function, but of type {type(found).__name__}')
        function: Callable[..., Any] = found
        return function

    def _by_name(self, name: str) -> ModuleType:
        top = name.partition(".")[0]
        if not top:
            raise ContractError(
                "a module's name cannot start with a dot; write its path, ending in .py"
            )
        spec = importlib.machinery.PathFinder.find_spec(top, self._folders)
        if spec is not None and spec.origin is not None and _is_taken(top, spec.origin):
            alias = _import_under_alias(spec.origin).__name__
            return importlib.import_module(alias + name[len(top) :])
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name is None or not f"{name}.".startswith(f"{error.name}."):
                raise
            where = ", ".join(self._folders)
            raise ContractError(
                f'no module "{name}" in {where} or the installed packages'
            ) from None

    def _from_file(self, place: str) -> ModuleType:
        file = place if place.endswith(".py") else f"{place}.py"
        paths = (os.path.join(folder, file) for folder in self._folders)
        path = next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)
        if path is None:
            raise ContractError(f'no file "{place}" in {" or ".join(self._folders)}')
        root, name = os.path.split(path[: -len(".py")])
        # Inside a package it is imported as a part of it, so that relative imports work.
        while os.path.isfile(os.path.join(root, "__init__.py")) and os.path.dirname(root) != root:
            root, package = os.path.split(root)
            name = f"{package}.{name}"
        self._own.append(os.path.join(root, ""))
        for folder in (root, os.path.dirname(path)):
            if folder not in sys.path:
                sys.path.insert(len(self._folders), folder)
        try:
            spec = importlib.util.find_spec(name)
        except (ImportError, ValueError):
            spec = None
        if spec is not None and _same_file(spec.origin, path):
            return importlib.import_module(name)
        return _import_under_alias(path)


def _keep_no_bytecode(folders: list[str]) -> None:
    """Stops Python from caching bytecode for the user's modules.

    It judges a cache by size and whole seconds, so a quick edit could run the old code.
    """
    loader: Any = importlib.machinery.SourceFileLoader
    cached = loader.get_code

    def get_code(self: Any, name: str) -> Any:
        path = self.get_filename(name)
        if is_library(path) or not os.path.abspath(path).startswith(tuple(folders)):
            return cached(self, name)
        return self.source_to_code(self.get_data(path), path)

    loader.get_code = get_code


def _same_file(first: str | None, second: str) -> bool:
    return first is not None and os.path.realpath(first) == os.path.realpath(second)


def _is_taken(name: str, path: str) -> bool:
    """Tells whether `import name` would give another module than the user's, as for `types.py`."""
    if name in sys.modules:
        return not _same_file(getattr(sys.modules[name], "__file__", None), path)
    return name in sys.builtin_module_names


def _import_under_alias(path: str) -> ModuleType:
    for name, module in list(sys.modules.items()):
        if name.startswith("_user_module_") and _same_file(module.__file__, path):
            return module
    spec = importlib.util.spec_from_file_location(f"_user_module_{len(sys.modules)}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def _suggestion(owner: object, name: str) -> str:
    members = getattr(owner, "__dict__", {})
    public = [key for key, value in members.items() if callable(value) and key[:1] != "_"]
    close = import_standard("difflib").get_close_matches(name, public, n=1)
    if close:
        return f'; did you mean "{close[0]}"?'
    own = [
        key
        for key in public
        if inspect.isfunction(members[key]) and members[key].__module__ == members.get("__name__")
    ]
    return f"; its functions are {', '.join(own[:10])}" if own else ""


def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    """Returns the signature as callers see it, since a decorator may supply some arguments."""
    try:
        outer = inspect.signature(function, follow_wrapped=False)
        passes_on = any(
            p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in outer.parameters.values()
        )
        return inspect.signature(function) if passes_on else outer
    except (TypeError, ValueError):
        return inspect.signature(function) if hasattr(function, "__wrapped__") else None


def accepts(signature: inspect.Signature | None, *args: object, **keywords: object) -> bool:
    if signature is not None:
        try:
            signature.bind(*args, **keywords)
        except TypeError:
            return False
    return True
