"""Rebuilding a model in a worker of our own, and refusing one whose copy differs."""

import builtins
import functools
import io
import os
import pickle
import re
import sys
import zlib
from contextlib import suppress
from importlib import import_module
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

from surrogate.errors import InputError
from surrogate.execution.libraries import PLAIN
from surrogate.simulators.user_modules import is_users_file, serve_modules

WAY_OUT = "Create that object inside the model, or do without workers, executor and timeout"
Place = tuple[Any, ...]  # a module, then names or keys
_DEEPEST = 4  # levels of lists and dicts that are compared; a cycle has no end
_LEFT_BEHIND = {"joblib.memory": "timestamp"}  # by module, a public attribute that its copies drop on purpose


class Refusal(BaseException):
    """No Exception, so that a model cannot swallow it and it fails no run."""


class Unsent:
    """Stands for a global that cannot be sent, unless the worker's import makes its like. Any use is refused."""

    def __init__(self, place: Place, value: Any) -> None:
        self._name = ".".join([place[0].name, *map(str, place[1:])])
        self._kind, self._looks = type(value).__name__, _looks(value)

    def __reduce__(self) -> tuple:
        return instance, (Unsent,), dict(vars(self))

    def __setstate__(self, state: dict[str, str]) -> None:
        vars(self).update(state)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise Refusal(f"the model cannot be sent to another process, as it uses {self._name} ({self._kind}). {WAY_OUT}")

    __getattr__ = __call__ = __getitem__ = __setitem__ = __iter__ = __len__ = __enter__ = __exit__ = _refuse
    __next__ = __float__ = __str__ = __contains__ = __eq__ = _refuse
    __hash__ = object.__hash__


@functools.lru_cache(maxsize=1)
def unpack(packed: bytes) -> Any:
    stream = io.BytesIO(packed)
    sources, scripts, folders, place, variables = pickle.load(stream)
    os.environ.update(variables)
    with suppress(OSError):  # a cluster's worker may not see it
        os.chdir(place)
    sys.path.extend(folder for folder in folders if folder not in sys.path)
    serve_modules(sources)
    sys.modules.update({name: ModuleType(name) for name in scripts})
    unpickler = _Unpickler(stream)
    try:
        *_, job = unpickler.load()
        originals = unpickler.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"a worker could not load the model: {type(error).__name__}: {error}. "
            "Workers need the same Python and packages as this process, and must be able to import your modules"
        ) from None
    for copy, kind, before in originals:
        if lost := "class" if type(copy) is not kind else _difference(copy, before):
            raise InputError(
                f"the model cannot be sent to another process, as a copy of its {kind.__name__} has another {lost}. "
                + WAY_OUT
            )
    return job


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: Place) -> Any:
        return functools.reduce(_member, place)


def assign(place: Place, value: Any) -> None:
    """Give a global, or a member of one, the value that it has in the user's process."""
    holder, key = functools.reduce(_member, place[:-1]), place[-1]
    made = _member(holder, key)
    if made is value or type(holder) is Unsent or (type(value) is Unsent and value._looks == _looks(made)):
        return
    if isinstance(holder, dict | list):
        holder[key] = value
    elif isinstance(holder, type):
        type.__setattr__(holder, key, value)
    else:
        vars(holder)[key] = value


def attributes(value: Any) -> dict[str, Any]:
    """What a copy must share with an object. A library's private attributes are its own affair."""
    own = is_users_object(value)
    outlines = {name: _outline(item) for name, item in vars(value).items() if own or not name.startswith("_")}
    outlines.pop(_LEFT_BEHIND.get(type(value).__module__, ""), None)
    return {name: outline for name, outline in outlines.items() if outline is not None}


def is_users_object(value: Any) -> bool:
    name = type(value).__module__
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or name not in sys.modules or (file is not None and is_users_file(file))


def _difference(copy: Any, before: dict[str, Any]) -> str | None:
    for name, outline in before.items():
        after = _outline(getattr(copy, name, None))
        # A class may well leave behind a cache, or a flag that says that a handle is open.
        private = name.startswith("_")
        dropped = (not after and (private or isinstance(outline, list))) or (private and after == "False")
        if after != outline and not dropped:
            return name
    return None


def _outline(value: Any, depth: int = 0) -> Any:
    """The numbers and text in a value, in a form that compares equal across processes."""
    if isinstance(value, PLAIN):
        return repr(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tobytes") and not value.dtype.hasobject:
        return str(zlib.crc32(value.tobytes()))
    if isinstance(value, dict | list | tuple) and depth < _DEEPEST:
        return [_outline(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
    return None


def _looks(value: Any) -> str:
    """Tells a handle to one file or library from a handle to another. Containers are mended member by member."""
    if isinstance(value, dict | list | SimpleNamespace) or is_users_object(value):
        return type(value).__name__
    return re.sub(r"0x\w+|handle \w+|(?:fd|owner)=\d+", "", repr(value))


def _member(holder: Any, key: Any) -> Any:
    if type(holder) is Unsent:
        return holder
    if isinstance(holder, list):
        holder.extend([None] * (key + 1 - len(holder)))
        return holder[key]
    return (holder if isinstance(holder, dict) else vars(holder)).get(key)


def module(name: str) -> ModuleType:
    return sys.modules.get(name) or import_module(name)


def trimmed_module(name: str, present: list[str]) -> ModuleType:
    """Without the globals that the user has deleted."""
    members = vars(found := module(name))
    for key in members.keys() - present:
        if not key.startswith("__") and not isinstance(members[key], ModuleType):
            del members[key]
    return found


def member_of(library: str, name: str) -> Any:
    return getattr(module(library), name)


def same(value: Any) -> Any:
    return value


def function(code: CodeType, namespace: ModuleType, closure: tuple[CellType, ...] | None) -> FunctionType:
    vars(namespace).setdefault("__builtins__", vars(builtins))  # compiled code imports through it
    return FunctionType(code, vars(namespace), closure=closure)


def cell() -> CellType:
    return CellType()


def fill(target: Any, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(target, name, value)


def cached(inner: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(inner)


def instance(kind: Any) -> Any:
    """Given no arguments, SciPy's `Normal.__new__` makes a `StandardNormal`."""
    made = kind.__new__(kind)
    return made if type(made) is kind else object.__new__(kind)


def view(base: Any, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]) -> Any:
    return type(base)(shape, dtype, base.ravel("K"), offset, strides)
