"""Sending a model to another process, so that it behaves there as it does here.

The worker imports the user's modules from text that travels along, and then gives their globals the values that they
have here. Functions travel as code, bound to those modules. A script is never run again: it gets an empty module.
"""

import copyreg
import decimal
import functools
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import psutil

from surrogate.errors import InputError
from surrogate.execution import unpacking
from surrogate.execution.libraries import PLAIN, apply_settings, settings_of
from surrogate.execution.survey import Namespace, Survey
from surrogate.simulators.processes import mpi_rank_variables
from surrogate.simulators.user_modules import is_users_file

_CACHED_FUNCTION = type(functools.cache(abs))
_CODE = (ModuleType, FunctionType, BuiltinFunctionType)
_FUNCTION_STATE = ("__defaults__", "__kwdefaults__", "__dict__", "__doc__", "__module__", "__name__", "__qualname__")


def pack(job: object, modules: Iterable[str] = ()) -> bytes:
    """`modules` names any of the user's that the job is already known to need."""
    survey = Survey(job, modules, ModelPickler)
    stream = io.BytesIO()
    scripts = [space.name for space in survey.namespaces.values() if space.registered and not space.imported]
    folders = [os.path.abspath(folder) for folder in sys.path if is_users_file(folder)]
    cloudpickle.dump((survey.sources, scripts, folders, os.getcwd(), _variables(survey)), stream)
    # Code goes first, as rebuilding an object may call it.
    settings = sorted(survey.settings, key=lambda item: not isinstance(item[1], (*_CODE, *PLAIN)))
    pickler = ModelPickler(stream, survey)
    try:
        pickler.dump(([_Call(unpacking.assign, *setting) for setting in settings], list(_modes(survey.libraries)), job))
        pickler.dump([(one, type(one), unpacking.attributes(one)) for one in pickler.self_made])
    except Exception as error:
        raise InputError(f"the model cannot be sent to another process ({error}). {unpacking.WAY_OUT}") from None
    return stream.getvalue()


class _Call:
    """Arrives as the result of the call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.recipe = (function, arguments)

    def __reduce__(self) -> tuple:
        return self.recipe


def _variables(survey: Survey) -> dict[str, str]:
    """The environment variables that this process has set and the model names. The rest are each machine's own."""
    inherited = psutil.Process().environ()
    named = {name for space in survey.namespaces.values() for name in space.named}
    named.update(value for _, value in survey.settings if type(value) is str)
    named.difference_update(mpi_rank_variables())
    return {name: value for name, value in os.environ.items() if name in named and inherited.get(name) != value}


def _modes(libraries: set[str]) -> Iterator[_Call]:
    """What a script may have set for the whole process, and that changes arithmetic."""
    yield _Call(apply_settings, libraries.copy(), settings_of(libraries))
    if "numpy" in libraries:
        numpy = sys.modules["numpy"]
        yield _Call(functools.partial(numpy.seterr, **numpy.geterr()))
    if "decimal" in libraries:
        yield _Call(decimal.setcontext, decimal.getcontext())


def _is_machinery(value: Any) -> bool:
    """Whether a library that holds this would not know a copy for its own.

    Such are a sentinel, a class that it made as it was imported, and a context with classes of its own.
    """
    if isinstance(value, type):
        home = sys.modules.get(value.__module__)
        by_name = functools.reduce(
            lambda holder, name: getattr(holder, name, None), value.__qualname__.split("."), home
        )
        installed = not is_users_file(getattr(home, "__file__", None) or ".")
        return by_name is not value and installed
    members = getattr(value, "__dict__", None)
    if type(value) is FunctionType:
        return False
    if type(value).__mro__[1:] in ((), (object,)) and (type(value) is object or members == {}):
        return True
    return isinstance(members, dict) and any(
        held is value for one in members.values() if isinstance(one, type) for held in vars(one).values()
    )


class ModelPickler(cloudpickle.Pickler):
    """Keeps together what cloudpickle would part: a module and its functions, closures, an array and its views."""

    def __init__(self, file: Any, survey: Survey) -> None:
        super().__init__(file)
        self.survey = survey
        self.self_made: list[Any] = []  # objects whose class decides how they are copied, and may be wrong

    def persistent_id(self, value: Any) -> Any:
        return self.survey.left.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        kind, survey = type(value), self.survey
        if isinstance(value, ModuleType) and (space := survey.meet_module(value)):
            return unpacking.same, (space,)
        if kind is FunctionType and (space := survey.namespace_of(value.__globals__)):
            survey.meet_code(value.__code__, space)
            state = {name: getattr(value, name) for name in _FUNCTION_STATE}
            return unpacking.function, (value.__code__, space, value.__closure__), state, None, None, unpacking.fill
        if kind is CellType:
            with suppress(ValueError):  # not yet assigned
                return unpacking.cell, (), {"cell_contents": value.cell_contents}, None, None, unpacking.fill
        if kind is _CACHED_FUNCTION and survey.namespace_of(getattr(value.__wrapped__, "__globals__", vars(sys))):
            return unpacking.cached, (value.__wrapped__, value.cache_parameters())
        if _is_machinery(value) and (owner := survey.owner_of(value)):
            survey.meet_imports([owner[0]])
            return unpacking.member_of, owner
        if isinstance(value, type):
            return self._class(value)
        if any(base.__module__ == "_ctypes" for base in kind.__mro__):
            raise TypeError(f"a {kind.__name__} may stand for memory in a C library")
        if (numpy := sys.modules.get("numpy")) and kind is numpy.ndarray:
            return _view(value)
        if isinstance(getattr(value, "__dict__", None), dict) and not isinstance(
            value, _Call | Namespace | FunctionType
        ):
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
        space = self.survey.namespace_of(vars(module)) if isinstance(module, ModuleType) else None
        if space is None or space.imported or space.name in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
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
