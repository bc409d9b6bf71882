"""Sending a model to another process, so that it behaves there as it does here.

The worker imports the user's modules from text that travels along, and then gives their globals the values that they
have here. Functions travel as code, bound to those modules. A script is never run again: it gets an empty module.
"""

import copyreg
import decimal
import dis
import enum
import functools
import inspect
import io
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from surrogate.errors import InputError
from surrogate.execution import unpacking
from surrogate.execution.unpacking import PLAIN, Place, Unsent
from surrogate.simulators.user_modules import ModuleFile, imported_names, is_users_file, user_modules

_CACHED_FUNCTION = type(functools.cache(abs))
_FUNCTION_STATE = ("__defaults__", "__kwdefaults__", "__dict__", "__doc__", "__module__", "__name__", "__qualname__")
_SCRIPT_STATE = ("__file__", "__package__")


def pack(job: object, modules: Iterable[str] = ()) -> bytes:
    """`modules` names any of the user's that the job is already known to need."""
    survey = _Survey(job, modules)
    stream = io.BytesIO()
    scripts = [home.name for home in survey.homes.values() if home.registered and not home.imported]
    folders = [os.path.abspath(folder) for folder in sys.path if is_users_file(folder)]
    cloudpickle.dump((survey.sources, scripts, folders), stream)
    # Code goes first, as rebuilding an object may call it.
    settings = sorted(survey.settings, key=lambda item: not isinstance(item[1], (ModuleType, FunctionType, *PLAIN)))
    pickler = _Pickler(stream, survey)
    try:
        pickler.dump(([_Call(unpacking.assign, *setting) for setting in settings], list(_modes(survey.libraries)), job))
        pickler.dump([(one, type(one), unpacking.attributes(one)) for one in pickler.self_made])
    except Exception as error:
        raise InputError(f"the model cannot be sent to another process ({error}). {unpacking.WAY_OUT}") from None
    return stream.getvalue()


def is_unsafe_on_threads(job: object) -> bool:
    """Whether the job may assign to a global, which threads would share, and can be given processes instead."""
    survey = _Survey(job, ())
    if not survey.sendable:  # its locks may well be there for the threads
        return False
    modules = {home.name for home in survey.homes.values()}
    reached, others = set(survey.held), {code for code, _ in survey.codes}
    while more := {code for code in others - reached if _may_be_called(code, reached)}:
        reached |= more
    return any(_assigns_global(code, modules) for code in reached)


def _may_be_called(code: CodeType, callers: set[CodeType]) -> bool:
    top, *_ = code.co_qualname.split(".")
    wanted = top if _is_dunder(code.co_name) or "<locals>" in code.co_qualname else code.co_name
    return any(wanted in caller.co_names for caller in callers)


def _assigns_global(code: CodeType, modules: set[str]) -> bool:
    """As in `global x; x = 1`, `x.y = 1` or `x[0] = 1`. `x += 1` is a counter, which the user means to read here."""
    shared = set()
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        if step.opname == "LOAD_GLOBAL" or (
            step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and step.argval in modules
        ):
            shared.add(start)
        counts = before.opname == "SWAP" or (before.opname == "BINARY_OP" and before.argrepr.endswith("="))
        member = step.opname in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE") and start in shared
        if (step.opname == "STORE_GLOBAL" or member) and not counts:
            return True
    return False


class _Call:
    """Arrives as the result of the call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.recipe = (function, arguments)

    def __reduce__(self) -> tuple:
        return self.recipe


@dataclass(eq=False)
class _Home:
    """The globals of a module or script. Arrives as a module."""

    name: str
    members: dict[str, Any]
    registered: bool  # in sys.modules
    imported: bool
    whole: bool  # or else only what is `named` is sent, since a notebook holds much else
    named: set[str] = field(default_factory=set)
    sent: set[str] = field(default_factory=set)

    def __reduce__(self) -> tuple:
        if self.imported:
            return unpacking.trimmed_module, (self.name, list(self.members))
        return (unpacking.module, (self.name,)) if self.registered else (ModuleType, (self.name,))

    def unsent(self) -> list[str]:
        return [
            name
            for name, value in list(self.members.items())
            if name not in self.sent
            and (not _is_dunder(name) or (name in _SCRIPT_STATE and not self.imported))
            and (self.whole or name in self.named or type(value) in PLAIN)
        ]


class _Survey:
    """Finds what must travel with a job, by pickling it to nowhere and noting what is met."""

    def __init__(self, job: object, modules: Iterable[str]) -> None:
        self.homes: dict[int, _Home] = {}
        self.sources: dict[str, ModuleFile] = {}
        self.settings: list[tuple[Place, Any]] = []
        self.left: dict[int, Place] = {}  # objects that the worker's own import makes
        self.libraries: set[str] = set()
        self.codes: set[tuple[CodeType, _Home]] = set()
        self._owners: dict[int, list[tuple[str, str]]] = {}
        self.sendable = True  # the job, and all that it needs of a script
        self.can_send(job)
        self.held = [code for code, _ in self.codes]  # by the job itself, and not through a global
        self.meet_imports(modules)
        self._settle_globals(scripts=True)
        self.sendable &= self.can_send(job)

    def owner_of(self, value: Any) -> tuple[str, str] | None:
        """The library that has this among its globals, and its name there."""
        if not self._owners:
            for name, module in list(sys.modules.items()):
                for key, member in list(vars(module).items()) if type(module) is ModuleType else ():
                    self._owners.setdefault(id(member), []).append((name, key))
        owners = self._owners.get(id(value), [])
        return next((owner for owner in owners if not _is_users(owner[0], vars(sys.modules[owner[0]]))), None)

    def write(self, data: bytes) -> None:
        """Trial pickles go nowhere."""

    def can_send(self, value: Any) -> bool:
        try:
            _Pickler(self, self).dump(value)
        except Exception:  # a lock, a C library, or anything else that refuses
            return False
        return True

    def home_of(self, members: dict[str, Any]) -> _Home | None:
        """None for an installed module."""
        if id(members) in self.homes:
            return self.homes[id(members)]
        name, file = str(members.get("__name__")), members.get("__file__") or ""
        registered = getattr(sys.modules.get(name), "__dict__", None) is members
        if registered and not _is_users(name, members):
            self._meet_library(name, members)
            return None
        # To import a module that is still being imported would start the study again.
        running = name == "__main__" or getattr(members.get("__spec__"), "_initializing", False)
        imported = registered and not running and os.path.isfile(file)
        self.homes[id(members)] = home = _Home(name, members, registered, imported, whole=imported)
        if imported:
            self.sources[name] = source = ModuleFile(Path(file).absolute(), Path(file).read_bytes())
            with suppress(SyntaxError):  # the worker's import reports it
                self.meet_imports(imported_names(source.content, members.get("__package__") or ""))
        if registered:
            self.meet_imports([name.rpartition(".")[0]])
        return home

    def meet_imports(self, names: Iterable[str]) -> None:
        names = list(names)
        later = user_modules(name for name in names if name not in sys.modules)
        self.sources = {name: file for name, file in later.items() if file.is_source} | self.sources
        for name in (*names, *later):
            if isinstance(module := sys.modules.get(name), ModuleType):
                self.meet_module(module)

    def meet_module(self, module: ModuleType) -> _Home | None:
        if (home := self.home_of(vars(module))) and home.name != "__main__":
            home.whole = True
        return home

    def meet_code(self, code: CodeType, home: _Home) -> None:
        if (code, home) in self.codes:
            return
        self.codes.add((code, home))
        # A name may also stand in a string, for `eval`, `getattr` or `import_module`.
        texts = [constant for constant in code.co_consts if isinstance(constant, str)]
        names = {*code.co_names, *re.findall(r"\w+", " ".join(texts))}
        home.named |= names
        if names & {"__main__", "modules"} and (script := self.home_of(vars(sys.modules["__main__"]))):
            script.named |= names
        imports = [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]
        self.meet_imports([*imports, *(f"{module}.{name}" for module in imports for name in code.co_names)])
        self.meet_imports(text for text in texts if text in sys.modules)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.meet_code(constant, home)

    def _meet_library(self, name: str, members: dict[str, Any]) -> None:
        """A library keeps its state to itself, but for plain settings such as `library.RATE = 2`."""
        if name not in self.libraries:
            self.libraries.add(name)
            own = name.partition(".")[0] in (*sys.stdlib_module_names, "surrogate")
            plain = {key: v for key, v in list(members.items()) if not own and key[0] != "_" and _is_plain(v)}
            self.settings.append(((name,), plain))

    def _settle_globals(self, scripts: bool) -> None:
        """Until no more are found. Each may lead to other modules."""
        count = None
        while count != (count := len(self.settings) + len(self.homes)):
            for home in [home for home in self.homes.values() if scripts or home.imported]:
                for name in home.unsent():
                    if name not in home.sent:
                        home.sent.add(name)
                        self._settle((home, name), home.members[name], home.imported)
            # `import a.b` leaves only `a` among the globals.
            names = {name for home in self.homes.values() if not home.imported for name in home.named}
            inner = (f"{package}.{name}" for package in list(self.libraries) for name in names)
            self.meet_imports(name for name in inner if name in sys.modules)

    def _settle(self, place: Place, value: Any, imported: bool) -> None:
        """Send a value, or leave it to the worker's import and send what can be sent of its members."""
        if type(value) is str and value in sys.modules:  # perhaps for `import_module`
            self.meet_imports([value])
        sendable = self.can_send(value)
        if not sendable and not imported:  # it may be what some module's import makes
            self._settle_globals(scripts=False)
            sendable = self.can_send(value)
        if sendable:
            self.settings.append((place, value))
            # A class arrives by name, with its attributes as the import sets them.
            by_name = isinstance(value, type) and (value.__module__, value.__name__) == (place[0].name, place[-1])
            if not (imported and by_name) or issubclass(value, enum.Enum):
                return
        else:
            self.settings.append((place, Unsent(place, value)))
            if not imported:
                self.sendable = False
                return
            self.left[id(value)] = place
        for key, member in _members(value):
            self._settle((*place, key), member, imported)


def _members(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        yield from list(value.items() if isinstance(value, dict) else enumerate(value))
    elif isinstance(value, type | SimpleNamespace) or unpacking.is_users_object(value):
        for name, member in list(getattr(value, "__dict__", {}).items()):
            written = isinstance(member, FunctionType) and os.path.isfile(member.__code__.co_filename)
            if (written or not _is_dunder(name)) and not inspect.ismemberdescriptor(member) and name != "_abc_impl":
                yield name, member


def _is_users(name: str, members: dict[str, Any]) -> bool:
    file = str(members.get("__file__"))
    return name == "__main__" or (file.endswith(".py") and is_users_file(file))


def _is_plain(value: Any) -> bool:
    return all(type(item) in PLAIN for item in ([*value, *value.values()] if type(value) is dict else [value]))


def _modes(libraries: set[str]) -> Iterator[_Call]:
    """What a script may have set for the whole process, and that changes arithmetic."""
    if "numpy" in libraries:
        numpy = sys.modules["numpy"]
        yield _Call(functools.partial(numpy.seterr, **numpy.geterr()))
    if "decimal" in libraries:
        yield _Call(decimal.setcontext, decimal.getcontext())


def _is_bare(value: Any) -> bool:
    return type(value).__mro__[1:] in ((), (object,)) and (
        type(value) is object or getattr(value, "__dict__", None) == {}
    )


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


class _Pickler(cloudpickle.Pickler):
    """Keeps together what cloudpickle would part: a module and its functions, closures, an array and its views."""

    def __init__(self, file: Any, survey: _Survey) -> None:
        super().__init__(file)
        self.survey = survey
        self.self_made: list[Any] = []  # objects whose class decides how they are copied, and may be wrong

    def persistent_id(self, value: Any) -> Any:
        return self.survey.left.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        kind, survey = type(value), self.survey
        if isinstance(value, ModuleType) and (home := survey.meet_module(value)):
            return unpacking.same, (home,)
        if kind is FunctionType and (home := survey.home_of(value.__globals__)):
            survey.meet_code(value.__code__, home)
            state = {name: getattr(value, name) for name in _FUNCTION_STATE}
            return unpacking.function, (value.__code__, home, value.__closure__), state, None, None, unpacking.fill
        if kind is CellType:
            with suppress(ValueError):  # not yet assigned
                return unpacking.cell, (), {"cell_contents": value.cell_contents}, None, None, unpacking.fill
        if kind is _CACHED_FUNCTION and survey.home_of(getattr(value.__wrapped__, "__globals__", vars(sys))):
            return unpacking.cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, type):
            return self._class(value)
        if kind is not FunctionType and _is_bare(value) and (owner := survey.owner_of(value)):
            return unpacking.member_of, owner  # a library's sentinel, which is told by its identity
        if any(base.__module__ == "_ctypes" for base in kind.__mro__):
            raise TypeError(f"a {kind.__name__} may stand for memory in a C library")
        if (numpy := sys.modules.get("numpy")) and kind is numpy.ndarray:
            return _view(value)
        if isinstance(getattr(value, "__dict__", None), dict) and not isinstance(value, _Call | _Home | FunctionType):
            hooks = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")
            if any(getattr(kind, hook, None) is not getattr(object, hook, None) for hook in hooks):
                self.self_made.append(value)
            elif isinstance(kind.__new__, FunctionType):
                make, arguments, *rest = value.__reduce_ex__(self.proto)
                if make is vars(copyreg)["__newobj__"] and arguments == (kind,):
                    return unpacking.instance, arguments, *rest
        return super().reducer_override(value)

    def _class(self, kind: type) -> Any:
        module = sys.modules.get(kind.__module__)
        home = self.survey.home_of(vars(module)) if isinstance(module, ModuleType) else None
        if home is None or home.imported or home.name in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
            return super().reducer_override(kind)
        cloudpickle.register_pickle_by_value(module)
        try:
            return super().reducer_override(kind)
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def _view(array: Any) -> Any:
    base = array.base
    if type(base) is not type(array) or not base.flags.forc or base.dtype.hasobject or not array.size:
        return NotImplemented
    offset = array.ctypes.data - base.ctypes.data
    return unpacking.view, (base, array.shape, array.dtype, offset, array.strides)
