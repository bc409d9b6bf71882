"""Finding what must travel with a model: the user's modules, and the values of their globals."""

import dis
import enum
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from surrogate.execution import unpacking
from surrogate.execution.libraries import PLAIN, globals_of, settings_of
from surrogate.execution.unpacking import Place, Unsent
from surrogate.simulators.user_modules import ModuleFile, imported_names, is_users_file, user_modules

_SCRIPT_STATE = ("__file__", "__package__")


@dataclass(eq=False)
class Namespace:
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
            and (not is_dunder(name) or (name in _SCRIPT_STATE and not self.imported))
            and (self.whole or name in self.named or type(value) in PLAIN)
        ]


class Survey:
    """Finds what must travel with a job, by pickling it to nowhere and noting what is met."""

    def __init__(self, job: object, modules: Iterable[str], pickler: Callable[[Any, "Survey"], Any]) -> None:
        self._pickler = pickler
        self.namespaces: dict[int, Namespace] = {}
        self.sources: dict[str, ModuleFile] = {}
        self.settings: list[tuple[Place, Any]] = []
        self.left: dict[int, Place] = {}  # objects that the worker's own import makes
        self.libraries: set[str] = set()
        self.code_met: set[tuple[CodeType, Namespace]] = set()
        self._owners: dict[int, list[tuple[str, str]]] = {}
        self.sendable = True  # the job, and all that it needs of a script
        self.can_send(job)
        self.held = [code for code, _ in self.code_met]  # by the job itself, and not through a global
        self.meet_imports(modules)
        self._settle_globals(scripts=True)
        self.can_send([setting.value for setting in settings_of(self.libraries)])  # meets what the user has put there
        self._settle_globals(scripts=True)
        self.sendable &= self.can_send(job)

    def owner_of(self, value: Any) -> tuple[str, str] | None:
        """The library that has this among its globals, and its name there."""
        if not self._owners:
            for name, module in list(sys.modules.items()):
                for key, member in list(globals_of(module).items()):
                    self._owners.setdefault(id(member), []).append((name, key))
        owners = self._owners.get(id(value), [])
        return next((owner for owner in owners if not _is_users(owner[0], vars(sys.modules[owner[0]]))), None)

    def write(self, data: bytes) -> None:
        """Trial pickles go nowhere."""

    def can_send(self, value: Any) -> bool:
        try:
            self._pickler(self, self).dump(value)
        except Exception:  # a lock, a C library, or anything else that refuses
            return False
        return True

    def namespace_of(self, members: dict[str, Any]) -> Namespace | None:
        """None for an installed module, and for generated code such as a named tuple's, which must arrive whole."""
        if members.get("__builtins__") == {}:
            return None
        if id(members) in self.namespaces:
            return self.namespaces[id(members)]
        name, file = str(members.get("__name__")), members.get("__file__") or ""
        registered = getattr(sys.modules.get(name), "__dict__", None) is members
        if registered and not _is_users(name, members):
            self.libraries.add(name)
            return None
        # To import a module that is still being imported would start the study again.
        running = name == "__main__" or getattr(members.get("__spec__"), "_initializing", False)
        imported = registered and not running and os.path.isfile(file)
        self.namespaces[id(members)] = space = Namespace(name, members, registered, imported, whole=imported)
        if imported:
            self.sources[name] = source = ModuleFile(Path(file).absolute(), Path(file).read_bytes())
            with suppress(SyntaxError):  # the worker's import reports it
                self.meet_imports(imported_names(source.content, members.get("__package__") or ""))
        if registered:
            self.meet_imports([name.rpartition(".")[0]])
        return space

    def meet_imports(self, names: Iterable[str]) -> None:
        names = list(names)
        later = user_modules(name for name in names if name not in sys.modules)
        self.sources = {name: file for name, file in later.items() if file.is_source} | self.sources
        for name in (*names, *later):
            if isinstance(module := sys.modules.get(name), ModuleType):
                self.meet_module(module)

    def meet_module(self, module: ModuleType) -> Namespace | None:
        if (space := self.namespace_of(vars(module))) and space.name != "__main__":
            space.whole = True
        return space

    def meet_code(self, code: CodeType, space: Namespace) -> None:
        if (code, space) in self.code_met:
            return
        self.code_met.add((code, space))
        # A name may also stand in a string, for `eval`, `getattr` or `import_module`.
        texts = [constant for constant in code.co_consts if isinstance(constant, str)]
        names = {*code.co_names, *re.findall(r"\w+", " ".join(texts))}
        space.named |= names
        if names & {"__main__", "modules"} and (script := self.namespace_of(vars(sys.modules["__main__"]))):
            script.named |= names
        imports = [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]
        self.meet_imports([*imports, *(f"{module}.{name}" for module in imports for name in code.co_names)])
        self.meet_imports(text for text in texts if text in sys.modules)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.meet_code(constant, space)

    def _settle_globals(self, scripts: bool) -> None:
        """Until no more are found. Each may lead to other modules."""
        count = None
        while count != (count := len(self.settings) + len(self.namespaces) + len(self.libraries)):
            for space in [space for space in self.namespaces.values() if scripts or space.imported]:
                for name in space.unsent():
                    if name not in space.sent:
                        space.sent.add(name)
                        self._settle((space, name), space.members[name], space.imported)
            # `import a.b` leaves only `a` among the globals.
            names = {name for space in self.namespaces.values() if not space.imported for name in space.named}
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
            if (written or not is_dunder(name)) and not inspect.ismemberdescriptor(member) and name != "_abc_impl":
                yield name, member


def _is_users(name: str, members: dict[str, Any]) -> bool:
    file = str(members.get("__file__"))
    return name == "__main__" or (file.endswith(".py") and is_users_file(file))


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
