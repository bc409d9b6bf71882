"""The settings that a user has made inside installed libraries, such as `mpmath.mp.dps = 50`.

A library's state also holds caches, handles and flags such as `_started`, which are true of one process alone. So
what is public and plain is sent, and what is the user's own. Of the rest only numbers are, where the worker's import
has made a number too.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from surrogate.simulators.user_modules import is_users_file

PLAIN = (bool, int, float, complex, str)
_DEEPEST = 3  # names below a module, as in mp._prec_rounding[0]
_LONGEST = 1000  # entries of a list or dict that is looked into; a longer one is a cache
_LARGEST = 100_000  # entries of one value; more would weigh on every run that is sent to an executor
# We load hundreds of their modules ourselves, and none holds a setting of a model.
_OUR_OWN = ("numpy", "scipy", "pandas", "sklearn", "matplotlib", "dask", "distributed")


class Setting(NamedTuple):
    module: str
    path: tuple[Any, ...]
    value: Any
    public: bool


def globals_of(module: Any) -> dict[str, Any]:
    """Without waking a module that is loaded lazily."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def package_of(name: object) -> str:
    return str(name).partition(".")[0]


def settings_of(used: set[str]) -> list[Setting]:
    """In the modules that a model uses, and in the others of their packages."""
    packages = set(map(package_of, used)) - {*sys.stdlib_module_names, "surrogate"}
    found: list[Setting] = []
    for name, module in list(sys.modules.items()):
        package = package_of(name)
        if package in packages and (name in used or package not in _OUR_OWN):
            found += _settings(name, (), globals_of(module), True)
    return found


def _settings(module: str, path: tuple[Any, ...], members: Any, public: bool) -> Iterator[Setting]:
    for key, value in list(members.items()):
        if type(key) not in PLAIN or str(key).startswith("__"):
            continue
        here, is_public = (*path, key), public and not str(key).startswith("_")
        if _is_users(value):  # a callback, or a patch
            yield Setting(module, here, value, True)
        elif type(value) in (int, float) or (is_public and _is_plain(value)):
            yield Setting(module, here, value, is_public)
        elif len(here) < _DEEPEST and type(value) in (dict, list) and len(value) <= _LONGEST:
            entries = value if type(value) is dict else dict(enumerate(value))
            yield from _settings(module, here, entries, is_public and all(map(_is_plain, entries.values())))
        elif len(here) < _DEEPEST and _is_made_in(module, value):
            attributes = getattr(value, "__dict__", {})
            only_settings = isinstance(value, type) or all(map(_is_plain, attributes.values()))
            yield from _settings(module, here, attributes, is_public and only_settings)


def _is_users(value: Any) -> bool:
    home = value.__globals__ if type(value) is FunctionType else globals_of(sys.modules.get(type(value).__module__))
    file = home.get("__file__")
    return home.get("__name__") == "__main__" or (isinstance(file, str) and is_users_file(file))


def _is_made_in(module: str, value: Any) -> bool:
    if package_of(module) in _OUR_OWN:
        return False
    if issubclass(type(value), type):
        return value.__module__ == module
    return package_of(type(value).__module__) in (package_of(module), "types", "argparse")  # their namespaces


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, list, dict):
        items = [*value, *value.values()] if type(value) is dict else value
        return len(items) <= _LARGEST and all(type(item) in PLAIN for item in items)
    if type(value).__module__ == "numpy" and type(value).__name__ in ("ndarray", "float64", "int64"):
        return value.size <= _LARGEST and value.dtype.kind in "biufc"
    return value is None or type(value) in PLAIN


def apply_settings(used: set[str], settings: list[Setting]) -> None:
    """In a worker. Only the modules that the model uses are imported for it."""
    for name in sorted(used):
        with suppress(ImportError):  # the model says so itself, if it needs the library
            import_module(name)
    for module, (*path, key), value, public in settings:
        with suppress(LookupError, AttributeError, TypeError, ValueError):  # it is not there, or is read-only
            holder = sys.modules[module]
            for step in path:
                holder = _entries(holder)[step]
            _set(holder, key, value, public)


def _entries(holder: Any) -> Any:
    return holder if isinstance(holder, dict | list) else vars(holder)


def _set(holder: Any, key: Any, value: Any, public: bool) -> None:
    entries = _entries(holder)
    made: Any = entries[key] if isinstance(entries, list) else entries.get(key)
    # A 0 or a -1 is how a count or a handle starts, and None is how something is yet to be made.
    if not public and type(made) is not float and not (type(made) is int and made > 0):
        return
    shape = getattr(value, "shape", ())
    if type(made) is list is type(value) or (shape and type(made) is type(value) and made.shape == shape):
        made[:] = value  # other modules may hold it too
    elif isinstance(made, dict) and type(value) is dict:
        made.update(value)
    elif isinstance(holder, type):
        type.__setattr__(holder, key, value)
    else:
        entries[key] = value
