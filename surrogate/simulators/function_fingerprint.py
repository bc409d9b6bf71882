"""The fingerprint of a live Python object: its code, and the user's functions and values that it refers to."""

import dis
import functools
import inspect
import io
import logging
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from surrogate.simulators.code_digests import instructions, source_digest
from surrogate.simulators.command import Command
from surrogate.simulators.fingerprint import Fingerprint, text_digest
from surrogate.simulators.user_modules import from_import, is_users_file, user_modules

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(Ellipsis))
_NO_STABLE_STATE = (io.IOBase, np.random.Generator, np.random.RandomState, random.Random, type(os.environ))
_MOST_NAMED_ENTRIES = 200
# What Python itself puts in a class: prose, caches, and where it was defined.
_BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__", "_abc_impl"}
# A library's class or function is known by its module. Ours keep those of 0.1.0, which stored fingerprints hold.
_FIRST_MODULES = {
    "estimation": ("analyze_data", "sobol_indices"),
    "comparison": ("compare", "Comparison"),
    "result": ("Result",),
    "study": ("Study",),
    "simulation.command": ("Command",),
    "fitting.archive": ("load",),
    "fitting.adaptive": ("AdaptiveFeatures",),
    "fitting.neurons": ("ELM", "SparseWeightELM", "RVFL"),
    "fitting.kernel_methods": ("RadialELM", "RandomFourierFeatures", "KernelRidge"),
    "fitting.sparse_random": ("SparseRandomFeatures",),
    "fitting.network": ("TrainedNetwork",),
}


def fingerprint_function(model: Callable[..., Any]) -> Fingerprint:
    exact, loose = _Walk(model, exact=True), _Walk(model, exact=False)
    code = {digest: loose.parts.get(name, digest) for name, digest in exact.parts.items()}
    return Fingerprint("Python function", exact.parts, sorted(exact.opaque), sorted(exact.modules), code=code)


class _Walk:
    """Names each variable, dict entry and attribute as a part of its own.

    A call counter then stays apart from the parameter that lies beside it.
    exact: docstrings and layout count too, as in the digests that stored studies hold.
    """

    def __init__(self, model: Callable[..., Any], exact: bool) -> None:
        self._exact = exact
        self.parts: dict[str, str] = {}
        self.opaque: set[str] = set()
        self.modules: set[str] = set()
        # Holding each object keeps its id from being used again.
        self._seen: dict[int, tuple[Any, str]] = {}
        # The model's own package counts as the user's, even where it is installed.
        inner = model.func if isinstance(model, functools.partial) else model
        self._package = str(getattr(inner, "__module__", "")).partition(".")[0]
        self.part("model", model)

    def part(self, name: str, value: Any) -> None:
        self.parts[name] = self._digest(name, value, split=True)

    def _digest(self, name: str, value: Any, split: bool = False) -> str:
        if type(value) in _PLAIN:
            return text_digest(repr(value))
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        self._seen[id(value)] = (value, "a cycle")
        try:
            digest = text_digest(repr(self._describe(name, value, split)))
        except Exception:  # anything at all may be raised by an object that refuses to be taken apart
            self.opaque.add(f"{name} ({type(value).__name__})")
            digest = type(value).__name__
        self._seen[id(value)] = (value, digest)
        return digest

    def _describe(self, name: str, value: Any, split: bool) -> object:
        if isinstance(value, Command):
            files = value.fingerprint()
            return files.digest if self._exact else sorted((part, files.code_of(part)) for part in files.parts)
        if isinstance(value, ModuleType):
            own = self._is_users(value.__name__) and user_modules([value.__name__])
            sources = [module.content for module in (own or {}).values()]
            return value.__name__, sources if self._exact else list(map(source_digest, sources))
        if isinstance(value, FunctionType):
            return self._function(name, value)
        if isinstance(value, type):
            return self._class(name, value)
        if isinstance(value, MethodType):
            return self._members(name, {".__func__": value.__func__, ".__self__": value.__self__}, split)
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__, self._digest(name, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return self._digest(name, value.__func__)
        if isinstance(value, property | functools.cached_property):
            return self._digest(name, value.fget if isinstance(value, property) else value.func)
        if isinstance(value, functools.partial):
            return self._members(name, {".func": value.func, ".args": value.args, ".keywords": value.keywords}, split)
        if (
            isinstance(value, logging.Logger) or value is np.random.mtrand._rand
        ):  # SciPy's distributions hold the latter
            return type(value).__name__
        if isinstance(value, _NO_STABLE_STATE):
            raise TypeError(name)
        if callable(value) and inspect.getattr_static(value, "__wrapped__", None) and not self._is_own(value):
            return type(value).__name__, self._digest(name, value.__wrapped__)  # a cache or a compiler
        return self._data(name, value, split)

    def _data(self, name: str, value: Any, split: bool) -> object:
        if isinstance(value, pd.DataFrame | pd.Series):
            return self._digest(name, [axis.tolist() for axis in value.axes] + [value.to_numpy()])
        if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            content = self._digest(name, value.tolist()) if value.dtype.hasobject else text_digest(value.tobytes())
            return value.dtype.str, value.shape, content
        if type(value) in (list, tuple):
            return [self._digest(f"{name}[{k}]", item) for k, item in enumerate(value)]
        if isinstance(value, set | frozenset):
            return sorted(self._digest(name, item) for item in value)
        if isinstance(value, Mapping) and not self._is_own(value):
            if all(isinstance(key, str) for key in value):
                return self._members(name, {f"[{key!r}]": item for key, item in value.items()}, split)
            return self._digest(name, list(value.items()))
        if self._is_own(value) and type(value).__reduce_ex__ is object.__reduce_ex__ and hasattr(value, "__dict__"):
            members = {".__class__": type(value), **{f".{key}": item for key, item in vars(value).items()}}
            if isinstance(value, dict | list | tuple):
                members[".items"] = list(value.items() if isinstance(value, dict) else value)
            slots = (slot for base in type(value).__mro__ for slot in vars(base).get("__slots__", ()))
            members |= {f".{slot}": getattr(value, slot, None) for slot in slots if not slot.startswith("__")}
            return self._members(name, members, split)
        if isinstance(value, np.ufunc):
            return value.__name__
        # Whatever else can be pickled says what it is made of.
        recipe = value.__reduce_ex__(4)
        if isinstance(recipe, str):
            return recipe
        return self._digest(name, [list(piece) if isinstance(piece, Iterator) else piece for piece in recipe])

    def _members(self, name: str, members: Mapping[str, Any], split: bool) -> object:
        if not split or len(members) > _MOST_NAMED_ENTRIES:
            return [(key, self._digest(name + key, item)) for key, item in members.items()]
        for key, item in members.items():
            self.part(name + key, item)
        return list(members)

    def _function(self, name: str, function: FunctionType) -> object:
        # `functools.wraps` changes __module__, but not the globals.
        defined_in = function.__globals__.get("__name__")
        cells = {}
        for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                cells[variable] = cell.cell_contents
        if not self._is_users(defined_in):
            return *_address(defined_in, function.__qualname__), self._digest(name, cells)

        codes = list(_nested_code(function.__code__))
        loads = (step for code in codes for step in dis.get_instructions(code))
        variables = [step.argval for step in loads if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        referred = {key: function.__globals__[key] for key in variables if key in function.__globals__} | cells
        attributes = sorted({attribute for code in codes for attribute in code.co_names})
        for variable, value in referred.items():
            if variable != "__file__":  # a study may be moved
                self._variable(f"{variable} in {name}", value, attributes, ())
        for attribute, value in vars(function).items():
            self.part(f"{name}.{attribute}", value)
        imports = [found for code in codes for found in _imports(code, function.__globals__.get("__package__") or "")]
        for module, file in user_modules(imports).items():
            self.parts[f"the module {module}"] = (text_digest if self._exact else source_digest)(file.content)
        for parameter in inspect.signature(function, follow_wrapped=False).parameters.values():
            if parameter.default is not parameter.empty:
                self.part(f"the default of {parameter.name} in {name}", parameter.default)
        return [self._code(code) for code in codes], sorted(referred)

    def _variable(self, name: str, value: Any, attributes: list[str], above: tuple[ModuleType, ...]) -> None:
        """Of a user's module, take the members that the code names, as they are in memory and not on disk."""
        if not isinstance(value, ModuleType) or not self._is_users(value.__name__) or not _is_python(value):
            self.part(name, value)
        elif value not in above:
            variable, _, place = name.partition(" ")
            self.parts[name] = text_digest(value.__name__)
            for attribute in attributes:
                if attribute in vars(value):
                    member = f"{variable}.{attribute} {place}"
                    self._variable(member, vars(value)[attribute], attributes, (*above, value))

    def _code(self, code: CodeType) -> object:
        def constant(item: object) -> str | None:
            return None if isinstance(item, CodeType) else self._digest("a constant", item)

        variables = (code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount)
        if not self._exact:
            return instructions(code, constant), variables
        return code.co_code, code.co_exceptiontable, list(map(constant, code.co_consts)), (code.co_names, *variables)

    def _class(self, name: str, kind: type) -> object:
        if not self._is_users(kind.__module__):
            return _address(kind.__module__, kind.__qualname__)
        members = {
            f".{key}": item
            for key, item in vars(kind).items()
            if key not in _BOOKKEEPING
            and not inspect.ismemberdescriptor(item)
            and (not key.startswith("__") or isinstance(item, FunctionType | staticmethod | classmethod))
        }
        return self._members(name, {".__bases__": kind.__bases__, **members}, split=True)

    def _is_own(self, value: Any) -> bool:
        return self._is_users(type(value).__module__)

    def _is_users(self, name: str | None) -> bool:
        if name not in sys.modules or name == "__main__":
            return True  # a script, a notebook, or code run from text
        module, package = sys.modules[name], name.partition(".")[0]
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
        if file is not None and is_users_file(file):
            self.modules.add(name)
            return True
        return package == self._package and package not in (*sys.stdlib_module_names, "numpy", "scipy", "surrogate")


def _address(module: str | None, name: str) -> tuple[str | None, str]:
    first = [f"surrogate.{old}" for old, names in _FIRST_MODULES.items() if name in names]
    return first[0] if first and str(module).startswith("surrogate.") else module, name


def _is_python(module: ModuleType) -> bool:
    return (getattr(module, "__file__", None) or ".py").endswith(".py")


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _imports(code: CodeType, package: str) -> Iterator[str]:
    """The modules that import statements inside a function name."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield from from_import(package, level.argval, step.argval, members.argval or ())
